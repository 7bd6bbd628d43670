"""Reads one page of an approver's inbox."""

from datetime import datetime

from domain.approval import Approval
from domain.inbox import PAGE_SIZE, Inbox, Pending, by_deadline, pages_for
from domain.people import Person
from domain.roles import Roles
from store.index import Index
from store.records import Records


async def read_pending(index: Index, now: datetime) -> dict[str, Pending]:
    pending = {id: Pending.model_validate(one) for id, one in (await index.summaries(Approval)).items()}
    return {id: one for id, one in pending.items() if one.deadline > now}


async def read_inbox(records: Records, index: Index, roles: Roles, owner: Person | None, page: int) -> Inbox:
    """A page past the end gives the last. With no owner, lists everyone's."""
    now = records.clock()

    def belongs(one: Pending) -> bool:
        return one.deadline > now and (owner is None or one.is_for(owner, roles))

    pending = await read_pending(index, now)
    ids = by_deadline({id: one for id, one in pending.items() if belongs(one)})
    others = len(pending) - len(ids)
    # The index follows its records by a moment, so each row is checked against its record.
    while True:
        page = min(max(page, 1), pages_for(len(ids)))
        wanted = ids[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        found = [
            one
            for one in await records.get_many(Approval, wanted)
            if one.summary and belongs(Pending.model_validate(one.summary))
        ]
        if not (gone := set(wanted) - {one.id for one in found}):
            return Inbox(owner, found, page, len(ids), others)
        ids = [id for id in ids if id not in gone]
