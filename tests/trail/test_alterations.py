import json

import pytest

from domain.checkpoint import Checkpoint, Signed, TrailSettings
from domain.follow_up import FollowUp
from store.change import event_key
from store.checkpoints import CHECKPOINTS, row_of
from store.records import RECORD
from store.register import Register
from tests.support.trail import FIRST, MALLORY, OTHER_KEY, SECOND, THIRD, Writer

SOMEONE_ELSE = MALLORY.model_dump()


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(
    "fields",
    [
        {"text": "Other."},
        {"by": SOMEONE_ELSE},
        {"by": None},
        {"at": "2020-01-01T00:00:00Z"},
        {"hash": None, "decided": None},
        {"at": "never"},
    ],
    ids=str,
)
async def test_an_altered_event_names_its_record(trail, number, fields):
    await trail.edit(SECOND, event_key(number), **fields)
    assert await trail.broken() == [SECOND]


@pytest.mark.parametrize("number", [1, 2, 3])
async def test_a_deleted_event_names_its_record(trail, number):
    await trail.put(SECOND, event_key(number), None)
    assert await trail.broken() == [SECOND]


async def test_an_inserted_event_names_its_record(trail):
    second, third = [await trail.read(SECOND, event_key(number)) for number in (2, 3)]
    await trail.put(SECOND, event_key(3), second | {"number": 3, "hash": None, "decided": None})
    await trail.put(SECOND, event_key(4), third | {"number": 4})
    await trail.edit(SECOND, RECORD, event_count=4)
    assert await trail.broken() == [SECOND]


@pytest.mark.parametrize("renumbered", [False, True])
async def test_swapped_events_name_their_record(trail, renumbered):
    first, second = [await trail.read(SECOND, event_key(number)) for number in (1, 2)]
    for number, event in ((1, second), (2, first)):
        await trail.put(SECOND, event_key(number), event | ({"number": number} if renumbered else {}))
    assert await trail.broken() == [SECOND]


@pytest.mark.parametrize("then", ["nothing", "an event", "a quiet change", "the same decision"])
async def test_an_altered_decision_shows_whatever_honest_change_follows(trail, then):
    await trail.edit(SECOND, RECORD, done_by=SOMEONE_ELSE)
    if then == "an event":
        await trail.note(SECOND)
    elif then == "a quiet change":
        await trail.change(SECOND, lambda change: change.record.routes.append("r"), quiet=True)
    elif then == "the same decision":
        await trail.finish(SECOND)
    await trail.flush()
    [(name, fault)] = (await trail.verify()).broken
    assert (name, "decisions" in fault) == (SECOND, True)


async def test_a_record_that_is_put_back_to_an_earlier_state_shows(trail):
    earlier = await trail.read(SECOND, RECORD)
    await trail.note(SECOND)
    await trail.flush()
    await trail.put(SECOND, RECORD, earlier)
    await trail.put(SECOND, event_key(4), None)
    assert await trail.broken() == [SECOND]


async def test_a_record_that_is_deleted_and_struck_off_the_list_shows(trail):
    await trail.erase(SECOND)
    await trail.erase("register:follow-up")
    assert (await trail.verify()).broken == [(SECOND, "a checkpoint names it, and it is gone")]


async def test_a_record_that_is_rewritten_with_a_valid_chain_shows(trail):
    await trail.edit(SECOND, RECORD, event_count=0, last_hash=None, done_by=SOMEONE_ELSE)
    await trail.forge(SECOND, ["Opened.", "Noted.", "Done."])
    [(name, fault)] = (await trail.verify()).broken
    assert (name, "rewritten" in fault) == (SECOND, True)


async def test_a_record_that_is_made_to_look_older_than_the_chain_shows(trail):
    await trail.edit(SECOND, RECORD, last_hash=None)
    for number in (1, 2, 3):
        await trail.edit(SECOND, event_key(number), hash=None, decided=None)
    assert await trail.broken() == [SECOND]


async def test_an_event_added_by_hand_stays_in_no_checkpoint_though_pawl_goes_on_from_it(trail):
    await trail.note(SECOND)
    await trail.forge(SECOND, ["Done again."], done_by=MALLORY)
    await trail.note(SECOND)
    await trail.flush()
    assert (await trail.verify()).uncovered == {SECOND: 1}


async def test_the_oldest_broken_record_is_named_first(trail):
    for name in (THIRD, FIRST):
        await trail.edit(name, event_key(1), text="Other.")
    assert await trail.broken() == [FIRST, THIRD]


async def test_a_damaged_list_is_named_and_its_records_are_still_checked(trail):
    [row, *_] = await trail.store.rows("register:follow-up", "n/")
    await trail.put("register:follow-up", row.key, {})
    await trail.edit(SECOND, event_key(1), text="Other.")
    assert await trail.broken() == ["the list of follow-up records", SECOND]


@pytest.mark.parametrize("number", [1, 2])
async def test_a_deleted_checkpoint_is_named(trail, number):
    await trail.put_checkpoint(number, None)
    assert await trail.broken() == [f"checkpoint {number}"]


@pytest.mark.parametrize("key", [OTHER_KEY, None])
async def test_a_marker_that_is_forged_or_unsigned_excuses_nothing(trail, clock, key):
    last = Signed(**await trail.read(CHECKPOINTS, row_of(3)))
    marker = Checkpoint(number=4, at=clock(), previous=last.hash, removed={SECOND: clock()})
    await trail.put_checkpoint(4, Signed.of(marker, TrailSettings(key=key).signer).model_dump())
    await trail.erase(SECOND)
    assert await trail.broken() == ["checkpoint 4", SECOND]


@pytest.mark.parametrize(("keys", "named"), [({}, "checkpoint 2"), ({"keys": []}, "checkpoint 3")])
async def test_an_altered_checkpoint_shows_by_its_signature_or_else_by_the_next(trail, keys, named):
    text = json.loads((await trail.read(CHECKPOINTS, row_of(2)))["text"]) | {"spans": []}
    await trail.edit(CHECKPOINTS, row_of(2), text=json.dumps(text))
    assert await trail.broken(**keys) == [named]


async def test_a_store_that_has_lost_every_checkpoint_is_not_proved(trail):
    for name in (CHECKPOINTS, FIRST, SECOND, THIRD):
        await trail.erase(name)
    assert (await trail.verify()).lacks_signature


async def test_a_tail_that_is_cut_off_shows_against_a_checkpoint_kept_elsewhere(trail):
    kept = (await trail.verify()).last
    assert await trail.broken(expected=kept) == []
    await trail.put_checkpoint(3, None)
    await trail.erase(THIRD)
    assert await trail.broken() == []
    assert await trail.broken(expected=kept) == [f"checkpoint {kept}"]


async def test_a_tail_that_is_cut_off_under_a_running_bot_leaves_a_gap(trail):
    await trail.put_checkpoint(3, None)
    await trail.note(FIRST)
    await trail.flush()
    assert await trail.broken() == ["checkpoint 3"]


@pytest.mark.parametrize(
    ("key", "value"), [("latest", 10**6), ("latest", "x"), ("signed/x", 1), (row_of(3), 1)]
)
async def test_damaged_checkpoints_do_not_stop_the_next(trail, clock, key, value):
    await trail.put(CHECKPOINTS, key, value)
    async with Writer(trail.store, clock).checkpoints.running():
        assert await trail.store.get(CHECKPOINTS, row_of(4))


async def test_an_id_that_never_got_its_record_is_no_fault(trail):
    await Register(trail.records).issue(FollowUp)
    assert await trail.broken() == []


async def test_either_store_verifies_and_shows_an_altered_row(open_replica, clock):
    one, other = [Writer(await open_replica(), clock) for _ in range(2)]
    await one.history()
    await other.note(FIRST, "Zoë 🙂", share=0.1 + 0.2)
    await other.flush()
    report = await one.verify()
    assert (report.broken, report.events, report.uncovered) == ([], 10, {})
    await one.edit(SECOND, event_key(2), text="Other.")
    assert await one.broken() == [SECOND]
