"""What handlers work with."""

from dataclasses import dataclass

from clients.teams import TeamsClient
from domain.access import Access
from domain.roles import Roles
from handlers.alerts.reception import Reception
from handlers.alerts.vouching import Senders
from pipelines.actions.oversight import Oversight
from pipelines.approvals.service import Approvals
from pipelines.audit.runs import Runs
from pipelines.card_links import CardLinks
from pipelines.channels import Channels
from pipelines.incident.service import Incidents
from pipelines.mitigation.service import Mitigations
from pipelines.on_call.service import OnCall
from pipelines.risk.service import Risks
from pipelines.switches import Switches
from store.index import Index
from store.records import Records


@dataclass(frozen=True)
class Services:
    records: Records
    index: Index
    roles: Roles
    access: Access
    on_call: OnCall
    teams: TeamsClient
    channels: Channels
    links: CardLinks
    switches: Switches
    approvals: Approvals
    incidents: Incidents
    mitigations: Mitigations
    runs: Runs
    risks: Risks
    oversight: Oversight
    senders: Senders
    reception: Reception
    takes_forced_verdicts: bool
