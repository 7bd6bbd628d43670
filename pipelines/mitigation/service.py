"""Mitigation's parts, as handlers and the worker see them."""

from dataclasses import dataclass

from pipelines.mitigation.acting import Acting
from pipelines.mitigation.autonomy import RunbookAutonomy
from pipelines.mitigation.deployed_reverts import DeployedReverts
from pipelines.mitigation.executing import MitigationActions
from pipelines.mitigation.offering import Offering
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.watching import Watching


@dataclass(frozen=True)
class Mitigations:
    runbooks: Runbooks
    offering: Offering
    acting: Acting
    actions: MitigationActions
    watching: Watching
    deployed_reverts: DeployedReverts
    autonomy: RunbookAutonomy
