"""When a symptom began: the moment that best splits a timeline into a lower and a higher level."""

import math
from datetime import datetime, timedelta
from typing import Literal

from clients.telemetry.base import Table, number
from domain.base import Value
from pipelines.incident.investigation.window import Window

TIMELINE = "timeline"
SHORTEST_PERIOD_SECONDS = 10
MOST_PERIODS = 1000
LEAST_RISE = 1.5
LEAST_FALL, CLEAR_FALL = 5, 10
"""A symptom has passed if its level fell by this factor, and the log-likelihood gains this much."""

Measure = Literal["exceptions", "calls", "call-time", "failed-calls", "failures", "response-time", "cpu"]
RATIOS: dict[Measure, tuple[str, str]] = {
    "exceptions": ("Exceptions", "Requests"),
    "calls": ("Calls", "Requests"),
    "call-time": ("CallMs", "Calls"),
    "failed-calls": ("FailedCalls", "Calls"),
    "failures": ("Failed", "Requests"),
    "response-time": ("TotalMs", "Requests"),
    "cpu": ("CpuTotal", "CpuSamples"),
}


class Onset(Value):
    healthy_at: datetime
    """The start of the last period that has data and no symptom."""
    at: datetime
    until: datetime
    """`at` and `until` bound the first period with the symptom."""
    over_at: datetime | None = None
    """The end of its last period, if it has clearly passed."""


class Timing(Value):
    """Which timeline shows a finding, and what it showed."""

    query: str = TIMELINE
    service: str
    subject: str = ""
    measure: Measure
    seconds: int
    onset: Onset | None = None

    @property
    def parameters(self) -> dict[str, str]:
        return {"service": self.service, "subject": self.subject, "seconds": str(self.seconds)}

    def read(self, table: Table) -> "Timing":
        """A partial timeline may lack the very periods that matter, so it gives no onset."""
        found = None if table.partial else _onset(table, self.measure, timedelta(seconds=self.seconds))
        return self.model_copy(update={"onset": found})


def period_seconds(window: Window) -> int:
    length = (window.end - window.baseline_start).total_seconds()
    return max(SHORTEST_PERIOD_SECONDS, math.ceil(length / MOST_PERIODS))


def _onset(table: Table, measure: Measure, period: timedelta) -> Onset | None:
    amount, count = RATIOS[measure]
    points = sorted(
        (datetime.fromisoformat(str(row["Period"])), number(row, amount), number(row, count))
        for row in table.records()
        if number(row, amount) or number(row, count)
    )
    if (start := _split(points, LEAST_RISE)) is None:
        return None
    over_at = None
    if (calm := _split(points[start:][::-1], LEAST_FALL, CLEAR_FALL)) is not None:
        # The calm after a short fault would draw its onset back into the noise before it.
        points = points[:-calm]
        start, over_at = _split(points, LEAST_RISE) or start, points[-1][0] + period
    at = points[start][0]
    return Onset(healthy_at=points[start - 1][0], at=at, until=at + period, over_at=over_at)


def _split(points: list[tuple[datetime, float, float]], rise: float, gain: float = -math.inf) -> int | None:
    """The place of the first point of the higher level."""
    total, weight = sum(point[1] for point in points), sum(point[2] for point in points)
    best, found, before, seen = gain + (_likelihood(total, weight) if weight else 0), None, 0.0, 0.0
    for place, (_, value, size) in enumerate(points[:-1], 1):
        before, seen = before + value, seen + size
        after, left = total - before, weight - seen
        rose = seen > 0 and left > 0 and after / left > rise * before / seen
        if rose and (fit := _likelihood(before, seen) + _likelihood(after, left)) > best:
            best, found = fit, place
    return found


def _likelihood(amount: float, count: float) -> float:
    """Poisson's, which puts the onset of something that never happened before at its first occurrence."""
    return amount * math.log(amount / count) if amount > 0 else 0
