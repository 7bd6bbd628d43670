import json

import pytest

from domain.notice import Notice
from tests.support.trail import FIRST, SECOND, verified


def place_of(lines, name, number):
    events = [(f"{one['kind']}:{one['record']}", one.get("number")) for one in map(json.loads, lines)]
    return events.index((name, number))


def named(lines):
    return [name for name, _ in verified(lines).broken]


async def test_a_whole_export_says_what_the_store_does(trail):
    assert verified(await trail.export()) == await trail.verify()


@pytest.mark.parametrize(
    "fields", [{"text": "x"}, {"by_name": "x"}, {"by_id": "x"}, {"at": "2020-01-01T00:00:00Z"}, {"data": {}}]
)
async def test_an_altered_line_names_its_record(trail, fields):
    lines = await trail.export()
    place = place_of(lines, SECOND, 2)
    lines[place] = json.dumps(json.loads(lines[place]) | fields)
    assert named(lines) == [SECOND]


async def test_a_name_cannot_be_put_on_what_nobody_did(trail):
    await trail.change(FIRST, lambda change: change.event("expired", "Expired."))
    *lines, last = await trail.export()
    assert named([*lines, json.dumps(json.loads(last) | {"by_name": "Ana"})]) == [f"line {len(lines) + 1}"]


async def test_any_removed_or_doubled_event_line_names_its_record(trail):
    lines = await trail.export()
    for number in (1, 2, 3):
        place = place_of(lines, SECOND, number)
        assert named(lines[:place] + lines[place + 1 :]) == [SECOND]
        assert named([*lines, lines[place]]) == [SECOND]
    assert named([line for line in lines if json.loads(line)["record"] != "TODO-2"]) == [SECOND]


async def test_a_period_verifies_and_misses_its_first_line_or_its_last(trail, clock):
    since = clock()
    for _ in range(3):
        await trail.note(SECOND)
    await trail.flush()
    until = clock()
    await trail.note(SECOND)
    await trail.flush()
    lines = await trail.export(since, until)
    report = verified(lines)
    assert (report.broken, report.events, report.period) == ([], 3, (since, until))
    assert named(lines[:-1]) == named(lines[:-3] + lines[-2:]) == [SECOND]


async def test_a_period_verifies_wherever_it_is_cut_though_clocks_differ(trail, clock):
    for seconds in (10, 10, -15, 20, -10):
        clock.advance(seconds=seconds)
        await trail.note(FIRST)
    await trail.flush()
    events = [json.loads(line) for line in await trail.export()]
    times = [clock().fromisoformat(one["at"]) for one in events if "at" in one][-7:]
    for place, since in enumerate(times):
        for until in times[place + 1 :]:
            assert named(await trail.export(since, until)) == []


async def test_a_record_that_no_job_has_listed_yet_is_exported(writer, clock):
    notice = Notice(id="new", created_at=clock(), title="New", tone="good", about="a")
    await writer.records.add(notice, lambda change: change.event("posted", "New"))
    await writer.flush()
    report = verified(await writer.export())
    assert (report.broken, report.events) == ([], 1)
