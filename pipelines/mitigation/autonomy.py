"""Keeps what each runbook has earned, and says whether it may act unless stopped."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial

from domain.base import fingerprint
from domain.mitigation import RECOVERY_WORDS, RELAPSED, Offer
from domain.people import Person
from domain.record import Record
from domain.standing import ACT, ASK, Ladder, Standing
from domain.text import counted, duration
from pipelines.mitigation.settings import Runbook
from pipelines.mitigation.work import LEARN, Lesson
from pipelines.notices import post_notice
from store.change import Change, partition_of
from store.jobs import Job
from store.records import Records

LADDERS = "ladder/"
HOUR = timedelta(hours=1)
OUTCOME = "outcome"
"""The type of the event that says how a run ended."""
ONLY = "unattended"


class Allowance(Record):
    """When each incident's unattended action was due."""

    kind = "allowance"
    taken: dict[str, datetime] = {}


def _row(service: str, environment: str) -> str:
    return LADDERS + fingerprint(service.casefold(), environment)


def _as_reset(ladder: Ladder, standing: Standing) -> Ladder:
    if standing.reset_at:
        ladder.set_back(standing.reset_at, standing.reset)
    return ladder


class RunbookAutonomy:
    def __init__(self, records: Records, runbooks: Mapping[str, Runbook], per_hour: int) -> None:
        self._records = records
        self._runbooks = runbooks
        self.per_hour = per_hour

    async def start(self) -> None:
        """Notes each runbook's settings, so that one which is changed and changed back starts afresh too."""
        for name, runbook in self._runbooks.items():

            def note(change: Change[Standing], settings: str = runbook.fingerprint) -> None:
                if change.record.settings not in ("", settings):
                    _reset(change, "the runbook was changed")
                change.record.settings = settings

            blank = partial(Standing, id=name, created_at=self._records.clock())
            await self._records.update(Standing, name, note, create=blank)

    async def demote(self, name: str, by: Person, reason: str) -> None:
        why = f"{by.name} demoted it" + (f": {reason}" if reason else "")
        await self._records.update(Standing, name, lambda change: _reset(change, why, by))

    async def ladders(self, name: str) -> list[Ladder]:
        standing = await self._records.require(Standing, name)
        found = [_as_reset(one, standing) async for one in self._records.side_rows(standing, LADDERS, Ladder)]
        return sorted(found, key=lambda one: (-len(one.good), one.place))

    async def ladder(self, offer: Offer) -> Ladder:
        """Under other settings than the offer's, nothing has been earned."""
        partition, row = partition_of(Standing, offer.runbook), _row(offer.service, offer.place)
        if (stored := await self._records.store.get(partition, row)) is None:
            return Ladder(service=offer.service, environment=offer.place)
        standing = await self._records.require(Standing, offer.runbook)
        ladder = _as_reset(Ladder.model_validate_json(stored.value), standing)
        return ladder if standing.settings == offer.settings else ladder.model_copy(update={"good": {}})

    async def has_earned(self, offer: Offer) -> bool:
        runbook = self._runbooks.get(offer.runbook)
        if not (runbook and runbook.autonomy and runbook.fingerprint == offer.settings):
            return False
        return (await self.ladder(offer)).has_earned(runbook.autonomy.after_runs)

    async def take_allowance(self, incident: str, at: datetime) -> bool:
        """False if the bot has had its unattended actions for the hour. One that is stopped counts too."""

        def take(change: Change[Allowance]) -> bool:
            taken = {one: due for one, due in change.record.taken.items() if change.now - due < HOUR}
            allowed = len(taken.keys() - {incident}) < self.per_hour
            change.record.taken = taken | ({incident: at} if allowed else {})
            return allowed

        _, allowed = await self._records.update(
            Allowance, ONLY, take, create=lambda: Allowance(id=ONLY, created_at=at), quiet=True
        )
        return allowed

    async def learn(self, job: Job) -> None:
        lesson = LEARN.read(job)
        if (runbook := self._runbooks.get(lesson.runbook)) is None:
            return

        async def apply(change: Change[Standing]) -> None:
            row = _row(lesson.service, lesson.environment)
            blank = Ladder(service=lesson.service, environment=lesson.environment)
            ladder = _as_reset(await change.get(row, Ladder) or blank, change.record)

            def note(words: str, outcome: str) -> None:
                change.event(
                    OUTCOME,
                    f"{job.record_id}, on {ladder.place}: {words}.",
                    incident=job.record_id,
                    outcome=outcome,
                )

            if lesson.recovery and await change.first(lesson.run):
                ladder.count(lesson.query, lesson.recovery)
                note(RECOVERY_WORDS[lesson.recovery], lesson.recovery)
            if lesson.relapsed and await change.first(f"relapse {lesson.run}"):
                ladder.relapses[lesson.query] = ladder.relapses.get(lesson.query, 0) + 1
                note(RELAPSED, "relapsed")
            _climb(change, ladder, lesson, runbook, job.record_id)
            change.put(row, ladder)

        await self._records.update(Standing, lesson.runbook, apply)


def _climb(change: Change[Standing], ladder: Ladder, lesson: Lesson, runbook: Runbook, incident: str) -> None:
    if (autonomy := runbook.autonomy) is None:
        return
    had, subject = ladder.has_earned(autonomy.after_runs), f"{lesson.runbook} on {ladder.place}"
    if lesson.setback:
        ladder.set_back(lesson.at, lesson.setback)
    elif lesson.good_since and lesson.settings == change.record.settings:
        ladder.credit(incident, lesson.good_since, autonomy.after_runs)
    if had == ladder.has_earned(autonomy.after_runs):
        return
    if had:
        title, facts = f"{subject} is back to “{ASK}”", {"Because": lesson.setback}
    else:
        wait = duration(timedelta(minutes=autonomy.veto_minutes))
        title = f"{subject} may now “{ACT}”"
        facts = {
            "Earned by": f"{counted(autonomy.after_runs, 'good run')} in a row, the last in {incident}",
            "From now on": f"it announces itself, and waits {wait} for a veto",
            "To take it back": f"/demote {lesson.runbook}",
        }
    change.event("demoted" if had else "promoted", f"{title}. {lesson.setback}".strip(), incident=incident)
    post_notice(change, lesson.service, "attention" if had else "good", title, facts)


def _reset(change: Change[Standing], why: str, by: Person | None = None) -> None:
    change.record.reset_at, change.record.reset = change.now, why
    change.event("demoted", f"Back to “{ASK}” everywhere: {why}.", by)
