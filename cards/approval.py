"""The approval card."""

from cards.action import action_status
from cards.elements import (
    Json,
    Part,
    When,
    banner,
    bold,
    box,
    buttons,
    card,
    execute,
    fact,
    fitted,
    form,
    line,
    mentions,
    text_input,
)
from domain.action_words import IN_DOUBT, WORDS, shown_state
from domain.approval import Approval, Decision
from domain.base import shorten
from domain.redaction import redact, redact_secrets
from domain.text import counted

LOOKS = {
    "pending": ("warning", "Approval needed"),
    "approved": ("good", "Approved"),
    "rejected": ("attention", "Rejected"),
    "expired": ("emphasis", "Expired"),
    "stale": ("emphasis", "Stale"),
    "cancelled": ("emphasis", "Cancelled"),
}
MASKED = "Part of this looks like a secret and is masked here, but not in the action."


def approval_card(approval: Approval) -> Json:
    return fitted(lambda room: _draw(approval, room), (1000, 250, 60))


def _draw(approval: Approval, room: int) -> Json:
    """`room` limits the commentary. The action is always whole; only secrets in it are masked."""
    pending = approval.state == "pending"
    style, word = LOOKS[approval.state]
    if approval.execution in ("retrying", "failed", "held"):
        style, word = "attention", f"{word}, {WORDS[shown_state(approval.progress)].lower()}"
    elif approval.execution == "done" and approval.state != "approved":
        style, word = "attention", f"Executed, though {approval.state}"
    headline = (
        f"{'Question' if pending and not approval.executes else word} · {redact_secrets(approval.title)}"
    )
    mentioned = approval.approvers if pending else []
    arguments = [
        fact(name.capitalize(), redact_secrets(text) or "(empty)")
        for name, text in approval.action.shown.items()
    ]
    masked = any(redact_secrets(text) != text for text in (approval.title, *approval.action.shown.values()))
    lead = "What would be done" if approval.executes else "This has been done. Approve if it was right."
    return card(
        [
            banner(style, headline, *_status(approval)),
            box(line(bold(lead), spacing="None"), *arguments, style="emphasis") if arguments else None,
            line(MASKED, color="Warning") if masked else None,
            box(
                *(fact(name, shorten(redact(text), room)) for name, text in approval.context.items()),
                fact("Class", approval.action_class),
                fact("Requested by", approval.requester_name or redact_secrets(approval.requested_by or "")),
            ),
            *(_decision(decision, room) for decision in approval.decisions),
            _outcome(approval),
            mentions(mentioned, "Approvers: "),
            _buttons(approval) if pending else None,
        ],
        mentioned,
    )


def _status(approval: Approval) -> list[Part]:
    where = " · ".join(filter(None, [approval.id, approval.workflow, approval.subject]))
    if approval.state != "pending":
        return [f"{where} · {approval.state}", When("", approval.ended_at)]
    votes = f"{len(approval.decisions)} of {counted(approval.quorum, 'approval')}"
    escalated = f", escalated to {approval.roles[-1]}" if len(approval.roles) > 1 else ""
    return [
        f"{where} · ",
        bold("Pending"),
        f": {votes} from {approval.roles[0]}{escalated}",
        When("Deadline", approval.deadline),
    ]


def _decision(decision: Decision, room: int) -> Json | None:
    said, colour = ("Approved", "Good") if decision.choice == "approve" else ("Rejected", "Attention")
    reason = decision.reason and f": {shorten(decision.reason, room)}"
    return line(bold(said, color=colour), f" by {decision.by.name}", reason, When("", decision.at))


def _outcome(approval: Approval) -> Json | None:
    progress = approval.progress
    if not approval.executes:
        return None
    if approval.state != "pending":
        said_above = (
            {"by": None, "why": ""} if progress.ended_as == "rejected" and not progress.recorded else {}
        )
        return action_status(progress.model_copy(update=said_above), approval.id)
    warnings = {
        "It was approved before, and its time to execute ran out. Decide again.": progress.asked_again,
        IN_DOUBT: progress.unconfirmed,
        "The kill switch is on. Nothing executes until /resume, even if you approve.": approval.switch_on,
    }
    return box(*(line(bold(text, color="Attention")) for text, holds in warnings.items() if holds))


def _buttons(approval: Approval) -> Json | None:
    reason = text_input("reason", "Why?", required="A rejection needs a reason.", multiline=True)
    reject = execute("Confirm rejection", "reject", approval.id, approval.terms, inputs=True)
    return buttons(
        execute("Approve", "approve", approval.id, approval.terms), form("Reject", [reason], [reject])
    )
