"""Keeps one card in Teams for each record, edited in place."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from hashlib import sha256

import structlog
from pydantic_core import to_json

from bot.calls import Calls, card_calls
from bot.destinations import NO_CHANNEL_SECONDS, Destinations
from cards import draw
from cards.elements import Json, message
from cards.links import Links
from clients.teams import TIMEOUT, Forbidden, Missing, Removed, TeamsClient
from domain.approval import Approval
from domain.base import fingerprint
from domain.digest import Digest
from domain.incident import Incident
from domain.record import CardPlace, Priority, Record
from domain.send_budget import NEW, Posting, Share, share_for
from pipelines.card_links import CardLinks
from store.change import CARD, Change
from store.contract import Unavailable
from store.jobs import GiveUp, Job, JobKind, Later, Payload
from store.records import Records

log = structlog.get_logger()


class EditInDoubt(Payload):
    unconfirmed: str | None
    """The edit's fingerprint, if it is known."""


RECHECK = JobKind("card.recheck", "cards", attempts=30, payload=EditInDoubt)
"""Teams has no conditional edit, so an edit that was never confirmed may land on top of a newer one."""
RECHECK_AFTER = timedelta(seconds=(TIMEOUT.total or 0) + 5)
RELINK = JobKind("card.relink", "cards", attempts=30)
"""Waits for the cards that a card names to be posted, then has it drawn again with their links."""
RELINK_SECONDS = (1, 60)
WAIT_FOR_THREAD = timedelta(seconds=10)


def _fingerprint(activity: Json) -> str:
    return sha256(to_json(activity)).hexdigest()[:32]


def _card_is_coming(record: Record) -> bool:
    return record.card is None and CARD.name in record.syncing


def _drawn(record: Record, links: Links, console: str | None) -> Json:
    try:
        return message(draw(record, links, console))
    except Exception as error:  # a card is a pure function, so another attempt would fail too
        raise GiveUp(f"the card could not be drawn: {error!r}") from error


class Publisher:
    def __init__(
        self,
        records: Records,
        kinds: Iterable[type[Record]],
        destinations: Destinations,
        teams: TeamsClient,
        calls: Calls,
        links: CardLinks,
    ) -> None:
        self._records = records
        self._kinds = {kind.kind: kind for kind in kinds}
        self._destinations = destinations
        self._throttle = destinations.throttle
        self._teams = teams
        self._calls = calls
        self._links = links

    async def publish(self, job: Job) -> None:
        record = await self._record(job)
        if record is None or (record.queued_as is not None and record.queued_as < job.priority):
            return
        async with self._calls.by_card(job, record):
            await self._bring_up_to_date(job, record)

    async def _bring_up_to_date(self, job: Job, record: Record) -> None:
        place, digest = record.card, None if record.card else await self._fold(record)
        if digest is not None or (priority := record.card_priority) is None:
            await self._note(record, place, digest)
            return
        if place:
            await self._throttle.wait_for_room(place.channel, share_for(record, priority, edit=True))
        elif not await self._destinations.usable(record):
            if not (isinstance(record, Digest) and await self._destinations.gone(record.channel)):
                raise Later(NO_CHANNEL_SECONDS)
            await self._note(record, None)
            return
        named = await self._links.named(record)
        activity = _drawn(
            await self._records.whole(record), await self._links.to(named), self._links.page_of(record)
        )
        await self._send(job, record, priority, activity)
        if any(map(_card_is_coming, named)):
            relink = RELINK.job(job.partition, Payload(), self._records.clock())
            await self._records.store.commit(job.partition, [], [relink])

    async def _send(self, job: Job, record: Record, priority: Priority, activity: Json) -> None:
        place, shown = record.card, _fingerprint(activity)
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
        due = self._records.clock() + RECHECK_AFTER
        recheck = RECHECK.job(job.partition, EditInDoubt(unconfirmed=unconfirmed), due)
        await self._records.store.commit(job.partition, [], [recheck])

    async def recheck(self, job: Job) -> None:
        if await self._record(job):
            await self._resend_unless(job, RECHECK.read(job).unconfirmed)

    async def relink(self, job: Job) -> None:
        if (record := await self._record(job)) is None:
            return
        named = await self._links.named(record)
        if any(map(_card_is_coming, named)):
            least, most = RELINK_SECONDS
            raise Later(min(max((self._records.clock() - job.due).total_seconds() / 2, least), most))
        activity = _drawn(
            await self._records.whole(record), await self._links.to(named), self._links.page_of(record)
        )
        await self._resend_unless(job, _fingerprint(activity))

    async def _resend_unless(self, job: Job, shown: str | None) -> None:
        """A fingerprint that matches no card has the card sent again."""

        def doubt(change: Change[Record]) -> None:
            if (place := change.record.card) and place.shown != shown:
                place.shown = job.id

        await self._records.update(self._kinds[job.record_kind], job.record_id, doubt)

    async def _fold(self, record: Record) -> str | None:
        """Shows a record in its channel's digest if the budget is short, and returns the digest's id."""
        line = record.digest_line if record.card_priority is not None else None
        if line is None and record.digest is None:
            return None
        if not (usable := await self._destinations.usable(record)):
            raise Later(NO_CHANNEL_SECONDS)
        channel = usable[0]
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

    async def _post(
        self, job: Job, record: Record, priority: Priority, activity: Json, shown: str
    ) -> CardPlace:
        posting = Posting(f"{job.partition} {record.card.activity if record.card else ''}", job.id)
        share = share_for(record, priority)
        place = await self._post_under_incident(job, record, activity, share, posting)
        place = place or await self._destinations.start_thread(job, record, activity, share, posting)
        return place.model_copy(update={"shown": shown})

    async def _post_under_incident(
        self, job: Job, record: Record, activity: Json, share: Share, posting: Posting
    ) -> CardPlace | None:
        """None if the card does not belong in an incident's thread, or that is out of reach."""
        if not (isinstance(record, Approval) and record.in_thread and record.incident):
            return None
        incident = await self._records.get(Incident, record.incident)
        if incident and _card_is_coming(incident) and self._records.clock() - job.due < WAIT_FOR_THREAD:
            raise Later(0.5)
        if incident and (thread := incident.card):
            with suppress(Removed, Forbidden, Missing):
                async with self._destinations.sending(thread.channel, share, posting) as service_url:
                    posted = await self._teams.reply(service_url, thread.conversation, activity)
                return thread.model_copy(update={"activity": posted})
        return None

    async def _edit(
        self, job: Job, record: Record, priority: Priority, activity: Json, place: CardPlace
    ) -> CardPlace:
        is_open = record.open_rank is not None
        try:
            share = share_for(record, priority, edit=True)
            async with self._destinations.sending(place.channel, share) as service_url:
                await self._teams.edit(service_url, place.conversation, place.activity, activity)
            return place
        except Removed as error:
            elsewhere = is_open and set(await self._destinations.usable(record)) - {place.channel}
            if not elsewhere and (is_open or not await self._destinations.gone(place.channel)):
                raise Later(NO_CHANNEL_SECONDS) from error
        except Missing:
            log.info("the card was deleted")
        # The card is out of reach. Only a record that still needs people gets another.
        return await self._post(job, record, priority, activity, place.shown) if is_open else place

    async def release(self, job: Job, error: str) -> None:
        """Lets the record's next change try its card again. If the card was a call, plain words make it."""

        async def release(change: Change[Record]) -> None:
            record = change.record
            record.syncing = [name for name in record.syncing if name != CARD.name]
            record.queued_as = None
            change.event("card-failed", f"The card could not be sent: {error}")
            if (
                isinstance(record, Incident)
                and card_calls(record)
                and await change.first(f"plain call {record.severity}")
            ):
                text = f"{record.id} is Sev{record.severity}: {record.title}. Its card could not be posted."
                change.announce(text, record.commanders)

        await self._records.update(self._kinds[job.record_kind], job.record_id, release, quiet=True)

    async def _record(self, job: Job) -> Record | None:
        return await self._records.get(self._kinds[job.record_kind], job.record_id)
