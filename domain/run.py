"""A run: one decision by an agent, and the whole audit record of what became of it."""

from datetime import datetime, timedelta
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from domain.action import Progress
from domain.approval import Action
from domain.base import Value
from domain.model_call import ModelCall
from domain.people import Person
from domain.ratchet import Step
from domain.record import PERSON, Priority, Record, fields
from domain.redaction import redact_secrets
from domain.text import as_text

Verdict = Literal["pass", "fail", "error"]
Outcome = Literal["executed", "rejected", "expired", "failed", "cancelled"]
State = Literal["running", "held", "waiting", "executing"] | Outcome
AuditCause = Literal["gated", "irreversible", "low-confidence", "repeat", "sampled", "unfamiliar", "late"]

CALLER = "caller"
UNATTENDED_MINUTES = 60
"""How long after it was accepted a run may execute without a person, by default."""


class Proposal(Value):
    decision: JsonValue
    confidence: float | None = Field(None, ge=0, le=1)
    """An audit-only run needs none."""
    rationale: str = ""

    def is_below(self, least: float) -> bool:
        return self.confidence is not None and self.confidence < least


class LateAudit(Value):
    """The verdict on a run that executed unaudited, given after its proposer was demoted."""

    verdict: Verdict
    reason: str


class Run(Record):
    kind = "run"
    prefix = "RUN"
    decisions_in = fields(
        "workflow task action_class audit_cause auditor verdict reason outcome result rejection_reason",
        proposal=fields("decision confidence rationale"),
        late_audit=fields("verdict reason"),
        rejected_by=PERSON,
    )

    workflow: str
    task: JsonValue
    action_class: str
    irreversible: bool
    requested_by: str | None = None
    action_name: str | None = None
    audit_only: bool = False
    """The caller acts, once the run reads `executed`."""
    metadata: dict[str, JsonValue] = {}
    incident: str | None = None
    deadline_seconds: float | None = None
    """For its approval, should it need one."""
    result: JsonValue = None
    """What the action webhook answered."""
    state: State = "running"

    draw: float
    spot_draw: float
    """Random numbers from 0 to 1, drawn once when the run is accepted and never shown."""
    forced_verdict: Literal["pass", "fail"] | None = None

    proposal: Proposal | None = None
    proposed_by: str = CALLER
    proposer: str | None = None
    """Whose autonomy it runs under: a key of its workflow's `proposers`."""
    caller: str | None = None
    """The name of the token that started it."""
    actor: str | None = None
    """The fingerprint of the model and prompt in force when it was proposed."""
    low_confidence: bool = False
    sample_rate: float | None = None
    """The share being audited when this run's turn came."""
    audit_cause: AuditCause | None = None
    unfamiliar: bool = False
    audit_afterwards: bool = False
    auditor: str | None = None
    verdict: Verdict | None = None
    reason: str = ""
    late_audit: LateAudit | None = None
    ratchet: Step | None = None
    approval: str | None = None
    spot_check: str | None = None
    person_agreed: bool | None = None
    """Whether the person who saw it judged it as the auditor had."""
    outcome: Outcome | None = None
    error: str = ""
    model_calls: list[ModelCall] = []
    progress: Progress = Progress()
    late: bool = False
    """It was cleared to execute without a person, and did not in time."""
    rejected_by: Person | None = None
    rejection_reason: str = ""

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """A run of format 1 that was `held` may have been cleared, or not. Its job knows which."""
        if "progress" in self.model_fields_set or self.state == "running":
            return self
        known: dict[str, object] = {"approval": self.approval, "error": self.error}
        audited = self.verdict or self.audit_afterwards or not self.audit_cause
        if self.sample_rate is not None and audited and not self.needs_person:
            known["execute_by"] = self.created_at + timedelta(minutes=UNATTENDED_MINUTES)
        state = "cleared" if self.state in ("executing", "held") else self.state
        called = self.state == "executing" or (self.state == "failed" and "webhook" in self.error)
        self.progress = Progress.before_format_2(state, called, **known)
        return self

    def show_progress(self) -> None:
        """Sets `state` and `outcome`, whose words are older than `progress`. Unknown reads `failed`."""
        match self.progress.state:
            case "proposed":
                self.state = "running"
            case "cleared" | "calling":
                self.state = "executing"
            case "waiting" | "held" as state:
                self.state = state
            case "unknown" | "stale":
                self.state = self.outcome = "failed"
            case outcome:
                self.state = self.outcome = outcome
        self.approval = self.progress.approval

    @property
    def card_priority(self) -> Priority | None:
        """A run has a card only if it went wrong with no approval's card to say so."""
        return Priority.HIGH if self.card or (self.outcome == "failed" and not self.approval) else None

    @property
    def route(self) -> str | None:
        return self.workflow

    @property
    def action(self) -> Action:
        assert self.proposal
        return Action(name=self.workflow, arguments={"decision": self.proposal.decision, "task": self.task})

    @property
    def unattended(self) -> bool:
        """Whether it could execute without a person, given no failed audit."""
        return not (self.irreversible or self.low_confidence)

    @property
    def needs_person(self) -> bool:
        return not self.unattended or self.late or self.verdict in ("fail", "error")

    @property
    def executes_unaudited(self) -> bool:
        """Whether it was passed over for an audit, and its action is called or about to be."""
        return self.audit_cause is None and self.state in ("executing", "executed")

    def why_audit(self, gated: bool, rate: float, failed_before: bool) -> AuditCause | None:
        causes: list[tuple[AuditCause, bool]] = [
            ("irreversible", self.irreversible),
            ("low-confidence", self.low_confidence),
            ("gated", gated),
            ("repeat", failed_before),
            ("sampled", self.draw < rate),
        ]
        return next((cause for cause, applies in causes if applies), None)

    @property
    def idle_since(self) -> datetime | None:
        return self.updated_at if self.outcome and not self.progress.is_stuck else None

    def figures(self) -> dict[str, float]:
        return {} if self.person_agreed is None else {"auditor_agreed": self.person_agreed}

    @property
    def search_terms(self) -> frozenset[str]:
        terms = {"is:run", f"state:{self.state}", f"workflow:{self.workflow.casefold()}"}
        if self.verdict in ("pass", "fail"):
            terms |= {"audit:done", f"audit:{self.verdict}"}
        if self.person_agreed is not None:
            terms.add("audit:reviewed")
        return frozenset(terms | ({f"proposer:{self.proposer}"} if self.proposer else set()))

    def audit_record(self) -> dict[str, Any]:
        """For the audit trail, with secrets masked."""
        proposal = self.proposal.model_dump() if self.proposal else dict.fromkeys(Proposal.model_fields)
        shown = self.model_dump(
            mode="json", include={"task", "reason", "workflow", "verdict", "sample_rate", "ratchet"}
        )
        shown |= proposal
        texts = ("task", "decision", "rationale", "reason")
        return shown | {name: redact_secrets(as_text(shown[name])) for name in texts}
