"""Opens, revises and clears risks as a detector reports them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pydantic import field_serializer

from domain.base import fingerprint, shorten
from domain.detection import Detection, Track, level_rank
from domain.pack import Pack
from domain.record import Priority, Record
from domain.risk import Assessment, Risk, RiskAction
from domain.risk_gates import CLEARED, FACTS_CHANGED
from domain.roles import Roles
from pipelines.approvals.service import Approvals
from pipelines.risk.rows import export_event
from pipelines.risk.work import ASSESS, REMEMBER, Round, make_stale
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.records import Records
from store.register import Register


class Heard(Payload):
    track: Track

    @field_serializer("track")
    def _without_tie(self, track: Track) -> dict[str, Any]:
        """The tie may be large, and only orders later events."""
        return track.model_dump(mode="json", exclude={"tie"})


FOLLOW = JobKind("risk.follow", "records", attempts=30, payload=Heard)
FOLLOW_AFTER = timedelta(seconds=10)
"""The request brings the risk in line with its track. This job does if the request dies half way."""
REASSESS_AFTER = timedelta(seconds=2)
"""Facts that change several times in a moment are assessed once."""
TRACKS = "track/"


class WorkItem(Record):
    """A ward, a theatre or a machine. It has a side row for each risk type that was reported on it."""

    kind = "work-item"
    pack: str
    name: str


def work_item_id(pack: str, name: str) -> str:
    return fingerprint(pack, name)


def _key(item: WorkItem, track: Track) -> str:
    return fingerprint(item.id, item.created_at.isoformat(), track.risk_type, str(track.episode))


class Intake:
    def __init__(
        self, records: Records, packs: Mapping[str, Pack], roles: Roles, approvals: Approvals, exported: bool
    ) -> None:
        self._records = records
        self._packs = packs
        self._roles = roles
        self._exported = exported
        self._approvals = approvals

    async def receive(self, pack: str, event: Detection) -> str | None:
        """Returns the id of the latest risk of this type on this work item, if one is stored."""
        key = TRACKS + fingerprint(event.risk_type)

        async def hear(change: Change[WorkItem]) -> tuple[Track, bool]:
            known = await change.get(key, Track) or Track(risk_type=event.risk_type)
            track = known.model_copy(deep=True)
            if news := track.hear(event, change.now):
                change.enqueue(FOLLOW, Heard(track=track), change.now + FOLLOW_AFTER)
            if track != known:
                change.put(key, track)
            return track, news

        item_id = work_item_id(pack, event.work_item)
        blank = WorkItem(id=item_id, created_at=self._records.clock(), pack=pack, name=event.work_item)
        item, heard = await self._records.update(WorkItem, item_id, hear, create=blank.model_copy, quiet=True)
        track, news = heard
        # A track outlives its cleared risk, which retention deletes. A repeat must not bring that back.
        if news or track.live or await Register(self._records).issued(Risk, _key(item, track)):
            return await self._follow(item, track)
        return None

    async def follow_later(self, job: Job) -> None:
        item = await self._records.require(WorkItem, job.record_id)
        if item.pack in self._packs:
            await self._follow(item, FOLLOW.read(job).track)

    async def _follow(self, item: WorkItem, track: Track) -> str:
        risk_id = await Register(self._records).issue(Risk, _key(item, track))
        _, ended = await self._records.update(
            Risk,
            risk_id,
            lambda change: _apply(change, track),
            create=lambda: self._new(risk_id, item, track),
        )
        # Jobs would do this a moment later, but a click that follows the reply should find it done.
        for action in ended:
            await self._approvals.follow(action.progress)
        return risk_id

    def _new(self, risk_id: str, item: WorkItem, track: Track) -> Risk:
        assert track.facts
        assert track.reported_at
        pack = self._packs[item.pack]
        kind = pack.risk_type(track.risk_type)
        return Risk(
            id=risk_id,
            created_at=self._records.clock(),
            pack=item.pack,
            work_item=item.name,
            risk_type=track.risk_type,
            label=kind.label if track.risk_type in pack.risk_types else track.risk_type,
            role=kind.role,
            role_label=pack.role_for(track.risk_type).label,
            audience=self._roles.members(kind.role),
            facts=track.facts,
            reported_at=track.reported_at,
            query=track.position.query or None,
            exported=self._exported,
        )


def _apply(change: Change[Risk], track: Track) -> list[RiskAction]:
    """Returns the actions that this has made stale."""
    risk, facts = change.record, track.facts
    assert facts
    assert track.reported_at
    if track.version <= risk.track_version or risk.state == "cleared":
        return []
    earlier, is_new = risk.facts, risk.track_version == 0
    risk.track_version, risk.reported_at = track.version, track.reported_at
    if is_new:
        change.event("opened", f"{facts.level}: {facts.observed}", correlation_id=facts.correlation_id)
        export_event(change, "opened")
        change.enqueue(ASSESS, Round(round=1), priority=risk.card_priority or Priority.NORMAL)
        change.job(REMEMBER, priority=Priority.LOW)
    if not track.live:
        risk.state, risk.cleared_at = "cleared", change.now
        change.event("cleared", "The detector no longer reports it.")
        export_event(change, "cleared")
        change.job(REMEMBER, priority=Priority.LOW)
        return make_stale(change, CLEARED)
    if facts.digest == earlier.digest:
        return []
    risk.facts, risk.assessment = facts, Assessment(round=risk.assessment.round + 1)
    change.event("revised", f"{facts.level}: {facts.observed}", correlation_id=facts.correlation_id)
    export_event(change, "revised")
    change.enqueue(ASSESS, Round(round=risk.assessment.round), change.now + REASSESS_AFTER)
    if level_rank(facts.level) < level_rank(earlier.level):
        change.announce(f"{risk.id} is now {facts.level}: {shorten(facts.observed, 300)}", risk.audience)
    return make_stale(change, FACTS_CHANGED)
