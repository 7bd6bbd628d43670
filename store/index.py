"""The lists of open records, the search and the daily statistics. They follow their records by a moment."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from pydantic import JsonValue

from domain.base import Value
from domain.figures import DayFigures
from domain.record import Record
from store.change import INDEX, Change, R, partition_of
from store.jobs import Job
from store.records import Records, every_row
from store.register import Register, newest_first
from store.search import Search

RANKED = "rank/"
READ_AT_ONCE = 100


class OpenList(Record):
    kind = "open"
    count: int = 0


class Place(Value):
    id: str
    key: str
    revision: int
    summary: dict[str, JsonValue] | None = None


class Counted(Value):
    """What one record has added to its day, so that a change can take it out again."""

    figures: dict[str, float]
    revision: int


def _day(time: datetime) -> DayFigures:
    return DayFigures(id=time.astimezone(UTC).date().isoformat(), created_at=time)


_read_day = lru_cache(maxsize=366)(DayFigures.model_validate_json)
"""A past day seldom changes, and parsing is much of what statistics cost."""


async def every_open(records: Records, kind: type[R]) -> AsyncIterator[R]:
    """The open records of a kind, first rank first."""
    async for row in every_row(records.store, partition_of(OpenList, kind.kind), RANKED):
        record = await records.get(kind, Place.model_validate_json(row.value).id)
        if record and record.open_rank is not None:
            yield record


class Index:
    def __init__(self, records: Records, kinds: Iterable[type[Record]]) -> None:
        self._records = records
        self._kinds = {kind.kind: kind for kind in kinds}
        self.search = Search(records, self._kinds.values())

    async def open(self, kind: type[R], limit: int) -> tuple[list[R], int]:
        """The first open records, and how many there are in all."""
        rows = await self._records.store.rows(partition_of(OpenList, kind.kind), RANKED, limit=limit)
        found = await self._records.get_many(kind, [Place.model_validate_json(row.value).id for row in rows])
        still_open = [record for record in found if record.open_rank is not None]
        listing = await self._records.get(OpenList, kind.kind)
        return still_open, (listing.count if listing else 0) - (len(rows) - len(still_open))

    async def summaries(self, kind: type[Record]) -> dict[str, dict[str, JsonValue]]:
        """The summary of every open record, by id. A row that was stored without one is given it now."""
        rows = every_row(self._records.store, partition_of(OpenList, kind.kind), RANKED)
        places = [Place.model_validate_json(row.value) async for row in rows]
        found = {place.id: place.summary for place in places if place.summary}
        lacking = [place.id for place in places if not place.summary]
        for start in range(0, len(lacking), READ_AT_ONCE):
            records = await self._records.get_many(kind, lacking[start : start + READ_AT_ONCE])
            await asyncio.gather(*map(self._place, records))
            found |= {record.id: record.summary for record in records if record.summary}
        return found

    async def days(self, count: int) -> list[DayFigures]:
        """The last days in UTC, oldest first, ending with today. They are shared, so do not edit them."""
        blank = [_day(self._records.clock() - timedelta(days=back)) for back in reversed(range(count))]
        rows = await asyncio.gather(*(self._records.row(DayFigures, day.id) for day in blank))
        return [_read_day(row.value) if row else day for day, row in zip(blank, rows, strict=True)]

    async def refresh(self, job: Job) -> None:
        record = await self._records.get(self._kinds[job.record_kind], job.record_id)
        if record:
            if record.audited:
                await Register(self._records).enlist(record)
            await asyncio.gather(self._place(record), self._count(record), self.search.file(record))
            await self._records.synced(record, INDEX)

    async def _count(self, record: Record) -> None:
        counted, key = (
            Counted(figures=record.figures(), revision=record.revision),
            f"of/{record.kind}/{record.id}",
        )

        async def replace(change: Change[DayFigures]) -> None:
            old = await change.get(key, Counted) or Counted(figures={}, revision=0)
            if old.revision < counted.revision and old.figures != counted.figures:
                change.record.add(old.figures, -1)
                change.record.add(counted.figures, 1)
                change.put(key, counted)

        day = _day(record.created_at).id
        await self._records.update(
            DayFigures, day, replace, create=lambda: _day(record.created_at), quiet=True
        )

    async def _place(self, record: Record) -> None:
        key = None if record.open_rank is None else f"{RANKED}{record.open_rank:03}/{newest_first(record.id)}"

        async def move(change: Change[OpenList]) -> None:
            old = await change.get(f"of/{record.id}", Place)
            if old and ((old.key, old.summary) == (key, record.summary) or old.revision > record.revision):
                return
            if old:
                change.delete(old.key)
                change.delete(f"of/{record.id}")
                change.record.count -= 1
            if key:
                place = Place(id=record.id, key=key, revision=record.revision, summary=record.summary)
                change.put(key, place)
                change.put(f"of/{record.id}", place)
                change.record.count += 1

        def first() -> OpenList:
            return OpenList(id=record.kind, created_at=record.created_at)

        await self._records.update(OpenList, record.kind, move, create=first, quiet=True)
