"""Keeps two incidents from acting on one target at once, and knows what Pawl last did to it."""

from datetime import datetime
from typing import NamedTuple

from domain.base import Value, fingerprint
from domain.incident import Incident
from domain.mitigation import Mitigation, Plan
from domain.record import Record
from store.change import Change
from store.records import Records


class Use(Value):
    incident: str
    action: str
    title: str
    at: datetime

    @property
    def name(self) -> str:
        return f"{self.incident}/{self.action}"

    def holding(self, plan: Plan) -> str:
        return f"{self.incident} is acting on {plan.target}: {self.title}. Try again once that can be judged."


class Target(Record):
    """Whether the holder is done is read from its incident, so that no crash can leave a target locked."""

    kind = "target"
    holder: Use | None = None
    earlier: Use | None = None
    """The last before the holder that may have taken effect."""


class Seen(NamedTuple):
    last: Use | None
    """The last action that may have taken effect."""
    busy: Use | None

    @property
    def follows(self) -> str:
        return self.last.name if self.last else ""


class Targets:
    def __init__(self, records: Records) -> None:
        self._records = records

    async def look(self, plan: Plan, incident: str) -> Seen:
        return await self._seen(await self._records.get(Target, fingerprint(plan.lock)), incident)

    async def holds(self, incident: str, action: Mitigation) -> bool:
        assert action.offer
        target = await self._records.get(Target, fingerprint(action.offer.plan.lock))
        return bool(target and target.holder and target.holder.name == f"{incident}/{action.id}")

    async def claim(self, incident: str, action: Mitigation) -> str | None:
        """Returns why it cannot have the target, or None."""
        assert action.offer
        plan, follows = action.offer.plan, action.offer.follows
        mine = Use(incident=incident, action=action.id, title=action.title, at=action.at)

        async def take(change: Change[Target]) -> str | None:
            if change.record.holder == mine:
                return None
            seen = await self._seen(change.record, incident)
            if seen.busy:
                return seen.busy.holding(plan)
            if seen.last and seen.follows != follows:
                return (
                    f"{seen.last.incident} has changed {plan.target} since this was shown: {seen.last.title}."
                )
            change.record.holder, change.record.earlier = mine, seen.last
            return None

        name = fingerprint(plan.lock)
        _, why = await self._records.update(
            Target, name, take, create=lambda: Target(id=name, created_at=action.at), quiet=True
        )
        return why

    async def _seen(self, target: Target | None, asker: str) -> Seen:
        """Another incident also waits until the action can be judged."""
        if target is None or (holder := target.holder) is None:
            return Seen(None, None)
        incident = await self._records.get(Incident, holder.incident)
        if (action := incident.mitigation(holder.action) if incident else None) is None:
            return Seen(target.earlier, None)
        now, judged_from = self._records.clock(), action.judged_from
        watched = action.done_at and not action.recovery and (judged_from is None or now < judged_from)
        busy = action.progress.is_open or (watched and asker != holder.incident)
        acted = holder.model_copy(update={"at": action.progress.ended_at}) if action.may_have_acted else None
        return Seen(acted or target.earlier, holder if busy else None)
