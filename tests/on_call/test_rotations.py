"""Shifts, across changes of the clocks, and calendars as their makers write them."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from clients.calendar import CalendarSettings, entries_in
from clients.failures import CallFailed
from domain.people import Person
from domain.rotation import Cover, Entry, Pattern, Rota, Rotation
from pipelines.on_call.settings import RotationSettings
from tests.support.on_call import FIRST, rotation

PEOPLE = [Person(id=str(n), name=f"Engineer {n}") for n in range(3)]
CHANGES = [
    ("Europe/Berlin", date(2027, 3, 28)),
    ("Europe/Berlin", date(2027, 10, 31)),
    ("America/New_York", date(2027, 3, 14)),
    ("America/New_York", date(2027, 11, 7)),
    ("America/Santiago", date(2027, 9, 5)),
    ("Australia/Lord_Howe", date(2027, 4, 4)),
    ("Australia/Lord_Howe", date(2027, 10, 3)),
    ("Asia/Kolkata", date(2027, 6, 1)),
]


@st.composite
def around_a_change(draw, hours=(1, 2, 6, 8, 12, 24, 168)):
    zone, day = draw(st.sampled_from(CHANGES))
    at = time(draw(st.sampled_from([0, 1, 2, 3, 9, 23])), draw(st.sampled_from([0, 30])))
    first = datetime.combine(day - timedelta(days=draw(st.integers(20, 900))), at)
    pattern = Pattern(first, timedelta(hours=draw(st.sampled_from(hours))))
    middle = datetime.combine(day, time(), UTC)
    return (
        Rotation("team", PEOPLE, ZoneInfo(zone), pattern),
        middle - timedelta(days=2),
        middle + timedelta(days=2),
    )


@given(around_a_change(), st.integers(0, 4 * 24 * 60 - 1))
def test_exactly_one_person_is_on_call_whichever_way_it_is_asked(drawn, minute):
    team, start, end = drawn
    shifts, at = team.shifts(start, end), start + timedelta(minutes=minute)
    assert (shifts[0].start, shifts[-1].end) == (start, end)
    assert all(one.end == later.start for one, later in pairwise(shifts))
    assert {len(one.people) for one in shifts} == {1}
    assert [one.people for one in shifts if one.start <= at < one.end] == [team.on_call(at)]


@given(around_a_change(hours=(6, 12, 24)))
def test_hand_overs_keep_to_the_wall_clock_and_to_the_order(drawn):
    team, start, end = drawn
    shifts, pattern = team.shifts(start, end), team.pattern
    late = Counter()
    for before, shift in pairwise(shifts):
        assert PEOPLE.index(shift.people[0]) == (PEOPLE.index(before.people[0]) + 1) % 3
        late[(shift.start.astimezone(team.zone).replace(tzinfo=None) - pattern.first) % pattern.length] += 1
    skipped = {by: times for by, times in late.items() if by}
    assert sum(skipped.values()) <= 1
    assert all(by <= timedelta(hours=1) for by in skipped)


@given(around_a_change(), st.integers(0, 5000), st.integers(1, 3000))
def test_a_cover_changes_its_own_time_and_no_other(drawn, offset, minutes):
    team, start, _ = drawn
    since = start + timedelta(minutes=offset)
    until, tick = since + timedelta(minutes=minutes), timedelta(seconds=1)
    outside = [team.on_call(since - tick), team.on_call(until)]
    guest = Person(id="guest", name="Guest")
    team.covers = [Cover(person=guest, start=since, end=until, by=guest)]
    assert team.on_call(since) == team.on_call(until - tick) == (guest,)
    assert [team.on_call(since - tick), team.on_call(until)] == outside


def test_nine_stays_nine_in_summer():
    team = Rotation(
        "team",
        PEOPLE,
        ZoneInfo("Europe/Berlin"),
        Pattern(datetime.combine(date(2027, 3, 22), time(9)), timedelta(7)),
    )
    shifts = team.shifts(datetime(2027, 3, 20, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC))
    assert [(f"{one.start:%d %H}", one.people) for one in shifts] == [
        ("20 00", ()),
        ("22 08", (PEOPLE[0],)),
        ("29 07", (PEOPLE[1],)),
    ]


def feed(*events, head=""):
    body = "".join(f"BEGIN:VEVENT\nUID:{n}\n{one}\nEND:VEVENT\n" for n, one in enumerate(events))
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{body}END:VCALENDAR\n".replace("\n", "\r\n").encode()


MARCH = datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 10, tzinfo=UTC)
DAY = "DTSTART;VALUE=DATE-TIME:20270302T080000Z\nDTEND;VALUE=DATE-TIME:20270303T080000Z\n"
KNOWN = {"Kim": PEOPLE[0], "Kim Süd": PEOPLE[1], "third@example.com": PEOPLE[2]}


def read(content, zone="UTC"):
    team = Rotation("team", PEOPLE, ZoneInfo(zone), known_as=KNOWN)
    team.follow(Rota(id="team", created_at=MARCH[0], entries=entries_in(content, team.zone, *MARCH)))
    return [
        (f"{one.start:%m-%d %H}", f"{one.end:%m-%d %H}", [p.id for p in one.people])
        for one in team.shifts(*MARCH)
        if one.people
    ]


@pytest.mark.parametrize(
    ("event", "who"),
    [
        ("SUMMARY:On Call - Kim Süd - Kim's\n  team\nATTENDEE:other@example.com", ["1"]),
        ("SUMMARY:On Call - T. Hird - Payments\nATTENDEE:Third@Example.com", ["2"]),
        ("SUMMARY:On Call - Kim Nord - Payments", None),
        ("SUMMARY:Kim (user) is on call for schedule: Kim Süd.", ["0"]),
        ("SUMMARY:On-call: KIM SÜD\nATTENDEE;CN=Third:mailto:third@example.com", ["1"]),
        ("SUMMARY:Kim / Kim Süd", ["1", "0"]),
        ("SUMMARY:Kimberley", None),
        ("SUMMARY:Duty\nATTENDEE:MAILTO:third@example.com\nATTENDEE:mailto:kim@example.com", ["2"]),
        ("SUMMARY:Kim\nSTATUS:CANCELLED", None),
    ],
)
def test_an_event_is_the_shift_of_whoever_it_names(event, who):
    assert read(feed(DAY + event)) == ([("03-02 08", "03-03 08", who)] if who else [])


def test_outlooks_repeats_follow_its_own_name_for_a_zone():
    zone = "TZID=W. Europe Standard Time"
    times = f"DTSTART;{zone}:20270322T090000\nDTEND;{zone}:20270322T170000"
    repeat = "RRULE:FREQ=WEEKLY;BYDAY=MO\nEXDATE;TZID=W. Europe Standard Time:20270405T090000"
    content = feed(f"{times}\n{repeat}\nSUMMARY:Kim")
    expected = [("03-22 08", "03-22 16", ["0"]), ("03-29 07", "03-29 15", ["0"])]
    assert read(content) == read(b"\xef\xbb\xbf" + content) == read(content.replace(b"\r", b"")) == expected


def test_a_whole_day_is_the_rotations_own():
    assert read(feed("DTSTART;VALUE=DATE:20270302\nSUMMARY:Kim"), "America/New_York") == [
        ("03-02 05", "03-03 05", ["0"])
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>Sign in</html>",
        feed(DAY + "SUMMARY:Kim")[:-30],
        feed(DAY + "RRULE:FREQ=SECONDLY"),
        feed("DTSTART:soon"),
    ],
)
def test_what_is_no_whole_calendar_is_refused(content):
    with pytest.raises(CallFailed, match="the feed"):
        read(content)


def test_overlapping_entries_put_both_on_call():
    team = Rotation("team", PEOPLE, ZoneInfo("UTC"), known_as=KNOWN)
    entries = [Entry(start=MARCH[0], end=MARCH[1], title=name) for name in ("Kim", "Kim Süd")]
    team.follow(Rota(id="team", created_at=MARCH[0], entries=entries))
    assert team.on_call(MARCH[0]) == tuple(PEOPLE[:2])


def test_webcal_is_https():
    assert CalendarSettings(url=" webcal://host/a ").url.get_secret_value() == "https://host/a"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"time_zone": "Berlin"}, "time_zone"),
        ({"start": None}, "day of the first turn"),
        ({"days": 1, "hours": 12}, "not both"),
        ({"calendar": {"url": "https://host/a"}}, "the calendar has the shifts"),
        ({"people": []}, "people"),
    ],
)
def test_a_rotation_that_cannot_work_is_refused(change, said):
    with pytest.raises(ValidationError, match=said):
        RotationSettings.model_validate(rotation(FIRST) | change)
