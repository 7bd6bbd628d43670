import asyncio

import pytest

from bot.worker import Worker, WorkerSettings
from domain.errors import NotFound, Refused
from domain.record import Priority, Record
from store.change import CARD, INDEX
from store.index import Index
from store.jobs import JobHandler
from store.records import Records
from store.register import Register, read_id


class Tally(Record):
    kind = "tally"
    prefix = "TAL"
    count: int = 0
    rank: int | None = None

    @property
    def open_rank(self):
        return self.rank


class Shown(Tally):
    @property
    def card_priority(self):
        return Priority.NORMAL


def bump(change):
    change.record.count += 1
    change.event("bumped", "Bumped.")


async def test_racing_replicas_lose_no_change_and_no_event(open_replica, clock):
    replicas = [Records(await open_replica(), clock) for _ in range(3)]
    await replicas[0].add(Tally(id="TAL-1", created_at=clock()), bump)
    await asyncio.gather(*(replicas[n % 3].update(Tally, "TAL-1", bump) for n in range(90)))
    tally = await replicas[0].require(Tally, "TAL-1")
    assert tally.count == 91
    assert [event.number for event in await replicas[1].events(tally)] == list(range(1, 92))


async def test_a_change_that_raises_leaves_nothing_and_spares_its_neighbours(store, clock):
    records = Records(store, clock)
    await records.add(Tally(id="TAL-1", created_at=clock()), bump)

    def spoil(change):
        bump(change)
        raise Refused("no")

    outcomes = await asyncio.gather(
        *(records.update(Tally, "TAL-1", apply) for apply in (bump, spoil, bump)), return_exceptions=True
    )
    assert isinstance(outcomes[1], Refused)
    tally = await records.require(Tally, "TAL-1")
    assert (tally.count, tally.event_count) == (3, 3)


async def test_changes_too_many_for_one_transaction_are_committed_apart(store, clock):
    records = Records(store, clock)
    await records.add(Tally(id="TAL-1", created_at=clock()), bump)
    await asyncio.gather(
        *(records.update(Tally, "TAL-1", lambda c: [bump(c) for _ in range(40)]) for _ in "abc")
    )
    assert (await records.require(Tally, "TAL-1")).count == 121


async def test_adding_twice_or_changing_nothing_keeps_the_revision(store, clock):
    records = Records(store, clock)
    await asyncio.gather(*(records.add(Tally(id="TAL-1", created_at=clock()), bump) for _ in range(3)))
    tally, _ = await records.update(Tally, "TAL-1", lambda change: None)
    assert (tally.count, tally.revision) == (1, 1)
    with pytest.raises(NotFound):
        await records.update(Tally, "TAL-2", bump)


async def test_many_changes_share_one_card_job_and_a_late_change_gets_another(store, clock):
    records = Records(store, clock)
    seen = await records.add(Shown(id="TAL-1", created_at=clock()), bump)
    for _ in range(5):
        latest, _ = await records.update(Shown, "TAL-1", bump)
    assert await store.backlog() == 1
    await records.synced(seen, CARD)
    assert await store.backlog() == 2
    await records.synced(latest, CARD)
    assert (await store.backlog(), (await records.require(Shown, "TAL-1")).syncing) == (2, [])


async def test_ids_have_no_gaps_and_a_key_keeps_its_id(open_replica, clock):
    registers = [Register(Records(await open_replica(), clock)) for _ in range(2)]
    ids = await asyncio.gather(*(registers[n % 2].issue(Tally, key=f"key {n // 4}") for n in range(40)))
    assert sorted(set(ids)) == sorted(f"TAL-{n}" for n in range(1, 11))
    assert all(len(set(ids[start : start + 4])) == 1 for start in range(0, 40, 4))


async def test_lists_run_newest_first_and_open_lists_by_rank(store, clock):
    records = Records(store, clock)
    register, index = Register(records), Index(records, [Tally])
    worker = Worker(store, [JobHandler(INDEX, index.refresh)], WorkerSettings(), clock)
    for rank in (2, None, 1, 2, 0):
        await records.add(Tally(id=await register.issue(Tally), created_at=clock(), rank=rank), bump)
    await worker.drain()
    await records.update(Tally, "TAL-5", lambda change: setattr(change.record, "rank", None))
    await worker.drain()

    first, cursor = await register.page(Tally, 3)
    rest, end = await register.page(Tally, 3, cursor)
    assert ([tally.id[-1] for tally in first + rest], end) == (list("54321"), None)
    pressing, total = await index.open(Tally, 2)
    assert ([tally.id for tally in pressing], total) == (["TAL-3", "TAL-4"], 3)


@pytest.mark.parametrize("typed", ["TAL-42", "tal-42", "tal42", "42", "#42", "TAL\u201342", " 042, "])
def test_ids_are_read_as_people_type_them(typed):
    assert read_id(Tally, typed) == "TAL-42"
