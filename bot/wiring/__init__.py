"""Builds the bot. `serve`, `demo` and the tests all start it here."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from bot.console.entra import entra_sign_in
from bot.console.site import Console
from bot.server import Server
from bot.settings import Settings
from bot.teams_auth import TeamsAuthenticator
from bot.wiring.actions import wire_actions
from bot.wiring.core import Core, Edges, open_records
from bot.wiring.delivery import wire_delivery
from bot.wiring.incidents import wire_incidents
from bot.wiring.jobs import job_handlers
from bot.wiring.mitigations import wire_mitigations
from bot.wiring.on_call import wire_on_call
from bot.wiring.risks import wire_risks
from bot.wiring.runs import wire_runs
from bot.wiring.sources import open_receiver
from bot.worker import Worker
from clients.prompts import open_prompts
from clients.signing_keys import SigningKeys
from clients.teams import TeamsClient
from domain.incident import Incident
from domain.kept_alert import KeptAlert
from handlers.alerts.reception import Reception
from handlers.alerts.vouching import Senders
from handlers.api.otlp import OtlpRoutes
from handlers.registry import KINDS, RESOURCES
from handlers.services import Services
from pipelines.card_links import CardLinks
from pipelines.channels import Channels
from pipelines.retention import Retention
from store.checkpoints import Checkpoints
from store.index import Index

__all__ = ["Bot", "Edges", "start_bot"]


@dataclass(frozen=True)
class Bot:
    url: str
    services: Services
    worker: Worker


@asynccontextmanager
async def start_bot(settings: Settings, edges: Edges | None = None) -> AsyncIterator[Bot]:
    """Serves until the block ends, then stops listening, lets running jobs end and closes everything."""
    edges = edges or Edges()
    clock, teams = edges.clock, settings.teams
    async with AsyncExitStack() as stack:
        identities = edges.identities(stack)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        records = await open_records(settings.store, clock, identities, stack)
        checkpoints = Checkpoints(records, settings.trail)
        records.on_events = checkpoints.note
        await stack.enter_async_context(checkpoints.running())
        prompt_reader = identities.of(settings.prompts.client_id) if settings.prompts.endpoint else None
        prompts = open_prompts(settings.prompts, prompt_reader, clock)
        stack.push_async_callback(prompts.close)
        core = Core(settings, stack, identities, session, records, prompts)
        entra_keys = SigningKeys(session, settings.alerts.entra_openid_url, clock)
        receiver = open_receiver(settings, clock, stack)
        incidents = wire_incidents(core, receiver)
        reception = Reception(records, settings.alerts, incidents.intake, core.roles)
        runs, risks = wire_runs(core, edges.random), wire_risks(core)
        mitigations = wire_mitigations(core, incidents)
        executor, oversight = wire_actions(core, runs, risks, incidents, mitigations)
        channels = Channels(records, core.roles)
        sign_in = edges.sign_in or entra_sign_in(settings, session, clock)
        links = CardLinks(records, channels, str(teams.tenant_id), sign_in.link if sign_in else None)
        credential = edges.bot_credential or identities.bot(teams)
        pawl = Services(
            records=records,
            index=Index(records, KINDS),
            roles=core.roles,
            access=core.access,
            on_call=await wire_on_call(core, incidents, channels, links, credential),
            teams=TeamsClient(session, credential, str(teams.tenant_id), str(teams.app_id)),
            channels=channels,
            links=links,
            switches=core.switches,
            approvals=core.approvals,
            incidents=incidents,
            mitigations=mitigations,
            runs=runs,
            risks=risks,
            oversight=oversight,
            senders=Senders(settings.alerts, str(teams.tenant_id), entra_keys, clock, settings.pagerduty),
            reception=reception,
            takes_forced_verdicts=edges.takes_forced_verdicts,
        )

        delivery = await wire_delivery(core, pawl)
        retention = Retention(
            records,
            KINDS,
            settings.store.retention_days,
            {Incident: incidents.intake.forget, KeptAlert: reception.kept.forget},
            checkpoints,
        )
        await retention.start()
        for resource in RESOURCES:
            await pawl.index.search.start(resource.kind)
        await reception.heartbeats.start()
        await mitigations.autonomy.start()
        handlers = job_handlers(pawl, delivery, executor, retention)
        worker = Worker(records.store, handlers, settings.worker, clock, core.tracing)
        records.store.on_jobs = worker.wake_for
        worker.start()
        stack.push_async_callback(worker.stop)

        keys = SigningKeys(session, teams.openid_url, clock)
        authenticate = TeamsAuthenticator(str(teams.app_id), keys, teams.openid_url)
        server = Server(pawl, settings, authenticate, core.tracing)
        server.app.add_routes(edges.routes)
        if sign_in:
            role = settings.console.role if settings.console else None
            server.app.add_routes(Console(pawl, server.health, sign_in, role).routes())
        if receiver:
            server.app.add_routes(OtlpRoutes(receiver, server.tokens).routes())
        # No access log: a webhook's URL may hold its secret.
        runner = web.AppRunner(server.app, access_log=None, shutdown_timeout=5)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, settings.server.host, settings.server.port).start()
        yield Bot(f"http://{settings.server.host}:{runner.addresses[0][1]}", pawl, worker)
