"""Deletes records that have been closed for longer than the retention period."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from domain.record import Priority, Record
from pipelines.channels import Channels
from store.change import Change, partition_of
from store.checkpoints import Checkpoints
from store.contract import MAX_COMMIT_ROWS, Conflict, Write
from store.jobs import Job, JobKind
from store.records import RECORD, Records
from store.register import Entry, Register
from store.search import Search

SWEEP = JobKind("retention.sweep", "calls")
EVERY = timedelta(days=1)
ONLY = "retention"


class Schedule(Record):
    """Makes one sweep a day, however many replicas start."""

    kind = "schedule"
    next_at: datetime | None = None


class Retention:
    def __init__(
        self,
        records: Records,
        kinds: Iterable[type[Record]],
        days: int | None,
        forget: Mapping[type[Record], Callable[[Any], Awaitable[None]]],
        checkpoints: Checkpoints,
    ) -> None:
        """`forget` removes what points at a record of that kind from outside its partition."""
        self._records = records
        self._register = Register(records)
        self._kinds = [kind for kind in kinds if kind.expires]
        self._days = days
        self._forget = forget
        self._checkpoints = checkpoints

    async def start(self) -> None:
        if self._days:
            await self._schedule(timedelta())

    async def _schedule(self, after: timedelta) -> None:
        def apply(change: Change[Schedule]) -> None:
            if change.record.next_at is None or change.record.next_at <= change.now:
                change.record.next_at = change.now + after
                change.job(SWEEP, change.record.next_at, Priority.LOW)

        now = self._records.clock()
        await self._records.update(
            Schedule, ONLY, apply, create=lambda: Schedule(id=ONLY, created_at=now), quiet=True
        )

    async def sweep(self, job: Job) -> None:
        if not self._days:
            return
        await self._schedule(EVERY)
        cutoff = self._records.clock() - timedelta(days=self._days)
        for kind in self._kinds:
            async for entry in self._register.entries(kind):
                if entry.at < cutoff:
                    await self._expire(kind, entry, cutoff)

    async def _expire(self, kind: type[Record], entry: Entry, cutoff: datetime) -> None:
        """The list entry goes last, so that the next sweep finishes what a crash left."""
        store, partition = self._records.store, partition_of(kind, entry.id)
        if row := await store.get(partition, RECORD):
            record = kind.model_validate_json(row.value)
            if record.syncing or record.idle_since is None or record.idle_since >= cutoff:
                return
            if await self._records.has_events_since(record, cutoff):
                return
            await self._checkpoints.mark_removed(partition, cutoff)
            if forget := self._forget.get(kind):
                await forget(record)
            await Channels(self._records).close_thread(record)
            await Search(self._records).file(record, remove=True)
            try:
                await store.commit(partition, [Write(RECORD, None, row.version)])
            except Conflict:
                return
        while rows := await store.rows(partition, limit=MAX_COMMIT_ROWS):
            await store.commit(partition, [Write(one.key, None, one.version) for one in rows])
        await self._register.strike(kind, entry)
