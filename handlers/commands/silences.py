"""Commands that set, list and lift silences."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from cards.elements import Json, When, card, line
from cards.incident_answers import silences_card
from cards.notice import notice_card
from domain.base import shorten
from domain.errors import Refused
from domain.redaction import redact_name
from domain.silence import subject_of
from domain.text import counted
from handlers.alerts.fields import NAME_LIMIT
from handlers.commands.arguments import take_length
from handlers.commands.command import Request
from handlers.services import Services

NEEDED = "a service, env=NAME or rule=NAME"
_KIND = re.compile(
    r"(service|env(?:ironment)?|cluster|namespace|ns|rule|alert(?:name)?) ?[=:] ?", re.IGNORECASE
)
_SHORT = {"env": "environment", "ns": "namespace", "alert": "rule", "alertname": "rule"}
Known = dict[str, dict[str, str]]


def _name(request: Request) -> str:
    return shorten(redact_name(request.word(NEEDED)), NAME_LIMIT)


def _take_pairs(request: Request) -> dict[str, str]:
    """`env=staging rule="Disk is full"`."""
    names = {}
    while found := _KIND.match(request.text):
        request.text = request.text[found.end() :]
        names[_SHORT.get(found[1].lower(), found[1].lower())] = _name(request)
    return names


def _take_names(request: Request, known: Known) -> dict[str, str]:
    """A name by itself is a service, unless it is known only as an environment or a rule."""
    names = _take_pairs(request)
    if not names or (request.text and not re.match(r"(?i)(for )?\d", request.text)):
        name = _name(request)
        kinds = [
            kind for kind in ("service", "environment", "rule") if name.casefold() in known.get(kind, {})
        ]
        names[next((kind for kind in kinds if kind not in names), "service")] = name
    found = re.match(r"(?i)(?:in )?(\S+)\s*", request.text)
    if found and found[1].casefold() in known.get("environment", {}) and "environment" not in names:
        names["environment"], request.text = found[1], request.text[found.end() :]
    return names | _take_pairs(request)


def _doubts(names: dict[str, str], known: Known) -> Iterator[str]:
    for kind, name in names.items():
        if name.casefold() not in (seen := known.get(kind, {})):
            nearest = get_close_matches(name.casefold(), seen, 1)
            hint = f" Did you mean {seen[nearest[0]]}?" if nearest else ""
            yield f"No recent incident has the {kind} {name}.{hint}"


async def silence(pawl: Services, request: Request) -> Json:
    known = await pawl.incidents.recent_names()
    names, length = _take_names(request, known), take_length(request, "2h")
    names |= _take_pairs(request)
    made = await pawl.incidents.silencer.set(names, length, request.rest("a reason"), request.person)
    return card(
        [
            line(f"{made.subject} is silenced.", When("Until", made.until)),
            *(line(doubt, color="Warning") for doubt in _doubts(names, known)),
            line(f"Its alerts are still recorded. /unsilence {made.subject} lifts this."),
        ]
    )


async def silences(pawl: Services, request: Request) -> Json:
    return silences_card((await pawl.incidents.silencer.read()).active(pawl.records.clock()))


async def unsilence(pawl: Services, request: Request) -> Json:
    active = (await pawl.incidents.silencer.read()).active(pawl.records.clock())
    known: Known = {}
    for one in active:
        for kind, name in one.names.items():
            known.setdefault(kind, {})[name.casefold()] = name
    names = _take_names(request, known)
    subject = subject_of(names)
    others = [one for one in active if one.subject.casefold() != subject.casefold()]
    if len(others) == len(active) and (
        nearest := get_close_matches(subject, [one.subject for one in active], 1, 0.4)
    ):
        raise Refused(f"{subject} is not silenced by that name. Did you mean /unsilence {nearest[0]}?")
    await pawl.incidents.silencer.lift(names, request.person)
    still = f" /silences lists {counted(len(others), 'other silence')}." if others else ""
    return notice_card(f"{subject} is no longer silenced.{still}")
