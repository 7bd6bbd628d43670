"""Asks people for approvals, takes their votes and runs the timers."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Literal

from domain.access import Access
from domain.action import Progress
from domain.approval import Approval, ApprovalPolicy, Ask, Decision
from domain.base import shorten
from domain.chain import Calling
from domain.errors import Refused
from domain.incident import Incident
from domain.page import Attempt
from domain.people import Person
from domain.redaction import redact_secrets
from domain.routing import route_for, route_of
from domain.text import duration
from pipelines.approvals.voting import (
    ESCALATE,
    EXPIRE,
    edit,
    end,
    expire_if_due,
    show_progress,
    vote,
)
from pipelines.on_call.pages import NEXT_STEP, send_pages, undelivered
from pipelines.on_call.roster import Roster
from pipelines.switches import Switches
from store.change import Change
from store.index import every_open
from store.jobs import Job, Later
from store.records import Records
from store.register import Register


class Approvals:
    def __init__(self, records: Records, roster: Roster, switches: Switches, access: Access) -> None:
        self._access = access
        self._records = records
        self._roster = roster
        self._roles = roster.roles
        self._switches = switches

    async def request(
        self,
        ask: Ask,
        policy: ApprovalPolicy,
        key: str | None,
        deadline_seconds: float | None = None,
        unconfirmed: int = 0,
    ) -> Approval:
        """The same `key` gives the same approval. A deadline can only be shorter than the policy's.

        `unconfirmed` is the action's own count, so that people are warned if it may have taken effect.
        """
        execute_minutes, policy = (
            policy.execute_minutes or policy.deadline_minutes,
            policy.within(deadline_seconds),
        )
        incident = await self._records.get(Incident, ask.incident) if ask.incident else None
        approval_id = await Register(self._records).issue(Approval, key)
        now = self._records.clock()
        approval = Approval(
            id=approval_id,
            created_at=now,
            roles=[policy.role],
            calling=Calling(chain=policy.calls, due=now),
            quorum=policy.quorum,
            deadline=now + timedelta(minutes=policy.deadline_minutes),
            execute_seconds=execute_minutes * 60,
            in_thread=incident is not None and self._may_show_in(incident, ask),
            switch_on=await self._switches.is_on(ask.workflow),
            **dict(ask),
        )
        approval.progress.unconfirmed = unconfirmed
        if requester := self._roles.with_id(ask.requested_by):
            approval.requester_name = requester.name
        await self._roster.load(policy.roles)

        def opened(change: Change[Approval]) -> None:
            action = redact_secrets(ask.action.model_dump_json())
            change.event("requested", f"Asked {policy.quorum} of the {policy.role} role.", action=action)
            called = [*self._may_decide(approval, policy.role), *self._take_step(change, "")]
            change.record.approvers = list({one.id: one for one in called}.values())
            change.job(EXPIRE, approval.deadline)

        async def point_to_it(change: Change[Incident]) -> None:
            if await change.first(f"approval {approval_id}"):
                text = f"{approval_id} asks for approval"
                text += f": {shorten(redact_secrets(ask.title), 200)}" if approval.in_thread else "."
                change.event("approval-requested", text)
                if not approval.in_thread:
                    change.announce(f"{text} Its card is in its own channel; /status {approval_id} shows it.")

        stored = await self._records.add(approval, opened)
        if incident:
            await self._records.update(Incident, incident.id, point_to_it)
        return stored

    def _may_show_in(self, incident: Incident, ask: Ask) -> bool:
        """Not if its approvers may be shut out there, or its workflow has another channel."""
        own, theirs = route_for(self._access.routes, ask.workflow), route_of(self._access.routes, incident)
        elsewhere = own and own.channel and own.channel != (theirs.channel if theirs else None)
        return not (elsewhere or self._access.private_routes(incident))

    async def decide(
        self,
        approval_id: str,
        terms: int,
        by: Person,
        choice: Literal["approve", "reject"],
        reason: str = "",
        edited: Mapping[str, str] | None = None,
    ) -> Approval:
        """`edited` holds what the approver typed for each editable argument."""

        def apply(change: Change[Approval]) -> str | None:
            decision = Decision(by=by, choice=choice, reason=reason, at=change.now)
            if edited is None:
                return vote(change, self._roles, decision, terms)
            return edit(change, self._roles, decision, terms, edited)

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

    async def record_overtaken(self, approval_id: str, happened: bool, by: Person) -> None:
        """Records the outcome on an approval whose action has since been proposed again, without it."""

        def apply(change: Change[Approval]) -> None:
            if change.record.progress.state == "unknown":
                change.record.progress.record_outcome(happened, by, change.now)
                show_progress(change)

        await self._records.update(Approval, approval_id, apply)

    def _may_decide(self, approval: Approval, role: str) -> list[Person]:
        decided = {decision.by.id for decision in approval.decisions}
        members = self._roles.members(role)
        return [
            one
            for one in members
            if one.id not in decided and not approval.was_requested_by(one, self._roles)
        ]

    def _take_step(self, change: Change[Approval], why: str) -> list[Person]:
        """Takes the chain's next step, whose role may then decide. Returns whom to mention."""
        approval, calling = change.record, change.record.calling
        assert calling
        step = calling.take(change.now)
        assert step
        if calling.due:
            change.job(NEXT_STEP, calling.due)
        people = self._call_in(approval, step.who)
        attempt = Attempt(
            position=calling.position, at=change.now, may_hurry=calling.chain.may_hurry(calling.position)
        )
        if step.how == "chat" and people:
            send_pages(change, people, attempt, why)
        elif step.how == "chat":
            undelivered(change, attempt, f"Nobody in {step.who} can decide this now.")
        return people

    def _call_in(self, approval: Approval, role: str) -> list[Person]:
        if role not in approval.roles:
            approval.roles.append(role)
        return self._may_decide(approval, role)

    async def next_step(self, job: Job) -> None:
        def apply(change: Change[Approval]) -> None:
            approval, calling = change.record, change.record.calling
            expire_if_due(change)
            if approval.state == "pending" and calling and calling.due and calling.due <= change.now:
                step = calling.chain.step(calling.position + 1)
                new = step.who if step and step.who not in approval.roles else None
                text = _reminder(change, new)
                change.announce(text, self._take_step(change, text))

        await self._roster.load()
        if await self._records.row(Approval, job.record_id):
            await self._records.update(Approval, job.record_id, apply)

    async def former_step(self, job: Job) -> None:
        """Runs a timer that format 1 left waiting."""
        role = ESCALATE.read(job).role if job.kind == ESCALATE.name else None

        async def apply(change: Change[Approval]) -> None:
            approval = change.record
            expire_if_due(change)
            if approval.state == "pending" and await change.first("escalated" if role else "reminded"):
                change.announce(_reminder(change, role), self._call_in(approval, role or approval.roles[0]))

        await self._records.update(Approval, job.record_id, apply)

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


def _reminder(change: Change[Approval], new_role: str | None) -> str:
    """Records a reminder, or that another role is called in, and returns its words."""
    lead = f"Escalated to the {new_role} role." if new_role else "Reminder:"
    text = f"{lead} {change.record.id} expires in {duration(change.record.deadline - change.now)}."
    change.event("escalated" if new_role else "reminded", text)
    return text
