"""Finds earlier incidents like a new one, among those that people labelled or acted on."""

import re

from domain.access import Access
from domain.base import fingerprint, shorten
from domain.incident import Incident
from domain.investigation import PastIncident
from pipelines.incident.groups import group_of
from store.contract import Write
from store.jobs import Job, JobKind
from store.records import Records
from store.register import newest_first

REMEMBER = JobKind("incident.remember", "records")
CANDIDATES = 12
SHOWN = 3


def _shelves(incident: Incident) -> list[str]:
    """An incident is filed under its service, in whatever environment, and under its alert's rule."""
    rule = incident.alert.rule if incident.alert else incident.title
    names = [group_of(incident.service, rule), group_of(None, rule)]
    return [f"precedents:{fingerprint(name)}" for name in dict.fromkeys(names)]


def _words(incident: Incident) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", f"{incident.title} {incident.group}".casefold()))


def _precedent(incident: Incident) -> PastIncident:
    wrong = [label.cause for label in incident.labels if label.judgement == "wrong"]

    def first(texts: list[str]) -> list[str]:
        return [shorten(text, 240) for text in dict.fromkeys(texts) if text][:2]

    return PastIncident(
        id=incident.id,
        at=incident.created_at,
        title=incident.title,
        confirmed=first(incident.causes),
        wrong=first(wrong),
        tried=[
            f"{shorten(one.title, 100)}: {one.verdict.lower()}"
            for one in incident.mitigations
            if one.recovery
        ][-3:],
    )


class Precedents:
    def __init__(self, records: Records, access: Access) -> None:
        self._records = records
        self._access = access

    async def like(self, incident: Incident) -> list[PastIncident]:
        """Most words in common first, then newest first."""
        rows = [
            row
            for shelf in _shelves(incident)
            for row in await self._records.store.rows(shelf, limit=CANDIDATES)
        ]
        ids = [
            one for _, one in sorted({(row.key, row.value.decode()) for row in rows}) if one != incident.id
        ]
        words = _words(incident)
        found = await self._records.get_many(Incident, ids)
        found = [other for other in found if self._access.shows_beside(other, incident)]
        found.sort(key=lambda other: -len(words & _words(other)) / max(len(words | _words(other)), 1))
        return [_precedent(other) for other in found[:SHOWN]]

    async def remember(self, job: Job) -> None:
        incident = await self._records.require(Incident, job.record_id)
        for shelf in _shelves(incident):
            await self._records.store.commit(shelf, [Write(newest_first(incident.id), incident.id.encode())])
