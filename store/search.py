"""Finds records by their terms, newest first, with work that is bounded whatever the store holds.

One partition has a row for each term of each record. A search walks the rows of its terms side by side.
"""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import suppress
from datetime import datetime

from domain.base import Value, fingerprint
from domain.record import Priority, Record
from store.change import Change, partition_of
from store.contract import ABSENT, Conflict, Store, Write
from store.jobs import Job, JobKind, Payload
from store.records import Records
from store.register import ISSUED, LARGEST_NUMBER, Counter, Entry, Register, newest_first, number_of

PAGE = 64
MOST_PAGES = 48
"""One search reads no more. It then says where it stopped."""
CATCH_UP_BY = 200


class From(Payload):
    after: str | None = None


CATCH_UP = JobKind("search.catch-up", "calls", attempts=30, payload=From)


class Coverage(Record):
    """Whether the records that were stored before there was a search are in it. Its id is their kind."""

    kind = "coverage"
    complete: bool = False
    after: str | None = None


class Filed(Value):
    terms: list[str]
    revision: int


class Exhausted(Exception):
    """A search has read all that it may. Records from `number` down were not looked at."""

    def __init__(self, number: int) -> None:
        self.number = number


def _partition(kind: type[Record]) -> str:
    return f"search:{kind.kind}"


def _prefix(term: str) -> str:
    return f"term/{fingerprint(term)[:16]}/"


class Search:
    def __init__(self, records: Records, kinds: Iterable[type[Record]] = ()) -> None:
        self._records = records
        self._store = records.store
        self._kinds = {kind.kind: kind for kind in kinds}

    async def file(self, record: Record, remove: bool = False) -> None:
        partition, key = _partition(type(record)), f"of/{record.id}"
        if record.search_terms and number_of(record.id) == 1:  # unless `start` has found earlier records
            new = Coverage(id=record.kind, created_at=record.created_at, complete=True)
            await self._records.update(
                Coverage, record.kind, lambda _: None, create=new.model_copy, quiet=True
            )
        terms = set() if remove else set(map(_prefix, record.search_terms))
        while record.search_terms:
            row = await self._store.get(partition, key)
            old = Filed.model_validate_json(row.value) if row else Filed(terms=[], revision=0)
            if old.revision > record.revision or set(old.terms) == terms:
                return
            filed = Filed(terms=sorted(terms), revision=record.revision).model_dump_json().encode()
            writes = [Write(key, filed if terms else None, row.version if row else ABSENT)]
            writes += [
                Write(term + newest_first(record.id), b"1" if term in terms else None)
                for term in terms.symmetric_difference(old.terms)
            ]
            with suppress(Conflict):
                await self._store.commit(partition, writes)
                return

    async def last_before(self, kind: type[Record], time: datetime) -> int:
        """The highest number that was issued before this time, or 0. It halves the register to find it."""
        counter = await self._records.get(Counter, kind.kind)
        low, high = 0, counter.last if counter else 0
        while low < high:
            middle = (low + high + 1) // 2
            after = ISSUED + newest_first(f"-{middle + 1}")
            rows = await self._store.rows(partition_of(Counter, kind.kind), ISSUED, after, 1)
            if rows and (entry := Entry.model_validate_json(rows[0].value)).at >= time:
                high = number_of(entry.id) - 1
            else:
                low = middle
        return low

    async def is_catching_up(self, kind: type[Record]) -> bool:
        coverage = await self._records.get(Coverage, kind.kind)
        return coverage is not None and not coverage.complete

    async def start(self, kind: type[Record]) -> None:
        """Has the records filed that an earlier release stored. An empty store is left empty."""

        def resume(change: Change[Coverage]) -> None:
            if not change.record.complete:
                change.enqueue(CATCH_UP, From(after=change.record.after), priority=Priority.LOW)

        if await self._records.row(Counter, kind.kind):
            new = Coverage(id=kind.kind, created_at=self._records.clock())
            await self._records.update(Coverage, kind.kind, resume, create=new.model_copy, quiet=True)

    async def catch_up(self, job: Job) -> None:
        kind, after = self._kinds[job.record_id], CATCH_UP.read(job).after
        records, following = await Register(self._records).page(kind, CATCH_UP_BY, after)
        await asyncio.gather(*map(self.file, records))

        def move_on(change: Change[Coverage]) -> None:
            if change.record.after == after and not change.record.complete:
                change.record.after, change.record.complete = following, following is None
                if following:
                    change.enqueue(CATCH_UP, From(after=following), priority=Priority.LOW)

        await self._records.update(Coverage, job.record_id, move_on, quiet=True)


class Walk:
    """The reads of one search, which share one allowance."""

    def __init__(self, store: Store, kind: type[Record]) -> None:
        self._store = store
        self._kind = kind
        self._pages_left = MOST_PAGES
        self._read: dict[str, tuple[int, list[int]]] = {}
        """For each term, the place from which its last page was read, and the places on it."""

    def renew(self) -> None:
        """Gives the next alternative some allowance, so that a search always gets further than the last."""
        self._pages_left = max(self._pages_left, MOST_PAGES // 4)

    async def having(self, terms: Collection[str], highest: int, lowest: int) -> AsyncIterator[str]:
        """The ids within these numbers that have every term, newest first. Raises Exhausted."""
        place = LARGEST_NUMBER - highest
        while True:
            agreed = place
            for term in sorted(terms):
                found = await self._from(term, place)
                if found is None or found > LARGEST_NUMBER - lowest:
                    return
                place = found
            if place == agreed:
                yield f"{self._kind.prefix}-{LARGEST_NUMBER - place}"
                place += 1

    async def _from(self, term: str, place: int) -> int | None:
        """The term's first place that is not before this one."""
        start, page = self._read.get(term, (place + 1, []))
        if place < start or (len(page) == PAGE and page[-1] < place):
            if self._pages_left == 0:
                raise Exhausted(LARGEST_NUMBER - place)
            self._pages_left -= 1
            prefix = _prefix(term)
            rows = await self._store.rows(_partition(self._kind), prefix, f"{prefix}{place - 1:012}", PAGE)
            self._read[term] = _, page = place, [int(row.key.removeprefix(prefix)) for row in rows]
        at = bisect_left(page, place)
        return page[at] if at < len(page) else None
