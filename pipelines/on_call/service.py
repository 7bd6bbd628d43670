"""The parts of on-call, as handlers and the worker see them."""

from dataclasses import dataclass

from pipelines.incident.updates import Updates
from pipelines.incident.webhooks import IncidentWebhooks
from pipelines.on_call.entra_groups import EntraGroups
from pipelines.on_call.pagerduty import PagerDuty
from pipelines.on_call.roster import Roster
from pipelines.on_call.rotas import Rotas


@dataclass(frozen=True)
class OnCall:
    roster: Roster
    rotas: Rotas
    groups: EntraGroups
    pagerduty: PagerDuty
    updates: Updates
    webhooks: IncidentWebhooks
