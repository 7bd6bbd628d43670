"""What a runbook has earned on one service in one environment.

It is a function of a set of dated facts, so the order in which jobs deliver them does not matter.
"""

from datetime import datetime

from domain.base import Value
from domain.mitigation import Recovery
from domain.record import Record
from domain.text import counted

ASK, ACT = "ask", "act unless stopped"


class Standing(Record):
    """One for each runbook. Its ladders are side rows."""

    kind = "runbook"
    audited = True
    expires = False

    settings: str = ""
    """The fingerprint of the runbook under which its ladders count."""
    reset_at: datetime | None = None
    """When all its ladders were last set back: by a change to the runbook, or by `/demote`."""
    reset: str = ""


class Ladder(Value):
    service: str
    environment: str
    good: dict[str, datetime] = {}
    """The latest incidents with a run that people approved and that recovered, and when it began."""
    setback_at: datetime | None = None
    setback: str = ""
    outcomes: dict[str, dict[Recovery, int]] = {}
    """By the query of the finding that was answered. A setback leaves these."""
    relapses: dict[str, int] = {}
    """How many of the recoveries did not last."""

    def credit(self, run: str, began: datetime, needed: int) -> None:
        if self.setback_at is None or began > self.setback_at:
            runs = sorted((self.good | {run: began}).items(), key=lambda one: one[::-1])
            self.good = dict(runs[-needed:])

    def set_back(self, at: datetime, why: str) -> None:
        """Only runs that begin after this count."""
        if self.setback_at is None or at > self.setback_at:
            self.setback_at, self.setback = at, why
            self.good = {run: began for run, began in self.good.items() if began > at}

    def has_earned(self, needed: int) -> bool:
        return len(self.good) >= needed

    def count(self, query: str, recovery: Recovery) -> None:
        counts = self.outcomes.setdefault(query, {})
        counts[recovery] = counts.get(recovery, 0) + 1

    def track(self, query: str | None = None) -> str:
        """As in "worked 4 times of 5": on one finding, or on all. Empty if it has never run."""
        tallies = [counts for name, counts in self.outcomes.items() if query in (None, name)]
        runs = sum(sum(counts.values()) for counts in tallies)
        worked = sum(counts.get("recovered", 0) for counts in tallies)
        worked -= min(worked, sum(count for name, count in self.relapses.items() if query in (None, name)))
        unknown = sum(counts.get("unknown", 0) for counts in tallies)
        doubt = f" ({unknown} could not be judged)" if unknown else ""
        return f"worked {counted(worked, 'time')} of {runs}{doubt}" if runs else ""

    @property
    def place(self) -> str:
        return f"{self.service} in {self.environment}" if self.environment else self.service
