"""A workspace, a folder or the receiver as a source, narrowed to one environment."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from clients.telemetry.base import Kql, Reader, Table, Telemetry, literal
from clients.telemetry.schema import ENVIRONMENTS, TABLES
from domain.alert import Alert

NEARBY = timedelta(hours=2)
SENDERS = """\
union AppRequests, AppDependencies
| where TimeGenerated >= earliest and TimeGenerated <= latest and isnotempty(_ResourceId)
| distinct _ResourceId, AppRoleName"""
OTHER_TABLES = ("AppAvailabilityResults", "AppBrowserTimings", "AppEvents", "AppMetrics", "AppPageViews")

_STAGES = {
    spelling: spellings[0]
    for spellings in (
        ("production", "prod", "prd", "live"),
        ("staging", "stage", "stg"),
        ("development", "dev"),
        ("testing", "test"),
        ("qa",),
        ("uat",),
    )
    for spelling in spellings
}

Sender = tuple[str, str]
"""A `_ResourceId`, in lower case, and a service that sends to it."""


class KqlSource:
    def __init__(self, telemetry: Telemetry, resources: Sequence[str] = ()) -> None:
        self._telemetry = telemetry
        self._resources = resources

    def about(self, alert: Alert) -> Reader:
        if self._resources or alert.resource_id or alert.environment:
            return _Narrowed(self._telemetry, self._resources, alert)
        return self._telemetry

    async def close(self) -> None:
        await self._telemetry.close()


class _Narrowed:
    """Gives each table's name to its own filtered rows, so that no query has to know."""

    def __init__(self, telemetry: Telemetry, resources: Sequence[str], alert: Alert) -> None:
        self._telemetry = telemetry
        self._alert = alert
        self._condition = _among(resources) if resources else None
        self._asking = asyncio.Lock()

    async def query(self, kql: Kql) -> Table:
        code = kql.code
        names = [
            name
            for name in (*TABLES, *OTHER_TABLES)
            if re.search(rf"\b{name}\b", code) and not re.search(rf"\blet\s+{name}\b", code)
        ]
        if not (names and (condition := await self._filter())):
            return await self._telemetry.query(kql)
        lets = "".join(f"let {name} = {name} | where {condition};\n" for name in names)
        narrowed = replace(kql, body=lets + kql.body)
        table = await self._telemetry.query(narrowed)
        table.sent = narrowed.text
        return table

    async def _filter(self) -> str:
        async with self._asking:
            if self._condition is None:
                fired = self._alert.fired_at
                around = Kql(SENDERS, {"earliest": fired - NEARBY, "latest": fired + NEARBY})
                senders = {
                    (str(row["_ResourceId"]).lower(), str(row["AppRoleName"]))
                    for row in (await self._telemetry.query(around)).records()
                    if "_ResourceId" in row
                }
                self._condition = _without(_elsewhere(senders, self._alert), senders)
            return self._condition


def _among(resources: Sequence[str]) -> str:
    """A resource is named by its id, its last part, or the id of its group or subscription."""
    tests = ["isempty(_ResourceId)"]
    for resource in (one.lower().rstrip("/") for one in resources):
        if resource.startswith("/"):
            tests.append(f'strcat(_ResourceId, "/") startswith {literal(resource + "/")}')
        else:
            tests.append(f"_ResourceId endswith {literal('/' + resource)}")
    return " or ".join(tests)


def _elsewhere(senders: Collection[Sender], alert: Alert) -> set[Sender]:
    """Those of another OTLP environment, and each service's copies further from the alert's resource."""
    stages = {
        one: _stage(one[0].removeprefix(ENVIRONMENTS)) for one in senders if one[0].startswith(ENVIRONMENTS)
    }
    own = _stage(alert.environment or "")
    # Alerts and spans may name environments in unrelated ways, and then nothing is known.
    others = {
        one
        for one, stage in stages.items()
        if stage != own and (own in stages.values() or (own in _STAGES and stage in _STAGES))
    }
    nearness = {one: _nearness(one[0], alert) for one in senders if one not in stages}
    nearest: dict[str, tuple[bool, ...]] = {}
    for (_, service), near in nearness.items():
        nearest[service] = max(near, nearest.get(service, near))
    return others | {one for one, near in nearness.items() if near < nearest[one[1]]}


def _stage(name: str) -> str:
    return _STAGES.get(name.lower(), name.lower())


def _nearness(resource: str, alert: Alert) -> tuple[bool, ...]:
    """First the alert's own resource, then one in its resource group, then one in its subscription."""
    parts, own = resource.split("/"), alert.resource_id.split("/")
    return parts == own, parts[:5] == own[:5], parts[:3] == own[:3]


def _without(others: Collection[Sender], senders: Collection[Sender]) -> str:
    kept = {resource for resource, service in senders if (resource, service) not in others}
    whole = {resource for resource, _ in others} - kept
    partly = {f"{resource} {service}" for resource, service in others if resource in kept}
    return " and ".join(
        f"{value} !in~ ({', '.join(map(literal, sorted(names)))})"
        for value, names in (("_ResourceId", whole), ('strcat(_ResourceId, " ", AppRoleName)', partly))
        if names
    )
