"""Runs an allow-listed query, redacts its result and records it."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import structlog

from clients.telemetry.base import Cell, Language, Reader, Request, Table, TelemetryError, timestamp
from domain.base import shorten
from domain.investigation import QueryRun
from domain.redaction import redact
from pipelines.incident.investigation import stacks
from pipelines.incident.investigation.catalog import Query
from pipelines.incident.investigation.conditions import show
from pipelines.incident.investigation.journal import Journal
from pipelines.incident.investigation.names import Spellings, respelt

PREVIEW_ROWS = 5
MAX_TEXT = 10_000
MAX_SENT = 2500
ABSENT: dict[Language, str] = {"kql": "telemetry", "promql": "Prometheus", "cluster": "Kubernetes"}

log = structlog.get_logger()


class Runner:
    """Everything that leaves a source passes through here, so nothing later sees a secret."""

    def __init__(
        self,
        readers: Mapping[Language, Reader],
        namespaces: Sequence[str],
        spellings: Spellings | None = None,
    ) -> None:
        self._readers = readers
        self._namespaces = namespaces
        self.spellings = spellings or {}

    @property
    def languages(self) -> list[Language]:
        return list(self._readers)

    async def run(self, query: Query, request: Request, journal: Journal) -> tuple[QueryRun, Table]:
        parameters = {
            name: timestamp(value) if isinstance(value, datetime) else str(value)
            for name, value in request.arguments.items()
            if value != "" and name in query.parameters
        }
        spellings = self.spellings.get(query.language, {})
        if spellings:
            own = {
                name: spellings.get(str(request.arguments[name]), request.arguments[name])
                for name, parameter in query.parameters.items()
                if parameter.type == "service"
            }
            request = query.with_values({**request.arguments, **own})
        run = QueryRun(
            query=query.id,
            description=query.description,
            parameters=parameters,
            kql=request.text,
            status="failed",
        )
        try:
            if query.language not in self._readers:
                raise TelemetryError(f"no {ABSENT[query.language]} source is set up")
            raw = await self._readers[query.language].query(request)
            table = respelt(self._clean(raw), spellings)
        except TelemetryError as error:
            run.error = shorten(redact(str(error)), 300)
            return run, Table()
        except Exception as error:
            log.exception("query_crashed", query=query.id)
            run.error = f"the source's answer could not be read ({type(error).__name__})"
            return run, Table()
        run.status, run.error = "partial" if table.partial else "ok", table.partial
        run.columns, run.row_count, run.sent = table.columns, len(table.rows), table.sent
        telling = sorted(table.records(), key=lambda row: not query.test.judge(row))
        run.preview = [[show(value, 60) for value in row.values()] for row in telling[:PREVIEW_ROWS]]
        if stacks.STACK in raw.columns and stacks.FRAMES not in raw.columns:
            table.columns = [*table.columns, stacks.FRAMES]
            for row, source in zip(table.rows, raw.records(), strict=True):
                row.append(stacks.pack(source[stacks.STACK], self._namespaces))
        run.result = await journal.put(table.model_dump_json())
        return run, table

    def _clean(self, table: Table) -> Table:
        def clean(column: str, value: Cell) -> Cell:
            if not isinstance(value, str):
                return value
            text = stacks.trim(value, self._namespaces) if column == stacks.STACK else value
            return redact(text[:MAX_TEXT])

        return Table(
            columns=table.columns,
            rows=[[clean(*pair) for pair in zip(table.columns, row, strict=True)] for row in table.rows],
            partial=table.partial and shorten(redact(table.partial), 200).rstrip("."),
            sent=shorten(table.sent, MAX_SENT),
        )
