"""Runs a risk's stages in order, storing each as it ends, so that a retry or a restart resumes."""

from collections.abc import Mapping

from domain.pack import Pack
from domain.record import Priority
from domain.risk import Risk, Stage
from pipelines.risk.adviser import Adviser
from pipelines.risk.history import Histories
from pipelines.risk.rows import export_recommendation
from pipelines.risk.stages import STEPS, Edit, Turn
from pipelines.risk.work import ASK, ASSESS, Question
from store.change import Change
from store.jobs import GiveUp, Job, Later
from store.records import Records


class Assessing:
    def __init__(
        self, records: Records, packs: Mapping[str, Pack], adviser: Adviser | None, histories: Histories
    ) -> None:
        self._records = records
        self._packs = packs
        self._adviser = adviser
        self._histories = histories

    async def assess(self, job: Job) -> None:
        risk = await self._records.require(Risk, job.record_id)
        while risk.is_at(ASSESS.read(job).round) and (name := risk.assessment.next_stage):
            if risk.pack not in self._packs:
                raise GiveUp(f"the {risk.pack} pack is no longer in the settings")
            turn = Turn(risk, self._packs[risk.pack], self._adviser, self._records, self._histories)
            risk = await self._store(name, turn, await STEPS[name](turn))
            if turn.again:
                raise Later(2**turn.risk.assessment.failures)

    async def _store(self, name: str, turn: Turn, edit: Edit) -> Risk:
        def store(change: Change[Risk]) -> None:
            assessment = change.record.assessment
            if not change.record.is_at(turn.risk.assessment.round) or assessment.next_stage != name:
                return
            assessment.calls += turn.calls
            note = edit(change)
            if turn.again:
                assessment.failures += 1
                change.event("stage-retried", f"{name}: {turn.why_not}", stage=name)
                return
            if any(one.transient for one in turn.failures):
                assessment.model_down = turn.why_not
            assessment.failures, assessment.error = 0, ""
            assessment.stages.append(Stage(name=name, note=note, ended_at=change.now))
            change.event("stage", f"{name}: {note}", stage=name)
            if assessment.next_stage is None:
                export_recommendation(change, turn.pack.fingerprint)
                _ask_for_approvals(change)

        risk, _ = await self._records.update(Risk, turn.risk.id, store)
        return risk

    async def give_up(self, job: Job, error: str) -> None:
        def store(change: Change[Risk]) -> None:
            if change.record.is_at(ASSESS.read(job).round):
                change.record.assessment.error = error
                change.event("assessment-failed", f"Given up: {error}.")
                change.announce(f"{job.record_id} could not be assessed: {error}.", change.record.audience)

        await self._records.update(Risk, job.record_id, store)


def _ask_for_approvals(change: Change[Risk]) -> None:
    for action in change.record.current_actions:
        if action.action_class == "approval-required":
            change.enqueue(ASK, Question(action=action), priority=Priority.HIGH)
