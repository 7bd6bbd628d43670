"""/oncall, /cover and /page."""

import re

from cards.elements import Json, When, card, line, mentions
from cards.notice import notice_card
from cards.on_call import on_call_card
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.people import COMMANDER, bare
from domain.routing import route_for
from handlers.commands.arguments import incident_of, service_name, take_length
from handlers.commands.command import Request
from handlers.commands.people import take_person, team_named
from handlers.duties import duties_of, people_of
from handlers.services import Services
from pipelines.refusals import record_refusal
from store.change import Change

_END = re.compile(r"(?i)(?<!\S)(?:end|off|stop|cancel|clear)(?!\S)")
_FILLER = re.compile(r"(?i)^(?:for|of|on|team)\s+|[?.!]+$")


async def oncall(pawl: Services, request: Request) -> Json:
    """Takes a team or a service. With no rotation, it shows the roles that are called."""
    teams: list[str] = []
    if typed := _FILLER.sub("", request.rest()).lstrip("@"):
        try:
            teams = _teams_named(pawl, typed)
        except Refused:  # a service that only a catch-all route takes
            if (route := route_for(pawl.access.routes, service_name(typed))) is None:
                raise
            teams = route.teams
    return on_call_card(*await duties_of(pawl, teams))


def _teams_named(pawl: Services, typed: str) -> list[str]:
    """That team, or else the teams that are called for the service, in order."""
    teams = pawl.incidents.attention.caller.teams
    route = route_for([one for one in pawl.access.routes if one.match != ("*",)], service_name(typed))
    if route and not any(bare(one) == bare(typed) for one in teams):
        return list(dict.fromkeys([*(step.who for step in route.chain), route.commanders]))
    return [team_named(typed, teams)]


async def cover(pawl: Services, request: Request) -> Json:
    if not pawl.roles.rotations:
        raise Refused("No rotation is set up, so there is nothing to cover. docs/on-call.md says how.")
    named = _take_rotation(pawl, request)
    if ending := _END.match(request.text):
        request.text = request.text[ending.end() :].strip()
        name = await _rotation(pawl, request, named or _take_rotation(pawl, request))
        await pawl.on_call.rotas.end_covers(name, request.person)
        return notice_card(f"The cover has ended. On call for {name}: {people_of(pawl, name)}.")
    if (person := await take_person(pawl, request, anywhere=True)) is None:
        raise request.lacks("a person, picked with @, or `me`")
    named = named or _take_rotation(pawl, request)
    length = take_length(request, "2h")
    named = named or _take_rotation(pawl, request)
    if request.text.strip(" ."):  # "from 6pm" or a misspelt team must not start a cover now
        names = shorten(", ".join(pawl.roles.rotations), 300)
        raise Refused(f"After the length comes only a rotation ({names}), since a cover starts now.")
    name = await _rotation(pawl, request, named)
    await pawl.on_call.rotas.cover(name, person, length, request.person, request.key)
    until = When("Until", pawl.records.clock() + length)
    return card(
        [line(f"{person.name} is on call for {name}. /cover end takes it back.", until), mentions([person])],
        [person],
    )


def _take_rotation(pawl: Services, request: Request) -> str | None:
    first, *rest = re.sub(r"(?i)^(?:for|of|on)\s+", "", request.text).split(maxsplit=1) or [""]
    found = next((one for one in pawl.roles.rotations if bare(one) == bare(first) and first[:1] != "@"), None)
    if found:
        request.text = "".join(rest)
    return found


async def _rotation(pawl: Services, request: Request, named: str | None) -> str:
    """The one that is named, or else the only one that the sender can mean."""
    roles, person = pawl.roles, request.person
    own = [one for one in roles.rotations if roles.belongs(person, one)]
    allowed = list(roles.rotations) if roles.holds(person, COMMANDER) else own
    if not allowed or (named and named not in allowed):
        await record_refusal(
            pawl.records, "command", "Refused /cover: not in the rotation.", person, request.key
        )
        raise Refused("/cover is for a rotation's own people and for commanders. Nothing was changed.")
    meant = [named] if named else [one for one in own if roles.is_member(person, one)] or own or allowed
    if len(meant) > 1:
        raise Refused(f"Which rotation: {' or '.join(meant)}? Put its name last. Nothing was changed.")
    return meant[0]


async def page(pawl: Services, request: Request) -> Json:
    incident, caller = await incident_of(pawl, request), pawl.incidents.attention.caller
    if request.mentioned and request.text.startswith("@"):
        raise request.lacks("a team, and not a person; /oncall lists the teams")
    team = _teams_named(pawl, request.word("a team").rstrip(":,").lstrip("@"))[0]
    reason = request.rest()

    async def apply(change: Change[Incident]) -> str:
        if not await change.first(f"page {request.key}"):
            return f"{team} has been paged for {incident.id}."
        return await caller.page(change, team, request.person, reason)

    return notice_card((await pawl.records.update(Incident, incident.id, apply))[1])
