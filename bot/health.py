"""What the bot says of its own health: liveness, readiness and metrics."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.problems import json_reply
from bot.settings import Settings
from clients import metrics
from domain.routing import Directory
from handlers.api.body import Problem
from handlers.services import Services
from store.contract import Unavailable
from store.dead_letters import DeadLetters
from store.jobs import WORK_LANES
from store.probe import probe_write

PROBE_EVERY = timedelta(seconds=1)
PROBE_SECONDS = 4
RETRY_SECONDS = 5


@dataclass(frozen=True)
class Vitals:
    waiting_cards: int
    waiting_jobs: int
    dead_jobs: int
    """Counted up to 100."""
    lost_channels: int


class Health:
    def __init__(self, pawl: Services, settings: Settings) -> None:
        self._channels = pawl.channels
        self._store = pawl.records.store
        self._clock = pawl.records.clock
        self._teams = settings.teams
        self._probing = asyncio.Lock()
        self._written_at: datetime | None = None

    async def alive(self, request: web.Request) -> web.Response:
        return json_reply({"status": "ok"})

    async def ready(self, request: web.Request) -> web.Response:
        """Only the store decides. Alerts that are taken while Teams is down are posted later."""
        if fault := await self.write_fault():
            raise Problem(503, f"The store cannot be written: {fault}", RETRY_SECONDS)
        directory = await self._channels.directory()
        return json_reply(
            {
                "status": "ok",
                "channel_known": directory.choose() is not None,
                "waiting_cards": await self._store.queued("cards"),
                "lost_channels": self._lost(directory),
            }
        )

    async def metrics(self, request: web.Request) -> web.Response:
        metrics.STORE_WRITABLE.set(await self.write_fault() is None)
        with suppress(Unavailable):  # the other metrics matter most when the store is down
            vitals = await self.vitals()
            metrics.WAITING_CARDS.set(vitals.waiting_cards)
            metrics.BACKLOG.set(vitals.waiting_cards + vitals.waiting_jobs)
            metrics.LOST_CHANNELS.set(vitals.lost_channels)
            metrics.DEAD.set(vitals.dead_jobs)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def vitals(self) -> Vitals:
        return Vitals(
            await self._store.queued("cards"),
            await self._store.backlog(WORK_LANES),
            len(await DeadLetters(self._store).page()),
            self._lost(await self._channels.directory()),
        )

    def _lost(self, directory: Directory) -> int:
        return len(directory.lost(self._teams.default_channel, self._teams.routes))

    async def write_fault(self) -> str | None:
        """Anyone may ask, so a write that worked stands for a moment."""
        try:
            async with asyncio.timeout(PROBE_SECONDS), self._probing:
                if self._written_at is None or abs(self._clock() - self._written_at) >= PROBE_EVERY:
                    await probe_write(self._store)
                    self._written_at = self._clock()
        except (Unavailable, TimeoutError) as error:
            return str(error) or "no answer came in time"
        return None
