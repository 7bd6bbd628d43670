"""Reads the person, or the team, that a command names."""

import asyncio
import re
from collections.abc import Sequence
from difflib import get_close_matches

from clients.teams import TeamsError
from domain.base import shorten
from domain.errors import Refused
from domain.people import Person, bare
from domain.redaction import hide_secrets
from handlers.commands.command import Request
from handlers.services import Services

LOOK_UP_SECONDS = 3
LONGEST_NAME_WORDS = 4


async def take_person(pawl: Services, request: Request, anywhere: bool = False) -> Person | None:
    """Takes a mention, `me` or a known name from the start of the text, or else a mention from anywhere."""
    text = re.sub(r"(?i)^(?:to|for|by|with)\s+", "", request.text)
    places = [(text.find(f"@{one.name}"), one) for one in request.mentioned]
    at, mentioned = min((one for one in places if one[0] >= 0), key=lambda one: one[0], default=(-1, None))
    if mentioned and at == 0:
        request.text = text[len(mentioned.name) + 1 :].lstrip(" ,:")
        return await with_object_id(pawl, request, mentioned)
    words = text.split(maxsplit=LONGEST_NAME_WORDS)
    for count in range(min(len(words), LONGEST_NAME_WORDS), 0, -1):
        typed = " ".join(words[:count])
        found = [request.person] if bare(typed) in ("me", "myself") else pawl.roles.called(typed)
        found = found or [one for one in request.mentioned if typed.casefold() == f"@{one.name}".casefold()]
        if len(found) == 1 and bare(words[count - 1]):
            request.text = "".join(text.split(maxsplit=count)[count:])
            return await with_object_id(pawl, request, found[0])
    if mentioned and anywhere:
        request.text = f"{text[:at].strip()} {text[at + len(mentioned.name) + 1 :].strip()}".strip()
        return await with_object_id(pawl, request, mentioned)
    return None


async def with_object_id(pawl: Services, request: Request, person: Person) -> Person:
    """A mention may carry only a Teams id, and authority rests on the Entra one."""
    if not person.id.startswith("29:"):
        return person
    if known := pawl.roles.with_id(person.id):
        return known
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            conversation = request.address.conversation.partition(";")[0]
            member = await pawl.teams.member(request.address.service_url, conversation, person.id)
        return Person(id=str(member["aadObjectId"]).lower(), name=person.name)
    except (TeamsError, TimeoutError, KeyError):
        raise Refused(f"Teams did not say who {person.name} is. Nothing was changed; try again.") from None


def team_named(typed: str, teams: Sequence[str]) -> str:
    """The team of this name, whatever its case and punctuation."""
    if found := [one for one in teams if one == typed] or [one for one in teams if bare(one) == bare(typed)]:
        return found[0]
    nearest = get_close_matches(typed.casefold()[:80], teams, 1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"There are: {shorten(', '.join(teams), 400)}."
    raise Refused(f"There is no team {shorten(hide_secrets(typed), 80)}. {hint}")
