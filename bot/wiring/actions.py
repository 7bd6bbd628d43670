"""Builds the executor, with every owner of actions."""

from typing import Any

from bot.wiring.core import Core
from pipelines.actions.escalations import Escalations
from pipelines.actions.executor import Executor
from pipelines.actions.oversight import Oversight
from pipelines.actions.owner import Owner
from pipelines.audit.runs import Runs
from pipelines.incident.service import Incidents
from pipelines.mitigation.service import Mitigations
from pipelines.risk.service import Risks


def wire_actions(
    core: Core, runs: Runs, risks: Risks, incidents: Incidents, mitigations: Mitigations
) -> tuple[Executor, Oversight]:
    settings = core.settings
    outcomes = {
        name: one.outcome_webhook for name, one in [(None, settings.approvals), *settings.workflows.items()]
    }
    owners: list[Owner[Any]] = [
        Escalations(core.webhooks, outcomes),
        runs.actions,
        risks.actions,
        incidents.reverts,
        mitigations.actions,
    ]
    executor = Executor(core.records, core.switches, core.approvals, owners)
    return executor, Oversight(core.records, core.access, executor, core.approvals)
