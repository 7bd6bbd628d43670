"""What the bot says of its own health: liveness, readiness and metrics."""

from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.backlog import Backlog
from bot.problems import json_reply
from bot.settings import Settings
from clients import metrics
from handlers.services import Services
from store.contract import Unavailable
from store.dead_letters import DeadLetters


class Health:
    def __init__(self, pawl: Services, settings: Settings) -> None:
        self._pawl = pawl
        self._backlog = Backlog(pawl.records, settings.worker.max_backlog)

    async def alive(self, request: web.Request) -> web.Response:
        return json_reply({"status": "ok"})

    async def ready(self, request: web.Request) -> web.Response:
        directory = await self._pawl.channels.directory()
        return json_reply({"status": "ok", "channel_known": directory.choose() is not None})

    async def metrics(self, request: web.Request) -> web.Response:
        with suppress(Unavailable):  # the other metrics matter most when the store is down
            metrics.BACKLOG.set(await self._backlog.jobs())
            metrics.DEAD.set(len(await DeadLetters(self._pawl.records.store).page()))
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
