"""Builds what posts to Teams."""

from bot.publisher import Publisher
from bot.wiring.core import Core, Edges
from clients.teams import TeamsClient
from handlers.registry import KINDS
from handlers.services import Services
from store.jobs import JobHandler


def wire_delivery(core: Core, pawl: Services, edges: Edges) -> list[JobHandler]:
    teams = core.settings.teams
    client = TeamsClient(
        core.session, edges.bot_credential or core.identities.bot(teams), str(teams.tenant_id)
    )
    return Publisher(core.records, KINDS, pawl.channels, client, teams.routes, teams.default_channel).jobs
