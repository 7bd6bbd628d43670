"""Finds the incidents that fit a filter and that a person may see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from domain.incident import Incident
from store.finding import Found, find
from store.records import Records
from store.register import LARGEST_NUMBER
from store.search import Search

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


async def find_incidents(
    records: Records, wanted: Filter, limit: int, visible: Callable[[Incident], bool]
) -> Found[Incident]:
    """Open ones come worst first, and others newest first."""
    search = Search(records)
    highest = await search.last_before(Incident, wanted.until) if wanted.until else LARGEST_NUMBER
    lowest = await search.last_before(Incident, wanted.since) + 1 if wanted.since else 1
    numbers = lowest, min(highest, wanted.below - 1)
    return await find(
        records, Incident, _alternatives(wanted), numbers, limit, visible, wanted.state == "open"
    )


def _alternatives(wanted: Filter) -> list[set[str]]:
    """Sets of terms that between them fit all that the filter does. No incident fits two."""
    if wanted.state == "open":
        return [wanted.terms | {f"open:{one}"} for one in sorted(wanted.severities or SEVERITIES)]
    terms = wanted.terms | ({"state:resolved"} if wanted.state == "resolved" else set())
    return [terms | {f"sev:{one}"} for one in sorted(wanted.severities)] or [terms or {"is:incident"}]
