"""The runs behind a figure, and one run."""

from datetime import timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from bot.console.pages.visit import Page, Visit
from cards.run import run_card
from domain.run import Run
from domain.workflow import proposer_label
from store.finding import find
from store.register import LARGEST_NUMBER

LISTED = 50


class Search(BaseModel):
    workflow: str = Field("", max_length=64)
    proposer: str = Field("", max_length=400)
    audit: Literal["done", "fail", "reviewed"] | None = None
    until: AwareDatetime | None = None
    before: int = Field(LARGEST_NUMBER, ge=1, le=LARGEST_NUMBER)


async def search(visit: Visit) -> Page:
    pawl, asked = visit.pawl, visit.query(Search)
    named = {"workflow": asked.workflow.casefold(), "proposer": asked.proposer, "audit": asked.audit}
    terms = {f"{kind}:{one}" for kind, one in named.items() if one} or {"is:run"}
    highest = asked.before - 1
    if asked.until and asked.until < pawl.records.clock():
        highest = min(highest, await pawl.index.search.last_before(Run, asked.until + timedelta.resolution))
    return Page(
        "runs.html",
        f"Runs of {asked.workflow}" if asked.workflow else "Runs",
        asked=asked,
        found=await find(pawl.records, Run, [terms], (1, highest), LISTED),
        catching_up=await pawl.index.search.is_catching_up(Run),
        proposer_label=proposer_label,
    )


async def run(visit: Visit) -> Page:
    one = await visit.find(Run)
    return Page(
        "run.html",
        f"{one.id} of {one.workflow}",
        run=one,
        card=run_card(one),
        proposer=proposer_label(one.proposer) if one.proposer else None,
        events=await visit.timeline(one),
    )
