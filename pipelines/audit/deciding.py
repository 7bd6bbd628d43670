"""The stages that take a run from its task to a verdict that the ratchet has counted.

Each stage returns at once if the run already holds its result, so a restart repeats no model call.
"""

from collections.abc import Callable

from clients.model import ModelFailure
from domain.base import Value, fingerprint, shorten
from domain.model_call import ModelCall
from domain.ratchet import audit_rate, percent
from domain.redaction import redact
from domain.run import Proposal, Run, Verdict
from domain.text import as_text
from pipelines.audit import unfamiliar
from pipelines.audit.autonomy import Autonomy
from store.change import Change
from store.jobs import GiveUp
from store.links import Links
from store.records import Records

MAX_TEXT = 2000


class Deciding:
    def __init__(self, records: Records, autonomy: Autonomy) -> None:
        self._records = records
        self._autonomy = autonomy
        self._failed = Links(records.store, "failed-audit", Value)

    async def propose(self, run: Run) -> Run:
        if run.proposal:
            return run
        agents = self._autonomy.agents_of(run)
        actor = await agents.actor_fingerprint()
        try:
            answer = await agents.propose(run)
        except ModelFailure as failure:
            call = failure.call
            await self._store(run, lambda change: change.record.model_calls.append(call))
            raise failure if failure.transient else GiveUp(str(failure)) from None
        said = answer.value
        if not said.decision.strip() or len(said.decision) > MAX_TEXT:
            await self._store(run, lambda change: change.record.model_calls.append(answer.call))
            raise GiveUp(f"The actor's decision was empty, or longer than {MAX_TEXT} characters.")
        # A confidence out of range is no confidence: the run then goes to a person.
        confidence = said.confidence if 0 <= said.confidence <= 1 else 0
        proposal = Proposal(
            decision=said.decision, confidence=confidence, rationale=shorten(said.rationale, MAX_TEXT)
        )

        def store(change: Change[Run]) -> None:
            latest = change.record
            latest.model_calls.append(answer.call)
            if latest.proposal is None:
                latest.proposal, latest.proposed_by, latest.actor = proposal, answer.call.model, actor
                change.event(
                    "proposed", f"{answer.call.model} proposed: {shorten(redact(said.decision), 300)}"
                )

        return await self._store(run, store)

    async def choose_audit(self, run: Run) -> Run:
        if run.sample_rate is not None:
            return run
        settings = self._autonomy.agents_of(run).settings
        workflow = await self._autonomy.standing(run.workflow)
        proposer = self._autonomy.proposer_of(run)
        ratchet = workflow.ratchet_of(proposer)
        rate = audit_rate(ratchet, settings.ratchet)
        # Sending a failed decision again must not buy it another draw.
        failed_before = await self._failed.get(_likeness(run)) is not None
        assert run.proposal
        judged = run.model_copy(update={"low_confidence": run.proposal.is_below(settings.min_confidence)})
        cause = judged.why_audit(ratchet.mode == "gated", rate, failed_before)
        aimed = settings.unfamiliar
        is_new = aimed.audit and await unfamiliar.is_unfamiliar(self._records, run, proposer, aimed)
        if is_new and cause is None and await unfamiliar.take_audit(self._records, run, proposer, aimed):
            cause = "unfamiliar"

        def store(change: Change[Run]) -> None:
            latest = change.record
            if latest.sample_rate is None:
                latest.sample_rate, latest.actor = rate, latest.actor or workflow.fingerprint_of(proposer)
                latest.low_confidence, latest.audit_cause = judged.low_confidence, cause
                latest.unfamiliar = is_new
                latest.audit_afterwards = settings.audit_afterwards and cause == "sampled" and not is_new
                chosen = f"To be audited ({latest.audit_cause})" if latest.audit_cause else "Not audited"
                change.event("sampled", f"{chosen}, at a rate of {percent(rate)}.")

        return await self._store(run, store)

    async def audit(self, run: Run) -> Run:
        if run.verdict or not run.audit_cause or (run.audit_afterwards and not run.outcome):
            return run
        try:
            verdict, reason, call = await self.ask_auditor(run)
        except ModelFailure as failure:
            verdict, reason, call = "error", str(failure), failure.call

        def store(change: Change[Run]) -> None:
            latest = change.record
            latest.model_calls += [call] if call else []
            # A run that was cancelled meanwhile is counted as unaudited, so no verdict may follow that.
            if latest.verdict is None and (latest.audit_afterwards or not latest.outcome):
                latest.verdict, latest.reason = verdict, reason
                latest.auditor = call.model if call else "forced by the caller (demo only)"
                change.event("audited", f"Audit: {verdict}. {reason}")

        return await self._store(run, store)

    async def count_verdict(self, run: Run) -> Run:
        """Comes before any approval, so that autonomy is taken back without waiting for a person."""
        return await self.count(run) if run.verdict else run

    async def count(self, run: Run) -> Run:
        if run.ratchet:
            return run
        await self._autonomy.standing(run.workflow)
        step = await self._autonomy.count(run)

        def store(change: Change[Run]) -> None:
            if change.record.ratchet is None:
                change.record.ratchet = step
                change.event("counted", f"Ratchet: {step.decision}. {step.reason}")

        return await self._store(run, store)

    async def ask_auditor(self, run: Run) -> tuple[Verdict, str, ModelCall | None]:
        """Gets a verdict, and remembers a failed decision so that it is always audited again."""
        if run.forced_verdict:
            passed, reason, call = run.forced_verdict == "pass", "The caller forced this verdict.", None
        else:
            answer = await self._autonomy.agents_of(run).audit(run)
            passed, call = answer.value.verdict == "pass", answer.call
            reason = shorten(redact(answer.value.reason), MAX_TEXT)
        if not passed:
            await self._failed.set(_likeness(run), Value())
        return "pass" if passed else "fail", reason, call

    async def _store(self, run: Run, apply: Callable[[Change[Run]], None]) -> Run:
        stored, _ = await self._records.update(Run, run.id, apply)
        return stored


def _likeness(run: Run) -> str:
    words = " ".join(as_text(value) for value in run.action.arguments.values()).casefold().split()
    return fingerprint(run.workflow, *words)
