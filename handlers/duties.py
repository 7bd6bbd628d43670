"""Who is on call now and next, for `/oncall` and the console."""

from collections.abc import Sequence

from cards.on_call import Duty
from domain.people import COMMANDER
from domain.rotation import LOOK_AHEAD, Rota, Shift
from handlers.services import Services


async def duties_of(pawl: Services, teams: Sequence[str] = ()) -> tuple[list[Duty], list[tuple[str, str]]]:
    """The rotations among these teams, and the other teams with their people in words.

    By default all rotations, or without any, the roles that are called first.
    """
    rotations, first = pawl.roles.rotations, [one.teams[0] for one in pawl.access.routes]
    teams = teams or list(rotations) or list(dict.fromkeys([*first, COMMANDER]))
    duties = [await _duty(pawl, name) for name in teams if name in rotations]
    return duties, [(name, people_of(pawl, name)) for name in teams if name not in rotations]


def people_of(pawl: Services, role: str) -> str:
    if role not in pawl.roles:
        return "whoever PagerDuty has on call"
    return ", ".join(one.name for one in pawl.roles.members(role)) or "nobody"


async def _duty(pawl: Services, name: str) -> Duty:
    rotation, now = pawl.roles.rotations[name], pawl.records.clock()
    rota = await pawl.records.get(Rota, name) or Rota(id=name, created_at=now)
    shifts = [
        Shift(one.start, one.end, tuple(map(pawl.roles.named, one.people)))
        for one in rotation.shifts(now, now + LOOK_AHEAD)[:2]
    ]
    stranger = next((one for one in rotation.unknown if one.start < shifts[-1].end and one.end > now), None)
    doubt = f"The calendar has “{stranger.title}”, which names none of its people." if stranger else ""
    if rota.error and not rotation.pattern:
        doubt = f"Its calendar cannot be read: {rota.error}." + " These are its last known shifts." * bool(
            rota.read_at
        )
    commanders = [
        one.commanders for one in pawl.access.routes if name in one.teams and one.commanders != name
    ]
    falls_to = " or ".join(dict.fromkeys(commanders)) or COMMANDER
    covered = any(one.start <= now < one.end for one in rotation.covers)
    return Duty(name, shifts, falls_to, covered, doubt, rota.read_at if rota.error else None)
