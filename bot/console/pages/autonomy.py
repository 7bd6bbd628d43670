"""What each workflow and runbook has earned, over time, and what moved it."""

from datetime import datetime
from typing import Any

from bot.console.charts import Plot, Points, line_plot, steps
from bot.console.pages.visit import Page, Visit
from cards.autonomy import SHAPES, mode_words, window_words
from domain.action_words import sentence
from domain.hash_chain import AMENDED
from domain.incident import Incident
from domain.ratchet import GATED, percent
from domain.record import Event, Record
from domain.references import kind_of
from domain.standing import Standing
from domain.workflow import ALL, Workflow, proposer_label
from handlers.services import Services
from pipelines.mitigation.autonomy import OUTCOME

MOST_EVENTS, MOST_LINES = 500, 5
WORDS = {
    "mode": mode_words,
    "window": window_words,
    "proposer": proposer_label,
    "percent": percent,
    "sentence": sentence,
    "shapes": SHAPES,
}


async def everything(visit: Visit) -> Page:
    pawl = visit.pawl
    return Page(
        "autonomy.html",
        "Autonomy",
        all=await pawl.switches.read(ALL),
        standings=[await _standing(visit, name) for name in pawl.switches.names],
        held=await pawl.oversight.stuck(),
        words=WORDS,
    )


async def one(visit: Visit) -> Page:
    pawl = visit.pawl
    name = pawl.switches.named(visit.request.match_info["name"])
    standing, everything = await _standing(visit, name), await pawl.switches.read(ALL)
    return Page("standing.html", name, all=everything, standing=standing, words=WORDS)


async def _standing(visit: Visit, name: str) -> dict[str, Any]:
    """A scenario pack, or a workflow that only escalates, has a kill switch and nothing to earn."""
    pawl = visit.pawl
    workflow = await pawl.runs.autonomy.standing(name)
    events = await _latest(pawl, workflow)
    found: dict[str, Any] = {"workflow": workflow, "ratchet": None, "runbook": None, "plot": None}
    if (agents := pawl.runs.autonomy.agents.get(name)) and agents.auditor:
        found |= {
            "ratchet": agents.settings.ratchet,
            "plot": _audit_rates(workflow, events, pawl.records.clock()),
        }
    if runbook := pawl.mitigations.runbooks.named.get(name):
        own = await _latest(pawl, await pawl.records.require(Standing, name))
        ladders = [
            each
            for each in await pawl.mitigations.autonomy.ladders(name)
            if pawl.access.sees_service(visit.person, each.service)
        ]
        found |= {"runbook": runbook, "ladders": ladders, "plot": _recovery_rate(own, pawl.records.clock())}
        events += [each for each in own if await _sees(visit, each)]
    return found | {"events": sorted(events, key=lambda each: each.at)[::-1]}


async def _latest(pawl: Services, record: Record) -> list[Event]:
    events = await pawl.records.events(record, max(record.event_count - MOST_EVENTS, 0))
    return [each for each in events if each.type != AMENDED]


async def _sees(visit: Visit, event: Event) -> bool:
    named = str(event.data.get("incident"))
    if not (visit.pawl.access.hides_anything and kind_of(named)):
        return True
    incident = await visit.pawl.records.get(Incident, named)
    return incident is not None and await visit.sees(incident)


def _audit_rates(workflow: Workflow, events: list[Event], now: datetime) -> Plot | None:
    """Of the proposers that ran last. A move that names none is from when the workflow had only one."""
    whole = workflow.event_count <= MOST_EVENTS
    series: dict[str, Points] = {}
    for name in list(workflow.proposers)[-MOST_LINES:]:
        moves = [
            each for each in events if "rate_after" in each.data and each.data.get("proposer") in (name, None)
        ]
        rate = workflow.ratchet_of(name).sample_rate
        first = _rate(moves[0], "rate_before") if moves else rate
        points = [(workflow.created_at if whole else events[0].at, first)]
        series[proposer_label(name)] = steps(
            points + [(each.at, _rate(each, "rate_after")) for each in moves], now
        )
    return line_plot("Share of runs audited", series, percent, top=GATED)


def _rate(move: Event, which: str) -> float:
    return float(str(move.data[which]))


def _recovery_rate(events: list[Event], now: datetime) -> Plot | None:
    points, runs, worked = [], 0, 0
    for event in events:
        if event.type == OUTCOME:
            outcome = event.data["outcome"]
            runs += outcome != "relapsed"
            worked = max(worked + (outcome == "recovered") - (outcome == "relapsed"), 0)
            points.append((event.at, worked / max(runs, 1)))
    title = "Share of its runs so far after which the service recovered"
    return line_plot(title, {"Recovered": steps(points, now)}, percent, top=1) if points else None
