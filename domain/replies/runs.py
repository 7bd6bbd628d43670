"""A run and a workflow, as callers see them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, JsonValue

from domain.action import Progress
from domain.familiarity import Status
from domain.model_call import ModelCall
from domain.people import Person
from domain.ratchet import Ratchet, Step
from domain.replies.base import Advised, RecordReply, Reply, advise
from domain.run import AuditCause, LateAudit, Outcome, Run, State, Verdict
from domain.workflow import Workflow


class RunReply(Advised):
    workflow: str
    task: JsonValue
    action_name: str | None
    action_class: str
    irreversible: bool
    audit_only: bool
    requested_by: str | None
    metadata: dict[str, JsonValue]
    incident: str | None
    state: State
    decision: JsonValue
    confidence: float | None
    rationale: str | None
    forced_verdict: Literal["pass", "fail"] | None
    proposed_by: str
    proposer: str | None
    caller: str | None
    actor: str | None
    low_confidence: bool
    sample_rate: float | None
    audited: bool
    audit_cause: AuditCause | None
    unfamiliar: bool
    audit_afterwards: bool
    auditor: str | None
    verdict: Verdict | None
    reason: str
    late_audit: LateAudit | None
    ratchet: Step | None
    approval: str | None
    spot_check: str | None
    person_agreed: bool | None
    outcome: Outcome | None
    result: JsonValue = Field(description="What the action webhook answered: its JSON, or else its text.")
    error: str
    model_calls: list[ModelCall]
    progress: Progress
    late: bool
    rejected_by: Person | None
    rejection_reason: str

    @classmethod
    def of(cls, run: Run, now: datetime, switch_on: bool = False) -> Self:
        proposal = {
            name: getattr(run.proposal, name, None) for name in ("decision", "confidence", "rationale")
        }
        advice = advise(run.progress, run.audit_only, now, switch_on)
        return cls.copied(run, audited=run.audit_cause is not None, **proposal, **advice)


class Earned(Reply):
    ratchet: Ratchet
    mode: Literal["gated", "sampled"]
    sample_rate: float
    runs: int
    audits: int
    failed_audits: int


class ProposerReply(Earned):
    token: str | None
    shapes: Status | None = Field(description="How its audits of unfamiliar tasks stand, if they are on.")


class WorkflowReply(Earned, RecordReply):
    name: str
    kill_switch: bool
    killed_by: Person | None
    kill_reason: str
    actor: str | None
    proposers: dict[str, ProposerReply]
    agreements: int
    disagreements: int
    auditor_agreement: float | None

    @classmethod
    def of(cls, workflow: Workflow, switch_on: bool) -> Self:
        proposers = {
            name: ProposerReply.copied(one, mode=one.ratchet.mode, sample_rate=one.ratchet.sample_rate)
            for name, one in workflow.proposers.items()
        }
        return cls.copied(
            workflow,
            name=workflow.id,
            mode=workflow.ratchet.mode,
            sample_rate=workflow.ratchet.sample_rate,
            kill_switch=switch_on,
            proposers=proposers,
            auditor_agreement=workflow.agreement,
        )
