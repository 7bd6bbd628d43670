"""The search for incidents."""

from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from bot.console.pages.visit import Page, Visit
from bot.console.sign_in import HOME
from domain.errors import Refused
from domain.incident import Incident
from domain.references import page_of, take_id
from domain.search import words_in
from handlers.commands.arguments import read_severity
from handlers.commands.listing import MOST_WORDS
from pipelines.incident.finding import Filter, find_incidents
from store.register import LARGEST_NUMBER, read_id

LISTED, OPEN_LISTED = 50, 200


class Search(BaseModel):
    q: str = Field("", max_length=300)
    state: Literal["all", "open", "resolved"] = "all"
    severity: int | None = Field(None, ge=0, le=4)
    service: str = Field("", max_length=200)
    since: date | None = None
    until: date | None = Field(None, lt=date.max)
    before: int = Field(LARGEST_NUMBER, ge=1, le=LARGEST_NUMBER)


async def search(visit: Visit) -> Page:
    pawl, asked = visit.pawl, visit.query(Search)
    if record_id := take_id(asked.q)[0] or (asked.q.startswith("#") and read_id(Incident, asked.q)):
        raise web.HTTPSeeOther(f"{HOME}{page_of(record_id)}")
    severities = {word: read_severity(word) for word in asked.q.split() if word.lower().startswith("sev")}
    rest = " ".join(word for word in asked.q.split() if severities.get(word) is None)
    if len(words := set(words_in(rest))) > MOST_WORDS:
        raise Refused(f"A search takes at most {MOST_WORDS} words.")
    wanted = Filter(
        asked.state,
        {one for one in (asked.severity, *severities.values()) if one is not None},
        words | ({f"service:{asked.service.casefold()}"} if asked.service else set()),
        datetime.combine(asked.since, time.min, UTC) if asked.since else None,
        datetime.combine(asked.until, time.min, UTC) + timedelta(days=1) if asked.until else None,
        asked.before,
    )
    limit = OPEN_LISTED if asked.state == "open" else LISTED
    return Page(
        "incidents.html",
        "Incidents",
        asked=asked,
        narrowed=asked != Search(),
        found=await find_incidents(pawl.records, wanted, limit, partial(pawl.access.sees, visit.person)),
        catching_up=await pawl.index.search.is_catching_up(Incident),
    )
