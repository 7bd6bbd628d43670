"""Asks people for approvals, takes their votes and runs the timers."""

from datetime import timedelta
from typing import Literal

from domain.action import Progress
from domain.approval import Approval, ApprovalPolicy, Ask, Decision
from domain.errors import Refused
from domain.people import Person, Roles
from domain.redaction import redact_secrets
from domain.text import duration
from pipelines.approvals.voting import (
    ESCALATE,
    EXPIRE,
    REMIND,
    ToRole,
    end,
    expire_if_due,
    show_progress,
    vote,
)
from pipelines.switches import Switches
from store.change import Change
from store.index import every_open
from store.jobs import Job, Later
from store.records import Records
from store.register import Register


class Approvals:
    def __init__(self, records: Records, roles: Roles, switches: Switches) -> None:
        self._records = records
        self._roles = roles
        self._switches = switches

    async def request(self, ask: Ask, policy: ApprovalPolicy, key: str | None) -> Approval:
        """The same `key` gives the same approval."""
        approval_id = await Register(self._records).issue(Approval, key)
        now = self._records.clock()
        approval = Approval(
            id=approval_id,
            created_at=now,
            roles=[policy.role],
            quorum=policy.quorum,
            deadline=now + timedelta(minutes=policy.deadline_minutes),
            execute_seconds=(policy.execute_minutes or policy.deadline_minutes) * 60,
            switch_on=await self._switches.is_on(ask.workflow),
            **dict(ask),
        )
        if requester := self._roles.with_id(ask.requested_by):
            approval.requester_name = requester.name
        approval.approvers = self._may_decide(approval, policy.role)

        def opened(change: Change[Approval]) -> None:
            action = redact_secrets(ask.action.model_dump_json())
            change.event("requested", f"Asked {policy.quorum} of the {policy.role} role.", action=action)
            change.job(REMIND, now + policy.remind_after)
            if policy.escalate_to:
                change.enqueue(ESCALATE, ToRole(role=policy.escalate_to), now + policy.escalate_after)
            change.job(EXPIRE, approval.deadline)

        return await self._records.add(approval, opened)

    async def decide(
        self, approval_id: str, terms: int, by: Person, choice: Literal["approve", "reject"], reason: str = ""
    ) -> Approval:
        def apply(change: Change[Approval]) -> str | None:
            return vote(
                change, self._roles, Decision(by=by, choice=choice, reason=reason, at=change.now), terms
            )

        approval, refusal = await self._records.update(Approval, approval_id, apply)
        if refusal:
            raise Refused(refusal)
        return approval

    async def withdraw(
        self,
        approval_id: str,
        state: Literal["stale", "cancelled"],
        why: str,
        by: Person | None = None,
        approved_too: bool = False,
    ) -> Progress | None:
        """Ends a pending approval. None if it had ended. One that is approved is for its owner to stop."""

        def apply(change: Change[Approval]) -> Progress | None:
            approval = change.record
            unheard = approved_too and approval.state == "approved" and approval.progress.is_open
            if approval.state != "pending" and not unheard:
                return None
            end(change, state, why, by)
            return approval.progress

        return (await self._records.update(Approval, approval_id, apply))[1]

    async def follow(self, progress: Progress) -> None:
        """Copies an action's progress to its approval, unless that has a later copy."""

        def apply(change: Change[Approval]) -> None:
            if progress.version > change.record.progress.version:
                change.record.progress = progress.model_copy()
                show_progress(change)

        if progress.approval and (progress.state != "waiting" or progress.asked_again):
            await self._records.update(Approval, progress.approval, apply)

    def _may_decide(self, approval: Approval, role: str) -> list[Person]:
        decided = {decision.by.id for decision in approval.decisions}
        members = self._roles.members(role)
        return [
            one
            for one in members
            if one.id not in decided and not approval.was_requested_by(one, self._roles)
        ]

    async def _call_in(self, job: Job, event: str, lead: str, role: str | None = None) -> None:
        async def apply(change: Change[Approval]) -> None:
            approval = change.record
            expire_if_due(change)
            again = approval.progress.asked_again or ""
            if approval.state != "pending" or not await change.first(f"{event}{again}"):
                return
            if role and role not in approval.roles:
                approval.roles.append(role)
            text = f"{lead} {approval.id} expires in {duration(approval.deadline - change.now)}."
            change.event(event, text)
            change.announce(text, self._may_decide(approval, role or approval.roles[0]))

        await self._records.update(Approval, job.record_id, apply)

    async def remind(self, job: Job) -> None:
        await self._call_in(job, "reminded", "Reminder:")

    async def escalate(self, job: Job) -> None:
        role = ESCALATE.read(job).role
        await self._call_in(job, "escalated", f"Escalated to the {role} role.", role)

    async def expire(self, job: Job) -> None:
        approval, _ = await self._records.update(Approval, job.record_id, expire_if_due)
        if approval.state == "pending" and approval.deadline <= job.due:  # another replica's clock is ahead
            raise Later(1)

    async def show_switches(self, job: Job) -> None:
        """Marks each pending approval that a kill switch would hold."""

        async def mark(change: Change[Approval]) -> None:
            change.record.switch_on = await self._switches.is_on(change.record.workflow)

        async for approval in every_open(self._records, Approval):
            if approval.switch_on != await self._switches.is_on(approval.workflow):
                await self._records.update(Approval, approval.id, mark)
