"""The answer to /autonomy."""

from collections.abc import Sequence

from cards.elements import Json, bold, box, card, fact, heading, line
from domain.base import shorten
from domain.ratchet import RatchetSettings, audit_rate, percent
from domain.text import counted
from domain.workflow import Workflow


def autonomy_card(workflows: Sequence[tuple[Workflow, RatchetSettings | None]]) -> Json:
    """A scenario pack, or a workflow that only escalates, has a kill switch and no ratchet."""
    return card(
        [heading("Autonomy" if workflows else "No workflow is set up."), *(_one(*one) for one in workflows)]
    )


def _one(workflow: Workflow, settings: RatchetSettings | None) -> Json | None:
    switch = "off"
    if workflow.killed_by:
        switch = f"ON, by {workflow.killed_by.name}: {shorten(workflow.kill_reason, 200)}"
    facts = _ratchet(workflow, settings) if settings else []
    return box(line(bold(workflow.id)), *facts, fact("Kill switch", switch), separator=True)


def _ratchet(workflow: Workflow, settings: RatchetSettings) -> list[Json | None]:
    ratchet, now = workflow.ratchet, audit_rate(workflow.ratchet, settings)
    alert = f" ({percent(now)} for now, after recent failures)" if now == 1 > ratchet.sample_rate else ""
    agreement = "no person has reviewed an audited run yet"
    if workflow.agreement is not None:
        reviews = counted(workflow.agreements + workflow.disagreements, "review")
        agreement = f"{percent(workflow.agreement)} of {reviews}"
    return [
        fact(
            "Mode", f"{ratchet.mode}, {percent(ratchet.sample_rate)} audited{alert}; {settings.policy} policy"
        ),
        fact(
            "This window",
            f"{ratchet.audits} of {counted(settings.window_audits, 'audit')}, {ratchet.failures} failed",
        ),
        fact(
            "In all",
            f"{counted(workflow.runs, 'run')}, {workflow.audits} audited, {workflow.failed_audits} failed",
        ),
        fact("Auditor's agreement with people", agreement),
    ]
