"""Turns a timeline's rows into the chart of a symptom."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import groupby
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
    table: Table, timing: Timing, shipped: Iterable[Shipped] = (), marks: Iterable[Mark] = ()
) -> Chart | None:
    """No point mixes the time before the onset with the time after it."""
    periods = periods_of(table, timing.measure) if timing.measure in LOOKS else []
    if len(periods) < 2:
        return None
    first, last = periods[0].at, periods[-1].at
    origin = timing.onset.at if timing.onset else first
    width = (last - first) / MOST_POINTS + timedelta(seconds=1)
    bins = [list(group) for _, group in groupby(periods, lambda one: (one.at - origin) // width)]
    if len(bins) > 2 and bins[-2][0].at >= origin and last - bins[-1][0].at < width / 2:
        bins[-2:] = [[one for part in bins[-2:] for one in part]]  # a sliver would pass for a turn
    deployed = [Mark(at=one.at, label=f"{shorten(one.service, 40)} {one.name} deployed") for one in shipped]
    began = [Mark(at=timing.onset.at, label="Onset")] if timing.onset else []
    marks = [*began, *[one for one in deployed if one.at >= first][:MOST_DEPLOYMENTS], *marks]
    return _chart(timing, [(one[0].at, mean(one)) for one in bins], marks)


def close_up(table: Table, timing: Timing, marks: list[Mark], since: datetime) -> Chart | None:
    """No point spans a mark, and each stretch has one at either end, so that the line turns at the marks."""
    periods = [one for one in periods_of(table, timing.measure) if one.at >= since]
    if len(periods) < 2:
        return None
    width = (periods[-1].at - periods[0].at) / (MOST_POINTS // 2)
    points: dict[datetime, float] = {}
    for _, group in groupby(periods, lambda one: sum(mark.at <= one.at for mark in marks)):
        stretch = list(group)
        count = min(len(stretch), max(1, round((stretch[-1].at - stretch[0].at) / width)))
        bins = [stretch[n * len(stretch) // count : (n + 1) * len(stretch) // count] for n in range(count)]
        points |= {one[0].at: mean(one) for one in bins} | {stretch[-1].at: mean(bins[-1])}
    return _chart(timing, points.items(), marks)


def _chart(timing: Timing, points: Iterable[tuple[datetime, float]], marks: list[Mark]) -> Chart:
    name, unit, _ = LOOKS[timing.measure]
    return Chart(
        title=f"{name} of {shorten(timing.service, 80)}",
        unit=unit,
        onset=timing.onset.at if timing.onset else None,
        points=[(at, round(value, 2)) for at, value in points],
        marks=sorted(marks, key=lambda mark: mark.at),
    )
