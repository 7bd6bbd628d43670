"""Turns a timeline's rows into the chart of a symptom."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from clients.telemetry import Table
from domain.base import shorten
from domain.chart import Chart, Mark
from domain.deployment import Shipped
from pipelines.incident.investigation.onset import RATIOS, Measure, Timing

MOST_POINTS = 36
MOST_DEPLOYMENTS = 3
LOOKS: dict[Measure, tuple[str, str, int]] = {
    "failures": ("Failed requests", "%", 100),
    "response-time": ("Mean response time", "ms", 1),
}
"""Each symptom's name, its unit, and what turns its ratio into that unit."""


class Period(NamedTuple):
    at: datetime
    amount: float
    requests: float


def periods_of(table: Table, measure: Measure) -> list[Period]:
    """Those that had requests, oldest first, with amounts in the symptom's unit."""
    (amount, count), scale = RATIOS[measure], LOOKS[measure][2]
    return sorted(
        Period(
            datetime.fromisoformat(str(row["Period"])),
            scale * float(row[amount] or 0),
            float(row[count] or 0),
        )
        for row in table.records()
        if row.get(count) and amount in row
    )


def mean(periods: Iterable[Period]) -> float:
    _, amounts, requests = zip(*periods, strict=True)
    return float(sum(amounts) / sum(requests))


def chart_of(
    table: Table,
    timing: Timing,
    shipped: Iterable[Shipped] = (),
    marks: Iterable[Mark] = (),
    cut: datetime | None = None,
) -> Chart | None:
    """No point mixes the time before `cut`, by default the onset, with the time after it."""
    periods = periods_of(table, timing.measure) if timing.measure in LOOKS else []
    if len(periods) < 2:
        return None
    first, last = periods[0].at, periods[-1].at
    origin = cut or (timing.onset.at if timing.onset else first)
    width = (last - first) / MOST_POINTS + timedelta(seconds=1)
    bins: dict[int, list[Period]] = {}
    for period in periods:
        bins.setdefault((period.at - origin) // width, []).append(period)
    deployed = [Mark(at=one.at, label=f"{shorten(one.service, 40)} {one.name} deployed") for one in shipped]
    began = [Mark(at=timing.onset.at, label="Onset")] if timing.onset else []
    name, unit, _ = LOOKS[timing.measure]
    return Chart(
        title=f"{name} of {shorten(timing.service, 80)}",
        unit=unit,
        onset=timing.onset.at if timing.onset else None,
        points=[(one[0].at, round(mean(one), 2)) for one in bins.values()],
        marks=sorted(
            [*began, *[one for one in deployed if one.at >= first][:MOST_DEPLOYMENTS], *marks],
            key=lambda mark: mark.at,
        ),
    )
