"""What is offered to end an incident, what was done, and whether it helped."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import JsonValue

from domain.action import Progress
from domain.action_words import sentence
from domain.base import Value, fingerprint
from domain.label import Judgement, Label
from domain.people import Person

Recovery = Literal["recovered", "not-recovered", "unknown"]
RECOVERY_WORDS: dict[Recovery, str] = {
    "recovered": "Recovered",
    "not-recovered": "Not recovered",
    "unknown": "Recovery unknown",
}
RELAPSED = "Recovered, until the incident reopened"
BY_HAND, REVERT = "by-hand", "revert"
"""The names of the actions that are no runbook's."""
MOST_CHANGES, LONGEST_CHANGE = 10, 250


class Plan(Value):
    """Exactly what an action will change. It never changes once it has been shown."""

    target: str
    lock: str
    """The same for every runbook that acts on this target."""
    changes: list[str]
    warnings: list[str] = []
    pin: dict[str, Any] = {}
    """The state that the target must still be in, and the one that it is to have. For its driver alone."""
    undo: "Plan | None" = None

    @property
    def summary(self) -> str:
        """A sentence."""
        return f"{self.target}: {'; '.join(change.rstrip('.') for change in self.changes)}."


class Claim(Value):
    """The hypothesis that an action answers."""

    investigation: int
    rank: int
    service: str
    query: str
    verified: bool

    def is_subject_of(self, label: Label) -> bool:
        """The same finding in another pass counts too."""
        if label.investigation == self.investigation:
            return label.hypothesis == self.rank
        return (label.service, label.query) == (self.service, self.query)

    def judgements(self, labels: Iterable[Label]) -> set[Judgement]:
        return {label.judgement for label in labels if self.is_subject_of(label)}


class Offer(Value):
    """One runbook, planned for one service."""

    runbook: str
    settings: str
    """A fingerprint of the runbook."""
    title: str
    service: str
    environment: str
    scope: dict[str, str] = {}
    place: str = ""
    """Where the runbook earns autonomy by it."""
    reversible: bool
    parameters: dict[str, JsonValue] = {}
    typed: bool = False
    """Whether a person chose a parameter."""
    claim: Claim | None = None
    plan: Plan
    follows: str = ""
    """Pawl's last action on the target when this was planned."""
    round: int = 0
    """How many actions the incident had by then, so that one which failed can be offered anew."""
    needs: str = ""
    """Who may confirm it, and who must approve, in words."""
    track: str = ""
    """How it has done on similar incidents, in words."""
    asks_because: str = ""
    """Why it waits for a person, though it has earned autonomy."""

    @property
    def terms(self) -> int:
        """The revision that its button carries."""
        return int(fingerprint(self.model_dump_json(exclude={"track", "asks_because"}))[:12], 16)


class Mitigation(Value):
    """One action in an incident: a runbook's, an undo, something done by hand, or a deployed revert."""

    id: str
    name: str
    title: str
    at: datetime
    by: Person | None = None
    offer: Offer | None = None
    undoes: str | None = None
    progress: Progress = Progress()
    acts_at: datetime | None = None
    """When the time for a veto ends. It starts once Teams has taken the announcement."""
    judged_from: datetime | None = None
    """When its effect can first be judged. Set once it has executed."""
    recovery: Recovery | None = None
    figures: str = ""
    relapsed: bool = False
    """Whether the incident was reopened after the service had recovered."""
    key_suffix: str = ""
    """A restored store gives out a lost action's id again. This keeps their idempotency keys apart.

    It is stored, and not derived from `at`, so that an action stored without one keeps its key.
    """

    @property
    def purpose(self) -> str:
        """Its part of an idempotency key."""
        return f"action-{self.id}{self.key_suffix}"

    @property
    def unattended(self) -> bool:
        return self.offer is not None and self.by is None

    @property
    def awaits_veto(self) -> bool:
        return self.unattended and self.progress.state in ("proposed", "waiting")

    @property
    def done_at(self) -> datetime | None:
        return self.progress.ended_at if self.progress.state == "executed" else None

    @property
    def may_have_acted(self) -> bool:
        return self.progress.state in ("executed", "unknown")

    @property
    def verdict(self) -> str:
        return RELAPSED if self.relapsed else RECOVERY_WORDS[self.recovery] if self.recovery else ""

    @property
    def outcome(self) -> str:
        if self.recovery:
            return f"{self.verdict}: {self.figures}."
        return "Checking whether it helped." if self.done_at else sentence(self.progress)


def outcome_figures(mitigations: Iterable[Mitigation]) -> dict[str, float]:
    """What an incident's actions add to the statistics."""
    figures: dict[str, float] = {}
    for one in mitigations:
        if one.done_at and not one.undoes:
            recovery = "not-recovered" if one.relapsed else one.recovery
            for name in filter(None, [recovery, one.unattended and "unattended"]):
                figures[f"actions_{name}"] = figures.get(f"actions_{name}", 0) + 1
    return figures
