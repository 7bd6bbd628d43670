"""What people are asked about a run."""

from domain.approval import Ask
from domain.base import shorten
from domain.redaction import redact_secrets
from domain.run import CALLER, Run

RUN = "run"
VERDICTS = {"pass": "Passed", "fail": "Failed", "error": "No verdict"}


def context_of(run: Run) -> dict[str, str]:
    assert run.proposal
    agent = f" ({run.proposer.removeprefix('caller:')})" if run.proposer else ""
    context = {
        "Proposed by": f"the caller's own agent{agent}" if run.proposed_by == CALLER else run.proposed_by,
        "Action": run.action_name or "",
        "Unfamiliar": "This task is unlike those that have passed an audit." if run.unfamiliar else "",
        "Rationale": run.proposal.rationale,
        "Audit": f"{VERDICTS[run.verdict or 'error']}. {run.reason}",
        "Auditor": run.auditor or "",
    }
    return {name: text for name, text in context.items() if text or name in ("Rationale", "Auditor")}


def _ask(run: Run, title: str, executes: bool) -> Ask:
    return Ask(
        owner=RUN,
        subject=run.id,
        title=f"{title}: {shorten(redact_secrets(run.action.shown['decision']), 150)}",
        context=context_of(run),
        action=run.action,
        executes=executes,
        workflow=run.workflow,
        action_class=run.action_class,
        requested_by=run.requested_by,
        caller=run.caller,
        metadata=run.metadata,
        incident=run.incident if executes else None,
    )


def approval_for(run: Run) -> Ask:
    reasons = {
        "audit failed": run.verdict == "fail",
        "auditor unavailable": run.verdict == "error",
        "irreversible": run.irreversible,
        "low confidence": run.low_confidence,
        "ran out of time": run.late,
    }
    return _ask(
        run, ", ".join(reason for reason, holds in reasons.items() if holds).capitalize(), executes=True
    )


def spot_check_for(run: Run) -> Ask:
    return _ask(run, "Spot check", executes=False)
