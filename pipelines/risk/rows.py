"""A risk's changes as Eventhouse rows. Each is committed with its change, as a job that sends it."""

from typing import Any, Literal

from pydantic import JsonValue

from clients.eventhouse import ActionOutcomeRow, RecommendationRow, RiskEventRow, Row
from clients.webhook import key_for
from domain.record import Priority
from domain.risk import Risk, RiskAction
from store.change import Change
from store.jobs import JobKind, Payload


class TableRow(Payload):
    table: str
    row: dict[str, JsonValue]


EXPORT = JobKind("risk.export", "calls", payload=TableRow)


def export_event(change: Change[Risk], event: Literal["opened", "revised", "cleared"]) -> None:
    facts = change.record.facts
    _export(
        change,
        RiskEventRow,
        event=event,
        observed_fact=facts.observed,
        approval_requirement=facts.approval_requirement,
        query_id=change.record.query,
    )


def export_recommendation(change: Change[Risk], table: str) -> None:
    risk, chain = change.record, change.record.assessment.model_dump(mode="json")
    advice = chain["recommendation"]
    _export(
        change,
        RecommendationRow,
        role=risk.role,
        analyst=advice["model"] or "playbook",
        summary=advice["summary"],
        facts=chain["evidence"],
        history=chain["history"],
        classification={name: chain[name] for name in ("category", "model_level", "specialist")},
        drivers=advice["drivers"],
        actions=[
            action.model_dump(mode="json", include={"name", "action_class", "state", "explanation"})
            for action in risk.actions
            if action.name in advice["actions"]
        ],
        still_live={"answer": chain["still_live"], "reason": chain["liveness_reason"]},
        stages=chain["stages"],
        deadline=chain["deadline"],
        table_fingerprint=table,
    )


def export_outcome(change: Change[Risk], action: RiskAction) -> None:
    _export(
        change,
        ActionOutcomeRow,
        action=action.name,
        action_class=action.action_class,
        state=action.state,
        reason=action.why,
        approval_id=action.approval,
        decided_by=action.decided_by,
        seconds_to_decision=action.decision_seconds,
        helped=action.helped,
    )


def _export(change: Change[Risk], kind: type[Row], **columns: Any) -> None:
    """Follows the audit event of the same change, whose number makes the row's id."""
    risk = change.record
    if risk.exported:
        row = kind(
            id=key_for(risk, str(risk.event_count)),
            timestamp=change.now,
            pack=risk.pack,
            risk_id=risk.id,
            risk_type=risk.risk_type,
            risk_level=risk.facts.level,
            work_item_id=risk.work_item,
            correlation_id=risk.facts.correlation_id,
            **columns,
        )
        change.enqueue(
            EXPORT, TableRow(table=kind.table, row=row.model_dump(mode="json")), priority=Priority.LOW
        )
