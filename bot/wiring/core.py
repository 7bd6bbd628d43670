"""The parts that every pipeline is built from."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random, SystemRandom

import aiohttp
from aiohttp import web
from azure.core.credentials_async import AsyncTokenCredential

from bot.console.sign_in import SignIn
from bot.identities import Identities
from bot.settings import Settings
from bot.tracing import Tracing
from clients.git import Repositories
from clients.model import Model, ModelSettings
from clients.prompts import Prompts
from clients.webhook import Webhooks
from domain.access import Access
from domain.clock import Clock, system_clock
from pipelines.approvals.service import Approvals
from pipelines.metered_model import MeteredModel
from pipelines.on_call.roster import Roster
from pipelines.switches import Switches
from store.records import Records
from store.settings import StoreSettings, open_store


@dataclass(frozen=True)
class Edges:
    """What the demo and the tests plug in. No setting reaches these, so `serve` cannot be given them."""

    clock: Clock = system_clock
    bot_credential: AsyncTokenCredential | None = None
    routes: Sequence[web.RouteDef] = ()
    identities: Callable[[AsyncExitStack], Identities] = Identities
    random: Random = field(default_factory=SystemRandom)
    takes_forced_verdicts: bool = False
    sign_in: SignIn | None = None
    """Turns the console on, without Entra."""


async def open_records(
    settings: StoreSettings, clock: Clock, identities: Identities, stack: AsyncExitStack
) -> Records:
    store = await open_store(settings, clock, identities.of(settings.client_id) if settings.account else None)
    stack.push_async_callback(store.close)
    return Records(store, clock)


@dataclass
class Core:
    settings: Settings
    stack: AsyncExitStack
    """Closes what is pushed on it, after the worker has stopped."""
    identities: Identities
    session: aiohttp.ClientSession
    records: Records
    prompts: Prompts

    def __post_init__(self) -> None:
        self.tracing = Tracing(self.settings.tracing, self.stack)
        self.roles = self.settings.people(self.records.clock)
        self.access = Access(self.roles, self.settings.teams.routes)
        groups = {role: str(id) for role, id in self.settings.graph.groups.items()}
        trusted_for = timedelta(minutes=self.settings.graph.cache_minutes)
        self.roster = Roster(self.records, self.roles, groups, trusted_for)
        self.webhooks = Webhooks(self.session)
        self.repositories = Repositories(self.settings.repositories, self.session, self.identities.of)
        self.switches = Switches(self.records, self.settings.switches())
        self.approvals = Approvals(self.records, self.roster, self.switches, self.access)

    def model(self, settings: ModelSettings | None) -> Model | None:
        if settings is None:
            return None
        model = MeteredModel(settings, self.identities.for_model(settings), self.records, self.tracing.tracer)
        self.stack.push_async_callback(model.close)
        return model
