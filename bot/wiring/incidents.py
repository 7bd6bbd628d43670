"""Builds the incident pipeline."""

import asyncio

from bot.wiring.core import Core
from bot.wiring.sources import open_sources
from clients.git import Reverter
from clients.telemetry import Telemetry
from pipelines.incident.attention import Attention
from pipelines.incident.deployment_reports import DeploymentReports
from pipelines.incident.investigation import Investigator
from pipelines.incident.investigation.sources import Sources
from pipelines.incident.questions.service import Questions
from pipelines.incident.service import Incidents
from pipelines.on_call.calling import Caller


def wire_incidents(core: Core, receiver: Telemetry | None) -> Incidents:
    settings, identities = core.settings, core.identities
    slots: dict[str | None, asyncio.Semaphore] = {}
    opened = {
        name: open_sources(one, core.session, identities, core.stack, receiver, slots)
        for name, one in settings.sources().items()
    }
    sources = Sources(opened[None], {name: one for name, one in opened.items() if name})
    model = core.model(settings.model)
    investigator = Investigator(
        settings.investigation,
        sources,
        model,
        core.prompts,
        core.records.clock,
        core.repositories,
        DeploymentReports(core.records).of,
    )
    reverter = Reverter(settings.repositories, core.session, identities.of)
    policy = settings.incidents.policy(settings.teams.routes)
    caller = Caller(core.roster, policy, settings.pagerduty, settings.incidents.time_zone)
    return Incidents(
        core.records,
        settings.incidents,
        core.access,
        Attention(core.records, settings.incidents.investigate_up_to, policy, caller),
        investigator,
        reverter,
        Questions(investigator, model, core.prompts),
    )
