"""Runs an investigation as a job, and stores each stage of it on the incident."""

from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from domain.alert import Alert
from domain.incident import Incident
from domain.investigation import PASSES, Investigation, Stage
from domain.people import Person
from pipelines.incident.investigation import Investigator
from pipelines.incident.related import RELATE, Blamed
from pipelines.incident.similar import Precedents
from pipelines.mitigation.work import follow_findings
from store.blobs import get_blob, put_blob
from store.change import Change, partition_of
from store.jobs import Job, JobKind, Payload
from store.records import Records


class Pass(Payload):
    number: int


INVESTIGATE = JobKind("incident.investigate", "models", attempts=8, payload=Pass)
RECHECK = JobKind("incident.recheck", "models", attempts=4, payload=Pass)
SUBJECTS = "investigated/"
STAGES: tuple[Stage, ...] = get_args(Stage)


def start_pass(
    change: Change[Incident], by: Person | None = None, service: str | None = None, hint: str | None = None
) -> None:
    """Investigates the alert that leads the card. The last pass stays in its side row, for the review.

    A later pass over an incident that is still open reads up to now.
    """
    incident = change.record
    last = incident.investigation
    change.detach()
    incident.earlier_tokens, incident.pass_tokens = incident.tokens, 0
    number = last.number + 1 if last else 1
    until = change.now if last and not incident.resolved_at else None
    incident.investigation = Investigation(
        number=number, started_at=change.now, service=service, hint=hint, until=until
    )
    change.event("investigating", f"Investigation {number} started." + (f" Hint: {hint}" if hint else ""), by)
    change.enqueue(INVESTIGATE, Pass(number=number), priority=incident.priority)
    _aim(change, number)


def investigate_lead(change: Change[Incident]) -> None:
    """A pass that has not begun is turned to the alert that leads the card now. Any other is followed."""
    waiting = change.record.investigation
    if waiting and waiting.stage == "queued":
        _aim(change, waiting.number)
    else:
        start_pass(change)


def _aim(change: Change[Incident], number: int) -> None:
    change.record.investigated_severity = change.record.severity
    if change.record.alert:
        change.put(f"{SUBJECTS}{number:04}", change.record.alert)


async def alert_of_pass(records: Records, incident: Incident, number: int) -> Alert | None:
    """The alert that a pass is about. Another may lead the card by now."""
    row = await records.store.get(partition_of(Incident, incident.id), f"{SUBJECTS}{number:04}")
    return Alert.model_validate_json(row.value) if row else incident.alert


async def passes_of(records: Records, incident: Incident) -> list[Investigation]:
    """Every pass, whole, oldest first."""
    passes = [one async for one in records.side_rows(incident, PASSES, Investigation)]
    latest = incident.investigation  # format 1 kept it in the incident's row
    return [*passes, latest] if latest and latest.number not in {one.number for one in passes} else passes


class Superseded(Exception):
    """A later pass, or another worker on this one, has got further."""


class IncidentJournal:
    def __init__(
        self, records: Records, incident_id: str, can_revert: Callable[[str], bool] = lambda service: False
    ) -> None:
        self._records = records
        self._can_revert = can_revert
        self._id = incident_id

    async def save(self, investigation: Investigation) -> None:
        async def store(change: Change[Incident]) -> None:
            stored = (await change.whole()).investigation
            if stored == investigation:
                return
            if (
                stored is None
                or stored.number != investigation.number
                or stored.finished
                or STAGES.index(stored.stage) > STAGES.index(investigation.stage)
            ):
                raise Superseded
            change.record.investigation = investigation.model_copy(deep=True)
            if investigation.finished:
                self._finish(change, investigation)

        await self._records.update(Incident, self._id, store)

    def _finish(self, change: Change[Incident], investigation: Investigation) -> None:
        number = investigation.number
        text = f"Investigation {number} ended ({investigation.analyst}): {_verdicts(investigation)}"
        change.event("investigated", text, investigation=number)
        blamed = {one.blame.service for one in investigation.hypotheses if one.blame}
        change.record.revertible = sorted(filter(self._can_revert, blamed))
        if culprit := next(
            (one.service for one in investigation.hypotheses if one.verdict == "verified"), None
        ):
            change.enqueue(RELATE, Blamed(culprit=culprit))
        follow_findings(change)
        if investigation.recheck_at:
            change.enqueue(RECHECK, Pass(number=number), investigation.recheck_at)

    async def put(self, text: str) -> str:
        return await put_blob(self._records.store, partition_of(Incident, self._id), text)

    async def get(self, ref: str) -> str:
        return await get_blob(self._records.store, partition_of(Incident, self._id), ref)


def _verdicts(investigation: Investigation) -> str:
    return (
        ", ".join(f"{one.service} {one.verdict}" for one in investigation.hypotheses) or investigation.summary
    )


class Passes:
    def __init__(
        self,
        records: Records,
        investigator: Investigator,
        precedents: Precedents,
        can_revert: Callable[[str], bool],
    ) -> None:
        self._records = records
        self._investigator = investigator
        self._precedents = precedents
        self._can_revert = can_revert

    def journal(self, incident_id: str) -> IncidentJournal:
        return IncidentJournal(self._records, incident_id, self._can_revert)

    async def _pass(self, job: Job) -> tuple[Incident, Alert | None, Investigation | None]:
        """The job's incident, and its pass with that pass's alert, unless a later one has begun."""
        incident = await self._records.whole(await self._records.require(Incident, job.record_id))
        current = incident.investigation
        if current is None or current.number != INVESTIGATE.read(job).number:
            return incident, None, None
        return (
            incident,
            await alert_of_pass(self._records, incident, current.number),
            current.model_copy(deep=True),
        )

    async def run(self, job: Job) -> None:
        incident, alert, current = await self._pass(job)
        if alert and current and not current.finished:
            if current.stage == "queued":
                current.similar = await self._precedents.like(incident)
            with suppress(Superseded):
                await self._investigator.run(alert, current, self.journal(incident.id))

    async def recheck(self, job: Job) -> None:
        """Verifies again once late telemetry has had time to arrive. With no hypothesis, starts afresh."""
        incident, alert, before = await self._pass(job)
        if not (alert and before and before.recheck_at):
            return
        after = await self._investigator.recheck(alert, before, self.journal(incident.id))

        async def store(change: Change[Incident]) -> None:
            latest = change.record
            if (await change.whole()).investigation != before:
                return
            latest.investigation = after.model_copy(deep=True)
            if not after.hypotheses and latest.open_rank is not None:
                start_pass(change, service=after.service, hint=after.hint)
            elif after.hypotheses:
                change.event("rechecked", f"Checked again: {_verdicts(after)}", investigation=after.number)
                follow_findings(change)
                if _verdicts(after) != _verdicts(before):
                    change.announce(f"{latest.id}: late telemetry changed a verdict. Now: {_verdicts(after)}")

        await self._records.update(Incident, incident.id, store)

    async def give_up(self, job: Job, error: str) -> None:
        _, _, current = await self._pass(job)
        if current:
            current.stage, current.finished_at = "failed", self._records.clock()
            current.summary = f"The investigation failed: {error}"
            with suppress(Superseded):
                await self.journal(job.record_id).save(current)
