"""Links incidents whose investigations verified the same culprit."""

from datetime import datetime, timedelta
from functools import partial

from domain.access import Access
from domain.base import fingerprint
from domain.incident import Incident
from domain.record import Record
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.records import Records


class Blamed(Payload):
    culprit: str


RELATE = JobKind("incident.relate", "records", payload=Blamed)
RECENT = timedelta(days=1)
MOST = 10


class Culprit(Record):
    """The latest incidents that were traced to one service."""

    kind = "culprit"
    incidents: dict[str, datetime] = {}


def _link(others: list[str], culprit: str, change: Change[Incident]) -> None:
    related = change.record.related
    if new := [one for one in others if one not in related][: MOST - len(related)]:
        related.update(dict.fromkeys(new, culprit))
        change.event("linked", f"Same verified culprit ({culprit}) as {', '.join(new)}.")


async def relate(records: Records, access: Access, job: Job) -> None:
    """The incidents of a private route link only to each other."""
    culprit, incident = RELATE.read(job).culprit, await records.require(Incident, job.record_id)
    name = fingerprint(culprit.casefold(), *(route.key for route in access.private_routes(incident)))

    def join(change: Change[Culprit]) -> list[str]:
        known = change.record.incidents
        recent = {one: at for one, at in known.items() if change.now - at < RECENT and one != job.record_id}
        change.record.incidents = dict(list(recent.items())[-MOST:]) | {job.record_id: change.now}
        return list(recent)[-MOST:]

    _, others = await records.update(Culprit, name, join, create=lambda: Culprit(id=name, created_at=job.due))
    await records.update(Incident, job.record_id, partial(_link, others, culprit))
    for other in others:
        await records.update(Incident, other, partial(_link, [job.record_id], culprit))
