"""Draws what commands and buttons both show: a record's card with its links, and an inbox."""

from cards import draw
from cards.elements import Json
from cards.inbox import inbox_card
from cards.incident_answers import status_card
from cards.links import as_copy, linked, with_console
from domain.errors import NotFound
from domain.inbox import Inbox
from domain.incident import Incident
from domain.people import Person
from domain.record import Record
from domain.references import kind_of
from handlers.services import Services
from pipelines.inbox import read_inbox


async def card_of(pawl: Services, record: Record) -> Json:
    return draw(await pawl.records.whole(record), await pawl.links.of(record), pawl.links.page_of(record))


async def find(pawl: Services, record_id: str) -> Record:
    if (kind := kind_of(record_id)) is None:
        raise NotFound(f"There is no record {record_id}.")
    return await pawl.records.require(kind, record_id)


async def copy_of(pawl: Services, record: Record) -> Json:
    """Where a record stands now, with a link to its live card. An approval is whole, with its buttons."""
    live = await pawl.links.to([record] if record.card else [])
    if isinstance(record, Incident):
        status = linked(status_card(record), live | await pawl.links.of(record))
        return with_console(status, pawl.links.page_of(record))
    return as_copy(await card_of(pawl, record), record.id, live.get(record.id))


async def inbox_of(pawl: Services, owner: Person | None, page: int) -> Inbox:
    return await read_inbox(pawl.records, pawl.index, pawl.roles, owner, page)


async def draw_inbox(pawl: Services, inbox: Inbox, private: bool) -> Json:
    listed = linked(inbox_card(inbox, private), await pawl.links.to(inbox.approvals))
    return with_console(listed, pawl.links.console("approvals"))
