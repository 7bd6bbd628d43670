"""Takes every action through one chain of gates, marks each attempt, calls, and stores the outcome."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from clients.failures import CallFailed
from domain.action import Progress, Ref
from domain.approval import Approval
from domain.base import shorten
from pipelines.actions.owner import Owner, Stale, Which
from pipelines.approvals.service import Approvals
from pipelines.switches import HELD_SECONDS, Switches
from store.change import Change
from store.jobs import Job, JobKind, Later
from store.records import Records

OVERTAKEN = "What it was asked about has changed."

W = TypeVar("W", bound=Which)


class Executor:
    def __init__(
        self, records: Records, switches: Switches, approvals: Approvals, owners: Iterable[Owner[Any]]
    ) -> None:
        self._records = records
        self._switches = switches
        self._approvals = approvals
        self.owners = {owner.label: owner for owner in owners}

    async def execute(self, ref: Ref) -> None:
        """One attempt. The gates are passed in the commit that marks it, so no change can slip between."""
        owner = self.owners[ref.owner]

        async def gates(change: Change[Any]) -> tuple[bool, Approval | None]:
            progress = owner.progress(change.record, ref.name)
            if progress is None or not progress.may_call:
                return False, None
            before = progress.model_copy()
            approval = await self._records.get(Approval, progress.approval) if progress.approval else None
            if await self._switches.is_on(owner.switch(change.record, ref.name)):
                owner.hold(change, ref.name, progress)
            elif progress.approval and not (approval and approval.state == "approved"):
                progress.end("stale", change.now, "Its approval no longer stands.")
            elif progress.execute_by and change.now > progress.execute_by:
                owner.too_late(change, ref.name, progress)
            elif why := await owner.check(change, ref.name, approval):
                progress.end("stale", change.now, why)
            elif progress.may_call:
                progress.begin_call(change.now)
            if progress != before:
                owner.moved(change, ref.name)
            return progress.attempts > before.attempts, approval

        record, (passed, approval) = await self._records.update(owner.kind, ref.record, gates)
        if passed:
            await self._call(ref, record, approval)
        elif (
            (progress := owner.progress(record, ref.name)) and progress.may_call and progress.state == "held"
        ):
            raise Later(HELD_SECONDS)

    async def _call(self, ref: Ref, record: Any, approval: Approval | None) -> None:
        try:
            done = await self.owners[ref.owner].call(record, ref.name, approval)
        except Stale as stale:
            why = str(stale)

            def impossible(change: Change[Any], progress: Progress) -> None:
                if progress.state != "executed":
                    progress.unconfirmed -= progress.unconfirmed > 0
                    progress.end("stale", change.now, why)

            await self.change(ref, impossible)
            return
        except CallFailed as error:
            text, may_have_acted = str(error), error.failure.may_have_acted

            def failed(change: Change[Any], progress: Progress) -> None:
                if progress.state != "executed":
                    progress.call_failed(text, may_have_acted)

            if (progress := await self.change(ref, failed)) and progress.is_open:
                raise
            return

        def executed(change: Change[Any], progress: Progress) -> None:
            """Whatever was stored meanwhile, it has happened."""
            if progress.state != "executed":
                progress.end("executed", change.now, done.text)
                progress.url = done.url
                self.owners[ref.owner].keep(change, done)

        await self.change(ref, executed)

    async def change(self, ref: Ref, edit: Callable[[Change[Any], Progress], None]) -> Progress | None:
        """Edits an action's progress and lets its owner follow. None if there is no such action."""
        owner = self.owners[ref.owner]

        def apply(change: Change[Any]) -> Progress | None:
            if (progress := owner.progress(change.record, ref.name)) is None:
                return None
            before = progress.model_copy()
            edit(change, progress)
            if progress != before:
                owner.moved(change, ref.name)
            return progress.model_copy()

        return (await self._records.update(owner.kind, ref.record, apply))[1]

    async def unattended(self, kind: JobKind[W], owner: str, job: Job) -> None:
        """The job of an action that needs no approval."""
        await self.execute(Ref(owner, job.record_id, kind.read(job).name))

    async def give_up(self, kind: JobKind[W], owner: str, job: Job, error: str) -> None:
        await self._fail(Ref(owner, job.record_id, kind.read(job).name), None, error)

    async def carry_out(self, job: Job) -> None:
        """The job of an action that people have approved."""
        approval = await self._records.require(Approval, job.record_id)
        if approval.state != "approved":
            return
        progress = await self._hear(approval)
        if progress and progress.approval == approval.id:
            await self.execute(approval.ref)
        else:
            await self._approvals.withdraw(approval.id, "stale", OVERTAKEN, approved_too=True)

    async def give_up_approved(self, job: Job, error: str) -> None:
        approval = await self._records.require(Approval, job.record_id)
        await self._fail(approval.ref, approval.id, error)

    async def conclude(self, job: Job) -> None:
        approval = await self._records.require(Approval, job.record_id)
        if approval.executes:
            await self._hear(approval)
        await self.owners[approval.owner].concluded(approval)

    async def _hear(self, approval: Approval) -> Progress | None:
        """Gives people's answer to the action that waits for it."""
        ref, answer = approval.ref, approval.progress

        def hear(change: Change[Any], progress: Progress) -> None:
            if progress.state == "proposed" and approval.state != "stale":
                raise Later(1)  # the job that asked has yet to note the approval
            asked = (progress.state, progress.approval, progress.asked_again)
            if asked != ("waiting", approval.id, answer.asked_again) or approval.state == "pending":
                return
            if approval.state in ("approved", "rejected"):
                self.owners[ref.owner].decided(change, ref.name, approval)
            progress.unconfirmed = max(progress.unconfirmed, answer.unconfirmed)
            if answer.ended_as:
                progress.end(answer.ended_as, change.now, answer.why, answer.by)
            elif answer.execute_by:
                progress.clear(answer.execute_by)

        return await self.change(ref, hear)

    async def _fail(self, ref: Ref, approval: str | None, error: str) -> None:
        def fail(change: Change[Any], progress: Progress) -> None:
            if progress.is_open and progress.approval == approval:
                progress.error = shorten(error, 500)
                progress.end("failed", change.now)

        await self.change(ref, fail)
