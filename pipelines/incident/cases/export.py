"""Writes each labelled incident as a case."""

from pathlib import Path

import structlog
from pydantic import BaseModel

from clients.telemetry import Table
from domain.incident import Incident
from domain.investigation import Investigation
from pipelines.incident.cases.case import CASE_FILE, TRUTH_FILE, Case, RecordedQuery
from pipelines.incident.cases.truth import truth_of
from pipelines.incident.investigation import Evidence
from pipelines.incident.investigation.journal import with_whole_queries
from pipelines.incident.passes import IncidentJournal, alert_of_pass, passes_of
from store.records import Records
from store.register import Register

log = structlog.get_logger()


async def export_labelled(records: Records, folder: Path) -> int:
    """One subfolder for each, named by its id and replaced if it is there. Returns how many."""
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    async for entry in Register(records).entries(Incident):
        incident = await records.get(Incident, entry.id)
        if incident is None or not incident.labels:
            continue
        case = await _case(records, incident)
        if case is None:
            log.warning("case_not_exported", incident=incident.id, why="its evidence is no longer stored")
            continue
        _write(folder / incident.id / TRUTH_FILE, truth_of(incident.labels, case.evidence.services))
        _write(folder / incident.id / CASE_FILE, case)
        written += 1
    return written


async def _case(records: Records, incident: Incident) -> Case | None:
    """Of the first pass that was labelled: a later one may have been steered to the answer by a hint."""
    passes = await passes_of(records, incident)
    judged = {label.investigation for label in incident.labels}
    journal = IncidentJournal(records, incident.id)
    for chosen in passes:
        alert = await alert_of_pass(records, incident, chosen.number)
        if alert and chosen.number in judged and (bundle := await _stored(journal, chosen.bundle)):
            whole = [await with_whole_queries(one, journal) for one in (chosen, *passes)]
            return Case(
                incident=incident.id,
                alert=alert,
                investigation=whole[0],
                evidence=Evidence.model_validate_json(bundle),
                results=await _results(journal, whole),
            )
    return None


async def _results(journal: IncidentJournal, passes: list[Investigation]) -> list[RecordedQuery]:
    """Every pass adds the queries that those before it did not run, so that more answers can be checked."""
    results: dict[str, RecordedQuery] = {}
    for one in passes:
        for run in (*(h.check for h in one.hypotheses if h.check), *one.queries):
            if run.kql not in results and (table := await _stored(journal, run.result)):
                results[run.kql] = RecordedQuery(
                    query=run.query, kql=run.kql, table=Table.model_validate_json(table)
                )
    return list(results.values())


async def _stored(journal: IncidentJournal, reference: str | None) -> str | None:
    try:
        return await journal.get(reference) if reference else None
    except LookupError:
        return None


def _write(path: Path, value: BaseModel) -> None:
    """An export that is cut short leaves the earlier file whole."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(value.model_dump_json(indent=1) + "\n", encoding="utf-8")
    draft.replace(path)
