"""Reads the Entra groups behind roles again and again, and keeps the last members that Graph gave."""

from functools import partial
from uuid import UUID

import structlog

from clients.failures import CallFailed
from clients.graph import Graph
from pipelines.channels import Channels
from pipelines.on_call.roster import GroupCopy, Roster
from pipelines.on_call.timers import leave_to_others, set_timer
from store.change import Change
from store.jobs import Job, JobKind
from store.records import Records

log = structlog.get_logger()

READ_GROUP = JobKind("group.read", "calls", attempts=30)


class EntraGroups:
    def __init__(self, records: Records, roster: Roster, graph: Graph | None, channels: Channels) -> None:
        self._records = records
        self._roster = roster
        self._graph = graph
        self._channels = channels

    async def start(self) -> None:
        for group in set(self._roster.groups.values()):
            new = partial(GroupCopy, id=group, created_at=self._records.clock())
            await self._records.update(
                GroupCopy, group, lambda one: set_timer(one, READ_GROUP, one.now), create=new, quiet=True
            )

    async def read(self, job: Job) -> None:
        group, started = job.record_id, self._records.clock()
        if (before := await self._records.require(GroupCopy, group)).check_at != job.due:
            return
        if self._graph is None or group not in self._roster.groups.values():
            leave_to_others(job, started)
            return
        try:
            members, error = await self._graph.members(UUID(group)), ""
        except CallFailed as failure:
            log.warning("an Entra group cannot be read", error=str(failure))
            members, error = None, str(failure)

        def store(change: Change[GroupCopy]) -> None:
            copy = change.record
            if copy.check_at == job.due:
                if members is not None:
                    copy.members, copy.read_at = members, started
                copy.error = error
                set_timer(change, READ_GROUP, change.now + self._roster.trusted_for / (15 if error else 3))

        after, _ = await self._records.update(GroupCopy, group, store, quiet=True)
        await self._roster.load()
        if after.members != before.members:
            await self._channels.members_changed()
