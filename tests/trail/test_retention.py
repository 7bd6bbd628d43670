import pytest

from domain.notice import Notice
from pipelines.retention import Retention
from store.change import event_key
from store.contract import Unavailable
from store.records import RECORD
from store.register import Register
from tests.support.trail import FIRST, SECOND, Writer, verified


async def test_retention_leaves_a_marker_and_the_trail_stays_whole(trail, clock):
    clock.advance(days=8)
    await trail.sweep(FIRST)
    assert await trail.store.rows(FIRST) == []
    for report in (await trail.verify(), verified(await trail.export())):
        assert (report.broken, report.removed, report.records) == ([], 1, 2)


async def test_a_sweep_that_crashed_half_way_is_no_fault(trail, clock):
    await trail.checkpoints.mark_removed(FIRST, clock())
    assert await trail.broken() == []
    await trail.put(FIRST, RECORD, None)
    await trail.put(FIRST, event_key(1), None)
    assert await trail.broken() == []


async def test_a_marker_does_not_excuse_a_record_that_went_on(trail, clock):
    await trail.checkpoints.mark_removed(FIRST, clock())
    await trail.note(FIRST)
    await trail.flush()
    await trail.erase(FIRST)
    assert await trail.broken() == [FIRST]


async def test_retention_cannot_be_led_to_excuse_a_recent_record(trail, clock):
    long_ago = "2020-01-01T00:00:00Z"
    await trail.edit(SECOND, RECORD, updated_at=long_ago, done_at=long_ago)
    await trail.edit(SECOND, event_key(3), at=long_ago)
    for row in await trail.store.rows("register:follow-up", "n/"):
        await trail.edit("register:follow-up", row.key, at=long_ago)
    await trail.sweep(SECOND)
    assert (await trail.store.rows(SECOND), await trail.broken()) == ([], [SECOND])


async def test_a_record_with_a_recent_quiet_event_is_kept(trail, clock):
    clock.advance(days=8)
    await trail.note(FIRST, quiet=True)
    await trail.flush()
    await trail.sweep(FIRST)
    assert (await trail.verify()).records == 3


async def test_a_name_may_be_used_again_after_retention(writer, clock):
    for title in ("First", "Second"):
        notice = Notice(id="daily", created_at=clock(), title=title, tone="good", about="a")
        await writer.records.add(notice, lambda change: change.event("posted", change.record.title))
        await writer.flush()
        if title == "First":
            await Register(writer.records).enlist(notice)
            await writer.edit("notice:daily", RECORD, syncing=[])
            clock.advance(days=8)
            await Retention(writer.records, [Notice], 7, {}, writer.checkpoints).sweep(None)
    for report in (await writer.verify(), verified(await writer.export())):
        assert (report.broken, report.removed, report.events) == ([], 1, 1)
    await writer.erase("notice:daily")
    assert await writer.broken() == ["notice:daily"]


async def test_a_replica_that_cannot_sign_a_marker_deletes_nothing(trail, clock):
    clock.advance(days=8)
    with pytest.raises(Unavailable, match=r"trail\.key"):
        await Writer(trail.store, clock, key=None).sweep(FIRST)
    assert (await trail.verify()).records == 3


@pytest.fixture
def sweep_meanwhile(trail, clock, monkeypatch):
    get = trail.store.get

    async def after_a_sweep(partition, key):
        if partition == FIRST:
            monkeypatch.undo()
            await trail.sweep(FIRST)
        return await get(partition, key)

    clock.advance(days=8)
    monkeypatch.setattr(trail.store, "get", after_a_sweep)


async def test_a_sweep_during_a_verification_is_no_fault(trail, sweep_meanwhile):
    report = await trail.verify()
    assert (report.broken, report.records) == ([], 2)


async def test_an_export_that_a_sweep_overtakes_says_so(trail, sweep_meanwhile):
    with pytest.raises(ValueError, match="Export it again"):
        await trail.export()
