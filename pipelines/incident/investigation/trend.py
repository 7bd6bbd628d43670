"""Says whether a service is back to normal, from its timeline."""

import math
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from clients.telemetry import Table
from domain.chart import figure
from domain.text import counted
from pipelines.incident.investigation.charts import LOOKS, Period, mean, periods_of
from pipelines.incident.investigation.onset import Measure

FEWEST_REQUESTS = 10
LEAST_TRAFFIC = 0.2
"""Of the usual rate. With less, a service may look well only because nobody reaches it."""
TOLERANCE = 1.5
NOISE: dict[Measure, float] = {"failures": 1, "response-time": 10}
LEFT_OVER = 1 / 3
"""A service that still has this much of its rise is not back, however small the rise was."""
SURE = 2.5
"""Standard errors."""


class Trend(NamedTuple):
    state: Literal["normal", "abnormal", "unknown"]
    figures: str
    """A clause."""
    symptom: Measure | None = None
    """What is high now, or was in the time between."""


def trend_of(
    table: Table, healthy_until: datetime, since: datetime, until: datetime, onset: datetime | None = None
) -> Trend:
    """Compares `since` to `until` with the healthy time. The clearer symptom must be gone, and none high."""
    if table.partial:
        return Trend("unknown", f"the result is partial: {table.partial}")
    periods = [one for one in periods_of(table, "failures") if one.at < until]
    before = [one for one in periods if one.at < healthy_until]
    requests = sum(one.requests for one in periods if one.at >= since)
    if not before:
        return Trend("unknown", "there are no requests from before the incident to compare with")
    usual = _per_minute(before) * (until - since) / timedelta(minutes=1)
    few = f"it served {counted(round(requests), 'request')}, where about {usual:,.0f} are usual"
    if requests < FEWEST_REQUESTS:
        return Trend("unknown", few)
    readings = [
        one
        for measure in LOOKS
        if (one := _read(table, measure, healthy_until, onset or healthy_until, since, until))
    ]
    if high := [one for one in readings if one.level == "high"]:
        return Trend("abnormal", "; ".join(one.clause for one in high), high[0].measure)
    readings.sort(key=lambda one: -one.rise)
    symptom = readings[0].measure if readings[0].rise else None
    if requests < LEAST_TRAFFIC * usual:
        return Trend("unknown", few, symptom)
    figures = "; ".join(one.clause for one in readings)
    if symptom and readings[0].level == "unclear":
        return Trend("unknown", f"{counted(round(requests), 'request')} leave it open: {figures}", symptom)
    doubt = " (too few to tell)" * any(one.level == "unclear" for one in readings[1:])
    return Trend("normal", figures + doubt, symptom)


class Reading(NamedTuple):
    measure: Measure
    level: Literal["high", "unclear", "normal"]
    rise: float
    """How clearly it was high in the time between, in standard errors. 0 if it was not."""
    clause: str


def _read(
    table: Table, measure: Measure, healthy_until: datetime, onset: datetime, since: datetime, until: datetime
) -> Reading | None:
    """Normal must also be lower than the incident could be by chance, and high higher than health could."""
    periods, (name, unit, _) = periods_of(table, measure), LOOKS[measure]
    before = [one for one in periods if one.at < healthy_until]
    during = [one for one in periods if onset <= one.at < since]
    if not (before and (now := [one for one in periods if since <= one.at < until])):
        return None
    usual, limit = mean(before), TOLERANCE * mean(before) + NOISE[measure]

    def one_failure(stretch: list[Period]) -> float:
        return 100 / sum(one.requests for one in stretch) if measure == "failures" else 0

    def above(level: float, stretch: list[Period]) -> bool:
        """Two stray failures are never enough."""
        return mean(stretch) > level + SURE * _error(before, stretch, measure) + 2 * one_failure(stretch)

    was_high = bool(during) and above(max(usual + NOISE[measure], (usual + limit) / 2), during)
    fell, rise = True, 0.0
    if was_high:
        limit, error = min(limit, usual + LEFT_OVER * (mean(during) - usual)), _error(during, now, measure)
        fell = mean(now) < mean(during) - SURE * error
        rise = (mean(during) - usual) / error if error else math.inf
    low = fell and mean(now) <= limit + one_failure(now)
    level: Literal["high", "unclear", "normal"] = (
        "high" if above(limit, now) else "normal" if low else "unclear"
    )
    then = f", {figure(mean(during), unit)} in the incident" if was_high else ""
    clause = f"{name.lower()}: {figure(mean(now), unit)} now{then}, {figure(usual, unit)} before"
    return Reading(measure, level, rise, clause)


def _error(like: list[Period], stretch: list[Period], measure: Measure) -> float:
    """The standard error of the stretch's mean, were its requests like those of `like`."""
    level = mean(like)
    if measure == "failures":
        variance = level * max(100 - level, 0)
    else:  # From each period to the next, so that a slow swing does not pass for noise.
        steps = [
            (a.amount / a.requests - b.amount / b.requests) ** 2 / (1 / a.requests + 1 / b.requests)
            for a, b in pairwise(like)
        ]
        variance = fmean(steps) if steps else 0
    return math.sqrt(variance / sum(one.requests for one in stretch))


def _per_minute(periods: list[Period]) -> float:
    minutes = (periods[-1].at - periods[0].at) / timedelta(minutes=1)
    return sum(one.requests for one in periods[:-1]) / minutes if minutes else 0
