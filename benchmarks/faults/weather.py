"""Seeded faults, and the parts that inflict them on the store, Teams, the model and the webhook."""

import asyncio
import json
import re
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal

from aiohttp import web

from bot.demo.channel.connector import Proceed
from bot.demo.invoices import stand_in
from bot.demo.model_server import Delay, HttpError, ModelRequest, Reply
from bot.demo.receiver import Receiver
from clients.teams import TIMEOUT
from store.sqlite import LOCK_WAIT_SECONDS
from tests.support.risks import adviser

Fault = Literal["late", "throttled", "failed", "reply lost"]
"""`late`: the call takes effect after its caller has timed out. `reply lost`: at once, but unconfirmed."""
FAULTS: list[Fault] = ["late", "throttled", "failed", "reply lost"]
WEIGHTS = [1, 3, 3, 3]

SPELL_SECONDS = 2
BAD_SPELLS = 0.4
FAULTY_CALLS = {
    "store": 0.04,
    "teams": 0.3,
    "model": 0.3,
    "webhook": 0.4,
    "cluster": 0.1,
    "cluster writes": 0.7,
}
"""The share of calls that go wrong in a bad spell."""
TIMEOUT_SECONDS = 3
"""What the bots allow the store, the model and the webhook."""
NEVER_CONFIRMED = "Reference unconfirmed"
"""The webhook answers 502 to a task with these words, and acts on half of such tasks."""


class Weather:
    def __init__(self, seed: int) -> None:
        self.calm = True
        self.inflicted: Counter[tuple[str, str]] = Counter()
        self._seed = seed
        self._dice = {target: Random(f"{seed} {target}") for target in FAULTY_CALLS}
        self._began = time.monotonic()

    def is_bad(self, target: str) -> bool:
        spell = int((time.monotonic() - self._began) / SPELL_SECONDS)
        return not self.calm and Random(f"{self._seed} {target} {spell}").random() < BAD_SPELLS

    def roll(self, target: str) -> Fault | None:
        dice = self._dice[target]
        if not self.is_bad(target) or dice.random() >= FAULTY_CALLS[target]:
            return None
        [fault] = dice.choices(FAULTS, WEIGHTS)
        self.inflicted[target, fault] += 1
        return fault

    async def teams(self, request: web.Request, proceed: Proceed) -> web.StreamResponse:
        return await self.answer("teams", TIMEOUT.total or 0, request, proceed)

    async def answer(
        self, target: str, patience: float, request: web.Request, proceed: Proceed
    ) -> web.StreamResponse:
        await request.read()
        match self.roll(target):
            case "late":
                await asyncio.sleep(patience + 1)
            case "throttled":
                return web.Response(status=429, headers={"Retry-After": "1"})
            case "failed":
                return web.Response(status=503)
            case "reply lost":
                await proceed()
                return web.Response(status=502)
        return await proceed()

    def model(self, request: ModelRequest) -> Reply:
        reply: Reply = (adviser() if request.model == "adviser" else stand_in.respond)(request)
        match self.roll("model"):
            case None:
                return reply
            case "late":
                return Delay(TIMEOUT_SECONDS + 1, reply)
            case fault:
                return HttpError({"throttled": 429, "failed": 503, "reply lost": 502}[fault])

    async def lock_sqlite(self, path: Path) -> None:
        """Holds the write lock now and then, for longer than the bot waits for it."""
        dice = self._dice["store"]
        with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=60)) as db:
            while not self.calm:
                await asyncio.sleep(dice.uniform(4, 16))
                await asyncio.to_thread(db.execute, "BEGIN IMMEDIATE")
                self.inflicted["store", "locked"] += 1
                await asyncio.sleep(LOCK_WAIT_SECONDS + 0.3)
                db.rollback()


@dataclass(frozen=True)
class Call:
    at: float
    key: str
    body: dict[str, Any]


class ActionWebhook(Receiver):
    def __init__(self, weather: Weather) -> None:
        super().__init__()
        self._weather = weather
        self.heard: list[Call] = []
        """Every call, whatever became of it."""

    async def receive(self, request: web.Request) -> Any:
        body = json.loads(await request.read())
        self.heard.append(Call(time.time(), request.headers["Idempotency-Key"], body))
        act = super().receive
        if NEVER_CONFIRMED in (task := body.get("task", "")):
            if Random(task).random() < 0.5:
                await act(request)
            return web.Response(status=502)
        return await self._weather.answer("webhook", TIMEOUT_SECONDS, request, lambda: act(request))


def _refusal(status: str, code: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nx-ms-error-code: {code}\r\nContent-Length: 0\r\n\r\n".encode()


REFUSALS = {
    "throttled": _refusal("503 Service Unavailable", "ServerBusy"),
    "failed": _refusal("500 Internal Server Error", "InternalError"),
}


@asynccontextmanager
async def store_proxy(port: int, weather: Weather) -> AsyncIterator[int]:
    """Listens in front of one of Azurite's loopback ports. It passes bytes on, so signatures still hold."""
    relays: set[asyncio.Task[Any]] = set()

    async def relay(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with closing(client), suppress(OSError, EOFError):
            replies, azurite = await asyncio.open_connection("127.0.0.1", port)
            fault: Fault | None = None

            async def pass_replies() -> None:
                with closing(client), suppress(OSError):
                    while (data := await replies.read(1 << 16)) and fault != "reply lost":
                        client.write(data)

            passing = asyncio.create_task(pass_replies())
            try:
                while head := await requests.readuntil(b"\r\n\r\n"):
                    length = re.search(rb"content-length: (\d+)", head, re.I)
                    body = await requests.readexactly(int(length[1]) if length else 0)
                    if (fault := weather.roll("store")) in REFUSALS:
                        client.write(REFUSALS[fault])
                        continue
                    if fault == "late":
                        await asyncio.sleep(TIMEOUT_SECONDS + 1)
                    azurite.write(head + body)
                    if fault:
                        await passing
            finally:
                passing.cancel()
                azurite.close()

    def accept(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        relays.add(task := asyncio.create_task(relay(requests, client)))
        task.add_done_callback(relays.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for task in list(relays):
            task.cancel()
