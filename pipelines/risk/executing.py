"""A risk's actions as the executor sees them: the final gate and the call to the pack's webhook."""

from collections.abc import Mapping

from clients.webhook import Webhooks, WebhookSettings, key_for
from domain.action import Progress
from domain.approval import Approval
from domain.pack import Pack
from domain.risk import Risk, RiskAction
from domain.risk_gates import final_gate
from pipelines.actions.owner import TOO_LATE, Done, Owner
from pipelines.risk.work import ASK_AGAIN, RISK, ActionInRound, moved
from store.change import Change

ONLY_RECORDED = "Recorded only: this pack has no action webhook, so no other system is told."


class RiskActions(Owner[Risk]):
    """A ward changes by the minute, so what a switch or a delay stopped is proposed afresh."""

    label = RISK
    kind = Risk

    def __init__(
        self, packs: Mapping[str, Pack], webhooks: Webhooks, targets: Mapping[str, WebhookSettings | None]
    ) -> None:
        self._packs = packs
        self._webhooks = webhooks
        self._targets = targets

    def progress(self, record: Risk, name: str) -> Progress | None:
        action = record.action(name)
        return action.progress if action and action.state != "blocked" else None

    def names(self, record: Risk) -> list[str]:
        return [action.name for action in record.actions]

    def title(self, record: Risk, name: str) -> str:
        return f"{name} for {record.work_item}"

    def hold(self, change: Change[Risk], name: str, progress: Progress) -> None:
        progress.end("stale", change.now, "The kill switch was on. It is proposed again after /resume.")
        change.enqueue(ASK_AGAIN, ActionInRound(action=name, round=_named(change.record, name).round))

    def too_late(self, change: Change[Risk], name: str, progress: Progress) -> None:
        progress.end("expired", change.now, TOO_LATE)

    async def check(self, change: Change[Risk], name: str, approval: Approval | None) -> str | None:
        risk = change.record
        return final_gate(risk, _named(risk, name), approval, self._packs.get(risk.pack), change.now)

    async def call(self, record: Risk, name: str, approval: Approval | None) -> Done:
        if (target := self._targets.get(record.pack)) is None:
            return Done(ONLY_RECORDED)
        payload = {
            "type": "risk.execute",
            **record.model_dump(
                mode="json", include={"id", "pack", "work_item", "risk_type", "role", "facts"}
            ),
            "action": name,
            "class": _named(record, name).action_class,
            "approval": approval.id if approval else None,
        }
        await self._webhooks.post(target, key_for(record, name), payload)
        return Done()

    def moved(self, change: Change[Risk], name: str) -> None:
        moved(change, _named(change.record, name))

    def decided(self, change: Change[Risk], name: str, approval: Approval) -> None:
        action = _named(change.record, name)
        action.decided_by = [decision.by.id for decision in approval.decisions]
        action.decision_seconds = (approval.decisions[-1].at - change.record.created_at).total_seconds()


def _named(risk: Risk, name: str) -> RiskAction:
    action = risk.action(name)
    assert action
    return action
