"""Finds the incidents that fit a filter and that a person may see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from domain.incident import Incident
from store.records import Records
from store.register import LARGEST_NUMBER, number_of
from store.search import Exhausted, Search

MOST_READ = 200
"""Records, in one search."""
SEVERITIES = (0, 1, 2, 3, 4)


@dataclass
class Filter:
    state: Literal["open", "resolved", "all"] = "open"
    severities: set[int] = field(default_factory=set)
    """It must have one of them, if any are given."""
    terms: set[str] = field(default_factory=set)
    """It must have all of them."""
    since: datetime | None = None
    until: datetime | None = None
    below: int = LARGEST_NUMBER
    """Its number must be lower."""


@dataclass
class Found:
    incidents: list[Incident]
    """Open ones worst first, and otherwise newest first."""
    more: bool = False
    below: int | None = None
    """Where a list that is newest first goes on."""
    cut_short: bool = False
    """The search reached its limit, so there may be more."""


async def find_incidents(
    records: Records, wanted: Filter, limit: int, visible: Callable[[Incident], bool]
) -> Found:
    search, worst_first = Search(records), wanted.state == "open"
    highest = await search.last_before(Incident, wanted.until) if wanted.until else LARGEST_NUMBER
    highest = min(highest, wanted.below - 1)
    lowest = await search.last_before(Incident, wanted.since) + 1 if wanted.since else 1
    walk, read, stopped_at = search.walk(Incident), 0, 0
    found: list[Incident] = []
    for terms in _alternatives(wanted):
        ids, own = aiter(walk.having(terms, highest, lowest)), 0
        while (room := limit + 1 - (len(found) if worst_first else own)) > 0:
            batch: list[str] = []
            try:
                while len(batch) < room and (id := await anext(ids, None)):
                    if (read := read + 1) > MOST_READ:
                        raise Exhausted(number_of(id))
                    batch.append(id)
            except Exhausted as end:
                stopped_at = max(stopped_at, end.number)
            # The search follows its records by a moment, so each is asked again.
            fitting = [one for one in await records.get_many(Incident, batch) if terms <= one.search_terms]
            found += (shown := list(filter(visible, fitting)))
            own += len(shown)
            if len(batch) < room:
                break
    if worst_first:
        return Found(found[:limit], len(found) > limit, None, bool(stopped_at))
    found = sorted(
        (one for one in found if number_of(one.id) > stopped_at), key=lambda one: -number_of(one.id)
    )
    if len(found) > limit:
        return Found(found[:limit], True, number_of(found[limit - 1].id))
    return Found(found, False, stopped_at + 1 if stopped_at else None, bool(stopped_at))


def _alternatives(wanted: Filter) -> list[set[str]]:
    """Sets of terms that between them fit all that the filter does. No incident fits two."""
    if wanted.state == "open":
        return [wanted.terms | {f"open:{one}"} for one in sorted(wanted.severities or SEVERITIES)]
    terms = wanted.terms | ({"is:resolved"} if wanted.state == "resolved" else set())
    return [terms | {f"sev:{one}"} for one in sorted(wanted.severities)] or [terms or {"is:incident"}]
