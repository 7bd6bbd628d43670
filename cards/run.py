"""A run's card. It is posted when a run goes wrong without an approval, and shown by /status."""

from cards.action import action_status
from cards.elements import Json, When, banner, box, card, fact, fitted
from domain.action_words import WORDS, shown_state
from domain.base import shorten
from domain.redaction import redact, redact_secrets
from domain.run import Run
from domain.text import as_text

STYLES = {"executed": "good", "failed": "attention", "rejected": "attention", "held": "warning"}


def run_card(run: Run) -> Json:
    return fitted(lambda room: _draw(run, room), (2000, 300))


def _draw(run: Run, room: int) -> Json:
    state = WORDS[shown_state(run.progress)] if run.proposal or run.outcome else "Being decided"
    if run.audit_only and run.state == "executed":
        state = "Cleared for its caller"
    audit = f"{run.verdict}. {shorten(run.reason, room)}" if run.verdict else None
    if late := run.late_audit:
        audit = f"{late.verdict}, given after it executed. {shorten(late.reason, room)}"
    return card(
        [
            banner(
                STYLES.get(run.state, "emphasis"),
                f"{run.id} of {run.workflow}: {state.lower()}",
                run.action_class,
                When("Accepted", run.created_at),
            ),
            box(
                fact("Decision", redact_secrets(run.action.shown["decision"]) if run.proposal else None),
                fact("Task", shorten(redact(as_text(run.task)), room)),
                fact("Audit", audit or ("none" if run.outcome else None)),
                fact("Approval", run.approval),
            ),
            action_status(run.progress, run.id),
        ]
    )
