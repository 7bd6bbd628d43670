"""Asks Teams for the names of role members whom the settings give by id alone."""

from contextlib import suppress

from clients.teams import Forbidden, Missing, Removed, TeamsClient, Throttled, Unacceptable
from domain.base import shorten
from domain.people import LONGEST_NAME, Person
from pipelines.channels import Channels
from pipelines.on_call.roster import Roster
from store.jobs import Job, Later

CHANNELS_ASKED = 10


class Names:
    def __init__(self, channels: Channels, teams: TeamsClient, roster: Roster) -> None:
        self._roster = roster
        self._channels = channels
        self._teams = teams

    async def look_up(self, job: Job) -> None:
        await self._roster.load()
        directory = await self._channels.directory()
        asked = [(url, one) for one in directory.defaults() if (url := directory.service_url(one))]
        for member in self._channels.roles.unnamed():
            for service_url, channel in asked[:CHANNELS_ASKED]:
                if name := await self._name_in(service_url, channel, member):
                    await self._channels.learn_name(Person(id=member, name=shorten(name, LONGEST_NAME)))
                    break

    async def _name_in(self, service_url: str, channel: str, member: str) -> str | None:
        try:
            with suppress(Missing, Removed, Forbidden, Unacceptable):
                return await self._teams.name_of(service_url, channel, member)
        except Throttled as throttled:
            raise Later(throttled.seconds) from throttled
        return None
