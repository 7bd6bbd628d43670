"""Has a tool of the OpenAI Agents SDK wait for a card."""

import json
from contextvars import ContextVar
from copy import copy
from pathlib import Path
from typing import Any, Unpack
from uuid import uuid4

from agents import Agent, FunctionTool, Runner, RunResult, RunState, ToolApprovalItem
from agents.tool_context import ToolContext

from pawl_client.client import Client
from pawl_client.models import ToolOptions

_RUN: ContextVar[str | None] = ContextVar("pawl_run", default=None)
_MARK = "_pawl_guards"


def requires_approval(pawl: Client, tool: FunctionTool, **options: Unpack[ToolOptions]) -> FunctionTool:
    """A copy of the tool that runs only once it is approved, with the approved arguments.

    The model is told of a refusal or an edit. Pawl takes the place of the tool's own `needs_approval`.
    """

    async def invoke(context: ToolContext[Any], written: str) -> Any:
        try:
            arguments = dict(json.loads(written or "{}"))
        except (ValueError, TypeError):
            return "The arguments are not a JSON object, so the call was not made."
        key = (run := _RUN.get()) and f"{run} {context.tool_call_id} {tool.name} {written}"
        decision = await pawl.transport.awaiting(pawl.deciding(tool.name, arguments, options, key))
        if not decision:
            return decision.message
        output = await tool.on_invoke_tool(context, json.dumps(arguments | decision.edited))
        return f"{decision.message}\n{output}" if decision.edited else output

    async def pauses(*_: object) -> bool:
        """The pause gives `run` a state to save. It approves nothing: `invoke` asks Pawl in any case."""
        return _RUN.get() is not None

    guarded = copy(tool)
    guarded.on_invoke_tool, guarded.needs_approval = invoke, pauses
    setattr(pauses, _MARK, True)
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
                for item in filter(_is_guarded, input.get_interruptions()):
                    input.approve(item)
            result = await Runner.run(agent, input, **options)
            if not any(map(_is_guarded, result.interruptions)):
                file.unlink(missing_ok=True)
                return result
            input, draft = result.to_state(), file.with_name(f"{file.name}.new")
            draft.write_text(json.dumps({"run": name, "state": input.to_string()}), encoding="utf-8")
            draft.replace(file)
    finally:
        _RUN.reset(token)


def _is_guarded(item: ToolApprovalItem) -> bool:
    tools = [one for one in item.agent.tools if isinstance(one, FunctionTool) and one.name == item.name]
    return bool(tools) and all(hasattr(one.needs_approval, _MARK) for one in tools)
