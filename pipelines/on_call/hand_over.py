"""Gathers what someone takes over when their shift starts."""

from datetime import datetime
from typing import NamedTuple

from domain.access import Access
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.people import Person
from domain.rotation import LOOK_AHEAD
from domain.silence import Silence
from pipelines.incident.follow_ups import FollowUps
from pipelines.incident.silences import Silencer
from store.index import Index
from store.records import Records

MOST_READ = 1000


class Brief(NamedTuple):
    until: datetime | None
    incidents: list[Incident]
    silences: list[Silence]
    follow_ups: list[FollowUp]


async def brief_for(records: Records, access: Access, person: Person, rotation: str) -> Brief:
    """What concerns the routes that call the rotation. If none does, all that the person may see."""
    now, routes = records.clock(), [one for one in access.routes if rotation in one.teams]
    keys = {one.key for one in routes}
    shifts = access.roles.rotations[rotation].shifts(now, now + LOOK_AHEAD)
    worst, _ = await Index(records, []).open(Incident, MOST_READ)

    def may_hold(silence: Silence) -> bool:
        if silence.routes:
            return bool(keys.intersection(silence.routes))
        return not silence.service or any(one.may_take(silence.service) for one in routes)

    incidents = [one for one in worst if not routes or rotation in access.teams_of(one)]
    silences = [one for one in (await Silencer(records).read()).active(now) if not routes or may_hold(one)]
    follow_ups = [
        one
        for one in await FollowUps(records, access).open()
        if not routes or keys.intersection(one.routes) or one.owner.id == person.id
    ]
    return Brief(
        shifts[0].end if len(shifts) > 1 else None,
        [one for one in incidents if access.sees(person, one)],
        [one for one in silences if access.sees_item(person, one)],
        [one for one in follow_ups if access.sees_item(person, one)],
    )
