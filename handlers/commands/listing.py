"""/incidents: lists incidents, narrowed by the words that follow."""

import re
from collections.abc import Callable

from cards.elements import Json
from cards.incident_answers import incidents_card
from cards.links import linked
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.redaction import hide_secrets
from handlers.commands.arguments import read_severity
from handlers.commands.command import Request
from handlers.services import Services
from store.register import Register

LISTED = 20
SEARCHED = 500
MOST_WORDS = 8

_STATES = {"open": "open", "active": "open", "resolved": "resolved", "closed": "resolved", "all": "all"}
_FILTERS: dict[str, Callable[[Incident, Request], bool]] = {
    "acknowledged": lambda one, _: one.state == "acknowledged",
    "unacknowledged": lambda one, _: one.state == "open",
    "silenced": lambda one, _: one.silenced_until is not None,
    "mine": lambda one, request: any(
        person and person.id == request.person.id for person in (one.assignee, one.acknowledged_by)
    ),
}
_LINKING = ("for", "in", "of", "and", "only", "please")
_NAMED = re.compile(r"(?i)(?<!\S)(?:service|env|environment|state|status)[=:] ?")


async def incidents(pawl: Services, request: Request) -> Json:
    words = _take_words(request)
    states = {_STATES[word] for word in words if word in _STATES} or {"open"}
    state = states.pop() if len(states) == 1 else "all"
    words = [word for word in words if word not in _STATES]
    if state == "open" and not words:
        found, total = await pawl.index.open(Incident, LISTED)
        return linked(incidents_card(found, total), await pawl.links.to(found))

    if state == "open":
        read, total = await pawl.index.open(Incident, SEARCHED)
        unread = f"Only the worst {SEARCHED} were searched." if total > len(read) else ""
    else:
        read, more = await Register(pawl.records).page(Incident, SEARCHED)
        unread = f"Only the newest {SEARCHED} incidents were searched." if more else ""
    found = [one for one in read if (state != "resolved" or one.resolved_at) and _fits(one, words, request)]
    if state == "resolved":
        found.sort(key=lambda one: one.resolved_at or one.created_at, reverse=True)
    hint = "" if found or not words else _what_filters()
    card = incidents_card(
        found[:LISTED], len(found), state, shorten(" ".join(words), 200), f"{unread} {hint}".strip()
    )
    return linked(card, await pawl.links.to(found[:LISTED]))


def _take_words(request: Request) -> list[str]:
    request.text = re.sub(
        r"(?i)\b(sev(?:erity)?):? (?=\d)", r"\1", _NAMED.sub("", hide_secrets(request.text))
    )
    words = []
    while request.text:
        word = request.word().casefold().strip(",.?!").removeprefix("--")
        if word and word not in _LINKING:
            words.append(word)
    if len(words) > MOST_WORDS:
        raise Refused(f"/incidents takes at most {MOST_WORDS} words. {_what_filters()}")
    return words


def _fits(incident: Incident, words: list[str], request: Request) -> bool:
    """It must have one of the severities, and fit every other word."""
    severities = {read_severity(word) for word in words} - {None}
    names = {name.casefold() for name in (incident.service,) if name}
    return (not severities or incident.severity in severities) and all(
        _FILTERS[word](incident, request) if word in _FILTERS else word in names
        for word in words
        if read_severity(word) is None
    )


def _what_filters() -> str:
    return (
        f"/incidents knows resolved, all, {', '.join(_FILTERS)} and a severity such as sev1. "
        "It reads any other word as the name of a service or an environment."
    )
