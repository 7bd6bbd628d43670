import asyncio
import json
from datetime import datetime

import pytest
from structlog.testing import capture_logs

from domain.follow_up import FollowUp
from domain.hash_chain import AMENDED
from domain.incident import Incident
from domain.timeline import condense
from store.change import event_key
from store.checkpoints import MOST_SPANS
from store.contract import FORMAT, Unavailable
from store.records import RECORD
from tests.formats import kept
from tests.support.trail import FIRST, KEY, OTHER_KEY, OTHER_PUBLIC, PUBLIC, SECOND, Writer, verified


async def test_two_writers_make_one_line_of_checkpoints_that_covers_every_event(trail, clock):
    async def work(writer):
        for _ in range(8):
            await writer.note(FIRST)
            await writer.flush()

    reports = await asyncio.gather(work(trail), work(Writer(trail.store, clock)), trail.verify())
    report = await trail.verify()
    assert (reports[2].broken, report.broken, report.uncovered, report.checkpoints) == ([], [], {}, 19)


async def test_a_change_between_the_reads_of_a_record_and_its_events_is_no_fault(trail, monkeypatch):
    rows = trail.store.rows

    async def after_a_change(partition, *rest, **options):
        if partition == SECOND:
            await trail.finish(SECOND)
            await trail.flush()
        return await rows(partition, *rest, **options)

    monkeypatch.setattr(trail.store, "rows", after_a_change)
    report = await trail.verify()
    assert (report.broken, report.checkpoints) == ([], 3)


async def test_a_crash_leaves_events_in_no_checkpoint_and_nothing_broken(trail, clock):
    await Writer(trail.store, clock).note(FIRST)
    await trail.note(FIRST)
    await trail.flush()
    report = await trail.verify()
    assert (report.broken, report.uncovered) == ([], {FIRST: 1})


@pytest.mark.parametrize("stored", [False, True])
async def test_a_checkpoint_that_gets_no_answer_is_made_up_for(trail, monkeypatch, stored):
    commit = trail.store.commit

    async def unanswered(*arguments):
        if stored:
            await commit(*arguments)
        raise Unavailable("no answer")

    await trail.note(FIRST)
    with monkeypatch.context() as patch:
        patch.setattr(trail.store, "commit", unanswered)
        with pytest.raises(Unavailable):
            await trail.flush()
    await trail.note(FIRST)
    await trail.flush()
    report = await trail.verify()
    assert (report.broken, report.uncovered) == ([], {})


async def test_more_records_than_one_checkpoint_holds_get_several(writer):
    await asyncio.gather(*(writer.open() for _ in range(MOST_SPANS + 1)))
    await writer.flush()
    report = await writer.verify()
    assert (report.broken, report.uncovered, report.checkpoints) == ([], {}, 2)


async def test_a_decision_that_changes_with_no_event_gets_one_that_timelines_leave_out(trail):
    await trail.change(FIRST, lambda change: setattr(change.record, "text", "Add two"), quiet=True)
    await trail.change(FIRST, lambda change: change.record.routes.append("no decision"))
    events = await trail.records.trail(await trail.records.require(FollowUp, "TODO-1"))
    assert [one.type for one in events[3:]] == [AMENDED]
    assert (condense(events), await trail.broken()) == (events[:3], [])


@pytest.mark.parametrize("value", [None, "ana@example.com"])
async def test_a_field_that_a_later_release_adds_is_no_alteration(trail, value):
    stored = await trail.read(FIRST, RECORD)
    await trail.edit(FIRST, RECORD, due=value, owner={"email": value} | stored["owner"])
    await trail.edit(FIRST, event_key(1), source=value)
    assert await trail.broken() == []


async def test_what_an_earlier_release_adds_to_a_chain_is_unchained_and_the_chain_goes_on(trail, clock):
    event = {"number": 4, "at": clock().isoformat(), "type": "reopened", "text": "Reopened."}
    await trail.put(FIRST, event_key(4), event)
    await trail.edit(FIRST, RECORD, event_count=4, done_by=None, done_at=None)
    assert await trail.broken() == []
    await trail.finish(FIRST)
    await trail.flush()
    for report in (await trail.verify(), verified(await trail.export())):
        assert (report.broken, report.unchained_later, report.uncovered) == ([], {FIRST: 1}, {})


async def test_after_a_rotation_the_earlier_public_key_is_needed_too(trail, clock):
    new = Writer(trail.store, clock, OTHER_KEY)
    for writer in (new, trail, new):
        await writer.note(FIRST)
        await writer.flush()
    assert await trail.broken(keys=[OTHER_PUBLIC, PUBLIC]) == []
    assert await trail.broken(keys=[OTHER_PUBLIC]) == ["checkpoint 1", "checkpoint 5"]


async def test_a_key_can_be_set_while_a_replica_without_it_still_runs(writer, clock):
    keyless = Writer(writer.store, clock, key=None)
    await keyless.history()
    async with writer.checkpoints.running():
        await keyless.note(FIRST)
        await keyless.flush()
    report = await writer.verify()
    assert (report.broken, report.lacks_signature, report.uncovered) == ([], False, {FIRST: 1})


async def test_the_log_names_each_checkpoint_as_verify_takes_it(trail):
    await trail.note(FIRST)
    with capture_logs() as logs:
        await trail.flush()
    assert [one["checkpoint"] for one in logs] == [(await trail.verify()).last]


async def test_a_bots_ordinary_work_verifies_and_needs_no_amendment(start, clock):
    pawl = await start(trail={"key": KEY})
    for service in ("a", "a", "b"):
        await pawl.alert(service, severity=2)
    await pawl.post("/v1/escalations", {"text": "Fail over?"})
    await pawl.settle()
    await pawl.click("commander", "INC-1", "acknowledge")
    await pawl.click("approver-1", "APR-1", "approve")
    for text in ("/note 1 Zoë 🙂", "/merge 2 1", "/silence cart 1h why", "/resolve 1"):
        await pawl.say("commander", text)
    await pawl.settle()
    assert (await pawl.records.require(Incident, "INC-2")).merged_into == "INC-1"
    reader = Writer(pawl.records.store, clock)
    lines = await reader.export()
    for report in (await reader.verify(), verified(lines)):
        assert (report.broken, report.lacks_signature, report.unchained) == ([], False, 0)
    assert AMENDED not in {json.loads(line).get("type") for line in lines}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
async def test_a_kept_store_reads_as_unchained_and_then_chains_on(open_replica, either_store, clock, number):
    old = kept.read(kept.FOLDER / f"{number}.json.gz")
    await kept.load(old, either_store)
    clock.advance(seconds=(datetime.fromisoformat(old["written_at"]) - clock()).total_seconds())
    writer = Writer(await open_replica(), clock)
    before = await writer.verify(keys=[])
    assert (before.broken, before.unchained) == ([], before.events)
    assert before.events > 20

    for incident in ("INC-1", "INC-2"):
        await writer.records.update(Incident, incident, lambda change: change.event("note", "Later."))
    await writer.flush()
    for after in (await writer.verify(), verified(await writer.export())):
        assert (after.broken, after.unchained, after.events) == ([], before.events, before.events + 2)
    await writer.edit("incident:INC-1", RECORD, title="Nothing happened")
    assert await writer.broken() == ["incident:INC-1"]
