"""An incident and a kept alert, as callers see them."""

from datetime import datetime
from typing import Self

from pydantic import Field, JsonValue

from domain.action import Progress
from domain.action import State as ActionState
from domain.alert import Alert
from domain.chart import Chart
from domain.deployment import Shipped
from domain.firing import Firing, RuleCount
from domain.incident import Incident, Note, State
from domain.investigation import Hypothesis, PastIncident, QueryRun, Stage
from domain.kept_alert import KeptState
from domain.label import Label
from domain.mitigation import Mitigation, Recovery
from domain.model_call import ModelCall
from domain.people import Person
from domain.replies.base import RecordReply, Reply
from domain.revert import Revert


class IncidentInBrief(Reply):
    id: str
    created_at: datetime
    title: str
    state: State
    severity: int
    service: str | None
    environment: str | None
    merged_into: str | None
    acknowledged_by: Person | None
    assignee: Person | None
    resolved_by: Person | None
    resolved_at: datetime | None
    cause: str


class InvestigationReply(Reply):
    number: int
    stage: Stage
    started_at: datetime
    finished_at: datetime | None
    service: str | None
    hint: str | None
    until: datetime | None
    period: tuple[datetime, datetime] | None
    analyst: str
    summary: str
    notes: list[str]
    chart: Chart | None
    deployments: list[Shipped]
    queries: list[QueryRun] = Field(description="Filled in a single incident, and not in a list.")
    bundle: str | None
    model_calls: list[ModelCall]
    similar: list[PastIncident]
    recheck_at: datetime | None


class FiringAlert(Reply):
    title: str
    instance: str


class FiringReply(Reply):
    rule: str
    severity: int
    count: int
    alerts: list[FiringAlert]

    @classmethod
    def of(cls, firing: Firing) -> Self:
        return cls.copied(
            firing, alerts=[FiringAlert(title=title, instance=on) for title, on in firing.alerts.values()]
        )


class ActionReply(Reply):
    """The last five fields are null for what was not a runbook's."""

    id: str
    name: str
    title: str
    state: ActionState
    at: datetime
    by: Person | None
    unattended: bool
    undoes: str | None
    progress: Progress
    acts_at: datetime | None
    recovery: Recovery | None
    figures: str
    relapsed: bool
    service: str | None
    environment: str | None
    parameters: dict[str, JsonValue] | None
    target: str | None
    changes: list[str] | None

    @classmethod
    def of(cls, action: Mitigation) -> Self:
        offer, plan = action.offer, action.offer and action.offer.plan
        offered = {name: getattr(offer, name, None) for name in ("service", "environment", "parameters")}
        planned = {name: getattr(plan, name, None) for name in ("target", "changes")}
        return cls.copied(action, state=action.progress.state, **offered, **planned)


class IncidentReply(IncidentInBrief, RecordReply):
    scope: dict[str, str]
    group: str
    alert: Alert | None
    alert_count: int
    firing_count: int
    firing: list[FiringReply]
    rules: dict[str, RuleCount]
    flaps: int
    reopenings: int
    reopened_at: datetime | None
    previous: str | None
    merged: list[str]
    related: dict[str, str]
    silenced_until: datetime | None
    declared_by: Person | None
    commanders: list[Person]
    called_at: datetime | None
    nudge_at: datetime | None
    acknowledged_at: datetime | None
    first_acknowledged_at: datetime | None
    note_count: int
    recent_notes: list[Note]
    last_update: Note | None
    follow_ups: list[str]
    investigation: InvestigationReply | None
    hypotheses: list[Hypothesis]
    second_pass: bool
    earlier_tokens: int
    labels: list[Label]
    cause_at: datetime | None
    revertible: list[str]
    reverts: dict[str, Revert]
    actions: list[ActionReply]
    recovery_chart: Chart | None
    refused: int

    @classmethod
    def of(cls, incident: Incident) -> Self:
        return cls.copied(
            incident,
            firing=list(map(FiringReply.of, incident.listed)),
            investigation=incident.investigation and InvestigationReply.copied(incident.investigation),
            actions=list(map(ActionReply.of, incident.mitigations)),
        )


class KeptAlertReply(RecordReply):
    key: str
    source: str
    state: KeptState
    reason: str
    deliveries: int
    body: JsonValue
    alert: Alert | None
    incident: str | None
