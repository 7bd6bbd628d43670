"""What happened the earlier times that a risk type occurred."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import median

from domain.base import Value
from domain.text import counted, duration


class Occurrence(Value):
    """What history keeps of one risk."""

    revision: int
    cleared: bool
    decision_seconds: list[float]
    executed: dict[str, bool | None]
    """Each executed action, and whether most of those who said so found that it helped."""
    votes: dict[str, tuple[int, int]] = {}
    """For each executed action, how many people said that it helped, and how many that it did not."""

    def votes_on(self, name: str) -> tuple[int, int]:
        """An occurrence that was stored without votes has its majority, as one vote."""
        majority = self.executed[name]
        return self.votes.get(name, (int(majority is True), int(majority is False)))


class ActionHistory(Value):
    name: str
    executed: int
    cleared: int
    """How often the risk cleared afterwards. That is a sequence, and no proof of cause."""
    still_open: int = 0
    helped: int
    did_not_help: int
    """Each counts people, once for each risk."""

    @property
    def line(self) -> str:
        ended = self.executed - self.still_open
        waiting = f"{counted(self.still_open, 'risk')} {'is' if self.still_open == 1 else 'are'} still open."
        parts = [f"the risk cleared {self.cleared} of {counted(ended, 'time')}."] if ended else []
        parts += [waiting] if self.still_open else []
        if self.helped or self.did_not_help:
            parts.append(f"People said it helped {self.helped}, and did not help {self.did_not_help}.")
        return f"After {self.name}, {' '.join(parts)}"


class History(Value):
    source: str
    occurrences: int
    decision_seconds: float | None = None
    """The median time from a risk's opening to its first decision."""
    actions: list[ActionHistory] = []

    @property
    def lines(self) -> list[str]:
        if not self.occurrences:
            return ["This risk type has not occurred before."]
        lines = [f"This risk type occurred {counted(self.occurrences, 'time')} before."]
        if self.decision_seconds is not None:
            lines.append(f"A decision usually took {duration(timedelta(seconds=self.decision_seconds))}.")
        return lines + [one.line for one in self.actions]

    def with_votes_from(self, stored: "History") -> "History":
        """Adds the store's count of people to the Eventhouse's history, which has only each majority."""
        merged = self.model_copy(deep=True)
        people = {one.name: one for one in stored.actions}
        for one in merged.actions:
            if said := people.get(one.name):
                one.helped = max(one.helped, said.helped)
                one.did_not_help = max(one.did_not_help, said.did_not_help)
        return merged


def summarize(source: str, total: int, recent: Sequence[Occurrence]) -> History:
    waits = [min(one.decision_seconds) for one in recent if one.decision_seconds]
    actions = []
    for name in sorted({name for one in recent for name in one.executed}):
        times = [one for one in recent if name in one.executed]
        said = [one.votes_on(name) for one in times]
        actions.append(
            ActionHistory(
                name=name,
                executed=len(times),
                cleared=sum(one.cleared for one in times),
                still_open=sum(not one.cleared for one in times),
                helped=sum(yes for yes, _ in said),
                did_not_help=sum(no for _, no in said),
            )
        )
    return History(
        source=source, occurrences=total, decision_seconds=median(waits) if waits else None, actions=actions
    )
