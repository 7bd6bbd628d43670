"""An incident's investigation: progress, hypotheses with their verdicts and labels, and queries."""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from cards.chart import chart_section, deployment_lines, period_words
from cards.elements import (
    Json,
    When,
    aside,
    beside,
    bold,
    box,
    buttons,
    execute,
    folded,
    form,
    line,
    run,
    text_input,
    unfold,
)
from cards.mitigation import offer_button, offer_remarks
from cards.query import query_section
from cards.revert import blame_lines, revert_button, revert_status
from domain.base import shorten
from domain.chart import Chart
from domain.deployment import Shipped
from domain.incident import Incident
from domain.investigation import RULES, Hypothesis, Investigation, PastIncident, QueryRun, unpack_queries
from domain.label import Label
from domain.text import counted

PROGRESS = {
    "queued": "Waiting to investigate…",
    "evidence": "Investigating, step 1 of 3: gathering evidence…",
    "analysis": "Investigating, step 2 of 3: forming hypotheses…",
    "verification": "Investigating, step 3 of 3: checking each hypothesis…",
}
VERDICTS = {
    "pending": ("Checking…", "Default"),
    "verified": ("Verified", "Good"),
    "refuted": ("Refuted", "Attention"),
    "inconclusive": ("Inconclusive", "Warning"),
    "rejected": ("Rejected unchecked", "Attention"),
}
ACTIONS = {
    "Revert": "revert the change",
    "ConfigChange": "change the configuration",
    "CodeFix": "fix the code",
    "ScaleOut": "scale out",
    "AskHuman": "have a person look",
}


class Room(NamedTuple):
    """How much of each part a card shows: from 3, which is everything, to 0, which always fits."""

    first: int
    """The evidence of the first hypothesis."""
    rest: int
    queries: int
    """The background queries."""

    @property
    def left_out(self) -> str:
        parts = {
            "the background queries' results": self.queries < 2,
            "some of the other hypotheses' evidence": self.rest < 2,
            "some of the first hypothesis's evidence": self.first < 2,
        }
        return ", ".join(words for words, cut in parts.items() if cut)


ROOMS = (Room(3, 3, 2), Room(3, 3, 0), Room(3, 1, 0), Room(3, 0, 0), Room(1, 0, 0), Room(0, 0, 0))
"""What is tried, in order. The evidence of the first hypothesis goes last."""


def investigation_section(incident: Incident, room: Room) -> list[Json | None]:
    investigation = incident.investigation
    if investigation is None:
        return []
    progress = PROGRESS.get(investigation.stage)
    return [
        line(run(progress, color="Accent"), spacing="Medium") if progress else None,
        line(bold(shorten(investigation.summary, 600)), spacing="Medium"),
        *(
            _hypothesis(incident, investigation, one, room.rest if place else room.first)
            for place, one in enumerate(investigation.hypotheses)
        ),
        chart_section(investigation.chart if room.first and not latest_chart(incident) else None),
        box(
            *(line(problem, size="Small") for problem in incident.not_offered if not incident.resolved_at),
            *deployment_lines(_unexplained(investigation)[: room.rest + 1]),
            *(line(bold("Note: "), shorten(note, 300), size="Small") for note in investigation.notes[:6]),
            aside(When("Data was still arriving, so this is checked again at", investigation.recheck_at)),
            *(_precedent(past) for past in investigation.similar if room.rest),
            aside(_analyst(investigation)) if investigation.finished or investigation.hypotheses else None,
        ),
    ]


def latest_chart(incident: Incident) -> Chart | None:
    """The chart of a recovery check, unless the investigation has a later one."""
    chart, earlier = incident.recovery_chart, incident.investigation.chart if incident.investigation else None
    return None if chart and earlier and earlier.points[-1][0] > chart.points[-1][0] else chart


def _unexplained(investigation: Investigation) -> list[Shipped]:
    """The deployments of the day before, apart from those that a hypothesis already speaks of."""
    told = {one.service for one in investigation.hypotheses if one.blame or one.deployment}
    end = investigation.period[1] if investigation.period else investigation.started_at
    return [
        one
        for one in investigation.deployments
        if one.service not in told and end - one.at < timedelta(days=1)
    ]


def _precedent(past: PastIncident) -> Json | None:
    said = [
        *(f"Confirmed: {text}" for text in past.confirmed),
        *(f"Marked wrong: {text}" for text in past.wrong),
        *past.tried,
    ]
    return aside(bold(f"Similar: {past.id}"), "".join(f"\n{text}" for text in said), When("Opened", past.at))


def _analyst(investigation: Investigation) -> str:
    name = "rules (no model)" if investigation.analyst == RULES else f"model {investigation.analyst}"
    number = f" · pass {investigation.number}" if investigation.number > 1 else ""
    read = f" · read {period_words(*investigation.period)}" if investigation.period else ""
    return f"Analyst: {name}{number}{read}"


def _hypothesis(
    incident: Incident, investigation: Investigation, hypothesis: Hypothesis, detail: int
) -> Json | None:
    verdict, colour = ("Lead", "Warning") if hypothesis.lead else VERDICTS[hypothesis.verdict]
    labels = incident.labels_on(hypothesis)
    marked_wrong = incident.is_marked_wrong(hypothesis)
    standing = hypothesis.verdict not in ("refuted", "rejected") and not marked_wrong
    shown = labels[-(detail + 2) :]
    fold = f"check-{hypothesis.rank}"
    right = execute(
        "This was it", "hypothesis-right", incident.id, investigation.number, hypothesis=hypothesis.rank
    )
    offer = next(
        (one for one in incident.open_offers if one.claim and one.claim.rank == hypothesis.rank), None
    )
    offer = offer if detail or offer == next(iter(incident.open_offers), None) else None
    title = [*bold(f"{hypothesis.rank}. {shorten(hypothesis.service, 120)} · "), *bold(verdict, color=colour)]
    body = [
        line(shorten(hypothesis.cause, 500), spacing="None", isSubtle=not standing),
        aside(bold("Check: "), shorten(hypothesis.reason, 400)) if hypothesis.reason else None,
        aside(bold("Next: "), ACTIONS[hypothesis.action], spacing="None")
        if hypothesis.verdict == "verified" and not (marked_wrong or offer)
        else None,
        aside(f"and {counted(len(labels) - len(shown), 'earlier label')}")
        if len(labels) > len(shown)
        else None,
        *(_label(label, investigation.number) for label in shown),
        revert_status(incident, hypothesis),
        *offer_remarks(offer),
        buttons(offer_button(incident, offer)),
        buttons(
            revert_button(incident, hypothesis, detail),
            right if investigation.finished else None,
            unfold("Evidence", fold),
        ),
        folded(
            fold,
            aside(bold("Quote: "), shorten(hypothesis.evidence, 400)),
            *blame_lines(hypothesis.blame, detail),
            query_section(hypothesis.check, rows=2 * detail, with_text=detail > 1)
            if hypothesis.check
            else None,
        ),
    ]
    if hypothesis.verdict not in ("refuted", "rejected") or labels:
        return box(line(title), *body, separator=True, spacing="Medium")
    whole = f"hypothesis-{hypothesis.rank}"
    brief = line(
        title, ": ", run(shorten(hypothesis.cause, 60), isSubtle=True, strikethrough=True), size="Small"
    )
    return box(beside(brief, unfold("Why", whole)), folded(whole, *body), separator=True)


def _label(label: Label, number: int) -> Json | None:
    actual = shorten(label.actual, 240)
    said, colour = ("Marked wrong", "Attention") if label.judgement == "wrong" else ("Confirmed", "Good")
    earlier = f" in pass {label.investigation}" if label.investigation != number else ""
    by = f" by {label.by.name}{earlier}" + (actual and f". Actual cause: {actual}")
    return line(bold(said, color=colour), by, When("", label.at))


def wrong_button(incident: Incident) -> Json | None:
    """One form for all hypotheses, because an input's id can stand only once on a card."""
    investigation = incident.investigation
    if not (investigation and investigation.finished and investigation.hypotheses):
        return None
    inputs = [
        text_input("actual_cause", "What was the actual cause? (optional)", multiline=True),
        text_input("actual_service", "In which service? (optional)", most=120),
    ]
    choices = [
        execute(
            f"Hypothesis {one.rank} is wrong",
            "hypothesis-wrong",
            incident.id,
            investigation.number,
            inputs=True,
            hypothesis=one.rank,
        )
        for one in investigation.hypotheses
    ]
    return form("Mark hypothesis wrong", inputs, choices)


def evidence_queries(incident: Incident, detail: int) -> Sequence[Json | None]:
    found = incident.investigation
    if not (found and (found.shelf or found.queries)):
        return []
    return _finished_queries(found.shelf.brief, detail) if found.shelf else _queries(found.queries, detail)


@lru_cache(maxsize=128)
def _finished_queries(brief: str, detail: int) -> Sequence[Json | None]:
    """They are most of a card, and the same at every click and alert."""
    return _queries(unpack_queries(brief), detail)


def _queries(queries: list[QueryRun], detail: int) -> Sequence[Json | None]:
    if detail:
        return [query_section(query, rows=detail - 1, with_text=False) for query in queries]
    names = dict.fromkeys(one.query + ("" if one.status == "ok" else f" ({one.status})") for one in queries)
    return [aside(shorten(", ".join(names), 600))]
