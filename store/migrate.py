"""Copies a SQLite store to Azure, and checks the copy.

Nothing marks a copy as begun. A target is taken up again if all that it holds is in the source too.
"""

import asyncio
import sqlite3
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from store.azure import AzureStore
from store.contract import MAX_COMMIT_BYTES, MAX_COMMIT_ROWS, Row, Write, check_format
from store.jobs import Job

AT_ONCE = 16
START_AFRESH = "Set store.name to a new name, or delete the table, and run this again."


class NotMigrated(ValueError):
    """The copy must not be used. The message says what to do."""


@dataclass(frozen=True)
class Totals:
    rows: int
    jobs: int


class Snapshot:
    """A SQLite store as it was when opened, through a connection that cannot write."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)

    def begin(self) -> Totals:
        self._version = self._one("PRAGMA data_version")
        self._db.execute("BEGIN")
        for table in ("rows", "jobs"):
            check_format(self._one(f"SELECT max(format) FROM {table}") or 0)
        return Totals(self._one("SELECT count(*) FROM rows"), sum(1 for _ in self.jobs()))

    def is_sound(self) -> bool:
        return bool(self._one("PRAGMA quick_check") == "ok")

    def has_changed(self) -> bool:
        self._db.execute("ROLLBACK")
        return bool(self._one("PRAGMA data_version") != self._version)

    def close(self) -> None:
        self._db.close()

    def holds(self, partition: str, item: Row | Job) -> bool:
        if isinstance(item, Job):
            body = self._one("SELECT body FROM jobs WHERE id = ?", item.id)
            return body is not None and Job.model_validate_json(body) == item
        query = "SELECT value FROM rows WHERE partition = ? AND key = ?"
        return bool(self._one(query, partition, item.key.encode()) == item.value)

    def commits(self) -> Iterator[tuple[str, list[Write]]]:
        """Every row, in groups that fit a commit."""
        rows = self._db.execute("SELECT partition, key, value FROM rows ORDER BY partition, key")
        for partition, group in groupby(rows, lambda row: row[0]):
            writes: list[Write] = []
            size = 0
            for _, key, value in group:
                if len(writes) == MAX_COMMIT_ROWS or size + len(value) > MAX_COMMIT_BYTES:
                    yield partition, writes
                    writes, size = [], 0
                writes.append(Write(key.decode(), value))
                size += len(value)
            yield partition, writes

    def jobs(self) -> Iterator[tuple[Job, datetime, int]]:
        """Each job, when it is next due, and the attempts that it has used."""
        for body, due, attempts in self._db.execute("SELECT body, due, attempts FROM jobs"):
            yield Job.model_validate_json(body), datetime.fromtimestamp(due, UTC), attempts

    def _one(self, query: str, *values: object) -> Any:
        found = self._db.execute(query, values).fetchall()
        return found[0][0] if found else None


async def migrate(path: Path, target: AzureStore) -> Totals:
    try:
        with closing(Snapshot(path)) as source:
            return await _copy(source, target)
    except sqlite3.Error as error:
        raise NotMigrated(f"{path} cannot be read as a Pawl store: {error}") from error
    except ValidationError as error:
        raise NotMigrated(f"{path} cannot be read as a Pawl store: a job is damaged") from error


async def _copy(source: Snapshot, target: AzureStore) -> Totals:
    wanted = source.begin()
    found = await _compare(source, target, "The target holds other data, so nothing was copied")
    if found.rows < wanted.rows:
        await _in_groups(target.commit(partition, writes) for partition, writes in source.commits())
    if found.jobs < wanted.jobs or await target.backlog() < wanted.jobs:
        # An interrupted copy may have queued a job, and a second ticket would run it twice.
        await target.clear_queues()
        await _in_groups(target.adopt(*job) for job in source.jobs())
    copied = await _compare(source, target, "The copy is wrong, or a bot is running on it")
    if copied != wanted or await target.backlog() < wanted.jobs:
        raise NotMigrated("The copy is incomplete. Stop any bot that uses the target, and run this again.")
    if source.has_changed():
        raise NotMigrated(
            f"The source changed meanwhile, so the copy is out of date. Stop the bot. {START_AFRESH}"
        )
    return copied


async def _compare(source: Snapshot, target: AzureStore, otherwise: str) -> Totals:
    """Counts what the target holds, all of which must be in the source, byte for byte."""
    rows = jobs = 0
    async for partition, item in target.contents():
        if not source.holds(partition, item):
            what = f"the job {item.id}" if isinstance(item, Job) else f"the row {item.key}"
            raise NotMigrated(f"{otherwise}: {what} of {partition} is not as in the source. {START_AFRESH}")
        rows += isinstance(item, Row)
        jobs += isinstance(item, Job)
    return Totals(rows, jobs)


async def _in_groups(writes: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Leaves no write under way when it raises."""
    waiting = iter(writes)
    while group := list(islice(waiting, AT_ONCE)):
        for outcome in await asyncio.gather(*group, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
