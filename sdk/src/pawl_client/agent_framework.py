"""Has the tools of a Microsoft Agent Framework agent wait for a card."""

from collections.abc import Awaitable, Callable, Mapping

from agent_framework import Content, FunctionInvocationContext, FunctionMiddleware, MiddlewareFailure

from pawl_client.client import Client
from pawl_client.models import ToolOptions
from pawl_client.tools import ToolCall


class ApprovalMiddleware(FunctionMiddleware):
    """The tools named in `approve` run only once approved, with the approved arguments.

    Put it last among the function middleware, so that nothing changes the arguments afterwards.
    """

    def __init__(self, pawl: Client, approve: Mapping[str, ToolOptions]) -> None:
        self._pawl = pawl
        self._approve = approve

    async def process(
        self, context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        name, given = context.function.name, context.arguments
        known = {getattr(one, "name", None) for one in context.tools or ()}
        if context.tools is not None and (unknown := self._approve.keys() - known):
            raise MiddlewareFailure(f"approve: there is no tool {min(unknown)}")
        if name not in self._approve:
            await call_next()
            return
        arguments = dict(given) if isinstance(given, Mapping) else given.model_dump()
        call = ToolCall(name, arguments, self._approve[name])
        decision = await self._pawl.transport.awaiting(call.decide(self._pawl.patience))
        if not decision:
            context.result = decision.message
            return
        context.arguments = arguments | decision.edited
        await call_next()
        if decision.edited and isinstance(context.result, list):
            context.result = [Content.from_text(decision.message), *context.result]
