"""What an escalation and a run have in common: their class, their approvers, and what they may carry."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue
from pydantic_core import to_json

from domain.approval import MAX_SHOWN_BYTES, ApprovalPolicy, fits_a_card
from domain.incident import Incident
from domain.text import counted
from handlers.api.body import Problem
from handlers.api.endpoint import Call
from handlers.api.resources import scope_of
from store.register import read_id

MAX_METADATA_BYTES = 8000
TOO_LONG = f"too long to show whole on a card; the limit is about {MAX_SHOWN_BYTES // 2:,} characters"


def fits(value: JsonValue) -> JsonValue:
    if not fits_a_card(value):
        raise ValueError(TOO_LONG)
    return value


def _small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(to_json(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"too large; the limit is {MAX_METADATA_BYTES:,} bytes of JSON")
    return metadata


Shown = Annotated[JsonValue, AfterValidator(fits)]


class Created(BaseModel):
    id: str


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="The action's name, by which the settings may fix its class.",
    )
    requested_by: str | None = Field(
        None, max_length=200, description="An Entra object id, a Teams id or a name. They cannot approve."
    )
    deadline_seconds: float | None = Field(
        None,
        ge=1,
        strict=True,
        description="How long people have to decide, if that is less than its class gives.",
    )
    metadata: Annotated[dict[str, JsonValue], AfterValidator(_small)] = Field(
        {}, description="Comes back in replies and webhooks. No card or model sees it."
    )
    incident: str | None = Field(None, max_length=40, description="The incident in whose thread it shows.")


def class_and_policy(call: Call, workflow: str | None, name: str, asked: str) -> tuple[str, ApprovalPolicy]:
    """The class is the one that the settings fix for this name, or else the one that was asked for."""
    call.require(scope_of(workflow))
    policies = call.pawl.runs.policies
    if workflow not in policies:
        known = ", ".join(filter(None, policies)) or "none"
        raise Problem(422, f"workflow: not in the settings, which have: {known}")
    if asked not in policies[workflow]:
        raise Problem(422, f"action_class: must be one of {', '.join(policies[workflow])}")
    action_class = call.pawl.runs.class_of(workflow, name) or asked
    return action_class, policies[workflow][action_class]


async def incident_named(call: Call, typed: str | None) -> str | None:
    """Its id, or that of the incident which it was merged into."""
    if typed is None:
        return None
    id = read_id(Incident, typed)
    if (incident := await call.pawl.records.get(Incident, id) if id else None) is None:
        raise Problem(422, "incident: there is no such incident; an id looks like INC-42")
    return incident.merged_into or incident.id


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
