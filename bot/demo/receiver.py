"""A stand-in for a team's own webhook. It checks signatures, and acts once for each idempotency key."""

import hmac
import json
from secrets import token_hex
from typing import Any, Self

from aiohttp import web

from clients.webhook import signature


class Receiver:
    def __init__(self) -> None:
        self.secret = token_hex(16)
        self.calls: list[str] = []
        """The key of every signed call, repeats and failed ones included."""
        self.done: dict[str, Any] = {}
        """The body that was acted on, for each key."""
        self.failures: list[int] = []
        """Statuses with which to answer the next calls."""
        app = web.Application()
        app.router.add_post("/", self.receive)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    @property
    def settings(self) -> dict[str, Any]:
        return {"url": f"http://127.0.0.1:{self._runner.addresses[0][1]}/", "secret": self.secret}

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def receive(self, request: web.Request) -> web.Response:
        body, key = await request.read(), request.headers.get("Idempotency-Key", "")
        expected = signature(self.secret, key, request.headers.get("Webhook-Timestamp", ""), body)
        offered = request.headers.get("Webhook-Signature", "").split(" ")
        if not any(hmac.compare_digest(expected, one) for one in offered):
            return web.Response(status=401)
        self.calls.append(key)
        if self.failures:
            return web.Response(status=self.failures.pop(0))
        self.done.setdefault(key, json.loads(body))
        return web.Response()
