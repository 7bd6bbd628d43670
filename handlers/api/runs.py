"""POST /v1/runs, and the standing of a workflow."""

import asyncio
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from domain.approval import as_text
from domain.run import Run
from domain.workflow import ACTOR, Workflow, caller_proposer
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.escalations import Created, Shown, policy_for, require_approvers, scope_of
from handlers.api.reading import with_events
from pipelines.audit.deciding import MAX_TEXT

LONGEST_WAIT = 120
KILLED_RETRY_SECONDS = 60
AGENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$"


def _not_empty(value: JsonValue) -> JsonValue:
    if value is None or not as_text(value).strip():
        raise ValueError("must not be empty")
    return value


class OwnProposal(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: JsonValue
    confidence: float = Field(ge=0, le=1, strict=True)
    rationale: str = Field("", max_length=MAX_TEXT)

    @field_validator("decision")
    @classmethod
    def _short(cls, value: JsonValue) -> JsonValue:
        if len(as_text(value)) > MAX_TEXT:
            raise ValueError(f"must have at most {MAX_TEXT} characters")
        return _not_empty(value)


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    workflow: str = Field(min_length=1)
    task: Shown
    action_class: str
    proposal: OwnProposal | None = None
    agent: str | None = Field(
        None, pattern=AGENT_NAME, description="Which of the caller's agents made the `proposal`."
    )
    agent_version: str | None = Field(
        None, pattern=AGENT_NAME, description="That agent's version. A new one starts gated."
    )
    requested_by: str | None = Field(
        None, max_length=200, description="An Entra object id, a Teams id or a name. They cannot approve."
    )
    force_verdict: Literal["pass", "fail"] | None = Field(None, description="Only the demo takes this.")

    _has_task = field_validator("task")(_not_empty)


async def _start(call: Call) -> Json:
    pawl, body, wait = call.pawl, NewRun.model_validate(call.json()), call.number("wait", 0, 0, LONGEST_WAIT)
    await require_approvers(call, policy_for(call, body.workflow, body.action_class), body.requested_by)
    agents = pawl.runs.autonomy.agents[body.workflow]
    if body.force_verdict and not pawl.takes_forced_verdicts:
        raise Problem(422, "force_verdict: only the demo takes this")
    if agents.auditor is None:
        raise Problem(
            422, "workflow: it has no auditor and action_webhook in the settings, so it takes no runs"
        )
    if agents.actor is None and body.proposal is None:
        raise Problem(422, "proposal: needed, because this workflow has no actor model")
    if body.proposal is None and (body.agent or body.agent_version):
        raise Problem(422, "proposal: needed, because agent and agent_version name who made it")
    proposer = caller_proposer(call.caller.name, body.agent, body.agent_version) if body.proposal else ACTOR

    async def start() -> Json:
        if await pawl.switches.is_on(body.workflow):
            raise Problem(503, f"workflow: the kill switch of {body.workflow} is on", KILLED_RETRY_SECONDS)
        given = body.model_dump(exclude={"force_verdict", "agent", "agent_version"})
        given |= {"proposer": proposer, "caller": call.caller.name}
        return {"id": (await pawl.runs.start(call.key, **given, forced_verdict=body.force_verdict)).id}

    reply = await call.once(start)
    return (await _outcome(call, reply["id"], wait)).public() if wait else reply


async def _outcome(call: Call, run_id: str, seconds: float) -> Run:
    """Polls, since another replica may be doing the work."""
    run, pause = await call.pawl.records.require(Run, run_id), 0.02
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while run.outcome is None:
                await asyncio.sleep(pause := min(pause * 1.3, 0.5))
                run = await call.pawl.records.require(Run, run_id)
    return run


async def _workflow(call: Call) -> Json:
    call.require("read", scope_of(call.request.match_info["name"]))
    name = call.pawl.switches.named(call.request.match_info["name"])
    shown = await with_events(call, await call.pawl.runs.autonomy.standing(name))
    return shown | {"kill_switch": await call.pawl.switches.is_on(name)}


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/runs",
        _start,
        "Start an audited run",
        NewRun,
        Created,
        query={"wait": "Seconds to wait for its outcome."},
    ),
    Endpoint("GET", "/v1/workflows/{name}", _workflow, "Read a workflow's standing", reply=Workflow),
]
