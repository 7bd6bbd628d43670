"""Who is on call when: shifts from a pattern or from a calendar, with covers laid over them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from domain.base import Value
from domain.people import Person, bare
from domain.record import PERSON, Record, each, fields

LOOK_AHEAD = timedelta(days=35)

# PagerDuty's and Opsgenie's titles hold the schedule's name too, which may hold a person's.
_TITLES = re.compile(r"On Call - (.+?)(?: - .*)?|(.+?) \(user\) is on call.*", re.DOTALL)


class Shift(NamedTuple):
    start: datetime
    end: datetime
    people: tuple[Person, ...]
    """Nobody, in a gap."""


class Entry(Value):
    """An event of a calendar feed, as the feed has it."""

    start: datetime
    end: datetime
    title: str
    attendees: list[str] = []


class Cover(Value):
    person: Person
    start: datetime
    end: datetime
    by: Person


class Rota(Record):
    """What is stored of a rotation. Its id is the rotation's name."""

    kind = "rota"
    audited = True
    expires = False
    decisions_in = fields(covers=each("start end", person=PERSON, by=PERSON))

    covers: list[Cover] = []
    """Where they overlap, the last stands."""
    entries: list[Entry] = []
    read_at: datetime | None = None
    tried_at: datetime | None = None
    error: str = ""
    """Why the feed's last reading failed."""
    on_call: list[str] | None = None
    """The ids of those who were last handed the duty."""
    check_at: datetime | None = None


@dataclass(frozen=True)
class Pattern:
    """People take turns by the wall clock, so 09:00 stays 09:00 when the clocks change."""

    first: datetime
    """The first hand-over, without a zone."""
    length: timedelta


@dataclass
class Rotation:
    name: str
    people: Sequence[Person]
    zone: ZoneInfo
    pattern: Pattern | None = None
    """None if a calendar has the shifts."""
    known_as: dict[str, Person] = field(default_factory=dict)
    """By each name or address that a calendar may use."""
    covers: Sequence[Cover] = ()
    calendar: Sequence[Shift] = ()
    unknown: Sequence[Entry] = ()
    """The calendar's entries that name none of the people."""

    def follow(self, rota: Rota) -> None:
        shifts = [Shift(one.start, one.end, self.named_in(one)) for one in rota.entries]
        self.covers, self.calendar = rota.covers, shifts
        self.unknown = [entry for entry, shift in zip(rota.entries, shifts, strict=True) if not shift.people]

    def named_in(self, entry: Entry) -> tuple[Person, ...]:
        """The title counts first, since a meeting's attendees can be the whole team."""
        if known := _TITLES.fullmatch(entry.title):
            name = bare(known[1] or known[2])
            named = [person for one, person in self.known_as.items() if bare(one) == name]
        else:
            named, text = [], entry.title
            for one in sorted(self.known_as, key=len, reverse=True):
                text, found = re.subn(rf"(?i)(?<![\w.@]){re.escape(one)}(?![\w@]|\.\w)", " ", text)
                named += [self.known_as[one]] if found else []
        invited = {one.casefold() for one in entry.attendees}
        named = named or [person for one, person in self.known_as.items() if one.casefold() in invited]
        return _distinct(named)

    def on_call(self, at: datetime) -> tuple[Person, ...]:
        return self.shifts(at, at + timedelta(microseconds=1))[0].people

    def shifts(self, start: datetime, end: datetime) -> list[Shift]:
        """Every moment from `start` to `end` in exactly one shift, in order. Gaps are among them."""
        planned = list(self._turns(self.pattern, start, end)) if self.pattern else self.calendar
        planned = [one for one in planned if one.start < end and one.end > start]
        covers = [Shift(one.start, one.end, (one.person,)) for one in self.covers]
        edges = {at for one in (*planned, *covers) for at in (one.start, one.end) if start < at < end}
        shifts: list[Shift] = []
        for since, until in pairwise(sorted({start, end, *edges})):
            holding = [one for one in covers if one.start <= since < one.end][-1:]
            holding = holding or [one for one in planned if one.start <= since < one.end]
            people = _distinct(person for one in holding for person in one.people)
            if shifts and _ids(shifts[-1].people) == _ids(people):
                since = shifts.pop().start
            shifts.append(Shift(since, until, people))
        return shifts

    def gaps(self, start: datetime, end: datetime) -> list[Shift]:
        return [one for one in self.shifts(start, end) if not one.people]

    def _turns(self, pattern: Pattern, start: datetime, end: datetime) -> Iterator[Shift]:
        """A hand-over in a skipped hour comes an hour later. In a repeated hour it comes the first time."""

        def hand_over(turn: int) -> datetime:
            return (pattern.first + turn * pattern.length).replace(tzinfo=self.zone).astimezone(UTC)

        early = start.astimezone(self.zone).replace(tzinfo=None) - timedelta(hours=3)
        for turn in count(max((early - pattern.first) // pattern.length, 0)):
            if (since := hand_over(turn)) >= end:
                return
            yield Shift(since, hand_over(turn + 1), (self.people[turn % len(self.people)],))


def _distinct(people: Iterable[Person]) -> tuple[Person, ...]:
    return tuple({one.id: one for one in people}.values())


def _ids(people: Iterable[Person]) -> set[str]:
    return {one.id for one in people}
