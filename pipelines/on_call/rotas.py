"""Follows each rotation: reads its calendar, takes covers, and notices hand-overs."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import aiohttp
import structlog

from clients.calendar import CalendarSettings, read_calendar
from clients.failures import CallFailed
from domain.errors import Refused
from domain.people import Person
from domain.record import Priority
from domain.rotation import LOOK_AHEAD, Cover, Entry, Rota
from domain.text import duration
from pipelines.on_call.roster import Roster
from pipelines.on_call.timers import leave_to_others, set_timer
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.records import Records

log = structlog.get_logger()


class NewOnCall(Payload):
    person: Person


CHECK_ROTA = JobKind("rota.check", "calls", attempts=30)
HAND_OVER = JobKind("rota.hand-over", "cards", payload=NewOnCall)
LONGEST_COVER = timedelta(days=30)
MOST_COVERS = 50
DAY = timedelta(days=1)


class Rotas:
    def __init__(
        self,
        records: Records,
        roster: Roster,
        calendars: Mapping[str, CalendarSettings],
        session: aiohttp.ClientSession,
    ) -> None:
        self._records = records
        self._roster = roster
        self._rotations = roster.roles.rotations
        self._calendars = calendars
        self._session = session

    async def start(self) -> None:
        """The settings may have changed, so each calendar is read anew."""

        def check_now(change: Change[Rota]) -> None:
            change.record.tried_at = None
            set_timer(change, CHECK_ROTA, change.now)

        for name in self._rotations:
            new = partial(Rota, id=name, created_at=self._records.clock())
            await self._records.update(Rota, name, check_now, create=new, quiet=True)

    async def cover(self, name: str, person: Person, length: timedelta, by: Person, key: str) -> None:
        if not timedelta(minutes=1) <= length <= LONGEST_COVER:
            raise Refused(f"A cover lasts from a minute to {LONGEST_COVER.days} days.")

        async def add(change: Change[Rota]) -> None:
            if not await change.first(f"cover {key}"):
                return
            new = Cover(person=person, start=change.now, end=change.now + length, by=by)
            # An earlier cover goes on afterwards, unless this one is the same person's correction of it.
            earlier = [
                one for one in change.record.covers if one.end > new.end and one.person.id != person.id
            ]
            change.record.covers = [*earlier, new][-MOST_COVERS:]
            change.event("covered", f"{person.name} covers {name} for {duration(length)}.", by)
            self._follow(change)

        await self._records.update(Rota, name, add)
        await self._roster.load([name])

    async def end_covers(self, name: str, by: Person) -> None:
        def end(change: Change[Rota]) -> None:
            if not any(one.end > change.now for one in change.record.covers):
                raise Refused(f"Nobody is covering {name}. /oncall shows who is on call.")
            change.record.covers = []
            change.event("uncovered", f"Ended the cover of {name}.", by)
            self._follow(change)

        await self._records.update(Rota, name, end)
        await self._roster.load([name])

    async def check(self, job: Job) -> None:
        name, now = job.record_id, self._records.clock()
        if (rota := await self._records.require(Rota, name)).check_at != job.due:
            return
        if name not in self._rotations:
            leave_to_others(job, now)
            return
        read = await self._read(name, now) if self._next_reading(rota, now) <= now else None

        def store(change: Change[Rota]) -> None:
            rota = change.record
            if isinstance(read, list):
                rota.entries, rota.read_at, rota.tried_at, rota.error = read, now, now, ""
            elif read:
                rota.tried_at, rota.error = now, read
            self._follow(change)

        await self._records.update(Rota, name, store)
        await self._roster.load([name])

    async def _read(self, name: str, now: datetime) -> list[Entry] | str:
        """The calendar's entries, or why there are none."""
        zone = self._rotations[name].zone
        try:
            return await read_calendar(
                self._session, self._calendars[name], zone, now - DAY, now + LOOK_AHEAD
            )
        except CallFailed as error:
            log.warning("an on-call calendar cannot be read", error=str(error))
            return str(error)

    def _next_reading(self, rota: Rota, now: datetime) -> datetime:
        if (feed := self._calendars.get(rota.id)) is None:
            return now + DAY
        return rota.tried_at + timedelta(minutes=feed.refresh_minutes) if rota.tried_at else now

    def _follow(self, change: Change[Rota]) -> None:
        """Hands the duty to whoever has it now, and sets the timer for the next change."""
        rota, rotation = change.record, replace(self._rotations[change.record.id])
        rotation.follow(rota)
        shift = rotation.shifts(change.now, change.now + DAY)[0]
        ids = [one.id for one in shift.people]
        if rota.on_call != ids:
            people = list(map(self._roster.roles.named, shift.people))
            change.event("handed-over", f"On call: {', '.join(one.name for one in people) or 'nobody'}.")
            for person in people if rota.on_call is not None else ():
                if person.id not in (rota.on_call or ()):
                    change.enqueue(HAND_OVER, NewOnCall(person=person), priority=Priority.HIGH)
            rota.on_call = ids
        set_timer(change, CHECK_ROTA, min(shift.end, self._next_reading(rota, change.now)))
