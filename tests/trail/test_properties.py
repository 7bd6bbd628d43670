import asyncio
import json
from datetime import timedelta, timezone
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import example, given, settings
from hypothesis import strategies as st

from domain.follow_up import FollowUp
from store.checkpoints import CHECKPOINTS
from tests.support.clock import MovableClock
from tests.support.trail import FIRST, SECOND, THIRD, Writer, verified, writing

TEXTS = st.text(st.characters(codec="utf-8"), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=4,
)
STEPS = st.tuples(
    st.sampled_from(["note", "quiet", "amend", "finish", "flush", "crash", "sweep", "clock"]),
    st.integers(0, 1),
    st.sampled_from([FIRST, SECOND, THIRD]),
    TEXTS,
    VALUES,
)


async def take(writers, clock, what, replica, name, text, value):
    writer = writers[replica]
    if await writer.records.get(FollowUp, name.partition(":")[2]) is None:
        return
    match what:
        case "note" | "quiet":
            await writer.note(name, text, what == "quiet", value=value)
        case "amend":
            await writer.change(name, lambda change: setattr(change.record, "text", text))
        case "finish":
            await writer.finish(name)
        case "flush":
            await writer.flush()
        case "crash":
            writers[replica] = Writer(writer.store, clock)
        case "sweep":
            clock.advance(days=8)
            await writer.sweep(name)
        case "clock":
            zone = timezone(timedelta(minutes=330))
            writer.records.clock = lambda: clock().astimezone(zone).replace(microsecond=0)


@settings(max_examples=40)
@given(st.lists(STEPS, max_size=14))
@example([("note", 0, FIRST, "\u2028\r\x00é", [float("nan"), float("inf"), -0.0, 1e22, 1e-7, 10**30, 1.0])])
def test_any_honest_history_verifies_as_a_store_and_as_an_export(steps):
    async def check(folder, clock):
        async with writing(folder, clock) as first:
            await first.history()
            writers = [first, Writer(first.store, clock)]
            for step in steps:
                await take(writers, clock, *step)
            report = await first.verify()
            assert report.broken == []
            assert verified(await first.export()) == report

    with TemporaryDirectory() as folder:
        asyncio.run(check(Path(folder), MovableClock()))


def mutations(value):
    """The value with one of its leaves changed, for each leaf."""
    if isinstance(value, dict) and value:
        yield from (value | {key: other} for key in value for other in mutations(value[key]))
    elif isinstance(value, str):
        yield from (value[:3] + ("1" if value[3:4] != "1" else "2") + value[4:], None)
    else:
        yield from (value + 1, value - 1) if isinstance(value, int) else ({"added": 1},)


async def test_any_one_mutation_of_a_covered_row_is_found_and_names_its_record(trail):
    covered = {*FollowUp.decisions_in, "id", "event_count", "last_hash"}
    tried = 0
    for row in await trail.store.rows(SECOND):
        stored = json.loads(row.value)
        part = {key: value for key, value in stored.items() if row.key != "record" or key in covered}
        for mutated in [None, *(stored | one for one in mutations(part))]:
            await trail.put(SECOND, row.key, mutated)
            assert await trail.broken() == [SECOND], (row.key, mutated)
            tried += 1
        await trail.put(SECOND, row.key, stored)
    assert (tried > 70, await trail.broken()) == (True, [])


@settings(max_examples=40)
@given(st.sampled_from([FIRST, SECOND, THIRD, CHECKPOINTS]), st.integers(0, 2), st.randoms())
def test_any_one_changed_character_of_an_event_or_a_checkpoint_is_found(name, place, random):
    async def check(folder):
        async with writing(folder, MovableClock()) as writer:
            await writer.history()
            row = (await writer.store.rows(name, "signed/" if name == CHECKPOINTS else "event/"))[place]
            stored = json.loads(row.value)
            field = random.choice(["text"] if name == CHECKPOINTS else ["text", "type", "hash", "decided"])
            at = int(random.random() * (len(stored[field]) - 1))
            await writer.edit(name, row.key, **{field: f"{stored[field][:at]}~{stored[field][at + 1 :]}"})
            assert await writer.broken() == [f"checkpoint {place + 1}" if name == CHECKPOINTS else name]

    with TemporaryDirectory() as folder:
        asyncio.run(check(Path(folder)))
