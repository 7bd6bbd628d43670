"""Remembers where the bot can post, what its people are called, and which record each thread is about."""

from domain.base import Value
from domain.people import Person
from domain.record import Record
from domain.roles import Roles
from domain.routing import Channel, Directory
from store.change import Change
from store.jobs import JobKind
from store.links import Links
from store.records import Records

ONLY = "teams"
LOOK_UP_NAMES = JobKind("names", "calls")


class Subject(Value):
    kind: str
    id: str


def _lose(change: Change[Directory], channel: str, reason: str) -> Channel:
    known = change.record.channels.setdefault(channel, Channel(service_url=""))
    if not known.removed:
        known.removed, known.probes, known.tried_at = True, 0, change.now
        change.event("removed", f"The bot can no longer post in {channel}: {reason}.")
    known.lost_at, known.reason = known.lost_at or change.now, reason
    return known


def _regain(change: Change[Directory], channel: str) -> None:
    known = change.record.channels[channel]
    if known.removed:
        known.removed, known.lost_at, known.reason = False, None, ""
        change.event("added", f"The bot can post in {channel}.")


class Channels:
    def __init__(self, records: Records, roles: Roles | None = None) -> None:
        self.roles = roles or Roles({})
        self._records = records
        self._threads = Links(records.store, "thread", Subject)

    async def directory(self) -> Directory:
        """Reading it also gives the roles any names that another replica has learnt."""
        directory = await self._records.get(Directory, ONLY) or self._empty()
        self.roles.learn(directory.names)
        self.roles.teams_ids |= directory.teams_ids
        return directory

    async def heard_from(
        self, channel: str, service_url: str, installed: bool = False, group: str | None = None
    ) -> None:
        def note(change: Change[Directory]) -> None:
            known = change.record.channels.setdefault(channel, Channel(service_url="", removed=True))
            if known.removed and self.roles.unnamed():
                change.job(LOOK_UP_NAMES)
            known.service_url = service_url
            known.group = group or known.group
            known.installed |= installed
            _regain(change, channel)

        await self._records.update(Directory, ONLY, note, create=self._empty)

    async def removed_from(self, channel: str) -> None:
        """Teams has said that the bot was taken out."""

        def note(change: Change[Directory]) -> None:
            _lose(change, channel, "the bot was removed").installed = False

        await self._records.update(Directory, ONLY, note, create=self._empty)

    async def refused_by(self, channel: str, reason: str) -> None:
        await self._records.update(Directory, ONLY, lambda change: _lose(change, channel, reason))

    async def regained(self, channel: str) -> None:
        await self._records.update(Directory, ONLY, lambda change: _regain(change, channel))

    async def take_probe(self, channel: str) -> bool:
        """True for the one caller that may now try a lost channel, and for all once it is back."""

        def take(change: Change[Directory]) -> bool:
            known = change.record.channels[channel]
            if known.removed:
                if not known.probe_due(change.now):
                    return False
                known.probes, known.tried_at = known.probes + 1, change.now
            return True

        return (await self._records.update(Directory, ONLY, take))[1]

    async def look_up_names(self) -> None:
        """Has Teams asked for the names that are still unknown."""
        if (await self.directory()).channels and self.roles.unnamed():
            await self._records.update(Directory, ONLY, lambda change: change.job(LOOK_UP_NAMES))

    async def members_changed(self) -> None:
        """As `look_up_names`, but as a change, so that it cannot miss an installation under way."""
        await self._records.update(Directory, ONLY, lambda one: one.job(LOOK_UP_NAMES), create=self._empty)

    async def learn_name(self, person: Person) -> None:
        def note(change: Change[Directory]) -> None:
            change.record.names[person.id] = person.name

        if self.roles.is_news(person):
            directory, _ = await self._records.update(Directory, ONLY, note, create=self._empty)
            self.roles.learn(directory.names)

    async def learn_teams_id(self, person: Person, teams_id: str) -> None:
        def note(change: Change[Directory]) -> None:
            change.record.teams_ids[person.id] = teams_id

        if self.roles.is_new_teams_id(person, teams_id):
            await self._records.update(Directory, ONLY, note, create=self._empty, quiet=True)
            self.roles.teams_ids[person.id] = teams_id

    async def open_thread(self, conversation: str, record: Record) -> None:
        await self._threads.set(conversation, Subject(kind=record.kind, id=record.id))

    async def close_thread(self, record: Record) -> None:
        if record.card:
            await self._threads.remove_if(record.card.conversation, Subject(kind=record.kind, id=record.id))

    async def subject_of(self, conversation: str) -> Subject | None:
        return await self._threads.get(conversation)

    def _empty(self) -> Directory:
        return Directory(id=ONLY, created_at=self._records.clock())
