"""POST /v1/runs, and the standing of a workflow."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from domain.replies.runs import WorkflowReply
from domain.run import Run
from domain.text import as_text
from domain.workflow import ACTOR, caller_proposer
from handlers.api.asking import Asking, Created, Shown, class_and_policy, incident_named, require_approvers
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import EVENT_PAGING, WAITING, awaited, wait_of, with_events, with_trail
from handlers.api.resources import RUNS, scope_of
from pipelines.audit.deciding import MAX_TEXT

KILLED_RETRY_SECONDS = 60
AGENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$"


def _not_empty(value: JsonValue) -> JsonValue:
    if value is None or not as_text(value).strip():
        raise ValueError("must not be empty")
    return value


class OwnProposal(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: JsonValue
    confidence: float | None = Field(
        None, ge=0, le=1, strict=True, description="Needed, unless the run is audit-only."
    )
    rationale: str = Field("", max_length=MAX_TEXT)

    @field_validator("decision")
    @classmethod
    def _short(cls, value: JsonValue) -> JsonValue:
        if len(as_text(value)) > MAX_TEXT:
            raise ValueError(f"must have at most {MAX_TEXT} characters")
        return _not_empty(value)


class NewRun(Asking):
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
    force_verdict: Literal["pass", "fail"] | None = Field(None, description="Only the demo takes this.")

    _has_task = field_validator("task")(_not_empty)


async def _start(call: Call) -> Json:
    pawl, body, wait = call.pawl, NewRun.model_validate(call.json()), wait_of(call)
    action_class, policy = class_and_policy(
        call, body.workflow, body.action or body.workflow, body.action_class
    )
    await require_approvers(call, policy, body.requested_by)
    agents = pawl.runs.autonomy.agents[body.workflow]
    if body.force_verdict and not pawl.takes_forced_verdicts:
        raise Problem(422, "force_verdict: only the demo takes this")
    if agents.auditor is None:
        raise Problem(422, "workflow: it has no auditor in the settings, so it takes no runs")
    if agents.actor is None and body.proposal is None:
        raise Problem(422, "proposal: needed, because this workflow has no actor model")
    if body.proposal is None and (body.agent or body.agent_version):
        raise Problem(422, "proposal: needed, because agent and agent_version name who made it")
    if body.proposal and body.proposal.confidence is None and agents.settings.action_webhook:
        raise Problem(422, "proposal.confidence: needed, because Pawl executes this workflow's runs")
    proposer = caller_proposer(call.caller.name, body.agent, body.agent_version) if body.proposal else ACTOR

    async def start() -> Json:
        if await pawl.switches.is_on(body.workflow):
            raise Problem(503, f"workflow: the kill switch of {body.workflow} is on", KILLED_RETRY_SECONDS)
        given = body.model_dump(exclude={"force_verdict", "agent", "agent_version", "action"})
        given |= {"proposer": proposer, "caller": call.caller.name, "action_class": action_class}
        given |= {"action_name": body.action, "incident": await incident_named(call, body.incident)}
        return {"id": (await pawl.runs.start(call.key, **given, forced_verdict=body.force_verdict)).id}

    reply = await call.once(start)
    if not wait:
        return reply
    _, shown = await awaited(call, RUNS, await pawl.records.require(Run, reply["id"]), wait)
    return shown.model_dump(mode="json")


async def _workflow(call: Call) -> Json:
    call.require("read", scope_of(call.request.match_info["name"]))
    name = call.pawl.switches.named(call.request.match_info["name"])
    workflow = await call.pawl.runs.autonomy.standing(name)
    return await with_events(call, workflow, WorkflowReply.of(workflow, await call.pawl.switches.is_on(name)))


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/runs",
        _start,
        "Start an audited run",
        NewRun,
        Created,
        waited_reply=RUNS.reply,
        query=WAITING,
    ),
    Endpoint(
        "GET",
        "/v1/workflows/{name}",
        _workflow,
        "Read a workflow's standing",
        reply=with_trail(WorkflowReply),
        query=EVENT_PAGING,
    ),
]
