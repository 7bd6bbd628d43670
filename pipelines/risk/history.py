"""Keeps, for each risk type of a pack, what happened each time that it occurred."""

from domain.base import fingerprint
from domain.record import Record
from domain.risk import Risk
from domain.risk_history import History, Occurrence, summarize
from pipelines.risk.export import Export
from store.change import Change
from store.jobs import Job
from store.records import Records
from store.register import number_of

RECENT = 200


class TypeHistory(Record):
    kind = "risk-history"
    total: int = 0
    recent: dict[str, Occurrence] = {}


class Histories:
    def __init__(self, records: Records, export: Export | None) -> None:
        self._export = export
        self._records = records

    async def before(self, risk: Risk) -> History:
        """The history of the risk's type, without the risk itself."""
        stored = await self._stored(risk)
        exported = await self._export.history(risk) if self._export else None
        return exported.with_votes_from(stored) if exported else stored

    async def _stored(self, risk: Risk) -> History:
        source = "Pawl's store" + (", as the Eventhouse is out of reach" if self._export else "")
        kept = await self._records.get(TypeHistory, fingerprint(risk.pack, risk.risk_type))
        if kept is None:
            return summarize(source, 0, [])
        others = [one for risk_id, one in kept.recent.items() if risk_id != risk.id]
        return summarize(source, kept.total - (risk.id in kept.recent), others)

    async def remember(self, job: Job) -> None:
        risk = await self._records.require(Risk, job.record_id)
        executed = [action for action in risk.actions if action.state == "executed"]
        said = {action.name: [one.helped for one in action.feedback] for action in executed}
        latest = Occurrence(
            revision=risk.revision,
            cleared=risk.state == "cleared",
            decision_seconds=[a.decision_seconds for a in risk.actions if a.decision_seconds is not None],
            executed={action.name: action.helped for action in executed},
            votes={name: (votes.count(True), votes.count(False)) for name, votes in said.items() if votes},
        )

        async def keep(change: Change[TypeHistory]) -> None:
            history = change.record
            history.total += await change.first(risk.id)
            if risk.id not in history.recent or history.recent[risk.id].revision < latest.revision:
                history.recent[risk.id] = latest
            for old in sorted(history.recent, key=number_of)[:-RECENT]:
                del history.recent[old]

        blank = TypeHistory(id=fingerprint(risk.pack, risk.risk_type), created_at=self._records.clock())
        await self._records.update(
            TypeHistory, blank.id, keep, create=lambda: blank.model_copy(deep=True), quiet=True
        )
