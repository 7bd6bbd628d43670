"""Refuses a command for a missing role or a private route, and keeps private answers private."""

from collections.abc import Iterable
from typing import TypeVar

from domain.errors import Refused
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.silence import Silence
from handlers.commands.command import Request
from handlers.services import Services
from pipelines.refusals import record_refusal

Item = TypeVar("Item", FollowUp, Silence)


def is_private(record_id: str) -> Refused:
    return Refused(f"{record_id} is on a private route, and is shown only to its people and to commanders.")


async def admit(pawl: Services, request: Request, incident: Incident) -> Incident:
    """Every incident that a command reads or changes passes through here."""
    if request.command.by_route and not pawl.access.runs(request.person, incident):
        raise await refusal(pawl, request, incident)
    if not pawl.access.sees(request.person, incident):
        raise is_private(incident.id)
    reveal(pawl, request, [incident])
    return incident


def reveal(pawl: Services, request: Request, incidents: Iterable[Incident]) -> None:
    """Call it with the incidents that the answer shows."""
    for incident in incidents:
        if private := pawl.access.private_routes(incident):
            request.keep_within([route.channel for route in private])


def visible(pawl: Services, request: Request, items: Iterable[Item]) -> list[Item]:
    shown = [one for one in items if pawl.access.sees_item(request.person, one)]
    if any(map(pawl.access.is_private, shown)):
        request.keep_within([])
    return shown


async def refusal(pawl: Services, request: Request, aimed_at: Incident | None = None) -> Refused:
    """Records an attempt without the role, in the trail of the incident that it aimed at, if any."""
    name, role = request.command.name, str(request.command.role)
    await record_refusal(
        pawl.records, "command", f"Refused /{name}: not a {role}.", request.person, request.key, aimed_at
    )
    routed = " The people whom a route calls may use it, but only on that route."
    hint = routed if request.command.by_route and pawl.access.routes else ""
    own = [one for one in pawl.roles.rotations if pawl.roles.belongs(request.person, one)]
    if hint and own and not any(pawl.roles.is_member(request.person, one) for one in own):
        hint = f" You are not on call for {own[0]} now; /cover me 1h takes over."
    hint += pawl.roles.doubt(role)
    return Refused(f"/{name} needs the {role} role, which you do not have.{hint} Nothing was changed.")
