"""One bot in a process of its own: `pawl serve`, with local edges in place of Azure's identities."""

import asyncio
import json
import multiprocessing
import os
import signal
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from ctypes import Structure, c_int
from dataclasses import replace
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import Any

import typer

from bot import wiring
from bot.cli.serve import serve
from bot.demo.channel.issuer import FixedCredential
from bot.demo.local import NoIdentities
from bot.settings import PREFIX, Settings
from bot.worker import Worker
from store.azure import AzureStore
from store.contract import Lease, Write
from store.jobs import Job

START_SECONDS = 180
ACTING = ("approval.carry-out", "run.execute", "risk.execute", "mitigation.execute")
SPARED_FROM_ATTEMPT = 5
LATE_IMPORTS = [
    "openai.resources.chat.chat",
    "openai.resources.chat.completions.completions",
    "httpcore2._async.http11",
    "anyio._backends._asyncio",
    "azure.data.tables.aio",
    "azure.storage.queue.aio",
    "azure.storage.blob.aio",
]

# Forking a process that has done the imports, and nothing else, spares each restart seconds of them.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__, *LATE_IMPORTS])


class Running(Structure):
    """Counts the jobs that a process is running, in shared memory, which can be read after its death."""

    _fields_ = (("jobs", c_int), ("actions", c_int), ("often_tried", c_int))


class Replica:
    def __init__(self, settings: dict[str, Any], token: str, log: Path, version_check: bool = True) -> None:
        self.url: str | None = None
        """None unless it is listening."""
        self.log = log
        self.running = FORKS.RawValue(Running)
        self._launch = (settings, token, log, version_check)
        self._process: Any = None
        self._starts = 0

    async def start(self) -> None:
        """A process that cannot reach its store exits, and is started again, as a container would be."""
        async with asyncio.timeout(START_SECONDS):
            while self.url is None:
                self._starts += 1
                ours, theirs = FORKS.Pipe(duplex=False)
                seed = f"{self.log.name} {self._starts}"
                self.running = FORKS.RawValue(Running)
                arguments = (*self._launch, seed, theirs, self.running)
                self._process = FORKS.Process(target=_serve, args=arguments, daemon=True)
                with ours:
                    with theirs:
                        self._process.start()
                    while not ours.poll():
                        await asyncio.sleep(0.02)
                    try:
                        self.url = ours.recv()
                    except EOFError:
                        if await self.exited() != 1:
                            raise RuntimeError(self.log.read_text()[-2000:]) from None

    def send(self, number: signal.Signals) -> None:
        os.kill(self._process.pid, number)

    async def exited(self) -> int:
        self.url = None
        while self._process.exitcode is None:
            await asyncio.sleep(0.01)
        return int(self._process.exitcode)

    async def kill(self) -> bool:
        """False if it had ended by itself."""
        if self._process is None or self._process.exitcode is not None:
            return False
        self.send(signal.SIGKILL)
        return await self.exited() == -signal.SIGKILL


def _serve(
    settings: dict[str, Any],
    token: str,
    log: Path,
    version_check: bool,
    seed: str,
    parent: Connection,
    running: Running,
) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        del os.environ[name]
    os.environ.update({PREFIX + name.upper(): json.dumps(section) for name, section in settings.items()})
    edges = wiring.Edges(bot_credential=FixedCredential(token), identities=NoIdentities, random=Random(seed))
    start_bot = wiring.start_bot

    @asynccontextmanager
    async def start_locally(settings: Settings) -> AsyncIterator[wiring.Bot]:
        async with start_bot(settings, edges) as bot:
            parent.send(bot.url)
            yield bot

    wiring.start_bot = start_locally  # type: ignore[assignment]
    # Each model's client would read the certificate authorities again, which is most of a start.
    ssl.create_default_context = cache(ssl.create_default_context)
    _count_jobs(running)
    if not version_check:
        _remove_version_check()
    try:
        serve(Path(os.devnull))
    except typer.Exit as stopped:
        raise SystemExit(stopped.exit_code) from None


def _count_jobs(running: Running) -> None:
    attempt = Worker._attempt

    def count(lease: Lease, step: int) -> None:
        running.jobs += step
        running.actions += step * (lease.job.kind in ACTING)
        running.often_tried += step * (lease.attempt >= SPARED_FROM_ATTEMPT)

    async def counted(self: Worker, lease: Lease) -> None:
        count(lease, 1)
        try:
            await attempt(self, lease)
        finally:
            count(lease, -1)

    Worker._attempt = counted  # type: ignore[method-assign]


def _remove_version_check() -> None:
    commit = AzureStore.commit

    async def regardless(
        self: AzureStore, partition: str, writes: Sequence[Write], jobs: Sequence[Job] = ()
    ) -> None:
        await commit(self, partition, [replace(write, expect=None) for write in writes], jobs)

    AzureStore.commit = regardless  # type: ignore[method-assign]
