"""The inbox, with each action whole, and one approval."""

from typing import Literal

from pydantic import BaseModel

from bot.console.pages.visit import Page, Visit
from cards.approval import approval_card
from domain.approval import Approval
from domain.inbox import by_deadline, turn_of
from pipelines.inbox import read_pending
from store.register import read_id

LISTED = 25


class Which(BaseModel):
    whose: Literal["mine", "all"] = "mine"
    after: str = ""
    """The last of the page before. A page number would skip some, as deciding shortens the list."""


async def inbox(visit: Visit) -> Page:
    pawl, asked = visit.pawl, visit.query(Which)
    pending = await read_pending(pawl.index, pawl.records.clock())
    mine = {id: one for id, one in pending.items() if one.is_for(visit.person, pawl.roles)}
    ids = by_deadline(mine if asked.whose == "mine" else pending)
    total = len(ids)
    if (after := read_id(Approval, asked.after)) and (last := await pawl.records.get(Approval, after)):
        ids = [id for id in ids if turn_of(id, pending[id].deadline) > turn_of(last.id, last.deadline)]
    found = await pawl.records.get_many(Approval, ids[:LISTED])
    if asked.whose == "mine":  # the index follows its records by a moment
        found = [one for one in found if visit.person.id not in one.deciders]
    shown = [one for one in found if one.state == "pending" and await visit.sees(one)]
    return Page(
        "approvals.html",
        "Approvals",
        asked=asked,
        mine=len(mine),
        everyone=len(pending),
        cards={one.id: approval_card(one) for one in shown},
        titles={one.id: one.title for one in shown},
        earlier=total - len(ids),
        last=ids[LISTED - 1] if len(ids) > LISTED else None,
    )


async def approval(visit: Visit) -> Page:
    one = await visit.find(Approval)
    return Page(
        "approval.html",
        f"Approval {one.id}",
        approval=one,
        card=approval_card(one),
        thread=await visit.thread(one),
        events=await visit.timeline(one),
    )
