"""A recorded case: one pass over an incident, with all that is needed to analyse it again."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from clients.model import Model
from clients.prompts import Prompts
from clients.telemetry import Table
from clients.telemetry.recorded import RecordedTelemetry
from domain.alert import Alert
from domain.base import Value
from domain.investigation import Investigation
from pipelines.incident.investigation import (
    Catalog,
    Evidence,
    InvestigationSettings,
    Investigator,
    MemoryJournal,
)
from pipelines.incident.investigation.sources import Sources

CASE_FILE, TRUTH_FILE = "case.json", "truth.json"


class RecordedQuery(Value):
    query: str
    kql: str
    table: Table


class Case(Value):
    """It holds no label, so a replay cannot see the truth."""

    format: Literal[1] = 1
    incident: str
    alert: Alert
    investigation: Investigation
    """The pass as it ran. Its references to stored values mean nothing outside the store."""
    evidence: Evidence
    results: list[RecordedQuery]


def is_recorded(folder: Path) -> bool:
    return (folder / CASE_FILE).is_file()


async def replay(
    case: Case, settings: InvestigationSettings, model: Model | None, prompts: Prompts
) -> Investigation:
    """Analyses the recorded evidence afresh, at the recorded time, and checks it on the recorded results."""
    recorded, journal = case.investigation, MemoryJournal()
    tables = {result.kql: result.table for result in case.results}
    state = Investigation(
        number=recorded.number,
        stage="analysis",
        started_at=recorded.started_at,
        service=recorded.service,
        hint=recorded.hint,
        similar=recorded.similar,
        bundle=await journal.put(case.evidence.model_dump_json()),
    )
    for run in recorded.queries:
        result = await journal.put(tables[run.kql].model_dump_json()) if run.kql in tables else None
        state.queries.append(run.model_copy(update={"result": result}))
    then = recorded.finished_at or recorded.started_at
    sources = Sources(dict.fromkeys(case.evidence.languages, RecordedTelemetry(tables)))
    investigator = Investigator(settings, sources, model, prompts, lambda: then)
    _carry_over(case, investigator.catalog, tables)
    return await investigator.run(case.alert, state, journal)


def _carry_over(case: Case, catalog: Catalog, tables: dict[str, Table]) -> None:
    """A check's result also answers today's text of the same built-in query, which a release may reword."""
    for check in (one.check for one in case.investigation.hypotheses if one.check):
        if check.kql in tables and check.query in catalog and check.query not in catalog.own:
            with suppress(ValueError):
                today = catalog.get(check.query).bind(
                    check.parameters, case.evidence.window, case.evidence.services
                )
                tables.setdefault(today.text, tables[check.kql])
