"""Sends rows to the Eventhouse and reads history from it, without letting an outage hold anything up."""

from datetime import timedelta

import structlog

from clients.eventhouse import TABLES, Eventhouse, EventhouseError
from domain.clock import Clock
from domain.risk import Risk
from domain.risk_history import ActionHistory, History
from pipelines.risk.rows import EXPORT
from store.jobs import GiveUp, Job, Later

log = structlog.get_logger()

AT_ONCE = 4
"""Exports share a lane with actions, and a hanging Eventhouse may occupy only this much of it."""
REST = timedelta(seconds=30)
LONGEST_PAUSE = timedelta(minutes=15)
PATIENCE = timedelta(days=7)


class Export:
    def __init__(self, eventhouse: Eventhouse, clock: Clock) -> None:
        self._eventhouse = eventhouse
        self._clock = clock
        self._sending = 0
        self._resting_until = clock()

    async def history(self, risk: Risk) -> History | None:
        """None while the Eventhouse is out of reach."""
        if self._clock() < self._resting_until:
            return None
        try:
            past = await self._eventhouse.history(risk.pack, risk.risk_type, except_risk=risk.id)
        except EventhouseError as error:
            self._rest(error)
            return None
        usual = past.usual_time_to_decision
        return History(
            source="the Eventhouse",
            occurrences=past.occurrences,
            decision_seconds=None if usual is None else usual.total_seconds(),
            actions=[
                ActionHistory(
                    name=one.action,
                    executed=one.executed,
                    cleared=one.followed_by_clearing,
                    still_open=one.still_open,
                    helped=one.helped,
                    did_not_help=one.did_not_help,
                )
                for one in past.actions
            ],
        )

    async def send(self, job: Job) -> None:
        queued = EXPORT.read(job)
        row = TABLES[queued.table].model_validate(queued.row)
        age = self._clock() - row.timestamp
        pause = min(max(age / 4, REST), LONGEST_PAUSE).total_seconds()
        if self._clock() < self._resting_until:
            raise Later(pause)
        if self._sending >= AT_ONCE:
            raise Later(1)
        self._sending += 1
        try:
            await self._eventhouse.ingest(row.table, [row])
        except EventhouseError as error:
            self._rest(error)
            raise (GiveUp(str(error)) if age > PATIENCE else Later(pause)) from None
        finally:
            self._sending -= 1

    def _rest(self, error: EventhouseError) -> None:
        log.warning("the Eventhouse is out of reach; its rows wait", error=str(error))
        self._resting_until = self._clock() + REST


async def drop_row(job: Job) -> None:
    log.info("a row was not exported, because [risks.eventhouse] is no longer set")
