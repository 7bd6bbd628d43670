"""Builds what posts to Teams."""

from dataclasses import dataclass

from bot.calls import Calls
from bot.destinations import Destinations
from bot.names import Names
from bot.personal import Personal
from bot.publisher import Publisher
from bot.replies import Replies
from bot.wiring.core import Core
from handlers.registry import KINDS
from handlers.services import Services


@dataclass(frozen=True)
class Delivery:
    publisher: Publisher
    replies: Replies
    names: Names
    calls: Calls
    personal: Personal


async def wire_delivery(core: Core, pawl: Services) -> Delivery:
    teams, records, client = core.settings.teams, core.records, pawl.teams
    destinations = Destinations(
        records, pawl.channels, client, teams.routes, teams.default_channel, teams.stakeholders_channel
    )
    calls = Calls(records, core.webhooks, teams.fallback_webhook)
    await pawl.channels.look_up_names()
    return Delivery(
        Publisher(records, KINDS, destinations, client, calls, pawl.links),
        Replies(records, KINDS, destinations, client, calls, core.roles),
        Names(pawl.channels, client, core.roster),
        calls,
        Personal(pawl, KINDS, destinations),
    )
