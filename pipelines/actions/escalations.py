"""Approvals that an outside caller asks for. Carrying one out means telling the caller."""

from collections.abc import Mapping

from clients.webhook import Webhooks, WebhookSettings, key_for
from domain.action import Progress
from domain.approval import Approval
from pipelines.actions.owner import Done, Owner, report
from pipelines.approvals.voting import show_progress
from store.change import Change

ESCALATION = "escalation"
REPORTED = {
    *("id", "state", "title", "action", "workflow", "action_class", "requested_by", "decisions", "why"),
    *("edits", "metadata", "incident"),
}


class Escalations(Owner[Approval]):
    label = ESCALATION
    kind = Approval

    def __init__(self, webhooks: Webhooks, outcomes: Mapping[str | None, WebhookSettings | None]) -> None:
        self._webhooks = webhooks
        self._outcomes = outcomes

    def progress(self, record: Approval, name: str) -> Progress:
        return record.progress

    def title(self, record: Approval, name: str) -> str:
        return record.title

    async def call(self, record: Approval, name: str, approval: Approval | None) -> Done:
        told = await self._tell(record, "outcome")
        return Done("The caller has been told that it may act." if told else "The caller may act.")

    def moved(self, change: Change[Approval], name: str) -> None:
        report(change, self.label, "", change.record.progress)
        show_progress(change)

    async def concluded(self, approval: Approval) -> None:
        """A receiver that saw an attempt at `approved` must not take this for a repeat of it."""
        if approval.state not in ("pending", "approved"):
            await self._tell(
                approval, f"outcome-{approval.state}" if approval.progress.attempts else "outcome"
            )

    async def _tell(self, approval: Approval, purpose: str) -> bool:
        if target := self._outcomes.get(approval.workflow):
            outcome = approval.model_dump(mode="json", include=REPORTED)
            await self._webhooks.post(
                target, key_for(approval, purpose), {"type": f"approval.{approval.state}", **outcome}
            )
        return target is not None
