"""Reads everything that is stored of an incident, for its review."""

from domain.incident import Incident
from domain.investigation import QueryRun
from domain.review import Review, draft
from pipelines.incident.passes import passes_of
from store.records import Records

ASKED = "query/"


async def review_of(records: Records, incident: Incident) -> Review:
    asked = [one async for one in records.side_rows(incident, ASKED, QueryRun)]
    return draft(incident, await records.trail(incident), await passes_of(records, incident), asked)
