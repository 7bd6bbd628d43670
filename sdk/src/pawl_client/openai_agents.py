"""Has a tool of the OpenAI Agents SDK wait for a card."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Unpack
from uuid import uuid4

from agents import Agent, FunctionTool, Runner, RunResult, RunState, ToolApprovalItem
from agents.tool_context import ToolContext

from pawl_client.client import Client
from pawl_client.models import ToolOptions
from pawl_client.tools import ToolCall, decide_all

_RUN: ContextVar[str | None] = ContextVar("pawl_run", default=None)
_MARK = "_pawl_guards"


class _Guard(NamedTuple):
    pawl: Client
    call_of: Callable[[str | None, str | None], ToolCall | None]


def requires_approval(pawl: Client, tool: FunctionTool, **options: Unpack[ToolOptions]) -> FunctionTool:
    """A copy of the tool that runs only once it is approved, with the approved arguments.

    The model is told of a refusal or an edit. Pawl takes the place of the tool's own `needs_approval`.
    """

    def call_of(id: str | None, written: str | None) -> ToolCall | None:
        try:
            arguments = dict(json.loads(written or "{}"))
        except (ValueError, TypeError):
            return None
        return ToolCall(
            tool.name, arguments, options, (run := _RUN.get()) and f"{run} {id} {tool.name} {arguments}"
        )

    async def invoke(context: ToolContext[Any], written: str) -> Any:
        if (call := call_of(context.tool_call_id, written)) is None:
            return "The arguments are not a JSON object, so the call was not made."
        decision = await pawl.transport.awaiting(call.decide(pawl.patience))
        if not decision:
            return decision.message
        output = await tool.on_invoke_tool(context, json.dumps({**call.arguments, **decision.edited}))
        return f"{decision.message}\n{output}" if decision.edited else output

    async def pauses(*_: object) -> bool:
        """The pause gives `run` a state to save. It approves nothing: `invoke` asks Pawl in any case."""
        return _RUN.get() is not None

    guarded = copy(tool)
    guarded.on_invoke_tool, guarded.needs_approval = invoke, pauses
    setattr(pauses, _MARK, _Guard(pawl, call_of))
    return guarded


async def run(agent: Agent[Any], input: Any, *, checkpoint: str | Path, **options: Any) -> RunResult:
    """As `Runner.run`, but saved in `checkpoint` before each wait. If that exists, the run goes on from it.

    The file holds the conversation, and is deleted at the end. A pause that is not Pawl's is returned to you.
    """
    file, name = Path(checkpoint), uuid4().hex
    if file.exists():
        saved = json.loads(file.read_bytes())
        name, input = (
            saved["run"],
            await RunState.from_string(agent, saved["state"], context_override=options.get("context")),
        )
    token = _RUN.set(name)
    try:
        while True:
            if isinstance(input, RunState):
                options.pop("context", None)
                await _await_cards(input)
            result = await Runner.run(agent, input, **options)
            if not any(map(_guard_of, result.interruptions)):
                file.unlink(missing_ok=True)
                return result
            input, draft = result.to_state(), file.with_name(f"{file.name}.new")
            draft.write_text(json.dumps({"run": name, "state": input.to_string()}), encoding="utf-8")
            draft.replace(file)
    finally:
        _RUN.reset(token)


async def _await_cards(state: RunState[Any, Any]) -> None:
    """No call of a turn goes on until all of them are decided."""
    waiting: dict[Client, list[ToolCall]] = {}
    for item in state.get_interruptions():
        if guard := _guard_of(item):
            state.approve(item)
            if call := guard.call_of(item.call_id, item.arguments):
                waiting.setdefault(guard.pawl, []).append(call)
    for pawl, calls in waiting.items():
        await pawl.transport.awaiting(decide_all(calls, pawl.patience))


def _guard_of(item: ToolApprovalItem) -> _Guard | None:
    tools = [one for one in item.agent.tools if isinstance(one, FunctionTool) and one.name == item.name]
    guards = [getattr(one.needs_approval, _MARK, None) for one in tools]
    return guards[0] if guards and all(guards) else None
