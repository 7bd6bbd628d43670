"""An incident's runbook actions as the executor sees them: the last gate, and the call to the driver."""

from clients.webhook import key_for
from domain.action import Progress
from domain.approval import Approval
from domain.incident import Incident
from domain.mitigation import Mitigation, Offer
from pipelines.actions.owner import Done, Owner
from pipelines.mitigation import work
from pipelines.mitigation.autonomy import RunbookAutonomy
from pipelines.mitigation.drivers.base import Attempt, Subject
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.targets import Targets
from store.change import Change


class MitigationActions(Owner[Incident]):
    label = work.MITIGATION
    kind = Incident

    def __init__(self, runbooks: Runbooks, targets: Targets, autonomy: RunbookAutonomy) -> None:
        self._runbooks = runbooks
        self._targets = targets
        self._autonomy = autonomy

    def progress(self, record: Incident, name: str) -> Progress | None:
        action = record.mitigation(name)
        return action.progress if action and action.offer else None

    def names(self, record: Incident) -> list[str]:
        return [one.id for one in record.mitigations if one.offer]

    def title(self, record: Incident, name: str) -> str:
        return _named(record, name)[0].title

    def switch(self, record: Incident, name: str) -> str:
        return _named(record, name)[1].runbook

    def hold(self, change: Change[Incident], name: str, progress: Progress) -> None:
        """After a `/resume`, nobody would expect an action that was announced long before."""
        if _named(change.record, name)[0].unattended:
            progress.end("stale", change.now, "The kill switch was on.")
        else:
            progress.move("held")

    async def check(self, change: Change[Incident], name: str, approval: Approval | None) -> str | None:
        incident = change.record
        action, offer = _named(incident, name)
        runbook = self._runbooks.named.get(offer.runbook)
        if runbook is None or runbook.fingerprint != offer.settings:
            return "The runbook has been changed since this was shown."
        if not (action.progress.is_open and await self._targets.holds(incident.id, action)):
            return "It had been given up, and its target released."
        if incident.resolved_at and not action.undoes:
            return work.RESOLVED
        if work.is_doubted(incident, action):
            return work.MARKED_WRONG
        if action.unattended:
            return await self._check_unattended(incident, offer)
        return "Nobody has approved it." if self._runbooks.policy(offer.reversible) and not approval else None

    async def _check_unattended(self, incident: Incident, offer: Offer) -> str | None:
        assert offer.claim
        first = incident.hypotheses[0] if incident.hypotheses else None
        claimed = (offer.claim.service, offer.claim.query, "verified")
        if first is None or (first.service, first.query, first.verdict) != claimed:
            return "Its hypothesis is no longer the verified one."
        if len(incident.mitigations) > 1:
            return "Someone has acted meanwhile."
        if incident.silenced_until:
            return "The incident has been silenced."
        return None if await self._autonomy.has_earned(offer) else "The runbook is back to asking first."

    async def call(self, record: Incident, name: str, approval: Approval | None) -> Done:
        action, offer = _named(record, name)
        attempt = Attempt(
            key=key_for(record, action.purpose),
            unconfirmed=action.progress.unconfirmed > 1,
            by=action.by.name if action.by else None,
            undoes=key_for(record, _named(record, action.undoes)[0].purpose) if action.undoes else None,
        )
        subject = Subject(
            offer.runbook, record.id, offer.service, offer.environment, offer.scope, offer.parameters
        )
        await self._runbooks.drivers[offer.runbook].apply(subject, offer.plan, attempt)
        return Done()

    def moved(self, change: Change[Incident], name: str) -> None:
        action, offer = _named(change.record, name)
        work.moved(change, action)
        if action.undoes and action.done_at:
            work.teach(change, offer, setback=f"in {change.record.id}, it was undone")


def _named(incident: Incident, name: str) -> tuple[Mitigation, Offer]:
    action = incident.mitigation(name)
    assert action
    assert action.offer
    return action, action.offer
