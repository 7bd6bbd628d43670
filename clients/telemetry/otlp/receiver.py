"""Keeps what OTLP exporters send, up to a size and an age, and answers KQL on it."""

import asyncio
import hashlib
import multiprocessing
from collections import Counter, OrderedDict
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from clients.telemetry import ReceiverSettings, engine
from clients.telemetry.base import Kql, Table, TelemetryError
from clients.telemetry.otlp import decoding, tables
from clients.telemetry.otlp.decoding import Signal
from clients.telemetry.otlp.rows import Batch
from clients.telemetry.schema import TABLES
from domain.clock import Clock

CLOCK_SKEW = timedelta(minutes=10)
SWEEP_EVERY = timedelta(minutes=1)
LEAST_SIZE = 1000
"""What a request counts as at least, for the entry that remembers it."""


@dataclass(frozen=True)
class _Kept:
    number: int
    at: datetime
    size: int
    services: set[tuple[str, str]]


class Receiver:
    """All is in this process's memory, so it serves one replica and starts empty."""

    def __init__(self, settings: ReceiverSettings, clock: Clock, timeout: float = 30) -> None:
        self._most = settings.max_megabytes * 10**6
        self._age = timedelta(minutes=settings.max_age_minutes)
        self._clock = clock
        self._timeout = timeout
        self._thread = engine.DatabaseThread()
        self._decoder = _new_decoder()
        self._one_body = asyncio.Lock()
        self._db = engine.new_database(one_thread=True)
        self._db.execute("SET enable_external_access=false")
        self._kept: OrderedDict[bytes, _Kept] = OrderedDict()
        self._services = Counter[tuple[str, str]]()
        self._shared: set[str] = set()
        self._count = self._size = self._deleted = 0
        self._swept = clock()

    async def take(self, signal: Signal, body: bytes, is_json: bool) -> Counter[str]:
        """Returns how many items it left out, by reason.

        Raises ValueError for a bad body, and TelemetryError if the same body may work later.
        """
        # One body at a time: a flood then takes one core at most, and a query waits for one insert.
        async with self._one_body:
            batch = await self._decode(signal, body, is_json)
            if batch.size > self._most:
                raise ValueError("holds more than telemetry.receiver.max_megabytes; send smaller batches")
            if batch.tables:
                await self._thread.do(lambda: self._keep(hashlib.sha256(body).digest(), batch))
        return batch.rejected

    async def _decode(self, signal: Signal, body: bytes, is_json: bool) -> Batch:
        now = self._clock()
        period = (int(moment.timestamp() * 1e6) for moment in (now - self._age, now + CLOCK_SKEW))
        try:
            return await asyncio.wrap_future(
                self._decoder.submit(decoding.decode, signal, body, is_json, *period)
            )
        except BrokenProcessPool as error:
            self._decoder = _new_decoder()
            raise TelemetryError("the process that decodes OTLP ended, and is started again") from error

    async def query(self, kql: Kql) -> Table:
        return await self._thread.do(lambda: self._run(kql))

    async def close(self) -> None:
        await asyncio.to_thread(self._decoder.shutdown, cancel_futures=True)
        await self._thread.do(self._db.close)

    def _run(self, kql: Kql) -> Table:
        self._sweep()
        if (shared := tables.shared_names(self._services)) != self._shared:
            engine.show_namespaces(self._db, shared)
            self._shared = shared
        return engine.run(self._db, kql, self._timeout)

    def _keep(self, digest: bytes, batch: Batch) -> None:
        """An exporter that missed the answer sends the same body again."""
        if digest in self._kept:
            return
        self._count += 1
        kept = self._kept[digest] = _Kept(self._count, self._clock(), batch.size + LEAST_SIZE, batch.services)
        self._size += kept.size
        self._services.update(kept.services)
        tables.insert(self._db, batch, kept.number)
        self._sweep()

    def _sweep(self) -> None:
        """Deletes what is too old and, when full, the oldest tenth."""
        now, full = self._clock(), self._size > self._most
        if not full and now < self._swept + SWEEP_EVERY:
            return
        self._swept, oldest, last = now, now - self._age, 0
        while self._kept:
            kept = next(iter(self._kept.values()))
            crowded = full and self._size > 0.9 * self._most and len(self._kept) > 1
            if kept.at >= oldest and not crowded:
                break
            self._kept.popitem(last=False)
            self._services -= Counter(kept.services)
            self._size, self._deleted, last = self._size - kept.size, self._deleted + kept.size, kept.number
        for name in TABLES:
            self._db.execute(
                f"DELETE FROM kept.{name} WHERE _Batch <= ? OR TimeGenerated < ?",
                [last, oldest.astimezone(UTC).replace(tzinfo=None)],
            )
        if self._deleted > self._most / 2:
            self._free_memory()

    def _free_memory(self) -> None:
        """DuckDB keeps the memory of deleted rows for as long as their table."""
        self._deleted = 0
        for name in TABLES:
            self._db.execute(f"CREATE OR REPLACE TABLE kept.{name} AS FROM kept.{name}")


def _new_decoder() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), decoding.start_process)
