"""Sees a call through: Teams is tried until it takes it, and a late one goes to the fallback webhook."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

import structlog
from pydantic import JsonValue

from clients import metrics
from clients.teams import TeamsError
from clients.webhook import FallbackWebhook, WebhookFailed, Webhooks, key_for
from domain.base import shorten
from domain.incident import Incident
from domain.people import Person
from domain.record import Priority, Record
from store.change import REPLY, Change
from store.contract import ABSENT, Conflict, Write
from store.jobs import Job, JobKind, Later, Payload
from store.records import Records

log = structlog.get_logger()


class LateCall(Payload):
    key: str
    text: str
    people: list[Person]


FALLBACK = JobKind("call.fallback", "calls", attempts=30, payload=LateCall)
LONGEST_RETRY_SECONDS = 30
LOWEST_SEVERITY = 1
CARD_CALL = "call/card-"
WAITING, POSTED, FELL_BACK = b"waiting", b"posted", b"fell back"

# Chat tools read these as a link, a mention of everyone, or markup.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "[": "(", "]": ")", "@": "@\u200b"})


def is_urgent(record: Record) -> bool:
    return isinstance(record, Incident) and record.severity <= LOWEST_SEVERITY


def card_calls(record: Record) -> bool:
    """Whether the record's card is still to be posted, and is what calls the commanders."""
    unposted = record.card is None and record.card_priority is not None
    return unposted and is_urgent(record) and record.open_rank is not None


class Calls:
    """A side row of the incident says of each call whether it is waiting, posted, or has fallen back."""

    def __init__(self, records: Records, webhooks: Webhooks, fallback: FallbackWebhook | None) -> None:
        self._records = records
        self._store = records.store
        self._webhooks = webhooks
        self._fallback = fallback

    @asynccontextmanager
    async def by_card(self, job: Job, record: Record) -> AsyncIterator[None]:
        """Wraps an attempt at a card. Until it is posted, each rise in severity is one more call."""
        if not (isinstance(record, Incident) and card_calls(record)):
            yield
            return
        key = f"{CARD_CALL}{record.severity}"
        worst = await self._store.rows(job.partition, CARD_CALL, limit=1) if self._fallback else []
        if not worst or key < worst[0].key:
            await self._start_timer(job, key, "", record.commanders)
        async with self._never_given_up(job):
            yield

    @asynccontextmanager
    async def by_reply(self, job: Job, record: Record, people: list[Person]) -> AsyncIterator[None]:
        """Wraps an attempt at a reply that mentions these people."""
        key = f"call/{job.id}"
        watched = self._fallback and (job.priority is Priority.URGENT or is_urgent(record))
        if watched:
            await self._start_timer(job, key, REPLY.read(job).text, people)
        async with self._never_given_up(job):
            yield
        if self._fallback and isinstance(record, Incident):
            await self._store.commit(job.partition, [Write(key, POSTED)])

    @asynccontextmanager
    async def _never_given_up(self, job: Job) -> AsyncIterator[None]:
        try:
            yield
        except TeamsError as error:
            log.warning("a call is waiting for Teams", error=str(error))
            waited = (self._records.clock() - job.due).total_seconds()
            raise Later(min(max(waited / 2, 1), LONGEST_RETRY_SECONDS)) from error

    async def _start_timer(self, job: Job, key: str, text: str, people: list[Person]) -> None:
        """It runs in another lane, so a Teams that hangs cannot hold it up."""
        if self._fallback is None or await self._store.get(job.partition, key):
            return
        due = min(job.due, self._records.clock()) + timedelta(seconds=self._fallback.after_seconds)
        timer = FALLBACK.job(job.partition, LateCall(key=key, text=text, people=people), due, Priority.URGENT)
        with suppress(Conflict):
            await self._store.commit(job.partition, [Write(key, WAITING, ABSENT)], [timer])

    async def fall_back(self, job: Job) -> None:
        call = FALLBACK.read(job)
        key = call.key
        incident = await self._records.get(Incident, job.record_id)
        row = await self._store.get(job.partition, key)
        if not (self._fallback and incident and row and row.value == WAITING):
            return
        if key.startswith(CARD_CALL) and incident.card:
            return
        body = _body(incident, call.text, call.people)
        try:
            await self._webhooks.post(self._fallback, key_for(incident, key.replace("/", "-")), body)
        except WebhookFailed:
            metrics.FALLBACK_CALLS.labels("failed").inc()
            raise
        metrics.FALLBACK_CALLS.labels("sent").inc()

        def note(change: Change[Incident]) -> None:
            change.rows[key] = FELL_BACK
            change.event(
                "fell-back", "Teams did not take a call in time, so it went to the fallback webhook."
            )

        await self._records.update(Incident, incident.id, note, quiet=True)


def _body(incident: Incident, said: str, people: list[Person]) -> JsonValue:
    """`text` is what chat tools show. The rest is for programs."""
    lead = " · ".join(filter(None, [incident.id, incident.service, incident.state]))
    lines = [f"Sev{incident.severity} · {incident.title}", lead, said, "Pawl could not post this in Teams."]
    return {
        "text": shorten("\n".join(filter(None, lines)), 1900).translate(_INERT),
        "incident": incident.id,
        "severity": incident.severity,
        "title": incident.title,
        "service": incident.service,
        "state": incident.state,
        "people": [{"id": one.id, "name": one.name} for one in people],
    }
