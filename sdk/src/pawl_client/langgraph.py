"""Has the tools of a LangGraph graph wait for a card."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from pawl_client import flows
from pawl_client.client import Client, tool_request
from pawl_client.flows import Flow
from pawl_client.models import Decision, ToolOptions


def tool_node(
    pawl: Client,
    tools: Sequence[Any],
    approve: Mapping[str, ToolOptions],
    *,
    pause: bool = False,
    **more: Any,
) -> ToolNode:
    """A ToolNode in which the tools named in `approve` run only once approved, with the approved arguments.

    It waits inside the node. With `pause` it interrupts the graph instead, with `{"approval": id}`. Resume
    with any value: the answer is always read from Pawl. After a restart, the same call finds the same card.
    """

    def deciding(request: ToolCallRequest) -> Flow[Decision]:
        call, at = request.tool_call, request.runtime.config.get("configurable", {})
        name, options = call["name"], approve[call["name"]]
        # The namespace names this step of this thread, and is the same when the node runs again.
        key = json.dumps([at.get("thread_id"), at["checkpoint_ns"], call], sort_keys=True, default=str)
        if not pause:
            return (yield from pawl.deciding(name, call["args"], options, key))
        title, asked = tool_request(name, call["args"], options, key)
        id = yield from flows.ask(title, None, asked, pawl.patience)
        while (decision := (yield from flows.read(Decision, id, 0, pawl.patience))).pending:
            interrupt({"approval": id, "tool": name})
        return decision

    def blocking(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool_call["name"] not in approve:
            return execute(request)
        decision = pawl.transport.blocking(deciding(request))
        return _told(request, decision, execute(_edited(request, decision)) if decision else None)

    async def awaiting(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        if request.tool_call["name"] not in approve:
            return await execute(request)
        decision = await pawl.transport.awaiting(deciding(request))
        return _told(request, decision, await execute(_edited(request, decision)) if decision else None)

    node = ToolNode(tools, wrap_tool_call=blocking, awrap_tool_call=awaiting, **more)
    if unknown := approve.keys() - node.tools_by_name.keys():
        raise ValueError(f"approve: there is no tool {min(unknown)}")
    return node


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
