"""Joins two incidents: the first is closed, and its alerts go on in the second."""

import asyncio
from itertools import islice

from domain.errors import Refused
from domain.firing import Firing, Status
from domain.incident import Incident
from domain.people import Person
from pipelines.incident import members
from pipelines.incident.attention import Attention
from pipelines.incident.groups import Owner
from pipelines.incident.joining import Joining
from pipelines.incident.members import ALERTS, Member, firing_of, member_row
from store.change import Change, partition_of
from store.jobs import Job, JobKind
from store.links import Links
from store.records import LARGEST_BATCH, Records

MERGE = JobKind("incident.merge", "records", attempts=30)


class Merging:
    """The merged incident keeps its firings and alerts as they were, so every step can be repeated."""

    def __init__(self, records: Records, joining: Joining, attention: Attention) -> None:
        self._records = records
        self._joining = joining
        self._attention = attention
        self._owners = Links(records.store, "alert", Owner)

    async def merge(self, source_id: str, target_id: str, by: Person) -> None:
        """The target is marked first, so that two incidents can never be merged into each other."""
        if source_id == target_id:
            raise Refused(f"{source_id} cannot be merged into itself.")
        source = await self._records.require(Incident, source_id)
        if source.merged_into == target_id:
            return
        _require_open(source)

        def expect(change: Change[Incident]) -> None:
            _require_open(change.record)
            change.record.merged = list(dict.fromkeys([*change.record.merged, source_id]))

        def close(change: Change[Incident]) -> None:
            incident = change.record
            _require_open(incident)
            if target_id in incident.merged:
                raise Refused(f"{target_id} is being merged into {source_id}.")
            incident.merged_into, incident.resolved_at, incident.resolved_by = target_id, change.now, by
            incident.firing_count, incident.nudge_at = 0, None
            change.event("merged", f"Merged into {target_id}.", by, into=target_id)
            change.job(MERGE, priority=incident.priority)

        await self._records.update(Incident, target_id, expect)
        await self._records.update(Incident, source_id, close)

    async def move(self, source: Incident, key: str) -> Owner:
        """Moves one alert of a merged incident, and returns its new owner."""
        assert source.merged_into
        row = await self._records.store.get(partition_of(Incident, source.id), member_row(key))
        target = source.merged_into

        async def adopt(change: Change[Incident]) -> bool:
            incident = change.record
            if row and not incident.merged_into:
                await self._adopt(change, source, Member.model_validate_json(row.value))
            return incident.merged_into is None

        while not (result := await self._records.update(Incident, target, adopt))[1]:
            target = result[0].merged_into or target
        await self._owners.set(key, owner := Owner(incident=target))
        return owner

    async def _adopt(self, change: Change[Incident], source: Incident, member: Member) -> None:
        incident, alert, was = change.record, member.alert, firing_of(source, member)
        known = await change.get(member_row(alert.key), Member)
        if known and (
            known.merged_from == source.id or known.alert.firing or known.alert.fired_at >= alert.fired_at
        ):
            return
        moved = member.model_copy(update={"merged_from": source.id, "rule": incident.count_alert(alert)})
        if was is None:
            change.put(member_row(alert.key), moved)
            return
        firing = members.start(change, alert, moved.rule)
        firing.severity, firing.dismissed_at = was.severity, was.dismissed_at
        firing.status = _carried(change, source, was)
        await self._joining.enter(change, moved, firing)

    async def move_all(self, job: Job) -> None:
        source = await self._records.require(Incident, job.record_id)
        assert source.merged_into

        async def tell(change: Change[Incident]) -> None:
            if not await change.first(f"merged {source.id}"):
                return
            change.event("merged", f"Merged {source.id} into this: {source.title}", source.resolved_by)
            change.record.routes = list(dict.fromkeys([*change.record.routes, *source.routes]))
            for was in source.firings:
                if was.by != "sender" and was.status != "dismissed":
                    kept = change.record.add_firing(was.rule, was.title, was.severity, by=was.by)
                    kept.place = source.place if was.place is None else was.place
                    kept.role, kept.route = was.role, was.route
                    if was.role is None and source.alert:
                        self._attention.keep_route(kept, source.alert)
                    kept.status = _carried(change, source, was)
            await self._attention.review(change)

        await self._records.update(Incident, source.merged_into, tell)
        keys = iter([one.alert.key async for one in self._records.side_rows(source, ALERTS, Member)])
        while batch := list(islice(keys, LARGEST_BATCH)):
            await asyncio.gather(*(self._move_if_owned(source, key) for key in batch))

    async def _move_if_owned(self, source: Incident, key: str) -> None:
        if (owner := await self._owners.get(key)) and owner.incident == source.id:
            await self.move(source, key)


def _carried(change: Change[Incident], source: Incident, was: Firing) -> Status:
    """An acknowledgement moves with its alerts. An unanswered call is owed again, in the new thread."""
    incident = change.record
    if incident.resolved_at and was.status != "dismissed":
        incident.reopen(change.now)
        change.event("reopened", f"Reopened: {source.id} was merged into this, and still fires.")
    if was.status in ("acknowledged", "covered"):
        incident.acknowledgement = incident.acknowledgement or source.acknowledgement
    return "new" if was.status == "called" else was.status


def _require_open(incident: Incident) -> None:
    if incident.merged_into:
        raise Refused(f"{incident.id} has been merged into {incident.merged_into}.")
    if incident.resolved_at:
        raise Refused(f"{incident.id} is resolved. Only open incidents can be merged.")
