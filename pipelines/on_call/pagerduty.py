"""Sends an incident's alerts to PagerDuty, and takes what people do there."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import aiohttp
from pydantic import JsonValue

from clients.failures import CallFailed
from clients.pagerduty import SEVERITIES, PagerDutySettings, send_event
from domain.base import shorten
from domain.incident import Incident
from domain.page import PagerAlert, PagerState
from domain.people import Person
from pipelines.card_links import CardLinks
from pipelines.incident import conduct
from pipelines.incident.attention import Attention
from pipelines.on_call.calling import answer_team
from pipelines.on_call.pager_alerts import KEY, SEND_EVENT
from pipelines.on_call.pages import PATIENCE, undelivered
from store.change import CARD, Change
from store.jobs import GiveUp, Job, Later
from store.records import Records

WAIT_FOR_CARD = timedelta(seconds=2)
NOBODY = Person(id="pagerduty:", name="PagerDuty")


class Heard(NamedTuple):
    """An acknowledgement or a resolve in PagerDuty."""

    key: str
    state: PagerState
    by: Person | None
    """None if PagerDuty did it by itself."""


class PagerDuty:
    def __init__(
        self,
        records: Records,
        services: Mapping[str, PagerDutySettings],
        session: aiohttp.ClientSession,
        attention: Attention,
        links: CardLinks,
    ) -> None:
        self._records = records
        self._services = services
        self._session = session
        self._attention = attention
        self._links = links

    async def send(self, job: Job) -> None:
        """Sends what is wanted now. If that changes meanwhile, `follow_pager_alerts` starts another job."""
        incident, key = await self._records.get(Incident, job.record_id), SEND_EVENT.read(job).key
        if incident is None or (alert := _alert(incident, key)) is None:
            return
        waited, state = self._records.clock() - job.due, alert.wanted
        if alert.service not in self._services:
            raise GiveUp("the settings no longer have this service")
        if (
            state == "trigger"
            and not incident.card
            and CARD.name in incident.syncing
            and waited < WAIT_FOR_CARD
        ):
            raise Later(0.25)
        try:
            if state != alert.sent:
                await send_event(
                    self._session, self._services[alert.service], await self._event(incident, alert)
                )
        except CallFailed as error:
            if error.failure.transient and state == "trigger":
                await self._wait_for_pagerduty(job, alert, waited, str(error), error.failure.wait_seconds)
            raise

        def sent(change: Change[Incident]) -> None:
            if alert := _alert(change.record, key):
                alert.sent, alert.sending = _later(alert.sent, state), False
                if state == "trigger":
                    change.event("paged", f"PagerDuty has accepted the page for {alert.service}.")

        await self._records.update(Incident, incident.id, sent)

    async def _wait_for_pagerduty(
        self, job: Job, alert: PagerAlert, waited: timedelta, error: str, asked: float
    ) -> None:
        """A page is tried for as long as it is wanted. The chain does not wait that long."""

        def note(change: Change[Incident]) -> None:
            if (late := _alert(change.record, alert.key)) and late.wanted == "trigger":
                undelivered(change, late, f"{late.service} has not been paged: {error}. Pawl keeps trying.")

        if not alert.failed and waited + timedelta(seconds=asked) >= PATIENCE:
            await self._records.update(Incident, job.record_id, note)
        raise Later(min(max(waited.total_seconds() / 4, asked, 1), 60))

    async def give_up(self, job: Job, error: str) -> None:
        def note(change: Change[Incident]) -> None:
            if (alert := _alert(change.record, SEND_EVENT.read(job).key)) is None:
                return
            alert.sending, alert.given_up = False, alert.wanted
            if alert.wanted == "trigger":
                undelivered(change, alert, f"{alert.service} could not be paged: {error}.")
            elif alert.sent:
                text = f"PagerDuty could not be told to {alert.wanted} for {alert.service}: {error}."
                change.event("undelivered", text)
                change.announce(f"{change.record.id}: {text}")

        await self._records.update(Incident, job.record_id, note)

    async def hear(self, heard: Heard, services: list[str]) -> str | None:
        """Returns the incident's id if this was news. `services` are those whose secret signed it."""
        named = KEY.fullmatch(heard.key)
        if not (named and await self._records.row(Incident, named[1])):
            return None

        async def apply(change: Change[Incident]) -> bool:
            alert = _alert(change.record, heard.key)
            if alert is None or alert.service not in services:
                return False
            news = _later(alert.wanted, heard.state) != alert.wanted
            alert.wanted, alert.sent = _later(alert.wanted, heard.state), _later(alert.sent, heard.state)
            if news:
                await self._follow(change, alert, heard)
            return news

        return named[1] if (await self._records.update(Incident, named[1], apply))[1] else None

    async def _follow(self, change: Change[Incident], alert: PagerAlert, heard: Heard) -> None:
        if heard.state == "resolve" and heard.by is None:
            change.event("pager-resolved", f"PagerDuty closed the alert of {alert.service}. No person did.")
        elif alert.team:
            answer_team(change, alert.team, heard.by or NOBODY)
        elif heard.state == "acknowledge":
            await conduct.acknowledge(change, heard.by or NOBODY, self._attention)
        else:
            await conduct.resolve(change, heard.by or NOBODY, self._attention)

    async def _event(self, incident: Incident, alert: PagerAlert) -> dict[str, JsonValue]:
        event: dict[str, JsonValue] = {"event_action": alert.wanted, "dedup_key": alert.key}
        if alert.wanted != "trigger":
            return event
        paged = incident.paged_teams.get(alert.team)
        details = {"asked_by": paged.by.name, "reason": paged.reason} if paged else {}
        event["payload"] = {
            # A webhook may lack the key, but always has the title.
            "summary": f"Sev{incident.severity} {shorten(incident.title, 200)} [{alert.key}]",
            "source": incident.service or "pawl",
            "severity": "critical" if paged else SEVERITIES[incident.severity],
            "custom_details": {"incident": incident.id, **incident.place, **details},
        }
        if url := (await self._links.to([incident]))[incident.id]:
            event |= {
                "client": "Pawl",
                "client_url": url,
                "links": [{"href": url, "text": "The Teams thread"}],
            }
        return event


def _alert(incident: Incident, key: str) -> PagerAlert | None:
    return next((one for one in incident.pager_alerts if one.key == key), None)


def _later(one: PagerState | None, other: PagerState) -> PagerState:
    order = [None, "trigger", "acknowledge", "resolve"]
    return one if one and order.index(one) > order.index(other) else other
