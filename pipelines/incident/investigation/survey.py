"""Runs the queries that every investigation starts with, in each source, and turns rows into findings."""

import asyncio
from collections.abc import Iterable, Mapping
from datetime import datetime

from clients.telemetry.base import Language, Row, Table
from domain.base import shorten
from domain.investigation import QueryRun
from pipelines.incident.investigation.catalog import Catalog, Gives, Query, match_service
from pipelines.incident.investigation.conditions import fill
from pipelines.incident.investigation.evidence import TRACES, Evidence, Finding
from pipelines.incident.investigation.journal import Journal
from pipelines.incident.investigation.names import respelt, spellings_of
from pipelines.incident.investigation.runner import Runner
from pipelines.incident.investigation.window import Window


class Survey:
    def __init__(self, catalog: Catalog, runner: Runner, window: Window, journal: Journal) -> None:
        self._catalog, self._runner, self._window, self._journal = catalog, runner, window, journal
        self.runs: dict[str, QueryRun] = {}
        self.tables: dict[str, Table] = {}
        self.notes: list[str] = []
        self.up: list[Language] = []
        """The languages of the sources that answer."""

    async def services(self) -> list[str]:
        """A source that fails its simplest query is down, and twenty more time-outs would delay the card."""
        listings = self._catalog.giving("services", self._runner.languages or ["kql"])
        await asyncio.gather(*map(self._run, listings))
        self.up = list(
            dict.fromkeys(one.language for one in listings if self.runs[one.id].status != "failed")
        )
        self._runner.spellings = spellings_of(
            {
                language: _names(self.tables[one.id] for one in listings if one.language == language)
                for language in self.up
            }
        )
        for one in listings:
            respelt(self.tables[one.id], self._runner.spellings.get(one.language, {}))
        return _names(self.tables.values())

    async def gather(self, wanted: str | None) -> Evidence:
        await self.services()
        evidence = await self.outline(wanted, [query for query in self._catalog if query.rule])
        if evidence.services:
            if not evidence.service:
                why = (
                    f"{shorten(wanted, 80)} is not in the telemetry"
                    if wanted
                    else "The alert names no service"
                )
                self.notes.append(f"{why}, so every service was examined.")
            if self._can_run(TRACES):
                await self._run(self._catalog.get(TRACES), evidence.service or "")
            self._judge(evidence)
        return evidence

    async def outline(self, wanted: str | None, more: Iterable[Query] = ()) -> Evidence:
        """The services and who calls whom, with no findings yet. `services` must have run."""
        maps = (query for query in self._catalog if query.gives in ("calls", "deployments"))
        due = {one.id: one for one in (*maps, *more) if one.language in self.up and one.id not in self.runs}
        await asyncio.gather(*map(self._run, due.values()))
        evidence = Evidence(
            window=self._window,
            asked=wanted,
            languages=self.up,
            spellings=self._runner.spellings,
            services=_names(self.tables.values()),
        )
        evidence.service = match_service(wanted, evidence.services) if wanted else None
        for row in self.rows("calls"):
            caller, callee = str(row["Service"]), str(row["Callee"] or "")
            if callee and callee != caller and callee not in evidence.calls.setdefault(caller, []):
                evidence.calls[caller].append(callee)
        times = [row["Latest"] for row in self.rows("services") if row.get("Latest")]
        evidence.latest = max((datetime.fromisoformat(str(time)) for time in times), default=None)
        return evidence

    def rows(self, what: Gives) -> list[Row]:
        given = self._catalog.giving(what, self.up)
        return [row for query in given for row in self.tables.get(query.id, Table()).records()]

    async def detail(self, query_id: str, parameters: Mapping[str, str]) -> Table:
        """Runs a query about one service, once however often it is asked for. One that is off has no rows."""
        key = " ".join([query_id, *parameters.values()])
        if key not in self.tables and self._can_run(query_id):
            query = self._catalog.get(query_id)
            request = query.bind(parameters, self._window, [parameters["service"]])
            self.runs[key], self.tables[key] = await self._runner.run(query, request, self._journal)
        return self.tables.get(key, Table())

    def _can_run(self, query_id: str) -> bool:
        return query_id in self._catalog and self._catalog.get(query_id).language in self.up

    async def _run(self, query: Query, service: str = "") -> None:
        request = query.bind({}, self._window, (), service)
        self.runs[query.id], self.tables[query.id] = await self._runner.run(query, request, self._journal)

    def _judge(self, evidence: Evidence) -> None:
        scope = evidence.scope()
        outside: set[str] = set()
        for query in self._catalog:
            for row in self.tables.get(query.id, Table()).records() if query.rule else ():
                service, abnormal = str(row.get("Service") or ""), query.test.judge(row)
                if abnormal is None or not service:
                    continue
                if service not in scope:
                    outside |= {service} if abnormal else set()
                    continue
                evidence.compared = True
                if abnormal or query.test.leans(row) or service == evidence.service:
                    evidence.findings.append(finding_of(query, row))
        if outside and not any(finding.abnormal for finding in evidence.findings):
            names = shorten(", ".join(sorted(outside)), 200)
            self.notes.append(f"Something changed in {names}, which {evidence.service} does not call.")

    def failures(self) -> list[str]:
        """One note for each source and kind of failure."""
        groups: dict[tuple[Language, str], list[QueryRun]] = {}
        for _, run in sorted(self.runs.items()):
            if run.status != "ok":
                groups.setdefault((self._catalog.get(run.query).language, run.status), []).append(run)
        return [
            (f"The query {runs[0].query}" if len(runs) == 1 else f"{len(runs)} queries")
            + (" failed" if status == "failed" else " gave only part of the data")
            + f": {(runs[0].error or '').rstrip('.')}."
            for (_, status), runs in sorted(groups.items())
        ]


def finding_of(query: Query, row: Row) -> Finding:
    assert query.rule
    return Finding(
        query=query.id,
        service=str(row["Service"]),
        abnormal=bool(query.test.judge(row)),
        claim=fill(query.rule.claim, row),
        figures=fill(query.test.figures, row),
        row=row,
        weak=query.test.leans(row),
        external=query.rule.external,
        explained_by=str(row.get("ExplainedBy") or "") or None,
        shortfall=str(row.get("Shortfall") or "") or None,
    )


def _names(tables: Iterable[Table]) -> list[str]:
    return sorted({str(row["Service"]) for table in tables for row in table.records() if row.get("Service")})
