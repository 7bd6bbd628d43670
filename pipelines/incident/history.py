"""Reads everything that is stored of an incident, for its review."""

from domain.incident import Incident
from domain.investigation import QueryRun
from domain.review import Review, draft
from pipelines.incident.follow_ups import follow_ups_of
from pipelines.incident.passes import passes_of
from store.records import Records

ASKED = "query/"


async def review_of(records: Records, incident: Incident) -> Review:
    asked = [one async for one in records.side_rows(incident, ASKED, QueryRun)]
    events, passes = await records.trail(incident), await passes_of(records, incident)
    return draft(incident, events, passes, asked, await follow_ups_of(records, incident))
