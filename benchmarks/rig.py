"""What the speed benchmarks share: servers in processes of their own, and load from this one."""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from bot.demo.alerts import azure_alert
from bot.demo.channel import LocalChannel
from bot.demo.local import TOKEN

Json = dict[str, Any]

CONNECTIONS = 16
ALERTS = "/v1/alerts/azure-monitor"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@dataclass
class Served:
    url: str
    pid: int

    @property
    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    @property
    def processor_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@asynccontextmanager
async def served(name: str, **given: object) -> AsyncIterator[Served]:
    """One of the servers in benchmarks/servers.py."""
    command = [sys.executable, "-m", "benchmarks.servers", name, json.dumps(given, default=str)]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        assert process.stdout
        yield Served((await process.stdout.readline()).decode().strip(), process.pid)
    finally:
        process.kill()
        await process.wait()


@dataclass
class Rig:
    """Pawl on SQLite, with the strict local channel."""

    bot: Served
    channel: LocalChannel
    session: aiohttp.ClientSession

    async def call(self, path: str, body: object = None) -> Any:
        method = "GET" if body is None else "POST"
        async with self.session.request(method, self.bot.url + path, json=body, headers=BEARER) as reply:
            reply.raise_for_status()
            return await reply.json()

    async def alert(self, service: str, severity: int = 3) -> str:
        return str((await self.call(ALERTS, azure_alert(service, severity=severity)))["incidents"][0])

    def click(self, verb: str, **data: object) -> Json:
        value = {"action": {"type": "Action.Execute", "verb": verb, "data": data}, "trigger": "manual"}
        return self.channel.activity("invoke", "member", name="adaptiveCard/action", value=value)

    async def send(self, activity: Json) -> None:
        status, body = await self.channel.send(activity)
        assert status == 200, body
        assert body is None or body["type"].endswith("card.adaptive"), body


@asynccontextmanager
async def rig(store: Path, server: str = "pawl", **sections: object) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        channel = LocalChannel()
        await channel.start()
        stack.push_async_callback(channel.close)
        settings = {"store": {"path": store}, **sections}
        bot = await stack.enter_async_context(
            served(server, settings=settings, openid_url=channel.openid_url, token=channel.bot_token)
        )
        channel.bot_url = bot.url
        await channel.install()
        yield Rig(bot, channel, await stack.enter_async_context(aiohttp.ClientSession()))


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def load(calls: Iterable[Awaitable[object]]) -> list[float]:
    """Makes the calls over 16 connections, and returns the seconds that each took."""
    pending, seconds = iter(calls), list[float]()

    async def connection() -> None:
        for call in pending:
            seconds.append(await timed(call))

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return seconds


async def until(probe: Callable[[], object], seconds: float = 180) -> None:
    async with asyncio.timeout(seconds):
        while not probe():
            await asyncio.sleep(0.02)


async def wrk(
    url: str, headers: dict[str, str], body: object, seconds: int, folder: Path
) -> tuple[float, int]:
    """Requests a second, and in all. In the body, `@N@` is new each time and `@S@` counts from 1 to 50."""
    lines = [f'wrk.headers["{name}"] = "{value}"' for name, value in headers.items()]
    lines += [
        'wrk.headers["Content-Type"] = "application/json"',
        f"local body, n = [==[{json.dumps(body)}]==], 0",
        "function request() n = n + 1",
        f'  local unique = body:gsub("@N@", "{time.time_ns():x}x" .. n)',
        '  return wrk.format("POST", nil, nil, (unique:gsub("@S@", n % 50 + 1))) end',
    ]
    script = folder / "load.lua"
    script.write_text("\n".join(lines))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", "-s", str(script), url]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    report = (await process.communicate())[0].decode()
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0]), int(
        re.findall(r"(\d+) requests in", report)[0]
    )


def report(name: str, figure: str, met: bool | None = None) -> None:
    print(f"{name}: {figure}" + ("" if met is None else " [met]" if met else " [MISSED]"), flush=True)
