"""Tracks the runs that a proposer executed unaudited, so that a demotion can have them audited.

Both lists are side rows of the workflow, so they change in the same commit as the ratchet.
"""

from collections.abc import Sequence

from domain.base import Value, fingerprint
from domain.workflow import Workflow
from store.change import Change
from store.jobs import JobKind, Payload
from store.register import number_of


class Demoted(Payload):
    proposer: str


LATE_AUDIT = JobKind("workflow.late-audit", "models", attempts=8, payload=Demoted)
MOST_KEPT = 200
MOST_NAMED = 40


class RunList(Value):
    """The newest runs of a list, and how many older ones did not fit."""

    runs: list[str] = []
    left_out: int = 0

    def add(self, runs: Sequence[str]) -> None:
        every = sorted({*self.runs, *runs}, key=number_of)
        self.runs = every[-MOST_KEPT:]
        self.left_out += len(every) - len(self.runs)


class LateAudits(RunList):
    """The late audits under way for one proposer. `runs` are those still to do."""

    passed: int = 0
    wrong: dict[str, str] = {}
    """Each with the auditor's reason."""
    no_verdict: list[str] = []
    not_executed: list[str] = []
    """A run is listed before its call, which the receiver may then refuse."""


def late_audits_key(proposer: str) -> str:
    return f"late-audits/{fingerprint(proposer)}"


def name_runs(runs: Sequence[str]) -> str:
    more = len(runs) - MOST_NAMED
    return ", ".join(runs[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


class Unaudited:
    """One proposer's unaudited runs, within one change to its workflow."""

    def __init__(self, change: Change[Workflow], proposer: str) -> None:
        self._change = change
        self._proposer = proposer
        self._key = f"unaudited/{fingerprint(proposer)}"

    async def add(self, run_id: str) -> None:
        """A run of a gated proposer slipped past the demotion, so it joins the late audits."""
        if self._change.record.ratchet_of(self._proposer).mode == "gated":
            await self._audit(RunList(runs=[run_id]), join=True)
            return
        kept = await self._change.get(self._key, RunList) or RunList()
        kept.add([run_id])
        self._change.put(self._key, kept)

    async def forget_before(self, run_id: str) -> None:
        """A slow audit says nothing of the runs that were accepted after its own."""
        if kept := await self._change.get(self._key, RunList):
            later = [one for one in kept.runs if number_of(one) > number_of(run_id)]
            if later != kept.runs:
                self._change.put(self._key, RunList(runs=later))

    def forget(self) -> None:
        self._change.delete(self._key)

    async def audit_now(self) -> RunList:
        """Starts the late audits, and returns the runs that they cover."""
        kept = await self._change.get(self._key, RunList) or RunList()
        if kept.runs:
            self.forget()
            await self._audit(kept, join=False)
        return kept

    async def _audit(self, due: RunList, join: bool) -> None:
        key = late_audits_key(self._proposer)
        under_way = await self._change.get(key, LateAudits)
        audits = under_way or LateAudits()
        audits.add(due.runs)
        audits.left_out += due.left_out
        self._change.put(key, audits)
        if not (join and under_way):
            self._change.enqueue(LATE_AUDIT, Demoted(proposer=self._proposer))
