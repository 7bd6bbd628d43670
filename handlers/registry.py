"""Every kind of record, endpoint and button. Commands have a table of their own."""

from typing import Any

from domain.approval import Approval
from domain.digest import Digest
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.kept_alert import KeptAlert
from domain.notice import Notice
from domain.record import Record
from domain.refusals import Refusals
from domain.risk import Risk
from domain.rotation import Rota
from domain.run import Run
from domain.silence import Silences
from domain.standing import Standing
from domain.workflow import Workflow
from handlers.api import (
    alerts,
    cancelling,
    dead_jobs,
    deployments,
    escalations,
    incidents,
    pagerduty,
    risks,
    runs,
)
from handlers.api import conduct as conduct_api
from handlers.api.endpoint import Endpoint
from handlers.api.reading import reading
from handlers.api.resources import APPROVALS, INCIDENTS, KEPT_ALERTS, RISKS, RUNS, Resource
from handlers.buttons import (
    browsing,
    conduct,
    decisions,
    doctor,
    labels,
    mitigating,
    outcomes,
    revert,
    risk_outcomes,
)
from handlers.buttons.button import Button

KINDS: list[type[Record]] = [
    Incident,
    Approval,
    Run,
    Risk,
    Workflow,
    Standing,
    Notice,
    Digest,
    Silences,
    Refusals,
    KeptAlert,
    FollowUp,
    Rota,
]

RESOURCES: list[Resource[Any]] = [INCIDENTS, APPROVALS, RUNS, RISKS, KEPT_ALERTS]

ENDPOINTS: list[Endpoint] = [
    *alerts.ENDPOINTS,
    *incidents.ENDPOINTS,
    *conduct_api.ENDPOINTS,
    *pagerduty.ENDPOINTS,
    *escalations.ENDPOINTS,
    *reading(APPROVALS),
    *runs.ENDPOINTS,
    *reading(RUNS),
    *cancelling.ENDPOINTS,
    *risks.ENDPOINTS,
    *deployments.ENDPOINTS,
    *dead_jobs.ENDPOINTS,
]

BUTTONS: list[Button] = [
    *labels.BUTTONS,
    *conduct.BUTTONS,
    *revert.BUTTONS,
    *mitigating.BUTTONS,
    *decisions.BUTTONS,
    *outcomes.BUTTONS,
    *browsing.BUTTONS,
    *risk_outcomes.BUTTONS,
    *doctor.BUTTONS,
]
