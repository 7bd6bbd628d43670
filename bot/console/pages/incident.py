"""One incident, with all of its evidence."""

import asyncio
from dataclasses import dataclass
from itertools import chain

from pydantic import BaseModel, Field

from bot.console.call_graph import lay_out
from bot.console.charts import symptom_plot
from bot.console.pages.visit import Page, Visit
from cards.elements import Json
from cards.incident import incident_card
from clients.telemetry import Table
from domain.errors import NotFound
from domain.incident import Incident
from domain.investigation import Investigation, QueryRun
from pipelines.incident.history import ASKED, review_of
from pipelines.incident.investigation.evidence import Evidence, Finding, Link
from pipelines.incident.investigation.journal import with_whole_queries
from pipelines.incident.investigation.stacks import FRAMES
from pipelines.incident.passes import IncidentJournal, passes_of

ROWS_INLINE = 20


class Which(BaseModel):
    number: int | None = Field(None, alias="pass")


@dataclass(frozen=True)
class Result:
    why: str
    run: QueryRun
    table: Table


async def incident(visit: Visit) -> Page:
    records, one = visit.pawl.records, await visit.find(Incident)
    passes, chosen = await _passes(visit, one)
    journal = IncidentJournal(records, one.id)
    evidence = (
        Evidence.model_validate_json(await journal.get(chosen.bundle)) if chosen and chosen.bundle else None
    )
    findings = evidence.findings if evidence else []
    culprit = _culprit(one, chosen) if chosen else None
    abnormal = {each.service for each in findings if each.abnormal}
    shipped = chain.from_iterable(evidence.deployments.values() if evidence else ())
    blamed = {
        commit.sha
        for each in (chosen.hypotheses if chosen else ())
        if each.blame and each.verdict == "verified"
        for commit in each.blame.commits
    }
    plots = [
        symptom_plot(chosen.chart) if chosen and chosen.chart else None,
        one.recovery_chart
        and symptom_plot(one.recovery_chart, f"After the action: {one.recovery_chart.title}"),
    ]
    return Page(
        "incident.html",
        f"{one.id} {one.title}",
        incident=one,
        card=_decisions(await records.whole(one)),
        thread=await visit.thread(one),
        passes=passes,
        chosen=chosen,
        plots=list(filter(None, plots)),
        culprit=culprit,
        graph=evidence and lay_out(evidence.calls, evidence.service, culprit, abnormal),
        blamed=blamed,
        changes=sorted(_changes(findings, chosen), key=lambda pair: pair[0].commit not in blamed),
        deployments=sorted(shipped, key=lambda each: each.at, reverse=True),
        results=await asyncio.gather(*(_read(journal, *each) for each in await _queries(visit, one, chosen))),
        rows_inline=ROWS_INLINE,
        events=await visit.timeline(one),
        review=await review_of(records, one),
    )


async def result(visit: Visit) -> Page:
    one = await visit.find(Incident)
    for why, run in await _queries(visit, one, (await _passes(visit, one))[1]):
        if run.result == visit.request.match_info["result"]:
            found = await _read(IncidentJournal(visit.pawl.records, one.id), why, run)
            return Page("result.html", f"{run.query} in {one.id}", incident=one, result=found)
    raise NotFound(f"{one.id} has no such result.")


def _decisions(whole: Incident) -> Json:
    """Its card, without the charts and queries that the page shows in full."""
    found = whole.investigation
    bare = found and found.model_copy(update={"chart": None, "shelf": None, "queries": []})
    return incident_card(whole.model_copy(update={"investigation": bare, "recovery_chart": None}))


def _changes(findings: list[Finding], chosen: Investigation | None) -> list[tuple[Link, Finding]]:
    """Each changed method once, with the finding that points at it: a hypothesis's own, if there is one."""
    claims = {(each.service, each.query) for each in (chosen.hypotheses if chosen else ())}
    found: dict[tuple[str, str], tuple[Link, Finding]] = {}
    for finding in sorted(findings, key=lambda each: (each.service, each.query) not in claims):
        for link in finding.links:
            found.setdefault((link.commit, link.method), (link, finding))
    return list(found.values())


async def _passes(visit: Visit, one: Incident) -> tuple[list[Investigation], Investigation | None]:
    """Every pass, and the one that was asked for: by default the last."""
    passes, number = await passes_of(visit.pawl.records, one), visit.query(Which).number
    chosen = next((each for each in reversed(passes) if number in (None, each.number)), None)
    if number is not None and chosen is None:
        raise NotFound(f"{one.id} has no pass {number}.")
    return passes, chosen


def _culprit(one: Incident, chosen: Investigation) -> str | None:
    """A hypothesis that people confirmed, or else the first verified one that nobody has marked wrong."""
    said = {
        each.rank: set(
            {
                label.by.id: label.judgement for label in one.labels if label.judges(chosen.number, each)
            }.values()
        )
        for each in chosen.hypotheses
    }
    confirmed = [each for each in chosen.hypotheses if "right" in said[each.rank]]
    verified = [each for each in chosen.hypotheses if each.verdict == "verified" and not said[each.rank]]
    return next((each.service for each in (*confirmed, *verified)), None)


async def _queries(visit: Visit, one: Incident, chosen: Investigation | None) -> list[tuple[str, QueryRun]]:
    """Each with why it ran."""
    pawl = visit.pawl
    queries = [
        ("Asked by a person", run)
        async for run in pawl.records.side_rows(one, ASKED, QueryRun)
        if (service := run.parameters.get("service", "")) == one.service
        or pawl.access.sees_service(visit.person, service)
    ]
    if chosen is None:
        return queries
    gathered = (await with_whole_queries(chosen, IncidentJournal(pawl.records, one.id))).queries
    checks = [(f"Checks hypothesis {each.rank}", each.check) for each in chosen.hypotheses if each.check]
    return [*checks, *queries, *(("Evidence", run) for run in gathered)]


async def _read(journal: IncidentJournal, why: str, run: QueryRun) -> Result:
    if run.result is None:
        return Result(why, run, Table(columns=run.columns, rows=[list(row) for row in run.preview]))
    table = Table.model_validate_json(await journal.get(run.result))
    if table.columns[-1:] == [FRAMES] and FRAMES not in run.columns:  # Pawl's own packing of the stack
        table = Table(columns=table.columns[:-1], rows=[row[:-1] for row in table.rows])
    return Result(why, run, table)
