"""What people do to actions under way: see what is held, cancel one, or record what came of one."""

from dataclasses import dataclass
from typing import Any

from domain.access import Access
from domain.action import Progress, Ref
from domain.approval import Approval
from domain.base import Value, fingerprint
from domain.errors import Refused
from domain.incident import Incident
from domain.people import COMMANDER, Person
from domain.record import Record
from pipelines.actions.executor import Executor
from pipelines.actions.owner import REPORT
from pipelines.approvals.service import Approvals
from store.change import Change
from store.contract import Write
from store.jobs import Job
from store.records import Records, every_row

STUCK = "stuck-actions"


class Listed(Value):
    ref: Ref


@dataclass(frozen=True)
class Stuck:
    """An action that is held, is being retried, or has an unknown outcome."""

    id: str
    """What `/cancel` and `/status` take."""
    title: str
    switch: str | None
    progress: Progress


class Oversight:
    def __init__(self, records: Records, access: Access, executor: Executor, approvals: Approvals) -> None:
        self._records = records
        self._access = access
        self._executor = executor
        self._approvals = approvals

    async def pass_on(self, job: Job) -> None:
        """A row is only a hint, so reports may come in any order: `stuck` reads the action itself."""
        sent = REPORT.read(job)
        ref, progress = Ref(sent.owner, job.record_id, sent.name), sent.progress
        if progress.is_stuck:
            await self._list(ref, Listed(ref=ref).model_dump_json().encode())
        elif progress.listed and progress.state == "executed":
            await self._list(ref, None)
        await self._approvals.follow(progress)

    async def stuck(self, switch: str | None = None) -> list[Stuck]:
        """Those under one kill switch, or all of them."""
        found = []
        async for row in every_row(self._records.store, STUCK):
            ref = Listed.model_validate_json(row.value).ref
            owner = self._executor.owners[ref.owner]
            record = await self._records.get(owner.kind, ref.record)
            progress = owner.progress(record, ref.name) if record else None
            if progress is None or not (progress.is_open or progress.is_stuck):
                await self._list(ref, None)
            elif progress.is_stuck and switch in (None, own := owner.switch(record, ref.name)):
                found.append(
                    Stuck(progress.approval or ref.record, owner.title(record, ref.name), own, progress)
                )
        return sorted(found, key=lambda one: (one.progress.state == "unknown", len(one.id), one.id))

    async def cancel(self, record: Record, by: Person, reason: str) -> list[Progress]:
        """Ends the record's open actions, and returns them. A call that has begun cannot be recalled."""
        wanted = record.id if isinstance(record, Approval) else None
        cancelled: dict[str, Progress] = {}
        for ref in self._actions_of(record):

            def cancel(change: Change[Any], progress: Progress, name: str = ref.name) -> None:
                cancelled.pop(name, None)
                if (progress.is_open or progress.may_call) and wanted in (None, progress.approval):
                    progress.end("cancelled", change.now, reason, by)
                    cancelled[name] = progress

            if progress := await self._executor.change(ref, cancel):
                await self._approvals.follow(progress)
        # A question, or an approval that its owner has yet to note.
        if (
            wanted
            and not cancelled
            and (ended := await self._approvals.withdraw(wanted, "cancelled", reason, by))
        ):
            return [ended]
        return list(cancelled.values())

    async def record_outcome(self, record: Record, name: str, happened: bool, by: Person) -> None:
        roles = [COMMANDER, *(record.roles if isinstance(record, Approval) else ())]
        in_charge = isinstance(record, Incident) and self._access.runs(by, record)
        if not (in_charge or any(self._access.roles.holds(by, role) for role in roles)):
            raise Refused(f"Recording an outcome needs the {' or '.join(dict.fromkeys(roles))} role.")

        def store(change: Change[Any], progress: Progress) -> None:
            progress.record_outcome(happened, by, change.now)

        for ref in self._actions_of(record):
            if (isinstance(record, Approval) or ref.name == name) and (
                progress := await self._executor.change(ref, store)
            ):
                await self._approvals.follow(progress)
                if isinstance(record, Approval) and progress.approval != record.id:
                    await self._approvals.record_overtaken(record.id, happened, by)

    def _actions_of(self, record: Record) -> list[Ref]:
        if isinstance(record, Approval):
            return [record.ref]
        owners = [owner for owner in self._executor.owners.values() if isinstance(record, owner.kind)]
        return [Ref(owner.label, record.id, name) for owner in owners for name in owner.names(record)]

    async def _list(self, ref: Ref, value: bytes | None) -> None:
        await self._records.store.commit(STUCK, [Write(fingerprint(*ref), value)])
