"""Has the tools of a LangGraph graph wait for a card."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from pawl_client import flows
from pawl_client.client import Client
from pawl_client.flows import Flow
from pawl_client.models import Decision, ToolOptions
from pawl_client.tools import ToolCall, decide_all

_DECISIONS = "__pawl_decisions"
_UNASKED = Decision(None, False, "unasked", "The call was not in the state's last AI message.")


def tool_node(
    pawl: Client,
    tools: Sequence[Any],
    approve: Mapping[str, ToolOptions],
    *,
    pause: bool = False,
    messages_key: str = "messages",
    **more: Any,
) -> Runnable[Any, Any]:
    """A ToolNode in which the tools named in `approve` run only once approved, with the approved arguments.

    No call of a turn runs until all are decided. It waits inside the node; with `pause` it interrupts the
    graph instead, with `{"approvals": ids}`. Resume with any value: the answer is always read from Pawl.
    """

    def deciding(state: Any, config: RunnableConfig) -> Flow[RunnableConfig]:
        at = config.get("configurable", {})
        # The namespace names this step of this thread, and is the same when the node runs again.
        step = f"{at.get('thread_id')} {at['checkpoint_ns']}"
        calls = {
            _identity(one): ToolCall(
                one["name"], one["args"], approve[one["name"]], f"{step} {_identity(one)}"
            )
            for one in _calls_in(state, messages_key)
            if one["name"] in approve
        }
        decisions = yield from (_pausing if pause else decide_all)(list(calls.values()), pawl.patience)
        return {**config, "configurable": at | {_DECISIONS: dict(zip(calls, decisions, strict=True))}}

    def decision_on(request: ToolCallRequest) -> Decision | None:
        decisions: dict[str, Decision] = request.runtime.config["configurable"][_DECISIONS]
        guarded = request.tool_call["name"] in approve
        return decisions.get(_identity(request.tool_call), _UNASKED) if guarded else None

    def call(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
        if (decision := decision_on(request)) is None:
            return execute(request)
        return _told(request, decision, execute(_edited(request, decision)) if decision else None)

    async def acall(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        if (decision := decision_on(request)) is None:
            return await execute(request)
        return _told(request, decision, await execute(_edited(request, decision)) if decision else None)

    node = ToolNode(tools, messages_key=messages_key, wrap_tool_call=call, awrap_tool_call=acall, **more)
    if unknown := approve.keys() - node.tools_by_name.keys():
        raise ValueError(f"approve: there is no tool {min(unknown)}")

    def blocking(state: Any, config: RunnableConfig) -> Any:
        return node.invoke(state, pawl.transport.blocking(deciding(state, config)))

    async def awaiting(state: Any, config: RunnableConfig) -> Any:
        return await node.ainvoke(state, await pawl.transport.awaiting(deciding(state, config)))

    return RunnableLambda(blocking, awaiting, name=node.name)


def _pausing(calls: Sequence[ToolCall], patience: float) -> Flow[list[Decision]]:
    while True:
        decisions = []
        for call in calls:
            id = yield from flows.ask(call.title, None, call.request, patience)
            decisions.append((yield from flows.read(Decision, id, 0, patience)))
        if not (pending := [one.id for one in decisions if one.pending]):
            return decisions
        interrupt({"approvals": pending})


def _calls_in(state: Any, key: str) -> Sequence[Mapping[str, Any]]:
    messages = (
        state
        if isinstance(state, list)
        else state.get(key)
        if isinstance(state, Mapping)
        else getattr(state, key, None)
    )
    return next((one.tool_calls for one in reversed(messages or []) if isinstance(one, AIMessage)), [])


def _identity(call: Mapping[str, Any]) -> str:
    return json.dumps([call["id"], call["name"], call["args"]], sort_keys=True, default=str)


def _edited(request: ToolCallRequest, decision: Decision) -> ToolCallRequest:
    return request.override(
        tool_call={**request.tool_call, "args": request.tool_call["args"] | decision.edited}
    )


def _told(request: ToolCallRequest, decision: Decision, output: Any) -> Any:
    call = request.tool_call
    if not decision:
        return ToolMessage(decision.message, tool_call_id=call["id"], name=call["name"], status="error")
    if decision.edited and isinstance(output, ToolMessage):
        said = output.content
        output.content = f"{decision.message}\n{said}" if isinstance(said, str) else [decision.message, *said]
    return output
