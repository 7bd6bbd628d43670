"""Picks the channel for a message, and keeps track of the channels that refuse the bot."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta

import structlog

from bot.throttle import Throttle
from cards.elements import Json
from clients.teams import Forbidden, Removed, TeamsClient
from domain.digest import Digest
from domain.incident import Incident
from domain.notice import Notice
from domain.record import CardPlace, Record
from domain.routing import Route, route_of
from domain.send_budget import Posting, Share
from pipelines.channels import Channels
from store.jobs import Job, Later
from store.records import Records

log = structlog.get_logger()

NO_CHANNEL_SECONDS = 2
FORBIDDEN_FOR = timedelta(seconds=10)
"""After this long, a message that is forbidden in one place may go to the next."""
GONE_AFTER = timedelta(days=1)


class Destinations:
    def __init__(
        self,
        records: Records,
        channels: Channels,
        teams: TeamsClient,
        routes: Sequence[Route],
        default_channel: str | None,
        stakeholders_channel: str | None = None,
    ) -> None:
        self.throttle = Throttle(records)
        self._clock = records.clock
        self._channels = channels
        self._teams = teams
        self._routes = routes
        self._default_channel = default_channel
        self._stakeholders_channel = stakeholders_channel

    async def usable(self, record: Record) -> list[str]:
        """The channels that may have this record's card and are worth a try now, best first."""
        directory = await self._channels.directory()
        first, *spare = directory.defaults(self._default_channel, self._routes) or [""]
        allowed = [
            one for one in (first, *(one for one in spare if one != self._stakeholders_channel)) if one
        ]
        if isinstance(record, Digest | Notice) and record.channel:
            allowed = [record.channel]
        elif (route := self._route(record)) and route.channel:
            allowed = [route.channel, *(allowed if route.fallback else ())]
        return [one for one in dict.fromkeys(allowed) if directory.worth_trying(one, self._clock())]

    def _route(self, record: Record) -> Route | None:
        """An incident that has been on a private route stays in that route's channel."""
        been_on = record.routes if isinstance(record, Incident) else ()
        private = (one for one in self._routes if one.private and one.key in been_on)
        return next(private, None) or route_of(self._routes, record)

    async def gone(self, channel: str) -> bool:
        """Whether it has been lost for so long that only open records and calls still wait for it."""
        known = (await self._channels.directory()).channels.get(channel)
        return bool(known and known.lost_at and self._clock() - known.lost_at > GONE_AFTER)

    async def start_thread(
        self, job: Job, record: Record, activity: Json, share: Share, posting: Posting | None = None
    ) -> CardPlace:
        """Posts in the first channel that takes it. With none, the job waits."""
        for channel in (usable := await self.usable(record)):
            try:
                async with self.sending(channel, share, posting) as service_url:
                    conversation, posted = await self._teams.start_thread(service_url, channel, activity)
            except Removed:
                continue
            except Forbidden:
                if channel == usable[-1] or self._clock() - job.due < FORBIDDEN_FOR:
                    raise
                continue
            await self._channels.open_thread(conversation, record)
            return CardPlace(channel=channel, conversation=conversation, activity=posted, shown="")
        raise Later(NO_CHANNEL_SECONDS)

    @asynccontextmanager
    async def sending(self, channel: str, share: Share, posting: Posting | None = None) -> AsyncIterator[str]:
        """Wraps one call to a channel, and gives its service URL. Raises Removed while the channel is lost.

        Now and then one call to a lost channel is let through, as a probe.
        """
        directory = await self._channels.directory()
        service_url, lost = directory.address(channel), directory.is_lost(channel)
        if service_url is None or not directory.worth_trying(channel, self._clock()):
            raise Removed("the channel is lost")
        async with self.throttle.slot(channel, share, posting):
            if lost and not await self._channels.take_probe(channel):
                raise Removed("another job is probing the channel")
            try:
                yield service_url
            except Removed as error:
                log.warning("the bot cannot post in a channel", channel=channel, error=str(error))
                await self._channels.refused_by(channel, error.code)
                raise
        if lost:
            log.info("the bot can post in a channel again", channel=channel)
            await self._channels.regained(channel)
