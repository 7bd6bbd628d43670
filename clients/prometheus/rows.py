"""Turns each service's series into the rows that a query's test reads."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from clients.prometheus.api import Grid, Points
from clients.prometheus.body import Promql
from clients.prometheus.change import Kind, Period, change_in

Figures = Mapping[str, Mapping[str, Points]]
"""By service, and then by the name of the expression."""
Rows = tuple[list[str], list[list[object]]]

COMPARED = ["Service", "Before", "Now", "Last", "Spread", "Spreads", "Excess", "CountBefore", "CountNow"]
TIMES = ["Since", "ClearAt", "Until"]


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def compared(figures: Figures, kind: Kind, request: Promql, grid: Grid) -> Rows:
    """A row for each service with enough data, the clearest rise first."""
    bounds = request.moment("baselineEnd"), request.moment("windowStart")
    changes = [
        (service, change)
        for service, series in sorted(figures.items())
        if (change := change_in(list(_periods(series, kind, grid.step)), kind, *bounds))
    ]
    scale = 100 if kind == "share" else 1
    return COMPARED + TIMES, [
        [
            service,
            *(round(scale * level, 6) for level in (one.before, one.now, one.last, one.spread)),
            round(one.spreads, 1),
            round((one.now - one.before) * one.weight_now, 1),
            round(one.weight_before, 1),
            round(one.weight_now, 1),
            *map(moment, (one.since, one.clear_at, one.until)),
        ]
        for service, one in sorted(changes, key=lambda pair: -pair[1].spreads)
    ]


def _periods(series: Mapping[str, Points], kind: Kind, step: int) -> Iterator[Period]:
    """A counter's increase covers all the time since its last sample."""
    values = series.get("value", {})
    weights = series.get("per", {}) if kind in ("mean", "share") else values
    previous = None
    for at in sorted(weights):
        start = at - step if previous is None else previous
        if kind == "level":
            yield Period(start, at, values[at], 1)
        elif kind == "rate" and previous is not None:
            yield Period(start, at, values[at], (at - start) / 60)
        elif kind == "share" or (kind == "mean" and at in values):  # no series of failures means none
            yield Period(start, at, values.get(at, 0), weights[at])
        previous = at


def timeline(figures: Figures, request: Promql, grid: Grid) -> Rows:
    names, start = list(request.body.columns), request.moment("windowStart")
    rows: list[list[object]] = []
    for service, series in sorted(figures.items()):
        requests, total = series.get("Requests", {}), series.get("TotalMs", {})
        normal = [at for at in total if at <= request.moment("baselineEnd") and requests.get(at)]
        usual = sum(total[at] for at in normal) / sum(requests[at] for at in normal) if normal else None
        for at in sorted({at for points in series.values() for at in points}):
            mean = total[at] / requests[at] if at in total and requests.get(at) else None
            counts = (round(series.get(name, {}).get(at, 0), 3) for name in names)
            means = (None if one is None else round(one, 3) for one in (mean, usual))
            rows.append([service, moment(at - grid.step), *counts, *means, int(at > start)])
    return ["Service", "Period", *names, "MeanMs", "UsualMs", "InWindow"], rows


def services(figures: Figures, request: Promql) -> Rows:
    start = request.moment("windowStart")
    rows: list[list[object]] = []
    for service, series in sorted(figures.items()):
        busy = {at: count for at, count in series["value"].items() if count}
        now = sum(count for at, count in busy.items() if at > start)
        rows.append([service, round(now), moment(max(busy)) if busy else None])
    return ["Service", "RequestsNow", "Latest"], rows
