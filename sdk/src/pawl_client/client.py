"""The two clients. They differ only in how they wait."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from functools import wraps
from pathlib import PurePath
from typing import Any, TypeVar, Unpack, cast
from uuid import UUID

from pawl_client import flows
from pawl_client.errors import NotApproved
from pawl_client.flows import Flow
from pawl_client.models import ApprovalOptions, Decision, Json, RunOptions, RunResult, ToolOptions
from pawl_client.tools import ToolCall
from pawl_client.transport import Transport

F = TypeVar("F", bound=Callable[..., Any])


def _like(original: Any, edited: Any) -> Any:
    """The edit in the argument's own type, such as an Enum, a Decimal or a Path."""
    if isinstance(original, Decimal):
        return Decimal(str(edited))
    return type(original)(edited) if isinstance(original, Enum | PurePath | UUID) else edited


class Client:
    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 15) -> None:
        """They default to PAWL_URL and PAWL_TOKEN. A failing request is repeated for `patience` seconds."""
        self.transport = Transport(url, token)
        self.patience = patience

    def requires_approval(
        self,
        *,
        key: Callable[..., str] | None = None,
        hide: Collection[str] = (),
        **options: Unpack[ToolOptions],
    ) -> Callable[[F], F]:
        """Has each call of a function, plain or async, wait for a card, and run with the approved arguments.

        It raises NotApproved instead of running. `key` gets the call's arguments. `hide` names those to
        leave off the card, such as a connection; `self` and `cls` always are.
        """

        def decorate(function: F) -> F:
            signature = inspect.signature(function)
            if unknown := {*(options.get("editable") or ()), *hide} - signature.parameters.keys():
                raise TypeError(f"{function.__name__} has no parameter {min(unknown)}")

            def approved(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flow[inspect.BoundArguments]:
                bound = signature.bind(*args, **kwargs)
                bound.apply_defaults()
                shown = {
                    name: one for name, one in bound.arguments.items() if name not in ("self", "cls", *hide)
                }
                asked = flows.as_json(shown)
                call = ToolCall(function.__name__, shown, options, key and key(*args, **kwargs))
                decision = yield from call.decide(self.patience)
                if decision and flows.as_json(shown) != asked:
                    why = "Its arguments were changed in this process while it waited."
                    decision = replace(decision, approved=False, state="stale", reason=why)
                if not decision:
                    raise NotApproved(decision)
                bound.arguments.update(
                    {name: _like(shown[name], one) for name, one in decision.edited.items()}
                )
                return bound

            @wraps(function)
            def blocking(*args: Any, **kwargs: Any) -> Any:
                bound = self.transport.blocking(approved(args, kwargs))
                return function(*bound.args, **bound.kwargs)

            @wraps(function)
            async def awaiting(*args: Any, **kwargs: Any) -> Any:
                bound = await self.transport.awaiting(approved(args, kwargs))
                return await function(*bound.args, **bound.kwargs)

            return cast(F, awaiting if inspect.iscoroutinefunction(function) else blocking)

        return decorate

    def _cancelling(self, id: str, reason: str) -> Flow[Decision | RunResult]:
        if id.strip().upper().startswith("RUN"):
            return flows.cancel(RunResult, id, reason, self.patience)
        return flows.cancel(Decision, id, reason, self.patience)


class Pawl(Client):
    """A blocking client.

    if Pawl(url, token).approve("Restart the queue"):
        restart()
    """

    def approve(self, title: str, details: Any = None, **options: Unpack[ApprovalOptions]) -> Decision:
        """Posts a card, and waits for people's answer. Only a wrong token or field raises, as Refused."""
        return self.transport.blocking(flows.approve(title, details, options, self.patience))

    def run(self, workflow: str, task: Any, decision: Any = None, **options: Unpack[RunOptions]) -> RunResult:
        """Has a decision audited, and waits for the outcome. Without one, the workflow's actor decides."""
        return self.transport.blocking(flows.run(workflow, task, decision, options, self.patience))

    def ask(self, title: str, details: Any = None, **options: Unpack[ApprovalOptions]) -> str:
        """Posts a card, and returns its id at once. This and the methods below can raise Unreachable."""
        return self.transport.blocking(flows.ask(title, details, options, self.patience))

    def decision(self, id: str, wait: float = 0) -> Decision:
        """How an approval stands, after waiting up to 120 seconds for it to end."""
        return self.transport.blocking(flows.read(Decision, id, wait, self.patience))

    def submit(self, workflow: str, task: Any, decision: Any = None, **options: Unpack[RunOptions]) -> str:
        """Starts a run, and returns its id at once."""
        return self.transport.blocking(flows.submit(workflow, task, decision, options, self.patience))

    def result(self, id: str, wait: float = 0) -> RunResult:
        """How a run stands, after waiting up to 120 seconds for it to end."""
        return self.transport.blocking(flows.read(RunResult, id, wait, self.patience))

    def cancel(self, id: str, reason: str = "") -> Decision | RunResult:
        """Ends an approval or a run. One that has ended is returned as it is."""
        return self.transport.blocking(self._cancelling(id, reason))

    def incidents(
        self, state: str | None = None, service: str | None = None, since: str | None = None, limit: int = 20
    ) -> list[Json]:
        """Newest first. It needs the `read` scope."""
        return self.transport.blocking(
            flows.incidents({"state": state, "service": service, "since": since}, limit, self.patience)
        )

    def incident(self, id: str) -> Json:
        """One incident, with its hypotheses and the queries behind them."""
        return self.transport.blocking(flows.incident(id, self.patience))


class AsyncPawl(Client):
    """As Pawl, with methods to await."""

    async def approve(self, title: str, details: Any = None, **options: Unpack[ApprovalOptions]) -> Decision:
        return await self.transport.awaiting(flows.approve(title, details, options, self.patience))

    async def run(
        self, workflow: str, task: Any, decision: Any = None, **options: Unpack[RunOptions]
    ) -> RunResult:
        return await self.transport.awaiting(flows.run(workflow, task, decision, options, self.patience))

    async def ask(self, title: str, details: Any = None, **options: Unpack[ApprovalOptions]) -> str:
        return await self.transport.awaiting(flows.ask(title, details, options, self.patience))

    async def decision(self, id: str, wait: float = 0) -> Decision:
        return await self.transport.awaiting(flows.read(Decision, id, wait, self.patience))

    async def submit(
        self, workflow: str, task: Any, decision: Any = None, **options: Unpack[RunOptions]
    ) -> str:
        return await self.transport.awaiting(flows.submit(workflow, task, decision, options, self.patience))

    async def result(self, id: str, wait: float = 0) -> RunResult:
        return await self.transport.awaiting(flows.read(RunResult, id, wait, self.patience))

    async def cancel(self, id: str, reason: str = "") -> Decision | RunResult:
        return await self.transport.awaiting(self._cancelling(id, reason))

    async def incidents(
        self, state: str | None = None, service: str | None = None, since: str | None = None, limit: int = 20
    ) -> list[Json]:
        return await self.transport.awaiting(
            flows.incidents({"state": state, "service": service, "since": since}, limit, self.patience)
        )

    async def incident(self, id: str) -> Json:
        return await self.transport.awaiting(flows.incident(id, self.patience))
