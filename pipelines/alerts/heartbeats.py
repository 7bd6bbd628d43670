"""Opens an incident when an expected heartbeat stops, and resolves it when the heartbeat is back."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial

from domain.alert import Alert
from domain.base import Value, fingerprint
from domain.record import Priority, Record
from domain.text import duration
from pipelines.alerts.settings import ExpectedHeartbeat
from pipelines.incident.intake import Intake
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.records import Records


class Timer(Payload):
    at: datetime


CHECK = JobKind("heartbeat.check", "records", attempts=30, payload=Timer)


class Outage(Payload):
    name: str
    alert: Alert
    at: datetime


TELL = JobKind("heartbeat.tell", "records", attempts=30, payload=Outage)
ONLY = "expected"
AFTER_DOWNTIME = timedelta(minutes=2)
"""No heartbeat could arrive while Pawl was down, so senders get this long to try again."""


class Watch(Value):
    """One expected heartbeat."""

    alert: Alert
    """What fires when it is missing."""
    limit: timedelta
    due: datetime
    """When it counts as missing or, once it is, when that is said again."""
    heard_at: datetime | None = None
    missing_since: datetime | None = None


class Watches(Record):
    """Holds all that a check needs, so a replica with older settings makes the same one."""

    kind = "heartbeats"
    watches: dict[str, Watch] = {}
    check_at: datetime | None = None


class Heartbeats:
    def __init__(self, records: Records, expected: Mapping[str, ExpectedHeartbeat], intake: Intake) -> None:
        self._records = records
        self._expected = expected
        self._intake = intake

    async def start(self) -> None:
        """Watches what the settings name, and nothing else. A restart moves no deadline that is ahead."""
        if self._expected or await self._records.row(Watches, ONLY):
            new = partial(Watches, id=ONLY, created_at=self._records.clock())
            await self._records.update(Watches, ONLY, self._follow_settings, create=new, quiet=True)

    async def heard(self, alert: Alert) -> None:
        names = [name for name, expected in self._expected.items() if expected.is_met_by(alert)]

        def note(change: Change[Watches]) -> None:
            for name in change.record.watches.keys() & names:
                watch = change.record.watches[name]
                watch.heard_at, watch.due = change.now, change.now + watch.limit
                _end_outage(change, name, watch)
            _set_timer(change)

        if names:
            await self._records.update(Watches, ONLY, note, quiet=True)

    def _follow_settings(self, change: Change[Watches]) -> None:
        watches, now = change.record.watches, change.now
        for name in watches.keys() - self._expected.keys():
            _end_outage(change, name, watches.pop(name))
        for name, expected in self._expected.items():
            alert, limit = _missing(name, expected, now), timedelta(minutes=expected.missing_minutes)
            watch = watches.setdefault(name, Watch(alert=alert, limit=limit, due=now + limit))
            watch.due += limit - watch.limit
            watch.alert, watch.limit = alert, limit
            if watch.due <= now:
                watch.due = now + min(limit, AFTER_DOWNTIME)
        change.record.check_at = None  # its job may have been given up
        _set_timer(change)

    async def check(self, job: Job) -> None:
        def check(change: Change[Watches]) -> None:
            if change.record.check_at != CHECK.read(job).at:
                return  # another timer has replaced this one
            for name, watch in change.record.watches.items():
                if watch.due <= change.now:
                    watch.missing_since = watch.missing_since or change.now
                    watch.due = change.now + watch.limit
                    _queue_telling(change, name, watch)
            change.record.check_at = None
            _set_timer(change)

        await self._records.update(Watches, ONLY, check, quiet=True)

    async def tell(self, job: Job) -> None:
        """Reads the record before and after firing, so that these jobs may run in any order."""
        outage = TELL.read(job)
        alert = outage.alert

        async def still_missing() -> bool:
            watch = (await self._records.require(Watches, ONLY)).watches.get(outage.name)
            return watch is not None and watch.missing_since == alert.fired_at

        if await still_missing():
            await self._intake.receive(alert)
        if not await still_missing():
            await self._intake.receive(alert.model_copy(update={"resolved_at": outage.at}))


def _missing(name: str, expected: ExpectedHeartbeat, now: datetime) -> Alert:
    limit = duration(timedelta(minutes=expected.missing_minutes))
    return Alert(
        key=fingerprint("heartbeat", name),
        source="pawl",
        rule=f"Heartbeat {name}",
        title=f"Heartbeat {name} is missing: alerts may not be reaching Pawl",
        description=f"No {expected.rule} has arrived for {limit}. Check the sender, and its way to Pawl.",
        environment=expected.labels.get("environment"),
        labels=expected.labels | {"alertname": "HeartbeatMissing"},
        severity=expected.severity,
        fired_at=now,
    )


def _end_outage(change: Change[Watches], name: str, watch: Watch) -> None:
    if watch.missing_since:
        _queue_telling(change, name, watch)
        watch.missing_since = None


def _queue_telling(change: Change[Watches], name: str, watch: Watch) -> None:
    facts = {"Last heard": f"{watch.heard_at:%Y-%m-%d %H:%M %Z}" if watch.heard_at else "never"}
    alert = watch.alert.model_copy(update={"fired_at": watch.missing_since, "facts": facts})
    change.enqueue(TELL, Outage(name=name, alert=alert, at=change.now), priority=Priority.URGENT)


def _set_timer(change: Change[Watches]) -> None:
    """Makes sure that a check comes no later than the first deadline."""
    record = change.record
    first = min((watch.due for watch in record.watches.values()), default=None)
    if first and (record.check_at is None or first < record.check_at):
        record.check_at = first
        change.enqueue(CHECK, Timer(at=first), first, Priority.URGENT)
