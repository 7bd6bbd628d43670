"""A real Kubernetes API server behind the weather, and a ledger of the writes that Pawl makes to it."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp import web

from benchmarks.faults.weather import TIMEOUT_SECONDS, Weather
from tests.support.kubernetes import ApiServer, deployment

DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
RUNBOOKS = {
    "roll-back": ("roll-back", "reversible"),
    "restart": ("restart", "reversible"),
    "scale": ("scale", "reversible"),
    "roll-back-for-good": ("roll-back", "irreversible"),
}


@dataclass(frozen=True)
class Write:
    at: float
    app: str
    version: int | None
    """The resourceVersion that it made. None if it was refused."""


class Cluster:
    def __init__(self, server: ApiServer, weather: Weather, session: aiohttp.ClientSession) -> None:
        self.writes: list[Write] = []
        self.url = ""
        self._server, self._weather, self._session = server, weather, session
        self._trust = ssl.create_default_context(cafile=server.ca_file)

    def runbooks(self) -> dict[str, Any]:
        where = {"url": self.url, "namespaces": ["default"], "timeout_seconds": TIMEOUT_SECONDS}
        replicas = {"replicas": {"type": "integer", "minimum": 1, "maximum": 1}}
        return {
            name: {"services": ["app-*"], "environments": ["none"], "class": kind}
            | {"kubernetes": where | {"do": do}, "parameters": replicas if do == "scale" else {}}
            for name, (do, kind) in RUNBOOKS.items()
        }

    async def ship(self, app: str, version: int) -> int:
        """Rolls out, past the weather, and returns the resourceVersion that this made."""
        wanted = deployment(app, "default", f"app:{version}")
        wanted["spec"]["replicas"] = 0
        path, kind = f"{DEPLOYMENTS}/{app}", "application/apply-patch+yaml"
        _, made = await self._send("PATCH", f"{path}?fieldManager=ci&force=true", wanted, kind)
        now = made
        while now["status"].get("observedGeneration") != now["metadata"]["generation"]:
            await asyncio.sleep(0.2)
            _, now = await self._send("GET", path)
        return int(made["metadata"]["resourceVersion"])

    async def relay(self, request: web.Request) -> web.StreamResponse:
        async def proceed() -> web.StreamResponse:
            at, body = time.time(), await request.json() if request.method == "PATCH" else None
            status, answer = await self._send(request.method, request.path_qs, body, request.content_type)
            if body:
                made = int(answer["metadata"]["resourceVersion"]) if status == 200 else None
                self.writes.append(Write(at, request.path.removeprefix(DEPLOYMENTS).split("/")[1], made))
            return web.json_response(answer, status=status)

        target = "cluster writes" if request.method == "PATCH" else "cluster"
        return await self._weather.answer(target, TIMEOUT_SECONDS, request, proceed)

    async def _send(self, method: str, path: str, body: Any = None, kind: str = "") -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self._server.admin_token}", "Content-Type": kind}
        async with self._session.request(
            method, self._server.url + path, json=body, headers=headers, ssl=self._trust
        ) as response:
            return response.status, await response.json()


@asynccontextmanager
async def open_cluster(
    server: ApiServer, weather: Weather, session: aiohttp.ClientSession
) -> AsyncIterator[Cluster]:
    cluster, app = Cluster(server, weather, session), web.Application()
    app.router.add_route("*", "/{path:.*}", cluster.relay)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        cluster.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield cluster
    finally:
        await runner.cleanup()
