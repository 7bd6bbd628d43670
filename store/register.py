"""Hands out short ids such as INC-42, and lists them, newest first."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime

from domain.base import Value, fingerprint
from domain.record import Record
from store.change import Change, R, partition_of
from store.contract import Write
from store.records import Records, T, every_row

LARGEST_NUMBER = 10**12 - 1
ISSUED = "n/"


class Counter(Record):
    """One for each kind. The counter, the list and the keys share a partition and so a transaction."""

    kind = "register"
    last: int = 0


class Entry(Value):
    id: str
    at: datetime
    key: str | None = None


def number_of(record_id: str) -> int:
    return int(record_id.rpartition("-")[2])


def newest_first(record_id: str) -> str:
    return f"{LARGEST_NUMBER - number_of(record_id):012}"


def read_id(kind: type[Record], text: str) -> str | None:
    """`INC-42` from `INC-42`, `inc42`, `42` or `#42`; None from anything else."""
    found = re.fullmatch(rf"#?(?:{kind.prefix}[-\u2010-\u2015]?)?([0-9]{{1,11}})[.,:;]?", text.strip(), re.I)
    return f"{kind.prefix}-{int(found[1])}" if found else None


def _key_row(key: str) -> str:
    return f"key/{fingerprint(key)}"


class Register:
    def __init__(self, records: Records) -> None:
        self._records = records

    async def issue(self, kind: type[Record], key: str | None = None) -> str:
        """The next id. The same `key` always gets the same id, so a retry makes no second record."""
        row = _key_row(key) if key is not None else None

        async def take(change: Change[Counter]) -> str:
            if row and (known := await change.get(row, Entry)):
                return known.id
            change.record.last += 1
            entry = Entry(id=f"{kind.prefix}-{change.record.last}", at=change.now, key=row)
            change.put(ISSUED + newest_first(entry.id), entry)
            if row:
                change.put(row, entry)
            return entry.id

        return await self._count(kind, take)

    async def skip(self, kind: type[Record], count: int) -> None:
        """Passes over ids that a lost store may have issued, and that old cards and callers still name."""

        async def move_on(change: Change[Counter]) -> None:
            change.record.last += count

        await self._count(kind, move_on)

    async def _count(self, kind: type[Record], apply: Callable[[Change[Counter]], Awaitable[T]]) -> T:
        def first() -> Counter:
            return Counter(id=kind.kind, created_at=self._records.clock())

        return (await self._records.update(Counter, kind.kind, apply, create=first, quiet=True))[1]

    async def issued(self, kind: type[Record], key: str) -> str | None:
        """The id that this key was given, unless its record has since been deleted."""
        row = await self._records.store.get(partition_of(Counter, kind.kind), _key_row(key))
        record_id = Entry.model_validate_json(row.value).id if row else None
        return record_id if record_id and await self._records.row(kind, record_id) else None

    async def enlist(self, record: Record) -> None:
        """Lists a record that has a name instead of a number."""
        entry = Entry(id=record.id, at=record.created_at).model_dump_json().encode()
        await self._records.store.commit(
            partition_of(Counter, record.kind), [Write(ISSUED + record.id, entry)]
        )

    async def strike(self, kind: type[Record], entry: Entry) -> None:
        """Takes a deleted record off the list. Its number is never used again."""
        keys = [ISSUED + (newest_first(entry.id) if kind.prefix else entry.id), *filter(None, [entry.key])]
        await self._records.store.commit(partition_of(Counter, kind.kind), [Write(key, None) for key in keys])

    async def page(self, kind: type[R], limit: int, after: str | None = None) -> tuple[list[R], str | None]:
        """Records, newest first, and the id to continue after. An id that never got its record is skipped."""
        start = ISSUED + newest_first(after) if after else ""
        rows = await self._records.store.rows(partition_of(Counter, kind.kind), ISSUED, start, limit + 1)
        ids = [Entry.model_validate_json(row.value).id for row in rows[:limit]]
        return await self._records.get_many(kind, ids), ids[-1] if len(rows) > limit else None

    async def entries(self, kind: type[Record]) -> AsyncIterator[Entry]:
        """Every id of a kind, newest first."""
        async for row in every_row(self._records.store, partition_of(Counter, kind.kind), ISSUED):
            yield Entry.model_validate_json(row.value)
