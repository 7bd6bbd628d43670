"""Keeps one card in Teams for each record, edited in place, and posts the replies under it."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from hashlib import sha256

import structlog
from pydantic_core import to_json

from bot.throttle import Throttle
from cards import draw
from cards.elements import Json, message
from cards.notice import notice_card
from clients.teams import TIMEOUT, Missing, Removed, TeamsClient
from domain.base import fingerprint
from domain.digest import Digest
from domain.people import Person
from domain.record import CardPlace, Priority, Record
from domain.routing import Route, route_of
from domain.send_budget import NEW, Posting, share_for
from handlers.teams.outbox import ANSWER, Address
from pipelines.channels import Channels
from store.change import CARD, REPLY, Change
from store.contract import Unavailable
from store.jobs import GiveUp, Job, JobHandler, JobKind, Later
from store.records import Records

log = structlog.get_logger()

NO_CHANNEL_SECONDS = 3
CARD_PENDING_SECONDS = 1

RECHECK = JobKind("card.recheck", "cards", attempts=30)
"""Teams has no conditional edit, so an edit that was never confirmed may land on top of a newer one."""
RECHECK_AFTER = timedelta(seconds=(TIMEOUT.total or 0) + 5)


class Publisher:
    def __init__(
        self,
        records: Records,
        kinds: Iterable[type[Record]],
        channels: Channels,
        teams: TeamsClient,
        routes: Sequence[Route],
        default_channel: str | None,
    ) -> None:
        self._records = records
        self._kinds = {kind.kind: kind for kind in kinds}
        self._channels = channels
        self._teams = teams
        self._routes = routes
        self._default_channel = default_channel
        self._throttle = Throttle(records)
        self.jobs = [
            JobHandler(CARD, self._publish, self._release),
            JobHandler(RECHECK, self._recheck),
            JobHandler(REPLY, self._reply),
            JobHandler(ANSWER, self._answer),
        ]

    async def _publish(self, job: Job) -> None:
        record = await self._record(job)
        if record is None or (record.queued_as is not None and record.queued_as < job.priority):
            return
        place, digest = record.card, None if record.card else await self._fold(record)
        if digest is not None or (priority := record.card_priority) is None:
            await self._note(record, place, digest)
            return
        if place:
            await self._throttle.wait_for_room(place.channel, share_for(record, priority, edit=True))
        activity = message(draw(await self._records.whole(record)))
        shown = sha256(to_json(activity)).hexdigest()[:32]
        if place is None:
            await self._note(record, await self._post(job, record, priority, activity, shown))
        elif place.shown == shown and not job.retried:
            await self._note(record, place)
        else:
            async with self._in_doubt(job, shown):
                edited = place.model_copy(update={"shown": shown})
                edited = await self._edit(job, record, priority, activity, edited)
                if job.retried:
                    await self._recheck_later(job, None)
                await self._note(record, edited)

    @asynccontextmanager
    async def _in_doubt(self, job: Job, shown: str) -> AsyncIterator[None]:
        """If its lease was lost, a job that fails mid-edit has no next attempt that could mend the card."""
        try:
            yield
        except (Later, GiveUp):
            raise
        except BaseException:
            # The worker may learn that the lease is lost, and cancel this job, during the commit.
            with suppress(Unavailable):
                await asyncio.shield(self._recheck_later(job, shown))
            raise

    async def _note(self, seen: Record, place: CardPlace | None, digest: str | None = None) -> None:
        def note(latest: Record) -> bool:
            latest.digest = digest
            if latest.card == seen.card:
                latest.card = place
            # If two workers both posted a first card, the one stored first is the record's.
            # If both edited it, nobody knows which edit landed last.
            elif latest.card and seen.card and latest.card != place:
                latest.card.shown = ""
                return True
            return False

        await self._records.synced(seen, CARD, note)

    async def _recheck_later(self, job: Job, unconfirmed: str | None) -> None:
        """`unconfirmed` is the fingerprint of the edit in doubt, if it is known."""
        due, args = self._records.clock() + RECHECK_AFTER, {"unconfirmed": unconfirmed}
        recheck = Job(kind=RECHECK.name, lane=RECHECK.lane, partition=job.partition, due=due, args=args)
        await self._records.store.commit(job.partition, [], [recheck])

    async def _recheck(self, job: Job) -> None:
        """A fingerprint that matches no card has the card sent again."""

        def doubt(change: Change[Record]) -> None:
            if (place := change.record.card) and place.shown != job.args["unconfirmed"]:
                place.shown = job.id

        if await self._record(job):
            await self._records.update(self._kinds[job.record_kind], job.record_id, doubt)

    async def _fold(self, record: Record) -> str | None:
        """Shows a record in its channel's digest if the budget is short, and returns the digest's id."""
        line = record.digest_line if record.card_priority is not None else None
        if line is None and record.digest is None:
            return None
        channel, _ = await self._destination(record)
        if not (record.digest or await self._throttle.shortage(channel, NEW[Priority.LOW])):
            return None
        now = self._records.clock()
        digest = record.digest or f"{fingerprint(channel)}-{now:%Y%m%d%H}"

        async def show(change: Change[Digest]) -> None:
            change.record.show(record.id, line or "now has its own card", await change.first(record.id))

        await self._records.update(
            Digest, digest, show, create=lambda: Digest(id=digest, created_at=now, channel=channel)
        )
        return digest if line else None

    async def _destination(self, record: Record) -> tuple[str, str]:
        """The channel for a new card, and its service URL. With no channel, the job waits."""
        directory = await self._channels.directory()
        route = route_of(self._routes, record)
        wanted = record.channel if isinstance(record, Digest) else route.channel if route else None
        channel = directory.choose(wanted, self._default_channel)
        if channel is None or (service_url := directory.service_url(channel)) is None:
            raise Later(NO_CHANNEL_SECONDS)
        return channel, service_url

    async def _post(
        self, job: Job, record: Record, priority: Priority, activity: Json, shown: str
    ) -> CardPlace:
        channel, service_url = await self._destination(record)
        try:
            posting = Posting(f"{job.partition} {record.card.activity if record.card else ''}", job.id)
            async with self._throttle.slot(channel, share_for(record, priority), posting):
                conversation, posted = await self._teams.start_thread(service_url, channel, activity)
        except (Removed, Missing) as error:
            await self._lose(channel, error)
            raise Later(0) from error
        await self._channels.open_thread(conversation, record)
        return CardPlace(channel=channel, conversation=conversation, activity=posted, shown=shown)

    async def _edit(
        self, job: Job, record: Record, priority: Priority, activity: Json, place: CardPlace
    ) -> CardPlace:
        if service_url := (await self._channels.directory()).service_url(place.channel):
            try:
                async with self._throttle.slot(place.channel, share_for(record, priority, edit=True)):
                    await self._teams.edit(service_url, place.conversation, place.activity, activity)
                return place
            except Removed as error:
                await self._lose(place.channel, error)
            except Missing:
                log.info("the card was deleted")
        # The card is out of reach. Only a record that still needs people gets another.
        return (
            place
            if record.open_rank is None
            else await self._post(job, record, priority, activity, place.shown)
        )

    async def _release(self, job: Job, error: str) -> None:
        """Lets the record's next change try its card again."""

        def release(change: Change[Record]) -> None:
            change.record.syncing = [name for name in change.record.syncing if name != CARD.name]
            change.record.queued_as = None
            change.event("card-failed", f"The card could not be sent: {error}")

        await self._records.update(self._kinds[job.record_kind], job.record_id, release, quiet=True)

    async def _reply(self, job: Job) -> None:
        record = await self._record(job)
        if record is None or (record.card is None and CARD.name not in record.syncing):
            return
        if record.card is None:
            raise Later(CARD_PENDING_SECONDS)
        if service_url := (await self._channels.directory()).service_url(record.card.channel):
            card = notice_card(job.args["text"], [Person(**person) for person in job.args["mention"]])
            address = Address(service_url=service_url, conversation=record.card.conversation)
            await self._send(
                address, card, Priority.URGENT if record.card_priority is Priority.URGENT else Priority.HIGH
            )

    async def _answer(self, job: Job) -> None:
        await self._send(Address(**job.args["address"]), job.args["card"], Priority.HIGH)

    async def _send(self, to: Address, card: Json, priority: Priority) -> None:
        try:
            async with self._throttle.slot(to.conversation.partition(";")[0], NEW[priority]):
                await self._teams.reply(to.service_url, to.conversation, message(card), to.only_to)
        except (Removed, Missing) as error:
            log.warning("nowhere to reply", error=str(error))

    async def _lose(self, channel: str, error: Exception) -> None:
        log.warning("the bot cannot post in a channel", channel=channel, error=str(error))
        await self._channels.removed_from(channel)

    async def _record(self, job: Job) -> Record | None:
        return await self._records.get(self._kinds[job.record_kind], job.record_id)
