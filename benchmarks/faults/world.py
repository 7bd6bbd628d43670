"""The bots and all that is around them, on loopback."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from secrets import token_hex
from typing import Any

import aiohttp

from benchmarks.faults.cluster import Cluster, open_cluster
from benchmarks.faults.replica import Replica
from benchmarks.faults.weather import TIMEOUT_SECONDS, ActionWebhook, Weather, store_proxy
from bot.demo.channel import LocalChannel
from bot.demo.invoices.stand_in import ACTOR, AUDITOR
from bot.demo.local import TOKEN, local_settings
from bot.demo.model_server import ModelServer
from bot.settings import merged
from domain.clock import system_clock
from store.azure import AzureStore
from store.jobs import Job
from store.migrate import Snapshot
from store.settings import StoreSettings, open_store
from tests.support.kubernetes import ApiServer

SERVICES = [f"service-{number}" for number in range(12)]
WORKFLOWS = [f"invoices-{number}" for number in range(6)]
PACK = "healthcare"
CHANNELS = {name: f"19:{name}@thread.tacv2" for name in (*SERVICES, *WORKFLOWS, PACK)}
HORIZON = timedelta(seconds=45)
"""A job that is due later than this is a timer, and no unfinished work."""
UNHURRIED = {"deadline_minutes": 600}
"""So that no reminder falls due while a long trial waits for quiet."""

Rows = dict[str, dict[str, bytes]]


@dataclass
class World:
    weather: Weather
    teams: LocalChannel
    webhook: ActionWebhook
    session: aiohttp.ClientSession
    replicas: list[Replica]
    store: AzureStore | Path
    """Reached without faults."""
    cluster: Cluster | None

    async def rows(self) -> Rows:
        found: Rows = defaultdict(dict)
        if isinstance(self.store, Path):
            with closing(Snapshot(self.store)) as snapshot:
                for partition, writes in snapshot.commits():
                    found[partition] |= {write.key: write.value or b"" for write in writes}
        else:
            async for partition, item in self.store.contents():
                if not isinstance(item, Job):
                    found[partition][item.key] = item.value
        return dict(found)

    async def unfinished(self) -> list[Job]:
        if isinstance(self.store, Path):
            with closing(Snapshot(self.store)) as snapshot:
                jobs = [job for job, _, _ in snapshot.jobs()]
        else:
            jobs = [job async for _, job in self.store.contents(jobs_only=True) if isinstance(job, Job)]
        return [job for job in jobs if job.due < system_clock() + HORIZON]

    async def quiet(self) -> None:
        """Waits until no work is left. It looks twice: a scan can miss one job handing on to another."""
        while await self.unfinished() or await self.unfinished():
            await asyncio.sleep(1)


@asynccontextmanager
async def open_world(
    folder: Path,
    azurite: str | None,
    seed: int = 0,
    version_check: bool = True,
    patience: float = TIMEOUT_SECONDS,
    kubernetes: ApiServer | None = None,
    **changes: Any,
) -> AsyncIterator[World]:
    """Two replicas if given Azurite's connection string, or else one process on SQLite.

    `patience` is how long the bots wait for the store, the model and the webhook.
    """
    folder.mkdir(parents=True, exist_ok=True)
    weather, teams = Weather(seed), LocalChannel()
    async with AsyncExitStack() as stack:
        await teams.start()
        stack.push_async_callback(teams.close)
        teams.interceptor = weather.teams
        webhook = await stack.enter_async_context(ActionWebhook(weather))
        models = await stack.enter_async_context(ModelServer(weather.model))
        session = await stack.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(20)))

        store: AzureStore | Path = folder / "pawl.db"
        where: dict[str, Any] = {"path": str(store)}
        if azurite:
            where = {"connection_string": azurite, "name": f"f{token_hex(8)}"}
            opened = await open_store(StoreSettings(**where, timeout_seconds=120), system_clock)
            stack.push_async_callback(opened.close)
            assert isinstance(opened, AzureStore)
            store = opened
            ports = {
                port: await stack.enter_async_context(store_proxy(int(port), weather))
                for port in re.findall(r"(?<=127\.0\.0\.1:)\d+", azurite)
            }
            where["connection_string"] = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda m: str(ports[m[0]]), azurite)

        settings = merged(_settings(teams, models.url, webhook, where, patience), changes)
        cluster = None
        if kubernetes:
            cluster = await stack.enter_async_context(open_cluster(kubernetes, weather, session))
            settings["runbooks"] = cluster.runbooks()
        replicas = [
            Replica(settings, teams.bot_token, folder / f"replica-{number}.log", version_check)
            for number in range(2 if azurite else 1)
        ]
        for replica in replicas:
            stack.push_async_callback(replica.kill)
            await replica.start()
        world = World(weather, teams, webhook, session, replicas, store, cluster)
        for channel in CHANNELS.values():
            await _install(world, channel)
        yield world


async def _install(world: World, channel: str) -> None:
    for tries_left in reversed(range(5)):
        try:
            await world.teams.install(channel, bot_url=world.replicas[0].url)
            return
        except (ConnectionError, TimeoutError):
            if not tries_left:
                raise


def _settings(
    teams: LocalChannel, model_url: str, webhook: ActionWebhook, store: Any, patience: float
) -> dict[str, Any]:
    def model(name: str) -> dict[str, Any]:
        return {"url": model_url, "name": name, "api_key": name, "timeout_seconds": patience}

    actions = webhook.settings | {"timeout_seconds": patience}
    workflow = {
        "actor": model(ACTOR),
        "auditor": model(AUDITOR),
        "action_webhook": actions,
        "classes": {"hurried": {"deadline_minutes": 0.1}, "reversible": UNHURRIED, "irreversible": UNHURRIED},
        "spot_check_share": 0.05,
        "ratchet": {"min_audits": 3, "window_audits": 3},
    }
    local = local_settings(teams).model_dump(mode="json", exclude_unset=True)
    return merged(
        local,
        {
            "tokens": {"demo": {"secret": TOKEN}},
            "teams": {
                "routes": [{"match": [name, f"app-{name}-*"], "channel": to} for name, to in CHANNELS.items()]
            },
            "store": store | {"lease_seconds": 5, "timeout_seconds": patience},
            "worker": {"concurrency": 8, "first_retry_seconds": 0.5, "longest_retry_seconds": 4},
            "mitigations": {"settle_minutes": 0, "watch_minutes": 0.05},
            "approvals": {"classes": {"irreversible": UNHURRIED}},
            "workflows": dict.fromkeys(WORKFLOWS, workflow),
            "risks": {"model": model("adviser"), "packs": {PACK: {"action_webhook": actions}}},
        },
    )
