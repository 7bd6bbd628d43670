"""Generates the seeded traces of a few services, as Application Insights exports them.

Traces(SHOP, during("catalog", fails=0.4)).write(folder)
"""

import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count
from random import Random

from clients.telemetry.folder import FolderTelemetry
from domain.alert import Alert
from tests.support.investigation import NOW, investigate

WINDOW_MINUTES = 10


@dataclass(frozen=True)
class Service:
    """How a service behaves. Each of `fails` to `returns_early` is a share of its requests."""

    calls: tuple[str, ...] = ()
    per_minute: int = 0
    """Requests that come from outside."""
    ms: float = 10
    fails: float = 0
    """Answers 500 before it calls anything."""
    fails_last: float = 0
    """Throws after its calls."""
    down: float = 0
    asks_badly: float = 0
    """Its first callee answers `refusal`, and it throws."""
    answers_empty: float = 0
    """Succeeds, but its caller goes no further."""
    warns: float = 0
    returns_early: float = 0
    throws: bool = True
    """Whether a failure of its own leaves an exception."""
    refusal: int = 404
    optional: bool = False
    """Whether callers carry on when it fails."""
    awaited: bool = True
    """False for a queue's consumer."""
    repeats: int = 1
    """How often it makes each call."""
    delay_in: float = 0
    delay_out: float = 0
    second_instance_ms: float = 0
    cpu: float = 5
    megabytes: float = 200
    traced: bool = True
    """False for a database, or a service with no telemetry."""
    kind: str = "HTTP"
    """The `DependencyType` of calls to it."""
    keeps_one_in: int = 1
    nested: bool = False
    """Whether it records a second request inside each."""


SHOP = {
    "web": Service(calls=("checkout",), per_minute=12),
    "checkout": Service(calls=("catalog", "pricing")),
    "catalog": Service(calls=("db",)),
    "pricing": Service(),
    "db": Service(traced=False, kind="SQL"),
}


@dataclass(frozen=True)
class Change:
    service: str
    fields: dict
    since: float
    until: float
    """Both in minutes before `NOW`."""


def during(service, since=WINDOW_MINUTES, until=0, **fields):
    """A change that fills the alert's window, unless other minutes are given."""
    return Change(service, fields, since, until)


def always(service, **fields):
    return Change(service, fields, float("inf"), 0)


class Traces:
    """Later changes override earlier ones. `names` renames services in what is written."""

    def __init__(self, services, *changes, seed=0, minutes=30, names=None):
        self._services, self._changes, self._minutes = services, changes, minutes
        self._seed, self._names = seed, names or {}

    def write(self, folder):
        """Returns a source that reads the folder."""
        self._tables, self._ids = defaultdict(list), count(1)
        for minute in range(self._minutes, 0, -1):
            for name in self._services:
                self._minute_of(name, minute)
        folder.mkdir(exist_ok=True)
        for table, rows in self._tables.items():
            with (folder / f"{table}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                writer.writerows(rows)
        return FolderTelemetry(folder)

    def _minute_of(self, name, minute):
        self._ago, self._trace = minute - 0.5, ""
        service = self._now(name)
        for counter, value in (
            ("% Processor Time Normalized", service.cpu),
            ("Private Bytes", service.megabytes * 2**20),
        ):
            self._record("AppPerformanceCounters", name, 0, Name=counter, Value=value)
        for place in range(service.per_minute):
            self._ago, self._trace = minute - (place + 0.5) / service.per_minute, f"t{next(self._ids)}"
            self._key = f"{self._seed} {name} {minute} {place}"
            self._serve(name, "", 0, None)

    def _now(self, name):
        service = self._services[name]
        for change in self._changes:
            if change.service == name and change.until < self._ago <= change.since:
                service = replace(service, **change.fields)
        return service

    def _draw(self, name, what):
        """Each choice has its own seed, so that changing one behaviour leaves the others as they were."""
        return Random(f"{self._key} {name} {what}").random()

    def _happens(self, name, what):
        share = getattr(self._now(name), what)
        return bool(share) and self._draw(name, what) < share

    def _serve(self, name, parent, start, refusal):
        """Handles one request. Returns its duration and status."""
        service, span = self._now(name), f"s{next(self._ids)}"
        second = self._draw(name, "instance") < 0.5
        ms = service.ms * (0.8 + 0.4 * self._draw(name, "ms")) + second * service.second_instance_ms
        status = refusal or (500 if self._happens(name, "fails") else 200)
        thrown = status == 500 and service.throws
        if status == 200 and not self._happens(name, "returns_early"):
            self._record("AppTraces", name, start, ParentId=span, SeverityLevel=1, Message="Work accepted")
            ms, status, thrown = self._call_all(name, span, start, ms)
        if self._happens(name, "warns"):
            self._record("AppTraces", name, start, ParentId=span, SeverityLevel=2, Message="Cache is stale")
        if thrown:
            self._record("AppExceptions", name, start, ParentId=span, ExceptionType="KeyError", Message="id")
        outer = f"{span}-outer"
        for own, above in [(outer, parent), (span, outer)] if service.nested else [(span, parent)]:
            instance = f"{self._named(name)}-{int(second)}"
            self._span("AppRequests", name, start, name, own, above, ms, status, AppRoleInstance=instance)
        return ms, status

    def _call_all(self, name, span, start, ms):
        """Returns the request's duration and status, and whether it throws."""
        service = self._now(name)
        refusal = service.refusal if self._happens(name, "asks_badly") else None
        for callee in service.calls * service.repeats:
            other, call = self._now(callee), f"s{next(self._ids)}"
            if self._happens(callee, "down"):
                took, status = 1, 503
            else:
                took, status = self._serve(callee, call, start + ms, refusal)
            took = took * other.awaited + 1 + service.delay_out + other.delay_in
            where = {"Target": self._named(callee), "DependencyType": other.kind}
            self._span("AppDependencies", name, start + ms, callee, call, span, took, status, **where)
            ms += took
            if status != 200 and not other.optional:
                return ms, 500, bool(refusal)
            if self._happens(callee, "answers_empty"):
                break
        return (ms, 500, True) if self._happens(name, "fails_last") else (ms, 200, False)

    def _span(self, table, name, start, serving, span, parent, ms, status, **more):
        outcome = {"DurationMs": round(ms, 2), "ResultCode": status, "Success": status == 200}
        operation = f"GET /{self._named(serving)}"
        self._record(table, name, start, Name=operation, Id=span, ParentId=parent, **outcome, **more)

    def _record(self, table, name, start, **columns):
        service = self._now(name)
        if not service.traced:
            return
        if self._trace:
            if service.keeps_one_in > 1 and self._draw(name, "sampling") * service.keeps_one_in >= 1:
                return
            columns |= {"OperationId": self._trace, "ItemCount": service.keeps_one_in}
        at = (NOW - timedelta(minutes=self._ago, milliseconds=-start)).isoformat(timespec="milliseconds")
        self._tables[table].append({"TimeGenerated": at, "AppRoleName": self._named(name), **columns})

    def _named(self, name):
        return self._names.get(name, name)


def alert_on(service, minutes=WINDOW_MINUTES):
    return Alert(
        key="alert",
        source="test",
        rule="Unwell",
        title="Unwell",
        service=service,
        severity=1,
        fired_at=NOW,
        window_start=NOW - timedelta(minutes=minutes),
        window_end=NOW,
    )


async def diagnose(folder, traces, service="web", minutes=WINDOW_MINUTES, journal=None):
    """A whole investigation of an alert on a service."""
    source = traces.write(folder)
    try:
        return await investigate(alert_on(service, minutes), source, journal=journal)
    finally:
        await source.close()


def verified(investigation):
    """The service and query of each verified hypothesis, best first."""
    return [(one.service, one.query) for one in investigation.hypotheses if one.verdict == "verified"]
