"""/todo, /todos and /done."""

import re

from cards.elements import Json
from cards.notice import notice_card
from cards.on_call import follow_ups_card
from domain.base import shorten
from domain.errors import Refused
from domain.follow_up import FollowUp
from domain.text import counted
from handlers.commands.admission import is_private, visible
from handlers.commands.arguments import named_incident
from handlers.commands.command import Request
from handlers.commands.conduct import require_sight
from handlers.commands.people import take_person
from handlers.services import Services
from pipelines.incident.follow_ups import follow_ups_of

_ID = re.compile(r"(?i)(?:and |, ?)?(?:#|todo[\W_]{0,2})?([0-9]{1,11})[.,:;]?(?:\s+|$)")
_ALL = re.compile(r"(?i)(?:all|open|everyone(?:['\u2019]?s)?)\b\s*")
MOST_AT_ONCE = 20


async def todo(pawl: Services, request: Request) -> Json:
    owner = await take_person(pawl, request)
    incident = await named_incident(pawl, request)
    owner = owner or await take_person(pawl, request, anywhere=True)
    if owner is None and request.text.startswith("@"):
        raise request.lacks("a person, picked from the list that @ opens")
    owner = owner or request.person
    text = request.rest("some text")
    if incident:
        require_sight(pawl, owner, incident)
    added = await pawl.incidents.follow_ups.add(text, owner, request.person, incident, request.key)
    about = f" from {incident.id}" if incident else ""
    said = f"{added.id}{about} is for {owner.name}: {shorten(text, 400)}"
    return notice_card(said, [] if owner.id == request.person.id else [owner])


async def todos(pawl: Services, request: Request) -> Json:
    """In an incident's thread it lists that incident's, those that are done included."""
    everyones, request.text = _ALL.match(request.text), _ALL.sub("", request.text, count=1)
    request.text = re.sub(r"(?i)^(?:mine|my)\b", "me", request.text)
    owner = await take_person(pawl, request, anywhere=True)
    if not (owner or everyones) and (incident := await named_incident(pawl, request)):
        found = await follow_ups_of(pawl.records, incident)
        return follow_ups_card(f"{counted(len(found), 'follow-up')} from {incident.id}", found)
    found = [one for one in await pawl.incidents.follow_ups.open() if not owner or one.owner.id == owner.id]
    found = sorted(visible(pawl, request, found), key=lambda one: one.owner.id != request.person.id)
    return follow_ups_card(
        counted(len(found), "open follow-up") + (f" for {owner.name}" if owner else ""), found
    )


async def done(pawl: Services, request: Request) -> Json:
    """Anyone who sees a follow-up may close it. The trail says who did."""
    wanted: list[FollowUp] = []
    while len(wanted) < MOST_AT_ONCE and (found := _ID.match(request.text)):
        request.text = request.text[found.end() :]
        id = f"{FollowUp.prefix}-{int(found[1])}"
        if (one := await pawl.records.get(FollowUp, id)) is None:
            raise Refused(f"There is no follow-up {id}. /todos lists the open ones. Nothing was changed.")
        if not visible(pawl, request, [one]):
            raise is_private(id)
        wanted.append(one)
    if not wanted:
        raise request.lacks("a follow-up's id, which /todos lists")
    said = []
    for one in wanted:
        await pawl.incidents.follow_ups.close(one.id, request.person)
        state = f"was already closed by {one.done_by.name}" if one.done_by else "is done"
        said.append(f"{one.id} {state}: {shorten(one.text, 120)}")
    return notice_card("\n".join(said))
