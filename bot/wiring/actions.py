"""Builds the executor, with every owner of actions."""

from functools import partial
from typing import Any

from bot.wiring.core import Core
from pipelines.actions.executor import Executor
from pipelines.actions.oversight import Oversight
from pipelines.actions.owner import REPORT, Owner
from pipelines.approvals.escalations import Escalations
from pipelines.approvals.voting import CARRY_OUT, CONCLUDE
from pipelines.audit import executing
from pipelines.audit.runs import Runs
from pipelines.incident.reverts import REVERT
from pipelines.incident.service import Incidents
from pipelines.risk import work
from pipelines.risk.service import Risks
from store.jobs import JobHandler


def wire_actions(
    core: Core, runs: Runs, risks: Risks, incidents: Incidents
) -> tuple[Oversight, list[JobHandler]]:
    settings = core.settings
    outcomes = {
        name: one.outcome_webhook for name, one in [(None, settings.approvals), *settings.workflows.items()]
    }
    owners: list[Owner[Any]] = [
        Escalations(core.webhooks, outcomes),
        runs.actions,
        risks.actions,
        incidents.reverts,
    ]
    executor = Executor(core.records, core.switches, core.approvals, owners)
    oversight = Oversight(core.records, core.roles, executor, core.approvals)
    unattended = {
        executing.EXECUTE: runs.actions.label,
        work.EXECUTE: risks.actions.label,
        REVERT: incidents.reverts.label,
    }
    return oversight, [
        JobHandler(CARRY_OUT, executor.carry_out, executor.give_up_approved),
        JobHandler(CONCLUDE, executor.conclude),
        JobHandler(REPORT, oversight.pass_on),
        *(
            JobHandler(kind, partial(executor.unattended, owner), partial(executor.give_up, owner))
            for kind, owner in unattended.items()
        ),
    ]
