"""Runs as the executor sees them: the call to the action webhook, and what each step sets off."""

from pydantic import JsonValue, TypeAdapter
from pydantic_core import from_json

from clients.failures import GIVE_UP, CallFailed
from clients.webhook import Webhooks, key_for
from domain.action import Progress
from domain.action_words import sentence
from domain.approval import Approval
from domain.people import COMMANDER
from domain.roles import Roles
from domain.run import Run
from pipelines.actions.owner import Done, Owner, Which, report
from pipelines.audit.asking import RUN
from pipelines.audit.autonomy import Autonomy
from pipelines.audit.deciding import Deciding
from store.change import Change
from store.jobs import GiveUp, JobKind
from store.records import Records

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)

DECIDE = JobKind("run.decide", "models", attempts=8)
EXECUTE = JobKind("run.execute", "calls", payload=Which)
FOLLOW_UP = JobKind("run.follow-up", "models")


class RunActions(Owner[Run]):
    label = RUN
    kind = Run

    def __init__(
        self, records: Records, autonomy: Autonomy, deciding: Deciding, webhooks: Webhooks, roles: Roles
    ) -> None:
        self._roles = roles
        self._records = records
        self._autonomy = autonomy
        self._deciding = deciding
        self._webhooks = webhooks

    def progress(self, record: Run, name: str) -> Progress:
        return record.progress

    def title(self, record: Run, name: str) -> str:
        return record.action.shown["decision"] if record.proposal else "Not decided yet"

    async def check(self, change: Change[Run], name: str, approval: Approval | None) -> None:
        """An unaudited run whose proposer has since lost its autonomy is audited after all."""
        run = change.record
        if not (approval or run.verdict or run.progress.attempts) and await self._autonomy.is_gated(run):
            change.event("recalled", "The workflow was gated before this run executed.")
            run.audit_cause = "gated"
            _decide_again(change)

    def too_late(self, change: Change[Run], name: str, progress: Progress) -> None:
        if progress.approval:
            super().too_late(change, name, progress)
            return
        change.event("late", "It did not execute in time, so it goes to a person.")
        change.record.late, change.record.audit_cause = True, change.record.audit_cause or "late"
        _decide_again(change)

    async def call(self, record: Run, name: str, approval: Approval | None) -> Done:
        """With an approval, what is sent is the action that its card showed."""
        try:
            target = self._autonomy.agents_of(record).settings.action_webhook
        except GiveUp as error:
            raise CallFailed(str(error), GIVE_UP) from None
        if not record.audit_afterwards:
            await self._deciding.count(record)
        if record.audit_only:
            return Done("The caller may act.")
        if target is None:
            raise CallFailed("The workflow no longer has an action_webhook.", GIVE_UP)
        payload = {
            "type": "run.execute",
            **record.model_dump(mode="json", include={"id", "workflow", "action_class", "metadata"}),
            **(approval.action if approval else record.action).arguments,
            "approval": approval.id if approval else None,
        }
        answer = await self._webhooks.post(target, key_for(record, "execute"), payload, read=True)
        return Done(result=_result(answer))

    def keep(self, change: Change[Run], done: Done) -> None:
        change.record.result = done.result

    def moved(self, change: Change[Run], name: str = "") -> None:
        run, progress, before = change.record, change.record.progress, change.record.state
        run.show_progress()
        report(change, self.label, "", progress)
        if progress.ended_as:
            run.error = sentence(progress) if progress.state == "unknown" else progress.error
            if progress.ended_as == "rejected" and not progress.recorded:
                run.rejected_by, run.rejection_reason = progress.by, progress.why
            change.event(run.state, sentence(progress), progress.by, **run.audit_record())
            change.job(FOLLOW_UP)
            if progress.state == "unknown" and not (progress.approval or progress.by):
                change.announce(f"{run.id}: {sentence(progress)}", self._roles.members(COMMANDER))
        elif run.state != before:
            change.event(
                run.state, f"Waiting for {run.approval}." if run.state == "waiting" else sentence(progress)
            )
        elif progress.state == "cleared" and progress.failures:
            change.event("execution-retrying", f"An attempt failed: {progress.error}.")

    async def concluded(self, approval: Approval) -> None:
        """Counts whether the person judged the run as its auditor had."""
        run = await self._records.require(Run, approval.subject or "")
        if approval.state in ("approved", "rejected") and run.verdict in ("pass", "fail") and not run.late:
            agreed = (approval.state == "approved") == (run.verdict == "pass")
            await self._autonomy.count_review(run, agreed)
            await self._records.update(
                Run, run.id, lambda change: setattr(change.record, "person_agreed", agreed)
            )


def _result(answer: bytes) -> JsonValue:
    """JSON as it is, and anything else as text."""
    try:
        return _JSON.validate_python(from_json(answer, allow_inf_nan=False))
    except ValueError:
        return answer.decode(errors="replace") or None


def _decide_again(change: Change[Run]) -> None:
    change.record.audit_afterwards = False
    change.record.progress.move("proposed")
    change.job(DECIDE)
