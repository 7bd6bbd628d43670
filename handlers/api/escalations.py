"""POST /v1/escalations: a caller asks people for a decision."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from domain.approval import MAX_SHOWN_BYTES, Action, ApprovalPolicy, Ask, fits_a_card
from domain.base import shorten
from domain.text import counted
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from pipelines.actions.escalations import ESCALATION
from pipelines.approvals.settings import REVERSIBLE, unstaffed


def _fits(value: JsonValue) -> JsonValue:
    if not fits_a_card(value):
        raise ValueError(
            f"too long to show whole on a card; the limit is about {MAX_SHOWN_BYTES // 2:,} characters"
        )
    return value


Shown = Annotated[JsonValue, AfterValidator(_fits)]


class Created(BaseModel):
    id: str


class Escalation(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: str | None = Field(None, min_length=1, max_length=500)
    details: Shown = None
    text: Annotated[str, AfterValidator(_fits)] | None = Field(
        None, description="Instead of title and details."
    )
    workflow: str | None = None
    action_class: str | None = None
    requested_by: str | None = Field(
        None, max_length=200, description="An Entra object id, a Teams id or a name. They cannot approve."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.title or self.text):
            raise ValueError("title: send a title, or only text")
        if self.text and self.details is not None:
            raise ValueError("text: send text or details, not both")
        return self


def scope_of(workflow: str | None) -> str:
    return f"workflows:{workflow}" if workflow else "workflows"


def policy_for(call: Call, workflow: str | None, action_class: str) -> ApprovalPolicy:
    call.require(scope_of(workflow))
    policies = call.pawl.runs.policies
    if workflow not in policies:
        known = ", ".join(filter(None, policies)) or "none"
        raise Problem(422, f"workflow: not in the settings, which have: {known}")
    if action_class not in policies[workflow]:
        raise Problem(422, f"action_class: must be one of {', '.join(policies[workflow])}")
    return policies[workflow][action_class]


async def require_approvers(call: Call, policy: ApprovalPolicy, requested_by: str | None) -> None:
    """Refuses a request whose approvers could never reach the quorum without its requester."""
    if not requested_by:
        return
    roles = call.pawl.roles
    await call.pawl.channels.directory()  # for the names and ids that another replica has learnt
    asked = policy.roles
    members = {one.id: one for role in asked for one in roles.members(role)}.values()
    others = sum(not roles.refers_to(requested_by, one) for one in members)
    if others < min(policy.quorum, len(members)):
        raise Problem(
            422,
            f"requested_by: this could never be approved, because nobody approves their own request. "
            f"It needs {counted(policy.quorum, 'approval')}, and the role {' or '.join(map(repr, asked))} "
            f"has {counted(others, 'member')} besides the requester",
        )


async def _escalate(call: Call) -> Json:
    body = Escalation.model_validate(call.json())
    action_class = body.action_class or REVERSIBLE
    policy = policy_for(call, body.workflow, action_class)
    if fault := next(unstaffed(policy, call.pawl.roles), None):
        raise Problem(422, f"action_class: nobody could approve this, because {fault}")
    await require_approvers(call, policy, body.requested_by)
    title = body.title or shorten((body.text or "").splitlines()[0], 150)
    details = body.text if body.details is None else body.details
    ask = Ask(
        owner=ESCALATION,
        title=title,
        action=Action(name=title, arguments={} if details in (None, "", title) else {"details": details}),
        workflow=body.workflow,
        action_class=action_class,
        requested_by=body.requested_by,
        caller=call.caller.name,
    )

    async def request() -> Json:
        return {"id": (await call.pawl.approvals.request(ask, policy, call.key)).id}

    return await call.once(request)


ENDPOINTS = [
    Endpoint("POST", "/v1/escalations", _escalate, "Ask people to approve something", Escalation, Created)
]
