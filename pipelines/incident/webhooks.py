"""Tells other systems, such as a pager, of an incident's changes."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, JsonValue

from clients.webhook import Signing, Webhooks, WebhookSettings, key_for
from domain.access import Access
from domain.incident import Incident
from domain.record import Event
from domain.replies.incidents import IncidentInBrief
from store.change import Change
from store.jobs import Job, JobKind, Payload

Kind = Literal[
    "opened", "called", "acknowledged", "unacknowledged", "severity", "assigned",
    "note", "update", "silenced", "resolved", "reopened", "merged",
]  # fmt: skip
KINDS: dict[str, Kind] = {
    "called": "called",
    "nudged": "called",
    "acknowledged": "acknowledged",
    "lapsed": "unacknowledged",
    "severity": "severity",
    "assigned": "assigned",
    "note": "note",
    "update": "update",
    "silenced": "silenced",
    "resolved": "resolved",
    "reopened": "reopened",
    "flapping": "reopened",
    "merged": "merged",
}
"""By the type of an event in the trail."""


class IncidentWebhook(WebhookSettings):
    signing: Signing = Field("standard", description="`bytes` or `standard`, as for any webhook.")
    events: tuple[Kind, ...] = Field((), description="Only these kinds of change; by default all.")
    private_routes: bool = Field(False, description="Whether it is told of private routes' incidents too.")


class News(Payload):
    webhook: str
    key: str
    body: dict[str, JsonValue]


TELL = JobKind("incident.tell", "calls", attempts=20, payload=News)


def in_brief(incident: Incident) -> dict[str, Any]:
    return IncidentInBrief.copied(incident).model_dump(mode="json")


class IncidentWebhooks:
    def __init__(self, targets: Mapping[str, IncidentWebhook], webhooks: Webhooks, access: Access) -> None:
        self._targets = targets
        self._webhooks = webhooks
        self._access = access

    def follow(self, change: Change[Incident]) -> None:
        incident = change.record
        for event in change.events if self._targets else ():
            kind = "opened" if event.number == 1 else KINDS.get(event.type)
            for name, target in self._targets.items() if kind else ():
                hidden = self._access.private_routes(incident) and not target.private_routes
                if kind in (target.events or [kind]) and not hidden:
                    # With its time, since a restored store gives out a lost event's number again.
                    key = key_for(incident, f"event-{event.number}-{event.at.timestamp():.0f}")
                    news = News(webhook=name, key=key, body=_body(incident, event, str(kind)))
                    change.enqueue(TELL, news, priority=incident.priority)

    async def tell(self, job: Job) -> None:
        news = TELL.read(job)
        if target := self._targets.get(news.webhook):
            await self._webhooks.post(target, news.key, news.body)


def _body(incident: Incident, event: Event, kind: str) -> dict[str, Any]:
    return {
        "type": f"incident.{kind}",
        "sequence": event.number,
        **event.model_dump(mode="json", include={"at", "text", "by"}),
        "incident": in_brief(incident),
        "called": [one.model_dump() for one in incident.commanders] if kind == "called" else [],
    }
