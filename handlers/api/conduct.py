"""What another system, such as a pager, does to an incident on a person's behalf."""

from collections.abc import Awaitable, Callable
from functools import partial
from secrets import token_hex
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from domain.incident import Incident
from domain.people import LONGEST_NAME, Person
from domain.redaction import hide_secrets
from domain.replies.incidents import IncidentInBrief
from domain.text import MAX_TYPED, printable
from handlers.alerts.fields import NAME_LIMIT, TITLE_LIMIT, clean
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import find
from pipelines.incident import conduct
from pipelines.incident.webhooks import in_brief
from store.change import Change

SCOPE = "incidents"
Text = Annotated[str, AfterValidator(hide_secrets)]
Line = Annotated[Text, AfterValidator(printable)]


class Acknowledging(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    by: Line = Field(min_length=1, max_length=LONGEST_NAME, description="A name, or an Entra object id.")


class Resolving(Acknowledging):
    cause: Text = Field("", max_length=MAX_TYPED)


class Noting(Acknowledging):
    text: Text = Field(min_length=1, max_length=MAX_TYPED)


class Declaring(Acknowledging):
    title: Line = Field(min_length=1, max_length=TITLE_LIMIT)
    severity: int = Field(2, ge=0, le=4, strict=True)
    service: str | None = Field(None, max_length=NAME_LIMIT)


def _person(call: Call, by: str) -> Person:
    """The token is the authority, so the trail has its name as the id. `by` only says for whom it acts."""
    known = call.pawl.roles.with_id(by)
    return Person(id=f"token:{call.caller.name}", name=known.name if known else by)


def _require(call: Call, service: str | None) -> None:
    if not call.caller.may(f"{SCOPE}:{service}" if service else SCOPE):
        raise Problem(403, f"Authorization: this token lacks the scope {SCOPE} for that service")


async def _declare(call: Call) -> Json:
    body = Declaring.model_validate(call.json())
    service = clean(body.service, NAME_LIMIT) if body.service else None
    _require(call, service)
    await call.admit(body.severity)

    async def declare() -> Json:
        by, key = _person(call, body.by), call.key or token_hex(16)
        return in_brief(await call.pawl.incidents.declare(body.title, body.severity, service, by, key))

    return await call.once(declare)


async def _act(model: type[Acknowledging], act: Callable[..., Awaitable[str]], call: Call) -> Json:
    """Acknowledging or resolving again changes nothing, so a pager's echo ends here."""
    if not any(scope.partition(":")[0] == SCOPE for scope in call.caller.scopes):
        call.require(SCOPE)
    incident = await find(call, Incident)
    _require(call, incident.service)
    body = model.model_validate(call.json() if call.raw else {})
    given: dict[str, Any] = body.model_dump(exclude={"by"})
    if model is Noting:
        given["key"] = call.key or token_hex(16)
    else:
        given["attention"] = call.pawl.incidents.attention

    async def apply(change: Change[Incident]) -> None:
        if change.record.merged_into:
            raise Problem(409, f"id: {incident.id} has been merged into {change.record.merged_into}")
        await act(change, _person(call, body.by), **given)

    async def work() -> Json:
        return in_brief((await call.pawl.records.update(Incident, incident.id, apply))[0])

    return await call.once(work)


def _acting(
    verb: str, model: type[Acknowledging], act: Callable[..., Awaitable[str]], summary: str
) -> Endpoint:
    path = f"/v1/incidents/{{id}}/{verb}"
    return Endpoint(
        "POST", path, partial(_act, model, act), summary, model, IncidentInBrief, admits_itself=True
    )


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/incidents",
        _declare,
        "Declare an incident",
        Declaring,
        IncidentInBrief,
        admits_itself=True,
    ),
    _acting("acknowledge", Acknowledging, conduct.acknowledge, "Acknowledge an incident"),
    _acting("note", Noting, conduct.add_note, "Add a note to an incident"),
    _acting("resolve", Resolving, conduct.resolve, "Resolve an incident"),
]
