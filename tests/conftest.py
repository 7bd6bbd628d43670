import logging
from contextlib import AsyncExitStack
from dataclasses import replace

import aiohttp
import httpcore2
import pytest
import structlog
from hypothesis import HealthCheck, settings

from bot import shadowing
from bot.cli.process import calm_collector
from bot.demo import incident_story, trading
from bot.demo.channel import LocalChannel
from bot.demo.local import local_edges, local_settings
from bot.demo.receiver import Receiver
from bot.demo.story import Stage
from bot.wiring import start_bot
from clients.telemetry.folder import FolderTelemetry
from store.settings import StoreSettings, open_store
from tests.support import remembering
from tests.support.azurite import azurite
from tests.support.clock import MovableClock
from tests.support.command_line import new_azure_store
from tests.support.running import Running

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


LONG = tuple(f"tests/{one}" for one in ("example", "faults", "senders", "process", "storage", "mitigation"))
"""Their longest tests wait on real time, so they start first, and the others fill the gaps."""


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONG))
    calm_collector()


@pytest.fixture(autouse=True)
def _plain_logs():
    """structlog's own tracebacks take seconds each, and a command leaves the logs on a closed stream."""
    structlog.reset_defaults()
    plain = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(processors=[*structlog.get_config()["processors"][:-1], plain])
    logging.basicConfig(handlers=[logging.NullHandler()], level="WARNING", force=True)


@pytest.fixture(autouse=True)
def _remembered_answers(monkeypatch):
    monkeypatch.setattr(FolderTelemetry, "query", remembering.query)
    monkeypatch.setattr(shadowing, "packages_distributions", remembering.packages_distributions)
    monkeypatch.setattr(httpcore2, "default_ssl_context", remembering.default_ssl_context)


@pytest.fixture
def demo_shop(teams, clock, tmp_path, monkeypatch):
    """The demo's shop, with its repository, at a time that other tests share."""
    now = remembering.on_the(clock, hours=1)
    for module in (incident_story, trading):
        monkeypatch.setattr(module, "system_clock", lambda: now)
    monkeypatch.setattr(incident_story, "write_telemetry", remembering.write_telemetry)
    return incident_story.Shop(Stage(tmp_path, teams, None, AsyncExitStack()))


@pytest.fixture
def clock():
    return MovableClock()


@pytest.fixture(scope="session")
def azurite_connection():
    with azurite() as connection_string:
        yield connection_string


@pytest.fixture(params=["sqlite", "azure"])
def either_store(request, tmp_path):
    """The `[store]` settings of a new, empty store. A test that asks for this runs on both kinds."""
    if request.param == "sqlite":
        return {"path": tmp_path / "pawl.db"}
    return new_azure_store(request.getfixturevalue("azurite_connection"))


@pytest.fixture
async def open_replica(either_store, clock):
    """Opens the same store again, as another process would."""
    opened = []

    async def open_one(**changes):
        opened.append(await open_store(StoreSettings(**either_store | changes), clock))
        return opened[-1]

    yield open_one
    for one in opened:
        await one.close()


@pytest.fixture
async def store(open_replica):
    return await open_replica()


@pytest.fixture
async def teams(clock):
    channel = LocalChannel(clock)
    await channel.start()
    yield channel
    await channel.close()


@pytest.fixture
async def start(teams, clock, tmp_path):
    """Starts the bot with these sections of the settings. A second call is a restart or a replica.

    Every card that the test leaves in the channel is checked against the schema.
    """
    started = []
    async with aiohttp.ClientSession() as session:

        async def start_one(install=True, **sections):
            edges = {key: sections.pop(key) for key in ("random", "takes_forced_verdicts") if key in sections}
            settings = local_settings(teams, {"store": {"path": tmp_path / "pawl.db"}}, sections)
            stack = AsyncExitStack()
            bot = await stack.enter_async_context(
                start_bot(settings, replace(local_edges(teams, clock, teams.routes()), **edges))
            )
            started.append(Running(bot, teams, clock, session, stack.aclose))
            teams.bot_url = bot.url
            if install:
                await teams.install()
            return started[-1]

        yield start_one
        for one in started:
            await one.stop()
    if started:
        started[-1].check_cards()


@pytest.fixture
async def pawl(start):
    return await start()


@pytest.fixture
async def receiver():
    async with Receiver() as webhook:
        yield webhook
