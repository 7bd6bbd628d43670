"""The stages that turn one revision of a risk's facts into routed actions."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import timedelta

from clients.model import Answer, ModelFailure, T
from domain.base import shorten
from domain.detection import Track
from domain.model_call import ModelCall
from domain.pack import Pack
from domain.redaction import redact
from domain.risk import Driver, Recommendation, Risk, RiskAction
from domain.risk_gates import may_propose_again, routed, ungrounded
from domain.text import counted, duration
from pipelines.risk.adviser import Adviser
from pipelines.risk.history import Histories
from pipelines.risk.intake import TRACKS, WorkItem, work_item_id
from pipelines.risk.work import propose
from store.change import Change
from store.jobs import Later
from store.records import Records

MODEL_TRIES = 3
MOST_ACTIONS = 8
MOST_DRIVERS = 6
MOST_NEIGHBOURS = 5
MOST_KEPT = 40
"""Past this many actions on one risk, the earliest unknown names are dropped. The audit trail has them."""
NO_MODEL = "No model is configured."

Edit = Callable[[Change[Risk]], str]
"""Stores a stage's result, and returns a few words on it for the card."""


@dataclass
class Turn:
    """One try at one stage."""

    risk: Risk
    pack: Pack
    adviser: Adviser | None
    records: Records
    histories: Histories
    calls: list[ModelCall] = field(default_factory=list)
    failures: list[ModelFailure] = field(default_factory=list)

    async def ask(self, question: Callable[[Adviser], Awaitable[Answer[T]]]) -> T | None:
        if self.adviser is None or self.risk.assessment.model_down:
            return None
        try:
            answer = await question(self.adviser)
        except ModelFailure as failure:
            self.failures.append(failure)
            self.calls.append(failure.call)
            return None
        self.calls.append(answer.call)
        return answer.value

    @property
    def why_not(self) -> str:
        return str(self.failures[0]) if self.failures else self.risk.assessment.model_down or NO_MODEL

    @property
    def again(self) -> bool:
        curable = any(one.transient or one.kind == "cut_off" for one in self.failures)
        return curable and self.risk.assessment.failures + 1 < MODEL_TRIES


async def _validate(turn: Turn) -> Edit:
    known = turn.risk.risk_type in turn.pack.risk_types
    return _sets(f"{'A' if known else 'Not a listed'} risk type of the {turn.pack.label} pack")


async def _load_facts(turn: Turn) -> Edit:
    risk = turn.risk
    item = await turn.records.require(WorkItem, work_item_id(risk.pack, risk.work_item))
    others = [
        f"Also on this work item, {track.risk_type}: {shorten(track.facts.observed, 300)}"
        async for track in turn.records.side_rows(item, TRACKS, Track)
        if track.live and track.facts and track.risk_type != risk.risk_type
    ]
    details = [f"{name}: {value}" for name, value in risk.facts.details.items()]
    facts = [risk.facts.observed, *details, *others[:MOST_NEIGHBOURS]]
    return _sets(counted(len(facts), "fact"), evidence=_numbered("F", facts))


async def _load_history(turn: Turn) -> Edit:
    history = await turn.histories.before(turn.risk)
    evidence = turn.risk.assessment.evidence | _numbered("H", history.lines)
    return _sets(
        f"{history.occurrences:,} earlier, from {history.source}", history=history, evidence=evidence
    )


async def _classify(turn: Turn) -> Edit:
    said = await turn.ask(lambda adviser: adviser.classify(turn.risk, turn.pack))
    if said is None:
        return _sets(f"Skipped. {turn.why_not}")
    category = said.category if said.category in turn.pack.risk_types else None
    return _sets(f"{category or 'other'}, {said.level}", category=category, model_level=said.level)


async def _choose_specialist(turn: Turn) -> Edit:
    """The model's category picks the prompt only for a type that the pack lacks. It never picks the role."""
    risk, pack = turn.risk, turn.pack
    name = risk.risk_type if risk.risk_type in pack.risk_types else risk.assessment.category
    return _sets(f"{pack.risk_type(name or '').label}, for the {risk.role_label}", specialist=name)


async def _recommend(turn: Turn) -> Edit:
    said = await turn.ask(lambda adviser: adviser.recommend(turn.risk, turn.pack))
    if turn.again:
        return _sets("")
    if said is None:
        return _sets("From the playbook", recommendation=_playbook(turn, turn.why_not))
    names = dict.fromkeys(_tamed(name, 80) for name in said.actions[:100])
    recommendation = Recommendation(
        summary=_tamed(said.summary, 600),
        drivers=[
            Driver(text=_tamed(one.text, 300), fact=_tamed(one.fact, 20))
            for one in said.drivers[:MOST_DRIVERS]
        ],
        actions=[name for name in names if name][:MOST_ACTIONS],
        model=turn.calls[0].model,
    )
    return _sets(f"By {recommendation.model}", recommendation=recommendation)


def _playbook(turn: Turn, why: str) -> Recommendation:
    playbook = turn.pack.risk_type(turn.risk.risk_type).playbook
    return Recommendation(summary=playbook.summary, drivers=[], actions=playbook.actions, why_playbook=why)


async def _check_drivers(turn: Turn) -> Edit:
    recommendation = turn.risk.assessment.recommendation
    assert recommendation
    if recommendation.model is None:
        return _sets("A playbook makes no claims")
    if fault := ungrounded(recommendation, turn.risk.assessment.evidence):
        why = f"The model's recommendation was discarded: {fault}."
        return _sets(why, recommendation=_playbook(turn, why))
    return _sets(f"{counted(len(recommendation.drivers), 'driver')}, each with its fact")


async def _route(turn: Turn) -> Edit:
    if any(action.state == "executing" for action in turn.risk.actions):
        raise Later(1)  # whether to propose it again depends on how that call ends

    def edit(change: Change[Risk]) -> str:
        risk = change.record
        assert risk.assessment.recommendation
        allowed = turn.pack.deadline(risk.risk_type, risk.facts.level)
        for name in risk.assessment.recommendation.actions:
            earlier = risk.action(name)
            if earlier is None or may_propose_again(earlier, risk):
                propose(change, routed(name, risk, turn.pack), allowed)
        unknown = [one for one in risk.actions if not one.description]
        for dropped in unknown[: max(len(risk.actions) - MOST_KEPT, 0)]:
            risk.actions.remove(dropped)
            risk.refused_earlier += 1
        classes = [action.action_class for action in risk.current_actions]
        return ", ".join(f"{classes.count(one)} {one}" for one in dict.fromkeys(classes)) or "Nothing new"

    return edit


async def _explain(turn: Turn) -> Edit:
    """The second gate. The answer has no field for a class, so there is nothing to overrule."""

    async def explain(action: RiskAction) -> tuple[str, str | None]:
        said = await turn.ask(lambda adviser: adviser.explain(turn.risk, action))
        return action.name, _tamed(said.explanation, 300) if said else None

    wanted = [action for action in turn.risk.current_actions if action.explanation is None]
    explained = dict(await asyncio.gather(*map(explain, wanted)))

    def edit(change: Change[Risk]) -> str:
        actions = change.record.current_actions
        for action in actions:
            action.explanation = explained.get(action.name, action.explanation)
        done = sum(action.explanation is not None for action in actions)
        return f"{done} of {len(actions)}" + (f". {turn.why_not}" if done < len(actions) else "")

    return edit


async def _resolve_deadline(turn: Turn) -> Edit:
    allowed: timedelta = turn.pack.deadline(turn.risk.risk_type, turn.risk.facts.level)

    def edit(change: Change[Risk]) -> str:
        change.record.assessment.deadline = change.now + allowed
        return f"{duration(allowed)} to decide"

    return edit


async def _ask_if_live(turn: Turn) -> Edit:
    said = await turn.ask(lambda adviser: adviser.liveness(turn.risk, turn.records.clock()))
    if said is None:
        return _sets(f"Skipped. {turn.why_not}")
    note = "The model thinks so" if said.still_live else "The model doubts it"
    return _sets(note, still_live=said.still_live, liveness_reason=_tamed(said.reason, 300))


def _sets(note: str, **results: object) -> Edit:
    def edit(change: Change[Risk]) -> str:
        for name, value in results.items():
            setattr(change.record.assessment, name, value)
        return note

    return edit


def _numbered(letter: str, lines: list[str]) -> dict[str, str]:
    return {f"{letter}{number}": line for number, line in enumerate(lines, 1)}


def _tamed(text: str, limit: int) -> str:
    """A model's words, fit to store: one line of bounded length with no secrets."""
    return shorten(redact(" ".join(text[: limit * 10].split())), limit)


STEPS: dict[str, Callable[[Turn], Awaitable[Edit]]] = {
    "validate": _validate,
    "facts": _load_facts,
    "history": _load_history,
    "classify": _classify,
    "specialist": _choose_specialist,
    "recommend": _recommend,
    "drivers": _check_drivers,
    "route": _route,
    "explain": _explain,
    "deadline": _resolve_deadline,
    "liveness": _ask_if_live,
}
