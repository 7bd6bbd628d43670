"""Says whether a service is back to normal, from its timeline."""

import math
from datetime import datetime, timedelta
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


class Trend(NamedTuple):
    state: Literal["normal", "abnormal", "unknown"]
    figures: str
    """A clause."""
    symptom: Measure | None = None
    """What is high now, or was in the time between."""


def trend_of(
    table: Table, healthy_until: datetime, since: datetime, until: datetime, onset: datetime | None = None
) -> Trend:
    """Compares `since` to `until` with the healthy time. Failures and response time must both be normal."""
    if table.partial:
        return Trend("unknown", f"the result is partial: {table.partial}")
    periods = periods_of(table, "failures")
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
        if (one := _read(table, measure, healthy_until, onset or healthy_until, since))
    ]
    if high := [one for one in readings if one.is_high]:
        return Trend("abnormal", "; ".join(one.clause for one in high), high[0].measure)
    readings.sort(key=lambda one: not one.was_high)
    symptom = readings[0].measure if readings[0].was_high else None
    if requests < LEAST_TRAFFIC * usual:
        return Trend("unknown", few, symptom)
    return Trend("normal", "; ".join(one.clause for one in readings), symptom)


class Reading(NamedTuple):
    measure: Measure
    is_high: bool
    was_high: bool
    clause: str


def _read(
    table: Table, measure: Measure, healthy_until: datetime, onset: datetime, since: datetime
) -> Reading | None:
    periods, (name, unit, _) = periods_of(table, measure), LOOKS[measure]
    before = [one for one in periods if one.at < healthy_until]
    during = [one for one in periods if onset <= one.at < since]
    if not (before and (now := [one for one in periods if one.at >= since])):
        return None
    usual = mean(before)

    def high(stretch: list[Period]) -> bool:
        """Among few requests, a steady rate of failures gives a few more now and then."""
        requests = sum(one.requests for one in stretch)
        chance = 300 * math.sqrt(usual / 100 / requests) if measure == "failures" else 0
        return mean(stretch) > max(TOLERANCE * usual + NOISE[measure], usual + chance)

    was_high = bool(during) and high(during)
    then = f", {figure(mean(during), unit)} in the incident" if was_high else ""
    clause = f"{name.lower()}: {figure(mean(now), unit)} now{then}, {figure(usual, unit)} before"
    return Reading(measure, high(now), was_high, clause)


def _per_minute(periods: list[Period]) -> float:
    minutes = (periods[-1].at - periods[0].at) / timedelta(minutes=1)
    return sum(one.requests for one in periods[:-1]) / minutes if minutes else 0
