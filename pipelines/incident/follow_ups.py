"""Adds, lists and closes follow-ups."""

from domain.access import Access
from domain.errors import Refused
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.people import Person
from store.change import Change
from store.index import Index
from store.records import Records
from store.register import Register

MOST_FOR_AN_INCIDENT = 50


async def follow_ups_of(records: Records, incident: Incident) -> list[FollowUp]:
    """Those of the incidents that were merged into it too."""
    merged = await records.get_many(Incident, incident.merged)
    return await records.get_many(FollowUp, [id for one in (incident, *merged) for id in one.follow_ups])


class FollowUps:
    def __init__(self, records: Records, access: Access) -> None:
        self._records = records
        self._access = access

    async def add(
        self, text: str, owner: Person, by: Person, incident: Incident | None, key: str
    ) -> FollowUp:
        """The same `key` gives the same follow-up."""
        if incident and len(incident.follow_ups) >= MOST_FOR_AN_INCIDENT:
            raise Refused(f"An incident holds at most {MOST_FOR_AN_INCIDENT} follow-ups. Nothing was saved.")
        id = await Register(self._records).issue(FollowUp, key)
        new = FollowUp(id=id, created_at=self._records.clock(), text=text, owner=owner, by=by)
        if incident:
            routes = self._access.routes_of(incident)
            new.incident, new.routes = incident.id, [one.key for one in routes]
            new.confidential = any(one.private for one in routes)

        def note(change: Change[Incident]) -> None:
            if id not in change.record.follow_ups:
                change.record.follow_ups.append(id)
                change.event("follow-up", f"{id} for {owner.name}: {text}", by)

        added = await self._records.add(new, lambda one: one.event("added", f"For {owner.name}: {text}", by))
        if incident:
            await self._records.update(Incident, incident.id, note)
        return added

    async def close(self, id: str, by: Person) -> FollowUp:
        def close(change: Change[FollowUp]) -> None:
            if change.record.done_at is None:
                change.record.done_at, change.record.done_by = change.now, by
                change.event("done", "Done.", by)

        return (await self._records.update(FollowUp, id, close))[0]

    async def open(self) -> list[FollowUp]:
        """Oldest first, from the index alone."""
        summaries = await Index(self._records, []).summaries(FollowUp)
        return sorted(map(FollowUp.model_validate, summaries.values()), key=lambda one: one.created_at)
