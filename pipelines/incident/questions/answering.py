"""Runs the queries that were picked for a question, and words what they show."""

from datetime import datetime, timedelta

from domain.answer import Answer
from domain.base import shorten
from domain.chart import Mark
from domain.text import counted
from pipelines.incident.investigation import rules
from pipelines.incident.investigation.blame import when
from pipelines.incident.investigation.catalog import Query
from pipelines.incident.investigation.charts import chart_of
from pipelines.incident.investigation.conditions import fill
from pipelines.incident.investigation.inquiry import Inquiry
from pipelines.incident.investigation.survey import finding_of
from pipelines.incident.investigation.trend import trend_of

JUST_NOW = timedelta(minutes=3)
MOST_SENTENCES = 5
NO_REQUESTS = "No source has this service's requests, so Pawl cannot tell. Name another."
UNREAD = "A source could not be read, so Pawl cannot tell."
OPENINGS = {
    "abnormal": "{} is not back to normal",
    "normal": "{} looks normal",
    "unknown": "Pawl cannot tell how {} is",
}


async def still(inquiry: Inquiry, service: str, onset: datetime | None, answer: Answer) -> None:
    if not service or not (found := await inquiry.timeline(service)):
        answer.sentences.append(UNREAD if inquiry.survey.failures() else NO_REQUESTS)
        return
    run, table, timing = found
    window, since = inquiry.window, inquiry.window.end - JUST_NOW
    trend = trend_of(table, inquiry.healthy_until(onset), since, window.end, onset)
    figures = f"the query failed: {run.error}" if run.status == "failed" else trend.figures
    answer.sentences.append(f"{OPENINGS[trend.state].format(service)} in the last three minutes ({figures}).")
    if onset:
        answer.sentences.append(f"The incident's symptom began at about {when(onset)}.")
    shown = timing.model_copy(update={"measure": trend.symptom or "response-time"})
    answer.chart = chart_of(table, shown, marks=[Mark(at=onset, label="Onset")] if onset else [])
    answer.runs.append(run)


async def from_queries(
    inquiry: Inquiry, queries: list[Query], service: str, why: bool, answer: Answer
) -> None:
    """Looks at the service and at all that it calls. Any change may answer `why`, so it then comes first."""
    survey = inquiry.survey
    # A cluster's checks share one snapshot, and people seldom know which of them fits.
    checks = [one for one in inquiry.catalog if one.language == "cluster"]
    evidence = await survey.outline(service or None, [query for query in (*queries, *checks) if query.rule])
    surveyed = [one for one in inquiry.catalog if one.rule and one.id in survey.runs and one not in queries]
    scope, others, steady = evidence.scope(), [], []
    for query in (*queries, *surveyed):
        run, table = (
            (survey.runs[query.id], survey.tables[query.id])
            if query.rule
            else await inquiry.run_for(query, service)
        )
        rows = [row for row in table.records() if not query.rule or row.get("Service") in scope]
        confirming = [row for row in rows if query.test.judge(row)][:2]
        if query not in queries and not confirming:
            continue
        answer.runs.append(run)
        own = [row for row in rows if query.test.judge(row) is False and row.get("Service") == service]
        if run.status == "failed":
            answer.notes.append(f"The query {query.id} failed: {shorten(run.error or '', 200)}")
        elif query.rule and confirming:
            evidence.findings += [finding_of(query, row) for row in confirming]
        elif confirming:
            others += [f"{query.id}: {fill(query.test.figures, row)}." for row in confirming]
        elif own:
            steady.append(f"{service}, little change: {fill(query.test.figures, own[0])}.")
    ranked, asked = rules.rank(evidence, inquiry.catalog), {query.id for query in queries}
    asked |= {query.id for query in surveyed if why}
    changed = [f"{finding.line}." for finding, *_ in ranked if finding.query in asked] + others
    besides = [f"{finding.line}." for finding, *_ in ranked if finding.query not in asked]
    if not (changed or besides) and (ran := [run for run in answer.runs if run.status != "failed"]):
        where = f" in {service} or what it calls" if service else ""
        found = "no clear change" if any(run.row_count for run in ran) else "no data"
        changed = [f"{counted(len(ran), 'query', 'queries')} showed {found}{where}."]
    said = [*changed, *besides, *steady] if changed else [*steady[:2], *besides]
    answer.sentences += said[:MOST_SENTENCES]
