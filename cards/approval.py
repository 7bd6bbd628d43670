"""The approval card."""

from pydantic import JsonValue

from cards.action import action_status
from cards.elements import (
    Json,
    Part,
    When,
    aside,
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
from domain.editing import Edit, Editable
from domain.redaction import redact, redact_secrets
from domain.text import as_text, counted

LOOKS = {
    "pending": ("warning", "Approval needed"),
    "approved": ("good", "Approved"),
    "rejected": ("attention", "Rejected"),
    "expired": ("emphasis", "Expired"),
    "stale": ("emphasis", "Stale"),
    "cancelled": ("emphasis", "Cancelled"),
}
EDIT_INPUT = "edit_"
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
    if approval.edits:  # the caller's title may still hold what was asked for
        word += ", as edited"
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
            *(_edit(one, room) for one in approval.edits[-3:]),
            line(MASKED, color="Warning") if masked else None,
            box(
                *(fact(name, shorten(redact(text), room)) for name, text in approval.context.items()),
                fact(
                    "Action",
                    None
                    if approval.action.name == approval.title or approval.subject
                    else redact_secrets(approval.action.name),
                ),
                fact("Class", approval.action_class),
                fact("Incident", approval.incident),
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


def _edit(edit: Edit, room: int) -> Json | None:
    def brief(value: JsonValue) -> str:
        return shorten(as_text(value), room // 10 + 20)

    changes = "; ".join(
        f"{name} {brief(edit.before[name])} → {brief(after)}" for name, after in edit.after.items()
    )
    return line(bold("Edited", color="Warning"), f" by {edit.by.name}: {changes}", When("", edit.at))


def _input(name: str, editable: Editable, value: JsonValue) -> Json:
    """The name is a plain identifier, so it is safe in a label, which is read as Markdown."""
    id, needed = EDIT_INPUT + name, "This needs a value." if value != "" else None
    if editable.options:
        choices = [
            {"title": text, "value": text} for text in dict.fromkeys([*editable.options, as_text(value)])
        ]
        return {
            "type": "Input.ChoiceSet",
            "id": id,
            "label": name,
            "choices": choices,
            "value": as_text(value),
        }
    is_text = editable.type == "string"
    long = is_text and ("\n" in as_text(value) or len(as_text(value)) > 60)
    most = editable.max_length if is_text else 40
    return text_input(id, f"{name} ({editable.rule})", required=needed, multiline=long, most=most) | {
        "value": as_text(value)
    }


def _edit_form(approval: Approval) -> Json | None:
    inputs = [_input(name, one, approval.action.arguments[name]) for name, one in approval.editable.items()]
    confirm = execute("Approve as edited", "edit", approval.id, approval.terms, inputs=True)
    lapse = aside("An edit makes the earlier approvals lapse.") if approval.decisions else None
    return form("Edit", [*inputs, lapse], [confirm]) if inputs else None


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
        execute("Approve", "approve", approval.id, approval.terms),
        _edit_form(approval),
        form("Reject", [reason], [reject]),
    )
