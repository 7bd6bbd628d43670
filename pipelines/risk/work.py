"""The risk pipeline's jobs, and the edits to a risk that several of its parts make."""

from datetime import timedelta

from domain.action_words import sentence
from domain.people import Person
from domain.record import Priority
from domain.risk import UNDECIDED, Risk, RiskAction
from pipelines.actions.owner import Which, report
from pipelines.risk.rows import export_outcome
from store.change import Change
from store.jobs import JobKind, Payload

RISK = "risk"
"""The owner of this pipeline's approvals."""


class Round(Payload):
    round: int


class Question(Payload):
    action: RiskAction


class ActionInRound(Which):
    action: str
    round: int

    @property
    def name(self) -> str:
        return self.action


class Withdrawal(Payload):
    approval: str
    why: str


ASSESS = JobKind("risk.assess", "models", attempts=8, payload=Round)
ASK = JobKind("risk.ask", "records", attempts=30, payload=Question)
ASK_AGAIN = JobKind("risk.ask-again", "records", attempts=30, payload=ActionInRound)
WITHDRAW = JobKind("risk.withdraw", "records", attempts=30, payload=Withdrawal)
"""Only format 1 made these."""
EXECUTE = JobKind("risk.execute", "calls", payload=ActionInRound)
REMEMBER = JobKind("risk.remember", "records", attempts=30)


def propose(change: Change[Risk], action: RiskAction, allowed: timedelta) -> None:
    """Adds an action in place of any earlier one of its name. A safe one has `allowed` to execute in."""
    risk = change.record
    if earlier := risk.action(action.name):
        action.called, action.decision_seconds = earlier.called, earlier.decision_seconds
        action.progress.unconfirmed = earlier.progress.unconfirmed
        risk.refused_earlier += earlier.state == "stale"
        risk.actions.remove(earlier)
    risk.actions.append(action)
    note_action(change, action, f"action-{action.state}", f"{action.name}: {action.action_class}.")
    if action.action_class == "safe":
        action.progress.clear(change.now + allowed)
        change.enqueue(EXECUTE, ActionInRound(action=action.name, round=action.round), priority=Priority.HIGH)


def moved(change: Change[Risk], action: RiskAction) -> None:
    """Follows each change to an action's progress."""
    progress, before = action.progress, action.state
    action.show_progress()
    report(change, RISK, action.name, progress)
    if progress.state == "calling":
        change.event("gate-passed", f"{action.name} passed the final gate.", action=action.name)
    elif action.state != before or not progress.is_open:
        note_action(
            change, action, f"action-{action.state}", f"{action.name}: {sentence(progress)}", progress.by
        )
    if progress.state in ("failed", "unknown") and not (progress.approval or progress.recorded):
        change.announce(f"{action.name}: {sentence(progress)}", change.record.audience)
    if progress.ended_as == "expired" and not progress.recorded:
        change.enqueue(ASK_AGAIN, ActionInRound(action=action.name, round=action.round))


def note_action(
    change: Change[Risk], action: RiskAction, type: str, text: str, by: Person | None = None
) -> None:
    change.event(type, text, by, action=action.name, approval=action.approval)
    if action.state not in UNDECIDED:
        change.job(REMEMBER, priority=Priority.LOW)
        export_outcome(change, action)


def make_stale(change: Change[Risk], why: str) -> list[RiskAction]:
    """Ends every action that has yet to execute, and returns them."""
    ended = [action for action in change.record.actions if action.state in UNDECIDED]
    for action in ended:
        action.progress.end("stale", change.now, why)
        moved(change, action)
    return ended
