"""Builds mitigation: a driver for each runbook, and the steps around them."""

from datetime import timedelta

from bot.wiring.core import Core
from pipelines.incident.service import Incidents
from pipelines.mitigation.acting import Acting
from pipelines.mitigation.autonomy import RunbookAutonomy
from pipelines.mitigation.choosing import check_answers
from pipelines.mitigation.deployed_reverts import DeployedReverts
from pipelines.mitigation.drivers import open_driver
from pipelines.mitigation.executing import MitigationActions
from pipelines.mitigation.offering import Offering
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.service import Mitigations
from pipelines.mitigation.targets import Targets
from pipelines.mitigation.watching import Watching


def wire_mitigations(core: Core, incidents: Incidents) -> Mitigations:
    settings, records, investigator = core.settings, core.records, incidents.investigator
    check_answers(settings.runbooks, [query.id for query in investigator.catalog])
    drivers = {
        name: open_driver(one, core.session, core.identities.of) for name, one in settings.runbooks.items()
    }
    for driver in drivers.values():
        core.stack.push_async_callback(driver.close)
    runbooks = Runbooks(settings.runbooks, drivers, settings.mitigations, settings.approvals.policies())
    targets = Targets(records)
    autonomy = RunbookAutonomy(records, settings.runbooks, settings.mitigations.unattended_per_hour)
    offering = Offering(records, runbooks, targets, autonomy, core.switches)
    late = timedelta(minutes=settings.investigation.late_minutes)
    return Mitigations(
        runbooks=runbooks,
        offering=offering,
        acting=Acting(records, core.access, runbooks, targets, core.approvals),
        actions=MitigationActions(runbooks, targets, autonomy),
        watching=Watching(records, runbooks, offering, investigator, late),
        deployed_reverts=DeployedReverts(records, core.repositories, incidents.deployments),
        autonomy=autonomy,
    )
