"""Changes to an approval: asking, votes, expiry, and what its action does afterwards."""

from collections.abc import Mapping
from datetime import timedelta

from pydantic import JsonValue

from domain.action_words import IN_DOUBT, sentence
from domain.approval import Action, Approval, Decision, State
from domain.base import shorten
from domain.chain import Calling, Chain
from domain.editing import Edit
from domain.people import Person
from domain.record import Priority
from domain.redaction import redact_secrets
from domain.roles import Roles
from domain.text import as_text, counted
from pipelines.actions.owner import report
from pipelines.on_call.pages import NEXT_STEP
from store.change import Change
from store.jobs import JobKind, Payload

REMIND = JobKind("approval.remind", "records")
"""Left waiting by format 1, as is ESCALATE. A chain has taken their place."""


class ToRole(Payload):
    role: str


ESCALATE = JobKind("approval.escalate", "records", payload=ToRole)
EXPIRE = JobKind("approval.expire", "records", attempts=30)
MOST_EDITS = 10
CARRY_OUT = JobKind("approval.carry-out", "calls")
CONCLUDE = JobKind("approval.conclude", "calls", attempts=30)


def vote(change: Change[Approval], roles: Roles, decision: Decision, terms: int) -> str | None:
    """Returns what to tell the voter privately, or None if they should see the current card."""
    approval = change.record
    expire_if_due(change)
    if terms != approval.terms:
        unseen = approval.edits and approval.state == "pending" and decision.by.id not in approval.deciders
        return f"{approval.id} was edited after you saw it, so your vote was not counted." if unseen else None
    if (word := _why_uncounted(approval, decision)) or approval.state != "pending":
        return word
    if why_not := _objection(approval, roles, decision):
        approval.refused += 1
        change.event("refused", f"Tried to {decision.choice}: {why_not}.", decision.by)
        doubt = roles.doubt(*approval.roles)
        return f"You cannot {decision.choice} {approval.id}: {why_not}. The attempt was recorded.{doubt}"
    if decision.choice == "reject" and not decision.reason:
        return "A rejection needs a reason. Write one, then press Reject again."
    if approval.count(decision):
        said = "Approved." if decision.choice == "approve" else f"Rejected: {decision.reason}"
        change.event(decision.choice, said, decision.by)
        if approval.state != "pending":
            end(change, approval.state, decision.reason, decision.by)
    return None


def edit(
    change: Change[Approval], roles: Roles, decision: Decision, terms: int, typed: Mapping[str, str]
) -> str | None:
    """Replaces the action with the edited one, and votes for that. Returns as `vote` does."""
    approval = change.record
    expire_if_due(change)
    if terms != approval.terms and approval.state == "pending":
        own = (
            approval.edits
            and approval.edits[-1].by.id == decision.by.id
            and decision.by.id in approval.deciders
        )
        return (
            None
            if own
            else f"{approval.id} changed after you saw it, so your edit was not saved. Look again."
        )
    if approval.state != "pending" and decision.by.id not in approval.deciders:
        return f"{approval.id} is already {approval.state}, so your edit was not saved."
    if terms != approval.terms or approval.state != "pending" or _objection(approval, roles, decision):
        return vote(change, roles, decision, terms)
    changed = {}
    for name, editable in approval.editable.items():
        text, before = typed.get(name, ""), approval.action.arguments[name]
        try:
            if text.split() != as_text(before).split() and (after := editable.read(text)) != before:
                changed[name] = after
        except ValueError as fault:
            return f"{name} {fault}. Nothing was changed or approved."
    if changed and (refusal := _replace_action(change, decision.by, changed)):
        return refusal
    return vote(change, roles, decision, approval.terms)


def _replace_action(change: Change[Approval], by: Person, changed: dict[str, JsonValue]) -> str | None:
    approval, arguments = change.record, change.record.action.arguments
    if len(approval.edits) >= MOST_EDITS:
        return f"{approval.id} has been edited {MOST_EDITS} times. Approve it as it is, or reject it."
    before = {name: arguments[name] for name in changed}
    approval.edits.append(Edit(by=by, at=change.now, before=before, after=changed))
    approval.action = Action(name=approval.action.name, arguments=arguments | changed)
    said = ", ".join(
        f"{name} from {shorten(as_text(before[name]), 80)} to {shorten(as_text(after), 80)}"
        for name, after in changed.items()
    )
    lapsed = [one.by for one in approval.decisions if one.by.id != by.id]
    approval.decisions = []
    change.event("edited", f"Changed {said}.", by, action=redact_secrets(approval.action.model_dump_json()))
    if lapsed:
        change.announce(
            f"{by.name} changed {said} in {approval.id}, so earlier approvals have lapsed.", lapsed
        )
    return None


def _why_uncounted(approval: Approval, decision: Decision) -> str | None:
    """Explains a vote that changes nothing, where the card alone could pass for its effect."""
    repeated = any((one.by.id, one.choice) == (decision.by.id, decision.choice) for one in approval.decisions)
    pending = approval.state == "pending"
    if decision.choice == "approve":
        if not (repeated and pending):
            return None
        needed = counted(approval.quorum - len(approval.decisions), "more approval")
        return f"You have already approved {approval.id}, and one person counts once. It needs {needed}."
    if pending or repeated:
        return None
    deciders = approval.decisions if approval.state == "approved" else approval.decisions[-1:]
    by = " and ".join(one.by.name for one in deciders)
    ended = (
        f"was already {approval.state} by {by}"
        if approval.state in ("approved", "rejected")
        else f"is {approval.state}"
    )
    return f"Your rejection came too late and was not counted: {approval.id} {ended}."


def _objection(approval: Approval, roles: Roles, decision: Decision) -> str | None:
    if not any(roles.holds(decision.by, role) for role in approval.roles):
        return f"it needs the {' or '.join(approval.roles)} role"
    if decision.choice == "approve" and approval.was_requested_by(decision.by, roles):
        return "nobody approves their own request"
    return None


def expire_if_due(change: Change[Approval]) -> None:
    """A click after the deadline loses even if the timer has not run yet."""
    if change.record.state == "pending" and change.now >= change.record.deadline:
        end(change, "expired")


def end(change: Change[Approval], state: State, why: str = "", by: Person | None = None) -> None:
    """People's answer, or the lack of one. The action's owner hears of it by a job."""
    approval, progress = change.record, change.record.progress
    assert state != "pending"
    if state == "approved":
        progress.clear(change.now + timedelta(seconds=approval.execute_seconds))
    else:
        progress.end(state, change.now, why, by)
    _close(change, state, "" if state in ("approved", "rejected") else why)
    approval.show_progress()
    if progress.state == "unknown" and not approval.subject:  # an escalation is its own action's owner
        report(change, approval.owner, "", progress)
    change.job(CARRY_OUT if state == "approved" and approval.executes else CONCLUDE, priority=Priority.HIGH)


def show_progress(change: Change[Approval]) -> None:
    """Brings an approval in line with what its action has done since people answered."""
    approval, progress = change.record, change.record.progress
    before = approval.execution, approval.failures
    if progress.state == "waiting":
        _ask_again(change)
    elif progress.ended_as and approval.state in ("pending", "approved"):
        if progress.ended_as in ("stale", "expired", "cancelled"):
            why = f"{progress.why} {IN_DOUBT}" if progress.unconfirmed else progress.why
            _close(change, progress.ended_as, why, progress.by)
        elif approval.state == "pending":
            _close(change, "stale", "It has ended without this approval.")
    approval.show_progress()
    if approval.execution != "none" and (approval.execution, approval.failures) != before:
        text = " ".join(filter(None, [f"Now {progress.state}.", progress.why, progress.error]))
        change.event(f"execution-{approval.execution}", text, progress.by)
        if approval.execution == "failed":
            people = [decision.by for decision in approval.decisions]
            lead = " was approved." if progress.execute_by else ":"
            change.announce(f"{approval.id}{lead} {sentence(progress)}", people)
    if progress.ended_as:
        change.job(CONCLUDE, priority=Priority.HIGH)


def _close(change: Change[Approval], state: State, why: str, by: Person | None = None) -> None:
    approval = change.record
    approval.state, approval.why, approval.ended_at = state, why, approval.ended_at or change.now
    change.event(state, f"Now {state}. {why}".strip(), by)


def _ask_again(change: Change[Approval]) -> None:
    approval, allowed = change.record, timedelta(seconds=change.record.decide_seconds)
    approval.state, approval.decisions, approval.ended_at = "pending", [], None
    approval.deadline, approval.switch_on = change.now + allowed, False
    text = f"{approval.id} ran out of time to execute, so it needs approving again."
    change.event("asked-again", text)
    change.announce(text, approval.approvers)
    chain = (
        approval.calling.chain
        if approval.calling
        else Chain.repeating(approval.roles[0], "mention", allowed / 3, 2)
    )
    wait = chain.wait(0)
    approval.calling = Calling(chain=chain, position=0, due=None if wait is None else change.now + wait)
    if approval.calling.due:
        change.job(NEXT_STEP, approval.calling.due)
    change.job(EXPIRE, approval.deadline)
