"""Says whether a service is back to normal, from its timeline."""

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
    showed: bool = False
    """Whether the time between had a symptom in these figures."""


def trend_of(table: Table, healthy_until: datetime, since: datetime, until: datetime) -> Trend:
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
    clauses: dict[bool, list[str]] = {True: [], False: []}
    showed = False
    for measure, (name, unit, _) in LOOKS.items():
        own = periods_of(table, measure)
        normal = [one for one in own if one.at < healthy_until]
        during = [one for one in own if healthy_until <= one.at < since]
        if not (normal and (now := [one for one in own if one.at >= since])):
            continue
        limit = TOLERANCE * mean(normal) + NOISE[measure]
        was_high = bool(during) and mean(during) > limit
        then = f", {figure(mean(during), unit)} in the incident" if was_high else ""
        clause = f"{name.lower()}: {figure(mean(now), unit)} now{then}, {figure(mean(normal), unit)} before"
        clauses[mean(now) > limit].insert(0 if was_high else len(LOOKS), clause)
        showed |= was_high
    if clauses[True]:
        return Trend("abnormal", "; ".join(clauses[True]), True)
    if requests < LEAST_TRAFFIC * usual:
        return Trend("unknown", few, showed)
    return Trend("normal", "; ".join(clauses[False]), showed)


def _per_minute(periods: list[Period]) -> float:
    minutes = (periods[-1].at - periods[0].at) / timedelta(minutes=1)
    return sum(one.requests for one in periods[:-1]) / minutes if minutes else 0
