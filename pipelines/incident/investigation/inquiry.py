"""Runs a person's queries about the last few minutes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from clients.telemetry import Table
from domain.investigation import QueryRun
from pipelines.incident.investigation.catalog import Catalog, Query
from pipelines.incident.investigation.journal import Journal
from pipelines.incident.investigation.onset import Timing, period_seconds
from pipelines.incident.investigation.runner import Runner
from pipelines.incident.investigation.survey import Survey
from pipelines.incident.investigation.window import Window


@dataclass(frozen=True)
class Inquiry:
    catalog: Catalog
    survey: Survey
    runner: Runner
    window: Window
    services: list[str]
    service: str
    """The incident's, if a source knows it."""
    journal: Journal

    def healthy_until(self, onset: datetime | None) -> datetime:
        return min(filter(None, [onset, self.window.baseline_end, self.window.start]))

    async def run(self, query: Query, parameters: Mapping[str, str]) -> tuple[QueryRun, Table]:
        """Raises ValueError, with a message for the person, if a parameter is bad."""
        if query.language not in self.survey.up:
            listings = self.catalog.giving("services", [query.language])
            down = next((self.survey.runs[one.id] for one in listings if one.id in self.survey.runs), None)
            if down:
                return down.model_copy(
                    update={"query": query.id, "description": query.description, "kql": ""}
                ), Table()
        request = query.bind(parameters, self.window, self.services, self.service)
        return await self.runner.run(query, request, self.journal)

    async def run_for(self, query: Query, service: str) -> tuple[QueryRun, Table]:
        """An empty `service` stands for every service."""
        return await self.runner.run(query, query.bind({}, self.window, (), service), self.journal)

    async def timeline(self, service: str) -> tuple[QueryRun, Table, Timing] | None:
        """From the first source that has one of this service. If none has, the last that was tried."""
        found = None
        for query in sorted(self.catalog.giving("timeline", self.survey.up), key=lambda one: not one.kql):
            timing = Timing(
                query=query.id, service=service, measure="failures", seconds=period_seconds(self.window)
            )
            run, table = await self.run(query, timing.parameters)
            found = run, table, timing
            if table.rows:
                break
        return found
