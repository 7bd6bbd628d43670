"""An operational risk: what was observed, what is recommended, and what became of each action."""

from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from domain.action import NO_LIMIT, Progress
from domain.action_words import detail
from domain.base import Value
from domain.detection import Facts, level_rank
from domain.model_call import ModelCall
from domain.pack import ActionClass, Approver
from domain.people import Person
from domain.record import PERSON, Priority, Record, each, fields
from domain.risk_history import History

ActionState = Literal[
    "proposed",
    "waiting",
    "executing",
    "retrying",
    "executed",
    "failed",
    "blocked",
    "stale",
    "rejected",
    "expired",
    "cancelled",
]
UNDECIDED: tuple[ActionState, ...] = ("proposed", "waiting", "retrying")
"""An action in one of these states may still execute, and no call for it is under way."""

STAGES = {
    "validate": "Validate",
    "facts": "Load current facts",
    "history": "Load history",
    "classify": "Classify",
    "specialist": "Choose specialist and role",
    "recommend": "Recommend",
    "drivers": "Check drivers against facts",
    "route": "Route actions",
    "explain": "Explain routing",
    "deadline": "Resolve deadline",
    "liveness": "Ask if still live",
    "approvals": "Wait for approvals",
    "gate": "Final gate",
    "execute": "Execute and record",
}
ASSESSING = list(STAGES)[: list(STAGES).index("approvals")]
"""These run once for each revision of the facts. The rest run for each action."""


class Stage(Value):
    name: str
    note: str
    ended_at: datetime


class Driver(Value):
    """A reason for the recommendation, and the id of the fact that it rests on."""

    text: str
    fact: str


class Recommendation(Value):
    summary: str
    drivers: list[Driver]
    actions: list[str]
    model: str | None = None
    """None when it is the pack's playbook."""
    why_playbook: str = ""


class Assessment(Value):
    """What the stages have made of one revision of the facts."""

    round: int = 1
    stages: list[Stage] = []
    failures: int = 0
    """Of the model, in the stage that is running."""
    model_down: str = ""
    """Why the remaining stages do without the model."""
    error: str = ""
    evidence: dict[str, str] = {}
    """What a driver may cite, by id."""
    history: History | None = None
    category: str | None = None
    model_level: str | None = None
    specialist: str | None = None
    recommendation: Recommendation | None = None
    deadline: datetime | None = None
    still_live: bool | None = None
    liveness_reason: str = ""
    calls: list[ModelCall] = []

    def has_run(self, name: str) -> bool:
        return any(stage.name == name for stage in self.stages)

    @property
    def next_stage(self) -> str | None:
        """The first stage that has not run, by name. Once the last has run, a newly added one is not owed."""
        if self.has_run(ASSESSING[-1]):
            return None
        return next(name for name in ASSESSING if not self.has_run(name))


class Feedback(Value):
    by: Person
    helped: bool


class RiskAction(Value):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    name: str
    action_class: ActionClass = Field(alias="class")
    state: ActionState
    approval: str | None = None
    description: str = ""
    approver: Approver | None = None
    round: int
    level: str
    facts: str
    table: str
    """The digests of the facts and of the action table that it was routed on."""
    explanation: str | None = None
    """A model's words. Nothing reads them but people."""
    why: str = ""
    called: bool = False
    """Whether a call to the action webhook was ever started."""
    decided_by: list[str] = []
    decision_seconds: float | None = None
    """From the risk's opening to people's decision on this action."""
    ended_at: datetime | None = None
    feedback: list[Feedback] = []
    progress: Progress = Progress()
    """A blocked action stays `proposed` here."""
    proposed_again: int = 0
    """How often, on these facts, after an expiry or a kill switch."""

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if "progress" in self.model_fields_set or self.state == "blocked":
            return self
        safe = self.state == "proposed" and self.action_class == "safe"
        state = "cleared" if self.state == "executing" or self.state == "retrying" or safe else self.state
        known = {"approval": self.approval, "why": self.why, "ended_at": self.ended_at}
        limit = NO_LIMIT if state in ("cleared", "failed") else None
        self.progress = Progress.before_format_2(state, self.called, execute_by=limit, **known)
        return self

    def show_progress(self) -> None:
        """Sets the fields that are older than `progress`. An unknown outcome reads as what ended it."""
        progress = self.progress
        idle: ActionState = (
            "retrying" if progress.failures else "waiting" if progress.approval else "proposed"
        )
        self.state = progress.ended_as or ("executing" if progress.state == "calling" else idle)
        self.why = detail(progress) if progress.unconfirmed or progress.error or progress.by else progress.why
        self.approval, self.ended_at = progress.approval, progress.ended_at
        self.called = self.called or progress.attempts > 0

    @property
    def may_be_asked_again(self) -> bool:
        return self.state in ("expired", "stale")

    @property
    def helped(self) -> bool | None:
        """What most people said."""
        balance = sum(1 if one.helped else -1 for one in self.feedback)
        return balance > 0 if balance else None


class Risk(Record):
    kind = "risk"
    prefix = "RSK"
    decisions_in = fields(
        "pack work_item state",
        actions=each(
            "name action_class", progress=fields("ended_as", by=PERSON), feedback=each("helped", by=PERSON)
        ),
    )

    pack: str
    work_item: str
    risk_type: str
    label: str
    role: str
    role_label: str
    audience: list[Person] = []
    """Whom the card mentions: the members of the role, if the settings list any."""
    state: Literal["open", "cleared"] = "open"
    facts: Facts
    reported_at: datetime
    query: str | None = None
    track_version: int = 0
    exported: bool = False
    """Whether an Eventhouse was configured when it opened."""
    cleared_at: datetime | None = None
    assessment: Assessment = Assessment()
    actions: list[RiskAction] = []
    """One for each name. An action that is proposed again replaces its earlier self."""
    refused_earlier: int = 0
    """Stale actions that were replaced so."""

    @property
    def card_priority(self) -> Priority | None:
        return Priority.HIGH if level_rank(self.facts.level) <= level_rank("high") else Priority.NORMAL

    @property
    def route(self) -> str | None:
        return self.pack

    @property
    def open_rank(self) -> int | None:
        return level_rank(self.facts.level) if self.state == "open" else None

    @property
    def concerned(self) -> dict[str, str]:
        """The role that hears of it, and those that approve its undecided actions, each with its label."""
        approvers = [action.approver for action in self.actions if action.state in UNDECIDED]
        return {self.role: self.role_label} | {one.role: one.label for one in approvers if one}

    def action(self, name: str) -> RiskAction | None:
        return next((action for action in self.actions if action.name == name), None)

    def action_under(self, approval_id: str) -> RiskAction | None:
        return next((action for action in self.actions if action.approval == approval_id), None)

    @property
    def current_actions(self) -> list[RiskAction]:
        """Those that were routed on the facts as they are now."""
        return [action for action in self.actions if action.round == self.assessment.round]

    def is_at(self, round: int) -> bool:
        """Whether work that began on this revision of the facts is still wanted."""
        return self.state == "open" and self.assessment.round == round

    def figures(self) -> dict[str, float]:
        refused = sum(action.state in ("blocked", "stale") for action in self.actions)
        return {"refused_actions": refused + self.refused_earlier}

    @property
    def search_terms(self) -> frozenset[str]:
        return frozenset({"is:risk", f"state:{self.state}", f"pack:{self.pack.casefold()}"})
