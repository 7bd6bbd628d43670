"""An approval: one action, put to the people who hold a role."""

import json
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from domain.action import Progress, Ref
from domain.action import State as ActionState
from domain.base import Value, fingerprint
from domain.chain import Calling, Chain, Chained, Step
from domain.editing import Edit, Editable
from domain.page import Attempt, Page, Paged
from domain.people import Person
from domain.record import PERSON, Priority, each, fields
from domain.roles import Roles
from domain.text import as_text

State = Literal["pending", "approved", "rejected", "expired", "stale", "cancelled"]
Execution = Literal["none", "waiting", "held", "retrying", "failed", "done"]

_FORMER: dict[Execution, ActionState] = {"done": "executed", "failed": "failed"}

MAX_SHOWN_BYTES = 44_000


class ApprovalPolicy(Chained):
    role: str = Field("approver", description="The role that decides.")
    quorum: int = Field(1, ge=1, le=10, description="How many different people must approve.")
    deadline_minutes: float = Field(60, gt=0, le=525_600, description="When it expires, executing nothing.")
    remind_minutes: float | None = Field(None, gt=0, description="By default, a third of the deadline.")
    escalate_to: str | None = Field(None, description="A second role that is called in and may then decide.")
    escalate_minutes: float | None = Field(None, gt=0, description="By default, two thirds of the deadline.")
    execute_minutes: float | None = Field(
        None,
        gt=0,
        le=525_600,
        description="How long a cleared action may take to execute, before people are asked again. "
        "By default `deadline_minutes`, and 60 for a run that needed nobody.",
    )
    irreversible: bool | None = Field(
        None, description="Whether a run always needs people. By default, every class but `reversible` does."
    )

    @model_validator(mode="after")
    def _before_the_deadline(self) -> Self:
        for name in ("remind_minutes", "escalate_minutes"):
            if (getattr(self, name) or 0) >= self.deadline_minutes:
                raise ValueError(f"{name} must be less than deadline_minutes")
        if self.chain and (self.remind_minutes or self.escalate_to):
            raise ValueError(
                "a chain takes the place of remind_minutes and escalate_to; set one or the other"
            )
        if any(step.how == "pagerduty" for step in self.chain):
            raise ValueError("chain: nobody can approve in PagerDuty, so a step is `mention` or `chat`")
        return self

    def within(self, seconds: float | None) -> Self:
        """With a shorter deadline, and its reminders as much sooner. A longer one changes nothing."""
        if seconds is None or (share := seconds / 60 / self.deadline_minutes) >= 1:
            return self
        times = {
            name: getattr(self, name) for name in ("deadline_minutes", "remind_minutes", "escalate_minutes")
        }
        chain = tuple(one.model_copy(update={"wait_minutes": one.wait_minutes * share}) for one in self.chain)
        return self.model_copy(
            update={name: at and at * share for name, at in times.items()} | {"chain": chain}
        )

    @property
    def roles(self) -> list[str]:
        """All that it may ask."""
        return list(dict.fromkeys([self.role, *(step.who for step in self.calls.steps)]))

    @property
    def calls(self) -> Chain:
        """Its own chain, or else the request, a reminder, and any second role."""
        if own := self.own_chain:
            return own
        times = [(timedelta(), self.role), (self.remind_after, self.role)]
        times = sorted([*times, (self.escalate_after, self.escalate_to)] if self.escalate_to else times)
        waits = [(later - at) / timedelta(minutes=1) for (at, _), (later, _) in pairwise(times)]
        steps = zip(times, [*waits, 0], strict=True)
        return Chain(steps=[Step(who=who, how="mention", wait_minutes=wait) for (_, who), wait in steps])

    @property
    def remind_after(self) -> timedelta:
        return timedelta(minutes=self.remind_minutes or self.deadline_minutes / 3)

    @property
    def escalate_after(self) -> timedelta:
        return timedelta(minutes=self.escalate_minutes or self.deadline_minutes * 2 / 3)


class Action(Value):
    """Exactly what would be done. An approver's edit makes another, which needs its own votes."""

    name: str
    arguments: dict[str, JsonValue] = {}

    @property
    def shown(self) -> dict[str, str]:
        return {name: as_text(value) for name, value in self.arguments.items()}


def fits_a_card(value: JsonValue) -> bool:
    """Nobody may approve what was cut short, so anything longer is refused at the door."""
    return len(json.dumps(as_text(value), ensure_ascii=False).encode("utf-16-le")) <= MAX_SHOWN_BYTES


class Ask(Value):
    """What a pipeline wants decided."""

    owner: str
    """The pipeline that carries the action out and hears the outcome."""
    subject: str | None = None
    """The id of the record that waits for the answer."""
    title: str
    context: dict[str, str] = {}
    """Shown beside the action, to help people decide."""
    action: Action
    executes: bool = True
    """False for a question whose answer is only recorded."""
    workflow: str | None = None
    action_class: str | None = None
    requested_by: str | None = None
    caller: str | None = None
    """The name of the API token that asked. It may cancel."""
    editable: dict[str, Editable] = {}
    """By the argument's name."""
    metadata: dict[str, JsonValue] = {}
    """The caller's own. It goes back to the caller, and on no card."""
    incident: str | None = None


class Decision(Value):
    by: Person
    choice: Literal["approve", "reject"]
    reason: str = ""
    at: datetime


class Approval(Paged, Ask):
    kind = "approval"
    prefix = "APR"
    decisions_in = fields(
        "title context executes subject workflow action_class requested_by roles quorum deadline",
        "state ended_at execution",
        action=fields("name arguments"),
        decisions=each("choice reason at", by=PERSON),
        edits=each("at before after", by=PERSON),
        progress=fields("ended_as", by=PERSON),
    )

    state: State = "pending"
    roles: list[str]
    """The role that was asked, then those that its chain has called in."""
    calling: Calling | None = None
    """None in an approval of format 1, whose timers are jobs of their own."""
    approvers: list[Person] = []
    """Whom the card mentions. Who may decide is looked up at each click."""
    requester_name: str | None = None
    """Set if `requested_by` is the id of a role's member."""
    quorum: int
    deadline: datetime
    decisions: list[Decision] = []
    edits: list[Edit] = []
    in_thread: bool = False
    """Whether its card goes in its incident's thread."""
    refused: int = 0
    ended_at: datetime | None = None
    why: str = ""
    """Why it is stale or cancelled."""
    execution: Execution = "none"
    failures: int = 0
    error: str = ""
    progress: Progress = Progress()
    """An escalation's own. Of any other action, a copy that follows by a moment."""
    decide_seconds: float = 0
    execute_seconds: float = 0
    switch_on: bool = False
    """Whether a kill switch would hold it, while it is pending."""

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """Also sets up a new approval, which has no progress either."""
        if "progress" in self.model_fields_set:
            return self
        self.decide_seconds = (self.deadline - self.created_at).total_seconds()
        self.execute_seconds = self.execute_seconds or self.decide_seconds
        known = {"approval": self.id, "why": self.why, "failures": self.failures, "error": self.error}
        state: ActionState = "waiting"
        if self.state == "approved":
            state = _FORMER.get(self.execution, "cleared")
            known["execute_by"] = (self.ended_at or self.deadline) + timedelta(seconds=self.execute_seconds)
        elif self.state != "pending":
            state = self.state
        self.progress = Progress.before_format_2(state, called=self.failures > 0, **known)
        return self

    @property
    def ref(self) -> Ref:
        return Ref(self.owner, self.subject or self.id, self.action.name)

    def show_progress(self) -> None:
        """Sets `execution`, whose few words are older than `progress`. An unknown outcome reads `failed`."""
        progress = self.progress
        self.failures, self.error = progress.failures, progress.error
        going: Execution = "retrying" if progress.failures else "waiting"
        words: dict[str, Execution] = {"cleared": going, "calling": going, "held": "held", "executed": "done"}
        failed = progress.state in ("failed", "unknown")
        self.execution = (
            "none" if not self.executes else "failed" if failed else words.get(progress.state, "none")
        )

    @property
    def card_priority(self) -> Priority | None:
        return Priority.HIGH if self.executes else Priority.NORMAL

    @property
    def route(self) -> str | None:
        return self.workflow

    @property
    def open_rank(self) -> int | None:
        return 0 if self.state == "pending" else None

    @property
    def summary(self) -> dict[str, JsonValue] | None:
        if self.state != "pending":
            return None
        return {
            "deadline": self.deadline.isoformat(),
            "roles": [*self.roles],
            "requested_by": self.requested_by,
            "decided_by": [*self.deciders],
        }

    @property
    def deciders(self) -> list[str]:
        return [decision.by.id for decision in self.decisions]

    @property
    def terms(self) -> int:
        """The revision that the buttons carry. It follows the action and its arguments, and not other
        people's votes, so two approvers who click at once both count. Asking again changes it."""
        again = [str(self.progress.asked_again)] if self.progress.asked_again else []
        again += [f"edit {len(self.edits)}"] if self.edits else []
        return int(fingerprint(self.id, self.action.model_dump_json(), *again)[:12], 16)

    @property
    def search_terms(self) -> frozenset[str]:
        named = {"state": self.state, "workflow": self.workflow, "incident": self.incident}
        return frozenset({"is:approval", *(f"{kind}:{one.casefold()}" for kind, one in named.items() if one)})

    @property
    def idle_since(self) -> datetime | None:
        going = self.executes and (self.progress.is_open or self.progress.is_stuck)
        unfinished = self.state == "pending" or going
        return None if unfinished else max(self.updated_at or self.deadline, self.deadline)

    def figures(self) -> dict[str, float]:
        figures: dict[str, float] = {"refused_actions": self.refused} if self.refused else {}
        if self.ended_at and self.state in ("approved", "rejected") and self.executes:
            figures["approval_seconds"] = (self.ended_at - self.created_at).total_seconds()
        return figures

    def answer_to(self, page: Page) -> str:
        if self.state != "pending":
            return self.state.capitalize()
        return "You have approved" if page.to.id in self.deciders else ""

    def hurry(self, failed: Attempt, now: datetime) -> bool:
        return self.calling is not None and self.calling.hurry(failed.at, failed.position, now)

    def was_requested_by(self, person: Person, roles: Roles | None = None) -> bool:
        """A name or an address counts too, and with `roles` so does a Teams id."""
        return (roles or Roles({})).refers_to(self.requested_by, person)

    def count(self, decision: Decision) -> bool:
        """Takes a vote on a pending approval. False if it repeats the person's last one."""
        others = [one for one in self.decisions if one.by.id != decision.by.id]
        if len(others) < len(self.decisions) and decision.choice == "approve":
            return False
        self.decisions = [*others, decision]
        if decision.choice == "reject":
            self.state = "rejected"
        elif len(self.decisions) >= self.quorum:
            self.state = "approved"
        return True
