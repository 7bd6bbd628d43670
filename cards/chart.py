"""A symptom's chart, in words too, and the list of recent deployments."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from cards.elements import Json, When, aside, bold, box, code, line
from domain.chart import Chart, figure
from domain.deployment import Shipped

BARS = "▁▂▃▄▅▆▇█"


def clock_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M}"


def period_words(start: datetime, end: datetime) -> str:
    start, end = start.astimezone(UTC), end.astimezone(UTC)
    return f"{start.day} {start:%b}, {clock_time(start)} to {clock_time(end)} UTC"


def chart_section(chart: Chart | None) -> Json | None:
    """Teams scales only a numeric axis and has no markers, so time is in minutes and a mark is a series."""
    if chart is None:
        return None
    (start, first), (end, last) = chart.points[0], chart.points[-1]
    top = max(value for _, value in chart.points)

    def point(at: datetime, value: float) -> Json:
        return {"x": round((at - end).total_seconds() / 60, 2), "y": value}

    marks = [f"{mark.label} {clock_time(mark.at)}" for mark in chart.marks]
    series = [(chart.title, [point(*one) for one in chart.points])]
    series += [
        (words, [point(mark.at, 0), point(mark.at, top or 1)])
        for words, mark in zip(marks, chart.marks, strict=True)
    ]
    bars = "".join(BARS[round((len(BARS) - 1) * value / (top or 1))] for _, value in chart.points)
    peak = f", at most {figure(top, chart.unit)}" if top > 1.2 * max(first, last) else ""
    return box(
        line(
            bold(chart.title),
            f": {figure(first, chart.unit)} at {clock_time(start)}, "
            f"{figure(last, chart.unit)} at {clock_time(end)} UTC{peak}",
            size="Small",
        ),
        {
            "type": "Chart.Line",
            "xAxisTitle": f"Minutes from {clock_time(end)} UTC",
            "yAxisTitle": chart.unit,
            "data": [
                {"legend": re.sub(r"[{}<>\[\]]", "", name), "values": values} for name, values in series
            ],
            "spacing": "Small",
            "fallback": box(code(bars), aside(" · ".join(marks), spacing="None")),
        },
        spacing="Medium",
    )


def deployment_lines(deployments: Sequence[Shipped]) -> list[Json | None]:
    return [
        line(
            bold("Deployed: "),
            f"{one.service} {one.name}",
            one.what and f" · {one.what}",
            When("", one.at),
            size="Small",
        )
        for one in deployments
    ]
