"""Records and counts the commands and queries that were refused."""

from domain.people import Person
from domain.record import Record
from domain.refusals import Refusals
from store.change import Change
from store.records import Records


async def record_refusal(
    records: Records, what: str, text: str, by: Person, key: str, aimed_at: Record | None = None
) -> None:
    """Counts it under today. Its one event goes in the trail of `aimed_at`, or else in the day's."""
    now = records.clock()
    day = now.date().isoformat()

    async def tell(change: Change[Record]) -> None:
        if await change.first(f"refused {key}"):
            change.event(f"{what}-refused", text, by)

    async def count(change: Change[Refusals]) -> None:
        if await change.first(key):
            change.record.counts[what] = change.record.counts.get(what, 0) + 1
            if aimed_at is None:
                change.event(f"{what}-refused", text, by)

    if aimed_at:
        await records.update(type(aimed_at), aimed_at.id, tell)
    await records.update(Refusals, day, count, create=lambda: Refusals(id=day, created_at=now))
