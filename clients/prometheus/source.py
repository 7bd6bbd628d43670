"""Answers a query from a Prometheus, narrowed to where the alert came from."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from clients.prometheus import rows
from clients.prometheus.api import Answer, Api, Grid, Points, Series
from clients.prometheus.body import Promql
from clients.prometheus.conventions import SEEN_BY_CALLERS, SIGNALS, built_in
from clients.prometheus.directory import Directory, probe
from clients.prometheus.promql import escaped, fill, joined, quoted
from clients.prometheus.settings import PrometheusSettings
from clients.telemetry.base import Table, TelemetryError, table
from domain.alert import Alert

PERIODS = 90
"""About how many the history is cut into."""
PERIODS_IN_WINDOW = 10
MOST_PERIODS = 3000
STEPS = (5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)

Named = list[tuple[str, Series]]


class PrometheusSource:
    def __init__(self, api: Api, settings: PrometheusSettings) -> None:
        self._api, self._settings = api, settings

    def about(self, alert: Alert) -> "PrometheusReader":
        return PrometheusReader(self._api, self._settings, alert)

    async def close(self) -> None:
        """The session is its owner's to close."""


@dataclass
class _Sent:
    """What one query asked, and was warned of."""

    expressions: list[str] = field(default_factory=list)
    warning: str | None = None


class PrometheusReader:
    """Asks nothing twice, since several queries share the count of requests."""

    def __init__(self, api: Api, settings: PrometheusSettings, alert: Alert) -> None:
        self._api, self._namespace_labels = api, settings.namespace_labels
        self._conventions = (*settings.conventions, *built_in())
        self._namespace = alert.scope.get("namespace", "")
        places = (
            (settings.cluster_labels, alert.scope.get("cluster")),
            (settings.environment_labels, alert.environment),
        )
        self._place_name = " and ".join(f"{labels[0]} {name}" for labels, name in places if name and labels)
        # The empty alternative keeps series that lack the label.
        self._place = joined(
            *(
                f"{one}=~{quoted(f'(?i){escaped(name)}|')}"
                for labels, name in places
                if name
                for one in labels
            )
        )
        self._answers: dict[tuple[str, Grid], Answer | TelemetryError] = {}
        self._turns: dict[tuple[str, Grid], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def query(self, request: Promql, /) -> Table:
        sent, read = _Sent(), request.body.read
        coarse = _grid(request, None)
        found = await self._ask(probe(self._conventions, self._place, coarse.step), coarse, sent)
        nowhere = self._place and not (found or sent.warning)
        if nowhere and await self._ask(probe(self._conventions, "", coarse.step), coarse, sent):
            place = self._place_name
            raise TelemetryError(f"Prometheus has request metrics, but none of the alert's {place}")
        directory = Directory(self._conventions, found, self._namespace)
        sent.expressions.clear()
        grid = _grid(request, directory.since and directory.since - coarse.step)
        if read == "calls":
            result = await self._calls(request, directory, sent)
        elif read == "services":
            figures = await self._figures({"value": "$requests"}, request, directory, grid, sent)
            result = rows.services(figures, request)
        elif read == "timeline":
            grid = _grid(request, None, int(str(request.arguments.get("seconds", grid.step))))
            figures = await self._figures(request.body.expressions, request, directory, grid, sent)
            result = rows.timeline(figures, request, grid)
        else:
            figures = await self._figures(request.body.expressions, request, directory, grid, sent)
            result = await asyncio.to_thread(rows.compared, figures, read, request, grid)
        answer = table(*result, partial=sent.warning)
        answer.sent = "\n\n".join(dict.fromkeys(sent.expressions))
        return answer

    async def _ask(self, expression: str, grid: Grid, sent: _Sent) -> list[Series]:
        key = expression, grid
        sent.expressions.append(f"# every {grid.step} s\n{expression}")
        async with self._turns[key]:
            if key not in self._answers:
                try:
                    self._answers[key] = await self._api.range(expression, grid)
                except TelemetryError as error:
                    self._answers[key] = error
        if isinstance(answer := self._answers[key], TelemetryError):
            raise answer
        sent.warning = sent.warning or answer.warning
        return answer.series

    async def _figures(
        self, expressions: Mapping[str, str], request: Promql, directory: Directory, grid: Grid, sent: _Sent
    ) -> rows.Figures:
        """A service that runs in the alert's namespace is read only there; any other, wherever it runs."""
        wanted = request.arguments["service"]
        found = {
            column: await (self._signal if text in SIGNALS else self._own)(
                text, request, directory, grid, sent
            )
            for column, text in expressions.items()
        }
        local = {name for named in found.values() for name, series in named if self._is_local(series)}
        merge: Callable[[Iterable[float]], float] = max if request.body.read == "level" else sum
        figures: dict[str, dict[str, Points]] = defaultdict(dict)
        for column, named in found.items():
            for name, series in named:
                if wanted in ("", name) and (name not in local or self._is_local(series)):
                    points = figures[name].setdefault(column, {})
                    for at, value in series.points.items():
                        points[at] = merge((points[at], value)) if at in points else value
        return figures

    def _is_local(self, series: Series) -> bool:
        return any(series.labels.get(label) == self._namespace for label in self._namespace_labels)

    async def _signal(
        self, text: str, request: Promql, directory: Directory, grid: Grid, sent: _Sent
    ) -> Named:
        wanted, named = request.arguments["service"], []
        for convention, names in directory.counting(by_callers=text in SEEN_BY_CALLERS):
            label = convention.service
            spellings = sorted(own for own, name in names.items() if wanted in ("", name))
            only = f"{label}=~{quoted('|'.join(map(escaped, spellings)))}" if wanted else ""
            by = joined(label, *self._namespace_labels if self._namespace else ())
            expression = convention.expression(SIGNALS[text], joined(only, self._place), by, grid.step)
            if spellings and expression:
                found = await self._ask(expression, grid, sent)
                named += [(names[one.labels[label]], one) for one in found if one.labels[label] in names]
        return named

    async def _own(self, text: str, request: Promql, directory: Directory, grid: Grid, sent: _Sent) -> Named:
        fragments = {
            "place": self._place or f'{self._namespace_labels[0]}=~".*"',
            "namespaces": joined(*self._namespace_labels),
            "step": f"{grid.step}s",
        }
        label = request.body.label
        found = await self._ask(fill(text, request.arguments, fragments, grid.step), grid, sent)
        if found and not any(label in one.labels for one in found):
            raise TelemetryError(f"its result has no label {label} to name the service by")
        return [(directory.name(one.labels[label]), one) for one in found if label in one.labels]

    async def _calls(self, request: Promql, directory: Directory, sent: _Sent) -> rows.Rows:
        end = request.moment("windowEnd")
        span = max(1, end - request.moment("baselineStart"))
        counts: dict[tuple[str, str], float] = defaultdict(float)
        for convention, names in directory.conventions:
            if caller := convention.caller:
                by, selector = joined(caller, convention.service), convention.selector(self._place)
                expression = f"sum by ({by}) (increase({selector}[{span}s])) > 0"
                for one in await self._ask(expression, Grid(end, end, span), sent):
                    callee = names.get(one.labels[convention.service])
                    if callee and caller in one.labels:
                        edge = directory.name(one.labels[caller]), callee
                        counts[edge] = max(counts[edge], sum(one.points.values()))
        return ["Service", "Callee", "Calls"], [
            [*edge, round(count, 1)]
            for edge, count in sorted(counts.items())
            if request.arguments["service"] in ("", edge[0])
        ]


def _grid(request: Promql, since: int | None, step: int = 0) -> Grid:
    """Counts back from the window's end, in finer steps if the data began only at `since`."""
    end, start = request.moment("windowEnd"), request.moment("baselineStart")
    span = end - max(start, since or start)
    wanted = min(span / PERIODS, (end - request.moment("windowStart")) / PERIODS_IN_WINDOW)
    step = step or next((one for one in STEPS if one >= wanted), STEPS[-1])
    step = max(step, math.ceil(span / MOST_PERIODS))
    return Grid(end - max(0, span // step - 1) * step, end, step)
