"""Kill switches, one for each workflow and each scenario pack, and one for everything."""

from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches

from domain.base import shorten
from domain.errors import NotFound
from domain.people import Person
from domain.workflow import ALL, Workflow
from pipelines.notices import post_notice
from store.change import Change
from store.jobs import JobKind
from store.records import Records

HELD_SECONDS = 3
"""How often held work looks at its switch."""
TURNED = JobKind("switch.turned", "records")
INDEX_LAG = timedelta(minutes=1)
"""Pending approvals are looked at again after this long, since a new one takes a moment to be listed."""


class Switches:
    def __init__(self, records: Records, names: Iterable[str]) -> None:
        self._records = records
        self.names = sorted(names)

    def named(self, typed: str) -> str:
        if name := next((name for name in [*self.names, ALL] if name.casefold() == typed.casefold()), None):
            return name
        nearest = get_close_matches(typed[:80].casefold(), self.names, 1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"Known: {', '.join(self.names) or 'none'}."
        raise NotFound(f"There is no workflow {shorten(typed, 80)}. {hint}")

    def blank(self, name: str) -> Workflow:
        return Workflow(id=name, created_at=self._records.clock())

    async def read(self, name: str) -> Workflow:
        return await self._records.get(Workflow, name) or self.blank(name)

    async def is_on(self, name: str | None) -> bool:
        """Whether this switch, or the one for everything, is on."""
        return (await self.read(ALL)).kill_switch or (
            name is not None and (await self.read(name)).kill_switch
        )

    async def still_on(self, name: str) -> list[str]:
        """The other switches that stop some of what this one does."""
        others = self.names if name == ALL else [ALL]
        return [other for other in others if (await self.read(other)).kill_switch]

    async def turn(self, name: str, on: bool, by: Person, reason: str = "") -> bool:
        """False if it was that way already."""
        what = "everything" if name == ALL else name
        if on:
            title = f"Kill switch on: {what} is stopped"
        elif still := await self.still_on(name):
            title = f"Kill switch off: {what}. Still on: {', '.join(still)}"
        else:
            title = f"Kill switch off: {what} runs again"

        def apply(change: Change[Workflow]) -> bool:
            workflow = change.record
            if workflow.kill_switch == on:
                return False
            workflow.kill_switch, workflow.killed_by, workflow.kill_reason = (
                on,
                by if on else None,
                reason if on else "",
            )
            change.job(TURNED)
            change.job(TURNED, change.now + INDEX_LAG)
            change.event("killed" if on else "resumed", f"{title}. {reason}".strip(), by)
            post_notice(change, name, "attention" if on else "good", title, {"By": by.name, "Reason": reason})
            return True

        _, changed = await self._records.update(Workflow, name, apply, create=lambda: self.blank(name))
        return changed
