"""Posts in people's personal chats: pages, and the brief at a hand-over."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from bot.destinations import Destinations
from cards.elements import Json, message
from cards.links import linked
from cards.on_call import hand_over_card
from cards.page import page_card
from clients.teams import Forbidden, Missing, Removed, TeamsError, Unacceptable
from domain.incident import Incident
from domain.page import Chat, Page, Paged
from domain.people import Person
from domain.record import Priority, Record
from domain.rotation import Rota
from domain.send_budget import NEW
from handlers.services import Services
from pipelines.notices import post_notice
from pipelines.on_call.hand_over import brief_for
from pipelines.on_call.pages import PATIENCE, REDRAW_PAGE, SEND_PAGE, undelivered
from pipelines.on_call.rotas import HAND_OVER
from store.change import CARD, Change
from store.jobs import GiveUp, Job, Later

WAIT_FOR_CARD = timedelta(seconds=3)
"""For the link to the thread. A page does not wait longer."""
BLOCKED = ("ConversationBlockedByUser", "MessageWritesBlocked")


class Unreachable(GiveUp):
    """Teams will not take a message for this person. The text says why, for the thread."""


class Personal:
    def __init__(self, pawl: Services, kinds: Iterable[type[Record]], destinations: Destinations) -> None:
        self._pawl = pawl
        self._records = pawl.records
        self._kinds = {kind.kind: kind for kind in kinds if issubclass(kind, Paged)}
        self._destinations = destinations

    async def send_page(self, job: Job) -> None:
        record, page = await self._page(job, SEND_PAGE.read(job).page)
        if not (record and page) or page.chat or page.failed or record.answer_to(page):
            return
        waited = self._records.clock() - job.due
        if record.card is None and CARD.name in record.syncing and waited < WAIT_FOR_CARD:
            raise Later(0.25)
        try:
            chat = await self._send(page.to, await self._drawn(record, page), record)
        except Unreachable as error:
            await self.page_failed(job, str(error))
            return
        except (TeamsError, Later) as error:
            if self._records.clock() - job.due >= PATIENCE:
                await self.page_failed(job, "Teams did not take it in time")
                return
            raise Later(min(error.seconds, 5) if isinstance(error, Later) else 2) from error

        def sent(change: Change[Paged]) -> None:
            if delivered := change.record.page(page.id):
                delivered.chat = chat
                change.event("paged", f"Paged {page.to.name} in their personal chat.")

        await self._records.update(type(record), record.id, sent)

    async def page_failed(self, job: Job, why: str) -> None:
        def note(change: Change[Paged]) -> None:
            if (page := change.record.page(SEND_PAGE.read(job).page)) and not change.record.answer_to(page):
                undelivered(change, page, f"{page.to.name} could not be paged in their personal chat: {why}.")

        await self._records.update(self._kinds[job.record_kind], job.record_id, note)

    async def redraw_page(self, job: Job) -> None:
        record, page = await self._page(job, REDRAW_PAGE.read(job).page)
        directory = await self._pawl.channels.directory()
        if record and page and (chat := page.chat) and (service_url := directory.address(chat.channel)):
            activity = message(await self._drawn(record, page))
            with suppress(Removed, Forbidden, Missing):
                async with self._destinations.throttle.slot(f"chat {page.to.id}", NEW[Priority.NORMAL]):
                    await self._pawl.teams.edit(service_url, chat.conversation, chat.activity, activity)

    async def hand_over(self, job: Job) -> None:
        person, name = HAND_OVER.read(job).person, job.record_id
        await self._pawl.on_call.roster.load()
        if not self._pawl.roles.is_member(person, name):
            return
        brief = await brief_for(self._records, self._pawl.access, person, name)
        drawn = linked(hand_over_card(name, *brief), await self._pawl.links.to(brief.incidents[:10]))
        try:
            await self._send(person, drawn)
        except Unreachable as error:
            await self.hand_over_failed(job, str(error))

    async def hand_over_failed(self, job: Job, why: str) -> None:
        """Said in the channel, since their pages will not arrive either."""
        person = HAND_OVER.read(job).person
        facts = {
            "Warning": f"Their personal chat cannot be reached: {why}.",
            "Open work": "/incidents, /silences, /todos",
        }

        def tell(change: Change[Rota]) -> None:
            post_notice(
                change, "", "attention", f"{person.name} is on call for {job.record_id}", facts, [person]
            )

        await self._records.update(Rota, job.record_id, tell)

    async def _page(self, job: Job, id: str) -> tuple[Paged | None, Page | None]:
        record = await self._records.get(self._kinds[job.record_kind], job.record_id)
        return record, record.page(id) if record else None

    async def _drawn(self, record: Paged, page: Page) -> Json:
        return page_card(record, page, (await self._pawl.links.to([record]))[record.id])

    async def _send(self, person: Person, drawn: Json, about: Record | None = None) -> Chat:
        directory = await self._pawl.channels.directory()
        channel = about.card.channel if about and about.card else next(iter(directory.defaults()), "")
        if (service_url := directory.address(channel)) is None:
            raise TeamsError("the bot is installed nowhere yet")
        share = NEW[Priority.URGENT if isinstance(about, Incident) else Priority.NORMAL]
        async with self._destinations.throttle.slot(f"chat {person.id}", share):
            member = await self._teams_id(service_url, channel, person)
            try:
                conversation, activity = await self._pawl.teams.send_to(service_url, member, message(drawn))
            except (Removed, Forbidden, Missing, Unacceptable) as error:
                blocked = error.code in BLOCKED
                why = (
                    "they have blocked Pawl"
                    if blocked
                    else f"Teams refused ({error.code}); they may lack the app"
                )
                raise Unreachable(why) from error
        return Chat(channel=channel, conversation=conversation, activity=activity)

    async def _teams_id(self, service_url: str, channel: str, person: Person) -> str:
        """A `29:` id reaches any member of the team. An object id needs the app installed for that person."""
        if known := self._pawl.roles.teams_ids.get(person.id):
            return known
        with suppress(Removed, Forbidden, Missing, Unacceptable):
            if isinstance(
                found := (await self._pawl.teams.member(service_url, channel, person.id)).get("id"), str
            ):
                await self._pawl.channels.learn_teams_id(person, found)
                return found
        return person.id
