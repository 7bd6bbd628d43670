"""Finds each alert's incident: the one it is already in, its group's open one, or a new one."""

from datetime import timedelta
from functools import partial

from domain.alert import Alert
from domain.deliveries import as_shown, is_late_copy
from domain.incident import Incident
from pipelines.incident.groups import Groups, Owner, group_in_place
from pipelines.incident.joining import Joining
from pipelines.incident.members import ALERTS, Member, member_row
from pipelines.incident.merging import Merging
from pipelines.incident.settings import IncidentSettings
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.links import Links
from store.records import Records


class EarlyEnd(Payload):
    key: str
    owner: Owner


FORGET_END = JobKind("alert.forget-end", "records", payload=EarlyEnd)


class Intake:
    def __init__(
        self, records: Records, settings: IncidentSettings, groups: Groups, joining: Joining, merging: Merging
    ) -> None:
        self._records = records
        self._late_for = timedelta(seconds=settings.late_copy_seconds)
        self._groups = groups
        self._joining = joining
        self._merging = merging
        self._owners = Links(records.store, "alert", Owner)

    async def receive(self, alert: Alert) -> str | None:
        """Returns the incident's id once the alert is stored, or None if it ended before it was heard of.

        Every step can be repeated after a crash.
        """
        owner = (
            await self._owners.get(alert.key) or await self._former_owner(alert) or await self._claim(alert)
        )
        if owner.fired_at and owner.ended_at:
            now = self._records.clock()
            if not alert.firing:
                if alert.fired_at > owner.fired_at:
                    await self._owners.remove_if(alert.key, owner)
                    return await self.receive(alert)
                return None
            if is_late_copy(alert, owner.fired_at, owner.ended_at, now, self._late_for):
                return None
            await self._owners.set(alert.key, owner := await self._groups.current(self._groups.key_of(alert)))
        passed: set[str] = set()
        while True:
            incident, taken = await self._records.update(
                Incident,
                owner.incident,
                partial(self._joining.apply, alert=alert),
                create=partial(self._new, owner, alert),
            )
            if taken:
                if incident.reopened_at and incident.reopened_at == incident.updated_at:
                    await self._groups.offer(incident)
                return incident.id
            passed.add(incident.id)
            if incident.merged_into and incident.merged_into not in passed:
                owner = await self._merging.move(incident, alert.key)
            else:
                owner = await self._groups.current(self._groups.key_of(alert), passed)
                await self._owners.set(alert.key, owner)

    async def forget(self, incident: Incident) -> None:
        """Before an incident is deleted: its alerts, should they come again, then open a new one."""
        async for member in self._records.side_rows(incident, ALERTS, Member):
            if (owner := await self._owners.get(member.alert.key)) and owner.incident == incident.id:
                await self._owners.remove(member.alert.key)
        await self._groups.forget(incident)

    def _new(self, owner: Owner, alert: Alert) -> Incident:
        now, group, key = self._records.clock(), group_in_place(alert), self._groups.key_of(alert)
        more = {"previous": owner.previous, "group_key": None if key == group else key}
        return Incident.of(owner.incident, now, as_shown(alert, now), group, **more)

    async def _claim(self, alert: Alert) -> Owner:
        """A Resolved that comes first is kept only for as long as its Fired may follow."""
        if alert.firing:
            return await self._owners.claim(alert.key, await self._groups.current(self._groups.key_of(alert)))
        ended = Owner(incident="", fired_at=alert.fired_at, ended_at=(now := self._records.clock()))
        end = EarlyEnd(key=alert.key, owner=ended)
        forget = FORGET_END.job(self._owners.partition(alert.key), end, now + self._late_for)
        return await self._owners.claim(alert.key, ended, [forget])

    async def forget_end(self, job: Job) -> None:
        end = FORGET_END.read(job)
        await self._owners.remove_if(end.key, end.owner)

    async def _former_owner(self, alert: Alert) -> Owner | None:
        """Finds an alert that format 1 stored under another key, and gives it today's."""
        former = alert.former_key
        if former is None or (owner := await self._owners.get(former)) is None:
            return None

        async def rename(change: Change[Incident]) -> None:
            if member := await change.get(member_row(former), Member):
                member.alert.key, member.alert.former_key = alert.key, former
                change.put(member_row(alert.key), member)
                change.delete(member_row(former))

        if await self._records.row(Incident, owner.incident):
            await self._records.update(Incident, owner.incident, rename, quiet=True)
        owner = await self._owners.claim(alert.key, owner)
        await self._owners.remove(former)
        return owner
