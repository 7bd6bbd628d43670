"""Builds on-call: rotations, Entra groups, pagers, and what follows each change to an incident."""

import asyncio
from datetime import timedelta

from azure.core.credentials_async import AsyncTokenCredential

from bot.wiring.core import Core
from clients.graph import Graph
from domain.approval import Approval
from domain.incident import Incident
from pipelines.card_links import CardLinks
from pipelines.channels import Channels
from pipelines.incident.service import Incidents
from pipelines.incident.updates import Updates
from pipelines.incident.webhooks import IncidentWebhooks
from pipelines.on_call.entra_groups import EntraGroups
from pipelines.on_call.pager_alerts import follow_pager_alerts
from pipelines.on_call.pagerduty import PagerDuty
from pipelines.on_call.pages import follow_pages
from pipelines.on_call.rotas import Rotas
from pipelines.on_call.service import OnCall


async def wire_on_call(
    core: Core, incidents: Incidents, channels: Channels, links: CardLinks, bot: AsyncTokenCredential
) -> OnCall:
    settings, records, roster, entra = core.settings, core.records, core.roster, core.settings.graph
    graph = None
    if entra.groups:
        graph = Graph(
            entra.url, core.session, core.identities.of(entra.client_id) if entra.client_id else bot
        )
    calendars = {name: one.calendar for name, one in settings.rotations.items() if one.calendar}
    update_every = timedelta(minutes=settings.incidents.update_minutes)
    on_call = OnCall(
        roster=roster,
        rotas=Rotas(records, roster, calendars, core.session),
        groups=EntraGroups(records, roster, graph, channels),
        pagerduty=PagerDuty(records, settings.pagerduty, core.session, incidents.attention, links),
        updates=Updates(records, core.access, settings.teams.stakeholders_channel, update_every),
        webhooks=IncidentWebhooks(settings.incidents.webhooks, core.webhooks, core.access),
    )
    records.followers = {
        Incident: [follow_pages, follow_pager_alerts, on_call.updates.follow, on_call.webhooks.follow],
        Approval: [follow_pages],
    }
    await on_call.rotas.start()
    await on_call.groups.start()
    await roster.load()
    core.stack.callback(asyncio.create_task(roster.keep_loading()).cancel)
    return on_call
