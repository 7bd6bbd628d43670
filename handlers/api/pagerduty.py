"""Takes PagerDuty's v3 webhooks."""

from pydantic import AliasPath, BaseModel, Field, JsonValue

from domain.base import shorten
from domain.page import PagerState
from domain.people import LONGEST_NAME, Person
from domain.text import printable
from handlers.alerts.vouching import Senders
from handlers.api.endpoint import Call, Endpoint, Json
from pipelines.on_call.pager_alerts import KEY
from pipelines.on_call.pagerduty import Heard

STATES: dict[str, PagerState] = {"incident.acknowledged": "acknowledge", "incident.resolved": "resolve"}


class Agent(BaseModel):
    id: str = ""
    type: str = ""
    summary: str | None = None


class Event(BaseModel):
    type: str = Field("", validation_alias=AliasPath("event", "event_type"))
    agent: Agent | None = Field(None, validation_alias=AliasPath("event", "agent"))
    key: str | None = Field(None, validation_alias=AliasPath("event", "data", "incident_key"))
    title: str | None = Field(None, validation_alias=AliasPath("event", "data", "title"))
    merged: JsonValue = Field(None, validation_alias=AliasPath("event", "data", "resolve_reason"))
    """Set if it was resolved only by being merged into another of PagerDuty's incidents."""

    @property
    def by(self) -> Person | None:
        if self.agent is None or self.agent.type not in ("user", "user_reference") or self.merged:
            return None
        name = shorten(printable(self.agent.summary or "Someone"), LONGEST_NAME - 15)
        return Person(id=f"pagerduty:{self.agent.id[:40]}", name=f"{name} (in PagerDuty)")


class Taken(BaseModel):
    incident: str | None = Field(description="The incident that it changed, if any.")


async def _hear(call: Call) -> Json:
    """Takes every event, since PagerDuty turns a subscription off after three refusals."""
    event = Event.model_validate(call.json())
    keys = [one[0] for one in KEY.finditer(f"{event.title} {event.key}")]
    if not keys or event.type not in STATES:
        return {"incident": None}
    services = [scope.partition(":")[2] for scope in call.caller.scopes]
    return {
        "incident": await call.pawl.on_call.pagerduty.hear(
            Heard(keys[-1], STATES[event.type], event.by), services
        )
    }


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/pagerduty",
        _hear,
        "Take a signed v3 webhook from PagerDuty",
        reply=Taken,
        vouch=Senders.pagerduty,
        admits_itself=True,
    )
]
