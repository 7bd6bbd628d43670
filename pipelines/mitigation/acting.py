"""What people do about an incident's actions, and the way from a confirmed offer to its execution."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from clients.webhook import key_for
from domain.access import Access
from domain.approval import Action, Approval, Ask
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.mitigation import BY_HAND, Mitigation, Offer
from domain.people import Person
from domain.record import Priority
from domain.text import duration
from pipelines.approvals.service import Approvals
from pipelines.mitigation import work
from pipelines.mitigation.offering import shown_row
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.targets import Targets
from pipelines.mitigation.work import ANNOUNCED, DUE, EXECUTE, MITIGATION, START, One
from store.change import Change
from store.jobs import Job, Later
from store.records import Records

EXECUTE_WITHIN = timedelta(minutes=15)
ANNOUNCE_WITHIN = timedelta(minutes=10)
MOST_ACTIONS = 20
"""In one incident, of runbooks; and as many again by hand."""
OUTDATED = "This is no longer on offer as you saw it, so nothing was done. Look at the card again."
UNHEARD = "Its announcement could not be delivered, so nobody had the chance to stop it."


class Acting:
    def __init__(
        self, records: Records, access: Access, runbooks: Runbooks, targets: Targets, approvals: Approvals
    ) -> None:
        self._records = records
        self._access = access
        self._runbooks = runbooks
        self._targets = targets
        self._approvals = approvals

    async def confirm(self, incident_id: str, terms: int, by: Person) -> Incident:
        """Takes up the offer whose button has these terms. A repeat changes nothing."""

        async def apply(change: Change[Incident]) -> str | None:
            incident = change.record
            taken = next(
                (one for one in incident.mitigations if one.offer and one.offer.terms == terms), None
            )
            on_card = next((one for one in incident.offers if one.terms == terms), None)
            offer = taken.offer if taken else on_card or await change.get(shown_row(terms), Offer)
            if offer is None:
                return OUTDATED
            if refusal := self._refusal(change, offer, by):
                return refusal
            if taken and not (taken.progress.is_open or taken.done_at):
                return f"This has ended, and was not started again: {taken.outcome} /run plans it anew."
            if taken:
                self._hurry(change, taken, by)
            elif incident.resolved_at:
                return f"{incident.id} is resolved, so nothing was done."
            elif offer.claim and offer.claim.judgements(incident.labels) == {"wrong"}:
                return f"{work.MARKED_WRONG} Nothing was done."
            else:
                return self._propose(change, offer, by)
            return None

        return await self._update(incident_id, apply)

    async def undo(self, incident_id: str, action_id: str, attempt: int, by: Person) -> Incident:
        """`attempt` is how many actions the card showed, so that a repeated click changes nothing."""

        async def apply(change: Change[Incident]) -> str | None:
            incident = change.record
            if not ((done := incident.mitigation(action_id)) and done.offer and done.offer.plan.undo):
                return OUTDATED
            if refusal := self._refusal(change, done.offer, by):
                return refusal
            if any(one.undoes == done.id for one in incident.mitigations[attempt:]):
                return None
            if not incident.can_undo(done):
                return OUTDATED
            back = {"title": f"Undo: {done.title}", "plan": done.offer.plan.undo, "claim": None, "track": ""}
            since = {"follows": f"{incident.id}/{done.id}", "round": len(incident.mitigations)}
            return self._propose(change, done.offer.model_copy(update=back | since), by, done.id)

        return await self._update(incident_id, apply)

    async def veto(self, incident_id: str, action_id: str, by: Person) -> Incident:
        """Anyone may stop what nobody has approved."""

        async def apply(change: Change[Incident]) -> str | None:
            action = change.record.mitigation(action_id)
            if not (action and action.offer and action.unattended):
                return "A person has confirmed this. A commander can stop it with /cancel."
            if action.progress.is_open and not action.progress.attempts:
                action.progress.end("cancelled", change.now, "", by)
                work.moved(change, action)
            elif action.progress.attempts:
                work.teach(change, action.offer, setback=f"in {incident_id}, {by.name} tried to stop it")
                return "It is too late: the call has been made. The runbook will ask first from now on."
            return None

        return await self._update(incident_id, apply)

    async def did(self, incident_id: str, text: str, by: Person, key: str) -> Incident:
        async def apply(change: Change[Incident]) -> str | None:
            if sum(one.name == BY_HAND for one in change.record.mitigations) >= MOST_ACTIONS:
                return f"An incident holds at most {MOST_ACTIONS} actions done by hand. Use /note for more."
            if await change.first(f"did {key}"):
                work.add_done(change, BY_HAND, text, by, change.now)
            return None

        return await self._update(incident_id, apply)

    async def _update(
        self, incident_id: str, apply: Callable[[Change[Incident]], Awaitable[str | None]]
    ) -> Incident:
        incident, refusal = await self._records.update(Incident, incident_id, apply)
        if refusal:
            raise Refused(refusal)
        return incident

    def _refusal(self, change: Change[Incident], offer: Offer, by: Person) -> str | None:
        incident, role = change.record, self._runbooks.role(offer.reversible)
        if self._access.may_confirm(by, role, incident, offer):
            return None
        incident.refused += 1
        change.event("refused", f"Tried “{offer.title}” without the {role} role.", by)
        elsewhere = f", since {offer.service} is not on your route" * self._access.holds(by, role, incident)
        doubt = self._access.roles.doubt(role, *self._access.teams_of(incident))
        return f"“{offer.title}” needs the {role} role{elsewhere}. The attempt was recorded.{doubt}"

    def _propose(
        self, change: Change[Incident], offer: Offer, by: Person, undoes: str | None = None
    ) -> str | None:
        own = [one for one in change.record.mitigations if one.offer]
        if len(own) >= MOST_ACTIONS and not undoes:
            return f"An incident holds at most {MOST_ACTIONS} actions, so nothing was done."
        if len(own) >= 2 * MOST_ACTIONS:
            return "This incident has had too many actions, so nothing was done."
        work.propose(change, offer, by, undoes)
        return None

    def _hurry(self, change: Change[Incident], action: Mitigation, by: Person) -> None:
        """A person takes over an action that waits for a veto, unless its class needs approvers."""
        if action.awaits_veto and not self._runbooks.policy(reversible=True):
            action.by, action.acts_at = by, None
            change.event("action-requested", f"Confirmed, without waiting: {action.title}.", by)
            if action.progress.state == "waiting":
                _clear(change, action)

    async def start(self, job: Job) -> None:
        """Takes the target, and then asks for approval, waits for a veto, or goes ahead."""
        incident, name = await self._records.require(Incident, job.record_id), START.read(job).action
        proposed = incident.mitigation(name)
        if not (proposed and proposed.offer and proposed.progress.state == "proposed"):
            return
        why = await self._targets.claim(incident.id, proposed)
        approval = None if why else await self._ask(incident, proposed, proposed.offer)

        def apply(change: Change[Incident]) -> bool:
            action = change.record.mitigation(name)
            assert action
            if action.progress.state != "proposed":
                return bool(approval and action.progress.approval == approval.id)
            if why:
                action.progress.end("stale", change.now, why)
                work.moved(change, action)
            elif approval:
                action.progress.wait_for(approval.id)
                change.announce(f"{incident.id}: {action.title} waits for approval in {approval.id}.")
                work.moved(change, action)
            elif action.unattended:
                self._announce(change, action)
            else:
                _clear(change, action)
            return True

        _, noted = await self._records.update(Incident, incident.id, apply)
        if approval and not noted:
            await self._approvals.withdraw(approval.id, "stale", "The action has ended.", approved_too=True)

    async def give_up(self, job: Job, error: str) -> None:
        """For the jobs that come before the executor's."""

        def fail(change: Change[Incident]) -> None:
            action = change.record.mitigation(START.read(job).action)
            if action and (action.progress.state == "proposed" or action.awaits_veto):
                action.progress.error = shorten(error, 500)
                action.progress.end("failed", change.now)
                work.moved(change, action)

        await self._records.update(Incident, job.record_id, fail)

    async def _ask(self, incident: Incident, action: Mitigation, offer: Offer) -> Approval | None:
        if action.by is None or (policy := self._runbooks.policy(offer.reversible)) is None:
            return None
        plan = offer.plan
        shown = {
            "target": plan.target,
            "changes": "\n".join(plan.changes),
            "warnings": "\n".join(plan.warnings),
        }
        suspected = incident.hypothesis(offer.claim.investigation, offer.claim.rank) if offer.claim else None
        context = {"Incident": f"Sev{incident.severity} {incident.title}"}
        context |= {f"Hypothesis, {suspected.verdict}": suspected.cause} if suspected else {}
        ask = Ask(
            owner=MITIGATION,
            subject=incident.id,
            title=action.title,
            context={} if self._access.private_routes(incident) else context,
            action=Action(name=action.id, arguments={name: text for name, text in shown.items() if text}),
            workflow=offer.runbook,
            action_class="reversible" if offer.reversible else "irreversible",
            requested_by=action.by.id,
        )
        return await self._approvals.request(
            ask, policy, key_for(incident, action.purpose), unconfirmed=action.progress.unconfirmed
        )

    def _announce(self, change: Change[Incident], action: Mitigation) -> None:
        assert action.offer
        incident, plan, one = change.record, action.offer.plan, One(action=action.id)
        people = incident.commanders or self._access.roles.members(self._runbooks.role(reversible=True))
        text = (
            f"{incident.id}: unless someone stops it, in {duration(self._veto_time(action))} Pawl will: "
            f"{action.title}. {plan.summary} "
            "Anyone may press Stop on the incident's card."
        )
        change.announce(text, people, then=ANNOUNCED.job(change.partition, one, change.now, Priority.HIGH))
        change.enqueue(DUE, one, change.now + ANNOUNCE_WITHIN)
        action.progress.move("waiting")
        work.moved(change, action)

    def _veto_time(self, action: Mitigation) -> timedelta:
        """A runbook that has lost its autonomy meanwhile is stopped at the gates."""
        runbook = self._runbooks.named.get(action.name)
        return timedelta(minutes=runbook.autonomy.veto_minutes if runbook and runbook.autonomy else 0)

    async def announced(self, job: Job) -> None:
        def apply(change: Change[Incident]) -> None:
            action = change.record.mitigation(ANNOUNCED.read(job).action)
            if action and action.awaits_veto and action.acts_at is None:
                action.acts_at = change.now + self._veto_time(action)
                change.event("action-announced", f"Announced, to act unless stopped: {action.title}.")
                change.enqueue(DUE, One(action=action.id), action.acts_at, Priority.HIGH)

        await self._records.update(Incident, job.record_id, apply)

    async def due(self, job: Job) -> None:
        """Ends the time for a veto, or the wait for the announcement."""

        def apply(change: Change[Incident]) -> None:
            action = change.record.mitigation(DUE.read(job).action)
            if not (action and action.awaits_veto) or job.due < (action.acts_at or job.due):
                return
            if action.acts_at is None:
                action.progress.end("expired", change.now, UNHEARD)
                work.moved(change, action)
            elif change.now < action.acts_at:  # another replica's clock is ahead
                raise Later(1)
            else:
                _clear(change, action)

        await self._records.update(Incident, job.record_id, apply)


def _clear(change: Change[Incident], action: Mitigation) -> None:
    """The time to execute runs from when it was decided, however long Pawl has been down since."""
    decided = action.acts_at or (action.at if action.progress.state == "proposed" else change.now)
    action.progress.clear(decided + EXECUTE_WITHIN)
    change.enqueue(EXECUTE, One(action=action.id), priority=Priority.HIGH)
    work.moved(change, action)
