"""Lays charts out in percentages, so that they stretch to any width and their text does not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import floor, log10

from domain.chart import Chart, Mark, figure

Points = Sequence[tuple[datetime, float]]
Words = Callable[[float], str]


@dataclass(frozen=True)
class Plot:
    """`x` and `y` run from 0 to 100, from the top left."""

    title: str
    summary: str
    """The chart in words, for whoever cannot see it."""
    levels: list[tuple[float, str]]
    times: list[tuple[float, datetime]]
    unit: str
    """Of the times: `minute`, `hour` or `day`."""
    lines: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    dotted: bool = False
    bars: list[tuple[float, float, float, str]] = field(default_factory=list)
    """Each one's `x`, `y`, width and words."""
    marks: list[tuple[float, Mark]] = field(default_factory=list)


def _round_up(value: float) -> float:
    step = 10.0 ** floor(log10(value))
    return next(one * step for one in (1, 2, 4, 6, 8, 10) if one * step >= value)


def _y(value: float, top: float) -> float:
    return round(100 - 100 * min(max(value, 0), top) / top, 2)


def _levels(top: float, words: Words) -> list[tuple[float, str]]:
    return [(_y(value, top), words(value)) for value in (0, top / 2, top)]


def line_plot(
    title: str,
    series: Mapping[str, Points],
    words: Words,
    marks: Sequence[Mark] = (),
    top: float | None = None,
    daily: bool = False,
) -> Plot | None:
    """None without a point."""
    if not (points := [one for each in series.values() for one in each]):
        return None
    moments = [*(at for at, _ in points), *(one.at for one in marks)]
    start, span = min(moments), max(moments) - min(moments)
    top = top or _round_up(max(round(max(value for _, value in points), 6), 0) or 1)

    def x(at: datetime) -> float:
        return round(100 * ((at - start) / span), 2) if span else 50

    said = [
        f"{name}: from {words(each[0][1])} to {words(each[-1][1])}, "
        f"at most {words(max(one for _, one in each))}."
        for name, each in series.items()
        if each
    ]
    ticks = dict.fromkeys((start, start + span) if daily else (start, start + span / 2, start + span))
    return Plot(
        title,
        " ".join(said),
        _levels(top, words),
        [(x(at), at) for at in ticks],
        "day"
        if daily
        else "hour"
        if span > timedelta(hours=12)
        else "minute"
        if span > timedelta(minutes=3)
        else "second",
        lines={name: [(x(at), _y(value, top)) for at, value in each] for name, each in series.items()},
        dotted=daily or not span,
        marks=[(x(one.at), one) for one in sorted(marks, key=lambda one: one.at)],
    )


def symptom_plot(chart: Chart, title: str | None = None) -> Plot | None:
    return line_plot(
        title or chart.title,
        {chart.title: chart.points},
        lambda value: figure(value, chart.unit),
        chart.marks,
    )


def steps(points: Points, until: datetime) -> Points:
    """For a value that holds until it is changed."""
    ends = [at for at, _ in points[1:]] + [max(until, points[-1][0])]
    return [
        corner
        for (at, value), end in zip(points, ends, strict=True)
        for corner in ((at, value), (end, value))
    ]


def bar_plot(title: str, days: Points) -> Plot:
    """A count for each day, oldest first."""
    most, width = max(count for _, count in days), 100 / len(days)
    top = _round_up(max(most, 2))
    return Plot(
        title,
        f"{sum(count for _, count in days):,.0f} in all, and at most {most:,.0f} in a day.",
        _levels(top, "{:,.0f}".format),
        [(0, days[0][0]), (100, days[-1][0])],
        "day",
        bars=[
            (
                round((place + 0.12) * width, 2),
                _y(count, top),
                round(0.76 * width, 2),
                f"{at:%d %b}: {count:,.0f}",
            )
            for place, (at, count) in enumerate(days)
            if count
        ],
    )
