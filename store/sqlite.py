"""The embedded store: rows and jobs in one SQLite file."""

import asyncio
import math
import random
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from domain.clock import Clock
from domain.record import Priority
from store.contract import (
    ABSENT,
    FORMAT,
    Conflict,
    Lease,
    Row,
    Unavailable,
    Write,
    check_format,
    check_limits,
)
from store.jobs import LANES, Job, Lane

T = TypeVar("T")
Operation = Callable[[sqlite3.Connection], T]

LOCK_WAIT_SECONDS = 2.0
FAR_OFF_SECONDS = 30

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS rows (
    partition TEXT NOT NULL, key BLOB NOT NULL,
    format INTEGER NOT NULL, version TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (partition, key)
);
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, format INTEGER NOT NULL, body TEXT NOT NULL,
    lane TEXT NOT NULL, priority INTEGER NOT NULL, due REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, leased_until REAL NOT NULL DEFAULT 0, receipt TEXT
);
CREATE INDEX IF NOT EXISTS jobs_due ON jobs (lane, priority, due);
"""

# Naming every priority lets the index skip the timers that are not due.
DUE = f"lane = ? AND priority IN {tuple(map(int, Priority))} AND due <= ?"
FREE = f"FROM jobs WHERE {DUE} AND leased_until <= ? ORDER BY priority, due LIMIT ?"
HELD = "WHERE id = ? AND receipt = ?"


def _new_version() -> str:
    return f"{random.getrandbits(64):x}"


class SqliteStore:
    """Writes that arrive together share one transaction and one fsync.

    Statements run on the event loop, where they take microseconds; only the fsync goes to a thread.
    Reads have a connection of their own, so they never see what is not yet durable.
    """

    def __init__(self, path: Path, clock: Clock, lease_seconds: float = 15) -> None:
        self.lease_seconds = lease_seconds
        self.on_jobs: Callable[[Sequence[Job]], None] = lambda jobs: None
        self._clock = clock
        try:
            self._writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._writer.executescript(SCHEMA + "PRAGMA synchronous = FULL; PRAGMA busy_timeout = 0;")
            self._reader = sqlite3.connect(path, isolation_level=None)
        except sqlite3.Error as error:
            raise Unavailable(f"cannot open {path}: {error}") from error
        self._syncer = ThreadPoolExecutor(1, "sqlite")
        self._waiting: list[tuple[Operation[Any], asyncio.Future[Any]]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._cards_claimed_at = math.inf

    async def get(self, partition: str, key: str) -> Row | None:
        found = self._rows("key = ?", partition, key.encode())
        return found[0] if found else None

    async def rows(self, partition: str, prefix: str = "", after: str = "", limit: int = 100) -> list[Row]:
        start = max(prefix.encode(), after.encode() + b"\0")
        return self._rows(
            "key >= ? AND key < ? ORDER BY key LIMIT ?", partition, start, prefix.encode() + b"\xff", limit
        )

    async def commit(self, partition: str, writes: Sequence[Write], jobs: Sequence[Job] = ()) -> None:
        check_limits(partition, writes, jobs)

        def apply(db: sqlite3.Connection) -> None:
            self._check_versions(partition, writes)
            for write in writes:
                where = (partition, write.key.encode())
                if write.value is None:
                    db.execute("DELETE FROM rows WHERE partition = ? AND key = ?", where)
                else:
                    db.execute(
                        "INSERT INTO rows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
                        "format = excluded.format, version = excluded.version, value = excluded.value",
                        (*where, FORMAT, _new_version(), write.value),
                    )
            for job in jobs:
                db.execute(
                    "REPLACE INTO jobs (id, format, body, lane, priority, due) VALUES (?, ?, ?, ?, ?, ?)",
                    (job.id, FORMAT, job.model_dump_json(), job.lane, job.priority, job.due.timestamp()),
                )

        await self._write(apply)
        if jobs:
            self.on_jobs(jobs)

    async def claim(self, lane: Lane, limit: int) -> list[Lease]:
        if lane == "cards":
            await self._follow_clock()
        # Due times follow the injected clock. Leases follow real time, as a queue's would.
        free = (lane, self._clock().timestamp(), time.time(), limit)
        if not self._read(f"SELECT 1 {FREE}", *free):
            return []
        receipt = _new_version()
        claimed = await self._write(
            lambda db: db.execute(
                "UPDATE jobs SET attempts = attempts + 1, leased_until = ?, receipt = ? "
                f"WHERE id IN (SELECT id {FREE}) RETURNING priority, due, format, body, attempts",
                (time.time() + self.lease_seconds, receipt, *free),
            ).fetchall()
        )
        leases = []
        for _, _, stored_format, body, attempt in sorted(claimed):
            check_format(stored_format)
            job = Job.model_validate_json(body)
            leases.append(Lease(job, attempt, (job.id, receipt)))
        return leases

    async def extend(self, lease: Lease) -> bool:
        return await self._if_held(
            lease, "UPDATE jobs SET leased_until = ?", time.time() + self.lease_seconds
        )

    async def finish(self, lease: Lease) -> None:
        await self._if_held(lease, "DELETE FROM jobs")

    async def postpone(self, lease: Lease, due: datetime, attempts_used: int) -> None:
        statement = "UPDATE jobs SET due = ?, attempts = ?, leased_until = 0, receipt = NULL"
        await self._if_held(lease, statement, due.timestamp(), attempts_used)

    async def backlog(self, lanes: Sequence[Lane] = LANES) -> int:
        now = self._clock().timestamp()
        return sum(self._read(f"SELECT count(*) FROM jobs WHERE {DUE}", lane, now)[0][0] for lane in lanes)

    async def queued(self, lane: Lane) -> int:
        return int(self._read("SELECT count(*) FROM jobs WHERE lane = ?", lane)[0][0])

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        self._syncer.shutdown()
        self._reader.close()
        self._writer.close()

    async def _follow_clock(self) -> None:
        """Brings cards forward if the clock has stepped back, as it also may have before a start."""
        now = self._clock().timestamp()
        if now < self._cards_claimed_at:

            def rewind(db: sqlite3.Connection) -> None:
                db.execute(
                    "UPDATE jobs SET due = ? WHERE lane = 'cards' AND due > ?", (now, now + FAR_OFF_SECONDS)
                )
                longest = time.time() + self.lease_seconds
                db.execute("UPDATE jobs SET leased_until = ? WHERE leased_until > ?", (longest, longest))

            await self._write(rewind)
        self._cards_claimed_at = now

    def _check_versions(self, partition: str, writes: Sequence[Write]) -> None:
        for write in writes:
            if write.expect is not None:
                found = self._writer.execute(
                    "SELECT version FROM rows WHERE partition = ? AND key = ?",
                    (partition, write.key.encode()),
                ).fetchone()
                if (found[0] if found else ABSENT) != write.expect:
                    raise Conflict(partition)

    def _rows(self, condition: str, *values: object) -> list[Row]:
        rows = []
        query = f"SELECT key, value, version, format FROM rows WHERE partition = ? AND {condition}"
        for key, value, version, stored_format in self._read(query, *values):
            check_format(stored_format)
            rows.append(Row(key.decode(), value, version))
        return rows

    def _read(self, query: str, *values: object) -> list[Any]:
        try:
            return self._reader.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise Unavailable(f"SQLite: {error}") from error

    async def _if_held(self, lease: Lease, statement: str, *values: object) -> bool:
        arguments = (*values, *lease.receipt)
        return await self._write(lambda db: db.execute(f"{statement} {HELD}", arguments).rowcount > 0)

    async def _write(self, operation: Operation[T]) -> T:
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((operation, result))
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        return await result

    async def _flush(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                outcomes = await self._transact([operation for operation, _ in batch])
            except Exception as error:
                outcomes = [Unavailable(f"SQLite: {error}") for _ in batch]
            for (_, result), outcome in zip(batch, outcomes, strict=True):
                if result.done():
                    continue
                if isinstance(outcome, Exception):
                    result.set_exception(outcome)
                else:
                    result.set_result(outcome)

    async def _transact(self, operations: list[Operation[Any]]) -> list[Any]:
        await self._begin()
        try:
            outcomes = []
            for operation in operations:
                try:
                    outcomes.append(operation(self._writer))
                except Conflict as conflict:  # raised before the operation's first write
                    outcomes.append(conflict)
            await asyncio.get_running_loop().run_in_executor(self._syncer, self._writer.commit)
        except Exception:
            self._writer.rollback()
            raise
        return outcomes

    async def _begin(self) -> None:
        """Waits for another process's write lock without blocking the event loop."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.005)
