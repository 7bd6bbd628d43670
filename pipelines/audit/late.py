"""Audits the runs that a demoted proposer executed unaudited, and reports which were wrong.

A late verdict is kept apart from a run's own. It is no evidence for the ratchet and is in no total.
"""

import asyncio

from clients.model import ModelFailure
from domain.base import shorten
from domain.notice import Tone
from domain.run import LateAudit, Run
from domain.text import counted
from domain.workflow import Workflow, proposer_label
from pipelines.audit.autonomy import Autonomy
from pipelines.audit.deciding import Deciding
from pipelines.audit.unaudited import LATE_AUDIT, LateAudits, late_audits_key, name_runs
from pipelines.notices import post_notice
from store.change import Change
from store.jobs import Job, Later
from store.records import Records
from store.register import number_of

AT_ONCE = 5
MOST_EXPLAINED = 10


class LateAuditing:
    def __init__(self, records: Records, autonomy: Autonomy) -> None:
        self._records = records
        self._deciding = Deciding(records, autonomy)

    async def audit_some(self, job: Job) -> None:
        """Takes a few runs at each turn, so that new runs get their share of the lane."""
        proposer = LATE_AUDIT.read(job).proposer
        row = await self._records.store.get(job.partition, late_audits_key(proposer))
        if row is None:
            return
        batch = LateAudits.model_validate_json(row.value).runs[:AT_ONCE]
        results = await asyncio.gather(*map(self._audit, batch), return_exceptions=True)
        errors = [one for one in results if isinstance(one, BaseException)]
        if len(errors) == len(batch):
            raise errors[0]
        found = {
            run: one for run, one in zip(batch, results, strict=True) if not isinstance(one, BaseException)
        }

        runs = await self._records.get_many(Run, [*found])
        not_executed = {run.id for run in runs if run.progress.ended_as and not _may_have_executed(run)}

        async def note(change: Change[Workflow]) -> bool:
            key = late_audits_key(proposer)
            audits = await change.get(key, LateAudits)
            if audits is None:
                return False
            _take_in(audits, found, not_executed)
            audits.runs.sort(key=lambda run: run in batch)  # one that failed waits behind the others
            change.put(key, audits)
            if not audits.runs:
                _report(change, proposer, audits)
            return bool(audits.runs)

        _, more = await self._records.update(Workflow, job.record_id, note)
        if more:
            raise Later(0)

    async def _audit(self, run_id: str) -> LateAudit | None:
        """None for a run that retention has deleted."""
        run = await self._records.get(Run, run_id)
        if run is None or run.late_audit:
            return run.late_audit if run else None
        try:
            verdict, reason, call = await self._deciding.ask_auditor(run)
        except ModelFailure as failure:
            if failure.transient:
                raise
            verdict, reason, call = "error", str(failure), failure.call

        def store(change: Change[Run]) -> None:
            change.record.model_calls += [call] if call else []
            if change.record.late_audit is None:
                change.record.late_audit = LateAudit(verdict=verdict, reason=reason)
                change.event("audited-late", f"Audit after a demotion: {verdict}. {reason}")

        stored, _ = await self._records.update(Run, run_id, store)
        return stored.late_audit

    async def give_up(self, job: Job, error: str) -> None:
        proposer = LATE_AUDIT.read(job).proposer

        async def note(change: Change[Workflow]) -> None:
            if audits := await change.get(late_audits_key(proposer), LateAudits):
                audits.no_verdict += audits.runs
                _report(change, proposer, audits, error)

        await self._records.update(Workflow, job.record_id, note)


def _may_have_executed(run: Run) -> bool:
    return run.progress.state in ("executed", "unknown")


def _take_in(audits: LateAudits, found: dict[str, LateAudit | None], not_executed: set[str]) -> None:
    for run, audit in found.items():
        if run not in audits.runs:
            continue
        audits.runs.remove(run)
        if run in not_executed:
            audits.not_executed.append(run)
        if audit is None or audit.verdict == "error":
            audits.no_verdict.append(run)
        elif audit.verdict == "pass":
            audits.passed += 1
        else:
            audits.wrong[run] = shorten(audit.reason, 300) if len(audits.wrong) < MOST_EXPLAINED else ""


def _report(change: Change[Workflow], proposer: str, audits: LateAudits, error: str = "") -> None:
    name = change.record.id
    wrong, no_verdict = (sorted(runs, key=number_of) for runs in (audits.wrong, audits.no_verdict))
    runs = counted(audits.passed + len(wrong) + len(no_verdict), "unaudited run")
    if wrong:
        title = f"{name}: {len(wrong)} of {runs} {'was' if len(wrong) == 1 else 'were'} wrong"
    elif no_verdict:
        title = f"{name}: {len(no_verdict)} of {runs} could not be audited"
    else:
        title = f"{name}: {runs} passed a late audit"
    facts = {
        "Proposer": proposer_label(proposer),
        "Wrong": name_runs(wrong),
        "Next": "Pawl has undone nothing. Check each where it was executed." if wrong or no_verdict else "",
        "Did not execute after all": name_runs(audits.not_executed),
        "No verdict": name_runs(no_verdict),
        "Why": error,
        "Not audited": f"{counted(audits.left_out, 'older run')}, beyond what is kept"
        if audits.left_out
        else "",
    } | audits.wrong
    change.delete(late_audits_key(proposer))
    change.event("late-audits", f"{title}.", proposer=proposer, wrong=[*wrong], no_verdict=[*no_verdict])
    tone: Tone = "attention" if wrong or no_verdict or audits.left_out else "good"
    post_notice(change, name, tone, title, {key: text for key, text in facts.items() if text})
