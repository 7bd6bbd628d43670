"""Posts replies under a record's card, and answers to messages."""

from collections.abc import Iterable

import structlog

from bot.calls import Calls
from bot.destinations import FORBIDDEN_FOR, NO_CHANNEL_SECONDS, Destinations
from cards.elements import Json, message
from cards.notice import notice_card
from clients.teams import Forbidden, Missing, Removed, TeamsClient
from domain.record import Priority, Record
from domain.roles import Roles
from domain.send_budget import NEW, Share, share_for
from handlers.teams.outbox import ANSWER
from store.change import CARD, REPLY, Change
from store.jobs import GiveUp, Job, Later
from store.records import Records

log = structlog.get_logger()

CARD_PENDING_SECONDS = 0.5


class Replies:
    def __init__(
        self,
        records: Records,
        kinds: Iterable[type[Record]],
        destinations: Destinations,
        teams: TeamsClient,
        calls: Calls,
        roles: Roles,
    ) -> None:
        self._records = records
        self._kinds = {kind.kind: kind for kind in kinds}
        self._destinations = destinations
        self._teams = teams
        self._calls = calls
        self._roles = roles

    async def reply(self, job: Job) -> None:
        record = await self._records.get(self._kinds[job.record_kind], job.record_id)
        if record is None:
            return
        reply = REPLY.read(job)
        people = [self._roles.named(person) for person in reply.mention]
        activity = message(notice_card(reply.text, people))
        urgent = Priority.URGENT in (job.priority, record.card_priority)
        share = share_for(record, Priority.URGENT if urgent else Priority.HIGH)
        if not people:
            await self._remark(record, activity, share)
            return
        try:
            async with self._calls.by_reply(job, record, people):
                await self._call(job, record, activity, share)
        except GiveUp:  # the words may be acceptable without the mentions
            names = ", ".join(person.name for person in people)
            plain = notice_card(f"{reply.text} Teams refused to mention {names}.")
            await self._call(job, record, message(plain), share)
            raise
        if then := reply.then:
            await self._records.update(type(record), record.id, lambda c: c.jobs.append(then), quiet=True)

    async def _call(self, job: Job, record: Record, activity: Json, share: Share) -> None:
        """A call that has no thread within reach starts one of its own."""
        try:
            if await self._in_thread(record, activity, share):
                return
        except Removed:
            pass
        except Forbidden:
            if self._records.clock() - job.due < FORBIDDEN_FOR:
                raise
        await self._destinations.start_thread(job, record, activity, share)

    async def _remark(self, record: Record, activity: Json, share: Share) -> None:
        try:
            await self._in_thread(record, activity, share)
        except Removed as error:
            if record.card and not await self._destinations.gone(record.card.channel):
                raise Later(NO_CHANNEL_SECONDS) from error

    async def _in_thread(self, record: Record, activity: Json, share: Share) -> bool:
        """False if the record has no thread, and none is on the way."""
        if (place := record.card) is None:
            if CARD.name in record.syncing:
                raise Later(CARD_PENDING_SECONDS)
            return False
        try:
            async with self._destinations.sending(place.channel, share) as service_url:
                await self._teams.reply(service_url, place.conversation, activity)
        except Missing:
            log.warning("the card's thread was deleted")
            return False
        return True

    async def note_failure(self, job: Job, error: str) -> None:
        def note(change: Change[Record]) -> None:
            change.event("call-failed", f"A call could not be posted: {error}")

        if REPLY.read(job).mention:
            await self._records.update(self._kinds[job.record_kind], job.record_id, note, quiet=True)

    async def answer(self, job: Job) -> None:
        answer = ANSWER.read(job)
        to = answer.address
        try:
            async with self._destinations.throttle.slot(
                to.conversation.partition(";")[0], NEW[Priority.HIGH]
            ):
                await self._teams.reply(to.service_url, to.conversation, message(answer.card), to.only_to)
        except (Removed, Missing) as error:
            log.warning("nowhere to answer", error=str(error))
