"""Keeps aside an alert that cannot be read or that hits a bug, reports it, and retries the second kind."""

from collections.abc import Awaitable, Callable
from functools import partial

import structlog
from pydantic import JsonValue

from domain.alert import Alert
from domain.base import Value, shorten
from domain.firing import URGENT
from domain.kept_alert import KeptAlert, KeptState
from domain.people import COMMANDER
from domain.record import Priority
from domain.redaction import redact
from domain.roles import Roles
from pipelines.alerts.warnings import warn
from store.change import Change
from store.jobs import Job, JobKind, Later
from store.links import Links
from store.records import Records
from store.register import Register

log = structlog.get_logger()

RETRY = JobKind("alert.retry", "records", attempts=20)

Deliver = Callable[[KeptAlert], Awaitable[str | None]]
"""Takes a kept alert as if it had just arrived, and returns its incident's id."""


class Wanted(Value):
    """Marks an alert whose retry no Resolved has overtaken."""


class KeptAlerts:
    def __init__(self, records: Records, deliver: Deliver, roles: Roles) -> None:
        self._roles = roles
        self._records = records
        self._deliver = deliver
        self._wanted = Links(records.store, "kept", Wanted)

    async def unreadable(self, source: str, key: str, body: JsonValue, reason: str) -> str:
        """Returns the id that it is kept under."""
        kept = await self._keep(source, f"unreadable {key}", "unreadable", reason, body, None)
        log.warning("unreadable alert kept aside", id=kept.id, source=source, reason=kept.reason)
        await self._report(kept, f"An alert from {source} could not be read", "Mend the rule or its sender.")
        return kept.id

    async def failed(self, source: str, key: str, what: JsonValue | Alert, error: Exception) -> str:
        """`what` is the alert or, if reading it failed, its redacted body."""
        body, alert = (None, what) if isinstance(what, Alert) else (what, None)
        await self._wanted.set(key, Wanted())
        kept = await self._keep(source, key, "retrying", f"{type(error).__name__}: {error}", body, alert)
        log.error("alert kept for a retry", id=kept.id, source=source, exc_info=error)
        named = f"A Sev{alert.severity} alert" if alert and alert.severity <= URGENT else "An alert"
        advice = "Pawl retries it. Until that works it has no card, so look at the sender."
        await self._report(kept, f"{named} from {source} hit a fault in Pawl", advice)
        return kept.id

    async def overtaken(self, key: str) -> None:
        """Called after a Resolved, so that a late retry cannot open an incident that nothing would end."""
        if await self._wanted.get(key) is not None:
            await self._wanted.remove(key)

    async def forget(self, kept: KeptAlert) -> None:
        await self._wanted.remove(kept.key)

    async def _keep(
        self, source: str, key: str, state: KeptState, reason: str, body: JsonValue, alert: Alert | None
    ) -> KeptAlert:
        reason = shorten(redact(reason.encode(errors="replace").decode()), 500)

        def keep(change: Change[KeptAlert]) -> None:
            kept = change.record
            if kept.state != state or not kept.deliveries:
                change.event(state, reason)
                if state == "retrying":
                    change.job(RETRY, priority=Priority.HIGH)
            kept.state, kept.reason, kept.body, kept.alert = state, reason, body, alert
            kept.deliveries += 1

        kept_id = await Register(self._records).issue(KeptAlert, key)
        new = partial(KeptAlert, id=kept_id, created_at=self._records.clock(), key=key, source=source)
        return (await self._records.update(KeptAlert, kept_id, keep, create=new))[0]

    async def _report(self, kept: KeptAlert, title: str, advice: str) -> None:
        where = f"{kept.id}. GET /v1/kept-alerts lists it, and any others."
        facts = {"Why": kept.reason} if kept.state == "unreadable" else {}
        may_be_urgent = kept.alert is None or (kept.alert.firing and kept.alert.severity <= URGENT)
        called = self._roles.members(COMMANDER) if kept.state == "retrying" and may_be_urgent else []
        await warn(self._records, title, facts | {"Kept as": where, "What to do": advice}, called)

    async def retry(self, job: Job) -> None:
        tried = await self._records.get(KeptAlert, job.record_id)
        if tried is None or tried.state not in ("retrying", "given-up"):
            return
        wanted = await self._wanted.get(tried.key) is not None
        incident = await self._deliver(tried) if wanted else None

        def settle(change: Change[KeptAlert]) -> None:
            kept = change.record
            if kept.deliveries != tried.deliveries:
                raise Later(0)
            kept.state, kept.incident = "delivered" if wanted else "superseded", incident
            change.event(kept.state, "A retry worked." if wanted else "The alert resolved before a retry.")

        await self._records.update(KeptAlert, tried.id, settle)

    async def give_up(self, job: Job, error: str) -> None:
        def note(change: Change[KeptAlert]) -> None:
            change.record.state = "given-up"
            change.event("given-up", error)

        await self._records.update(KeptAlert, job.record_id, note)
