"""Reading and changing records. One operation changes one: read, apply, commit if unchanged."""

import asyncio
import inspect
import random
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar, overload

from domain.clock import Clock
from domain.errors import NotFound
from domain.hash_chain import digest_of
from domain.record import Event, Priority, Record
from store.change import CARD, EVENTS, INDEX, Change, R, V, event_key, partition_of
from store.contract import ABSENT, Conflict, Row, Store, TooLarge, Unavailable, Write
from store.jobs import JobKind, current_trace

T = TypeVar("T")

RECORD = "record"
UNINDEXED: object = (None, None, {}, frozenset())
LARGEST_BATCH = 24
CONFLICT_TRIES = 40
EDIT_DELAY = timedelta(seconds=0.3)
"""Changes this close together share one edit of the card."""


@dataclass(slots=True)
class _Request:
    apply: Callable[[Change[Any]], Any]
    create: Callable[[], Record] | None
    quiet: bool
    result: asyncio.Future[tuple[Any, Any]]
    trace: str | None

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class Records:
    """Changes that this process makes to one record at the same time share a read and a commit."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self.on_events: Callable[[str, list[Event]], None] = lambda name, events: None
        """Told of the events of each change that this process has committed to the audit trail."""
        self.followers: dict[type[Record], list[Callable[[Change[Any]], None]]] = {}
        """Each sees every change to its kind that is not quiet, last, and may add to it."""
        self._queues: dict[str, deque[_Request]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def row(self, kind: type[Record], record_id: str) -> Row | None:
        """The record as stored, not yet parsed."""
        return await self.store.get(partition_of(kind, record_id), RECORD)

    async def get(self, kind: type[R], record_id: str) -> R | None:
        row = await self.row(kind, record_id)
        return kind.model_validate_json(row.value) if row else None

    async def require(self, kind: type[R], record_id: str) -> R:
        record = await self.get(kind, record_id)
        if record is None:
            raise NotFound(f"There is no {kind.kind} {record_id}.")
        return record

    async def get_many(self, kind: type[R], ids: list[str]) -> list[R]:
        """Those that exist, in the order asked."""
        return [found for found in await asyncio.gather(*(self.get(kind, one) for one in ids)) if found]

    async def whole(self, record: R) -> R:
        """The record with the parts that are stored beside it, as cards and the API show it."""
        key = record.detail_row
        row = await self.store.get(partition_of(type(record), record.id), key) if key else None
        return record.with_detail(row.value) if row else record

    async def events(self, record: Record, after: int = 0, limit: int = 1000) -> list[Event]:
        rows = await self.store.rows(partition_of(type(record), record.id), EVENTS, event_key(after), limit)
        return [Event.model_validate_json(row.value) for row in rows]

    async def has_events_since(self, record: Record, since: datetime) -> bool:
        """A quiet change adds events and leaves `updated_at`, so that does not tell."""
        last = await self.events(record, after=max(record.event_count - 1, 0))
        return any(event.at >= since for event in last)

    async def trail(self, record: Record) -> list[Event]:
        return [event async for event in self.side_rows(record, EVENTS, Event)]

    async def side_rows(self, record: Record, prefix: str, kind: type[V]) -> AsyncIterator[V]:
        async for row in every_row(self.store, partition_of(type(record), record.id), prefix):
            yield kind.model_validate_json(row.value)

    @overload
    async def update(
        self,
        kind: type[R],
        record_id: str,
        apply: Callable[[Change[R]], Awaitable[T]],
        *,
        create: Callable[[], R] | None = None,
        quiet: bool = False,
    ) -> tuple[R, T]: ...

    @overload
    async def update(
        self,
        kind: type[R],
        record_id: str,
        apply: Callable[[Change[R]], T],
        *,
        create: Callable[[], R] | None = None,
        quiet: bool = False,
    ) -> tuple[R, T]: ...

    async def update(
        self,
        kind: type[R],
        record_id: str,
        apply: Callable[[Change[R]], Any],
        *,
        create: Callable[[], R] | None = None,
        quiet: bool = False,
    ) -> tuple[R, Any]:
        """Returns the committed record, which callers share and must not edit, and what `apply` returned.

        `apply` may run several times, so it has no effect but on the change. If it raises, nothing of
        it is stored. `create` makes the record if there is none. A `quiet` change is bookkeeping: the
        revision stays, and neither card nor index is refreshed.
        """
        request = _Request(apply, create, quiet, asyncio.get_running_loop().create_future(), current_trace())
        partition = partition_of(kind, record_id)
        if partition not in self._queues:
            self._queues[partition] = deque()
            task = asyncio.create_task(self._work_through(kind, record_id))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._queues[partition].append(request)
        return await request.result

    async def add(self, record: R, opened: Callable[[Change[R]], None]) -> R:
        """Stores a new record and whatever `opened` adds. If the id exists, changes nothing."""

        def once(change: Change[R]) -> None:
            if change.record.event_count == 0:
                opened(change)
                assert change.record.event_count, "a record opens with an event"

        stored, _ = await self.update(
            type(record), record.id, once, create=lambda: record.model_copy(deep=True)
        )
        return stored

    async def synced(
        self, seen: Record, copy: JobKind, note: Callable[[Record], bool | None] | None = None
    ) -> None:
        """Ends a card or index job that worked from `seen`.

        Another starts if the record has moved on, or if `note` returns True.
        """

        def settle(change: Change[Record]) -> None:
            record = change.record
            again = note(record) if note else False
            if copy is CARD:
                if record.queued_as not in (None, seen.queued_as):
                    return  # a more urgent job has taken over
                record.queued_as = None
            record.syncing = [name for name in record.syncing if name != copy.name]
            if again or record.revision != seen.revision:
                _sync(change, copy)

        await self.update(type(seen), seen.id, settle, quiet=True)

    async def _work_through(self, kind: type[Record], record_id: str) -> None:
        partition = partition_of(kind, record_id)
        queue = self._queues[partition]
        try:
            while queue:
                batch = [queue.popleft()]
                while queue and len(batch) < LARGEST_BATCH and queue[0].quiet == batch[0].quiet:
                    batch.append(queue.popleft())
                await self._run(kind, record_id, batch)
        finally:
            del self._queues[partition]

    async def _run(self, kind: type[Record], record_id: str, batch: list[_Request]) -> None:
        try:
            for attempt in range(CONFLICT_TRIES):
                try:
                    return await self._commit(kind, record_id, batch)
                except Conflict:
                    await asyncio.sleep(random.uniform(0, 0.005 * (attempt + 1)))
            raise Unavailable(f"{kind.kind} {record_id} is too busy")
        except Exception as error:
            if isinstance(error, TooLarge) and len(batch) > 1:
                for request in batch:
                    await self._run(kind, record_id, [request])
            for request in batch:
                request.fail(error)

    async def _commit(self, kind: type[Record], record_id: str, batch: list[_Request]) -> None:
        row = await self.row(kind, record_id)
        # A request that raises may have edited the record, so the others start again without it.
        while waiting := [request for request in batch if not request.result.done()]:
            current = waiting[0]
            try:
                if row:
                    record = kind.model_validate_json(row.value)
                elif current.create:
                    record = current.create()
                else:
                    raise NotFound(f"There is no {kind.kind} {record_id}.")
                indexed = _indexed(record) if row else None if record.audited else UNINDEXED
                decided = digest_of(record) if record.last_hash else ""
                change = Change(self.store, record, self.clock())
                values = []
                for current in waiting:
                    change.trace = current.trace
                    value = current.apply(change)
                    values.append(await value if inspect.isawaitable(value) else value)
            except Exception as error:
                current.fail(error)
                continue
            await self._store_change(change, row, indexed, decided, waiting[0].quiet)
            for request, value in zip(waiting, values, strict=True):
                if not request.result.done():
                    request.result.set_result((record, value))

    async def _store_change(
        self, change: Change[Record], row: Row | None, indexed: object, decided: str, quiet: bool
    ) -> None:
        record = change.record
        if row and not (change.rows or change.jobs) and record.model_dump_json().encode() == row.value:
            return
        for follow in () if quiet else self.followers.get(type(record), ()):
            follow(change)
        change.detach()
        change.seal(decided)
        if not quiet:
            record.revision += 1
            record.updated_at = change.now
            if record.card_priority is not None:
                _sync(change, CARD)
            if _indexed(record) != indexed:
                _sync(change, INDEX)
        writes = [Write(RECORD, record.model_dump_json().encode(), row.version if row else ABSENT)]
        writes += [Write(key, value) for key, value in change.rows.items()]
        await self.store.commit(change.partition, writes, change.jobs)
        if change.events and (record.prefix or record.audited):
            self.on_events(change.partition, change.events)


def _indexed(record: Record) -> object:
    """What the index holds of a record."""
    return record.open_rank, record.summary, record.figures(), record.search_terms


def _sync(change: Change[Record], copy: JobKind) -> None:
    """A record has one job at a time for each copy. A card that becomes more urgent gets a new one."""
    record = change.record
    priority = Priority.NORMAL if (wanted := record.card_priority) is None else wanted
    if copy.name not in record.syncing:
        record.syncing.append(copy.name)
    elif copy is not CARD or (record.queued_as is not None and record.queued_as <= priority):
        return
    if copy is CARD:
        record.queued_as = priority
    due = change.now + EDIT_DELAY if copy is CARD and (record.card or record.digest) else change.now
    change.job(copy, due, priority)


async def every_row(store: Store, partition: str, prefix: str = "", after: str = "") -> AsyncIterator[Row]:
    page = 1000
    while True:
        rows = await store.rows(partition, prefix, after, page)
        for row in rows:
            yield row
        if len(rows) < page:
            return
        after = rows[-1].key
