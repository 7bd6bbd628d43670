"""Commands that set, list and lift silences."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import partial

from cards.elements import Json, When, card, line
from cards.incident_answers import silences_card
from cards.notice import notice_card
from domain.base import shorten
from domain.errors import Refused
from domain.people import COMMANDER
from domain.redaction import redact_name
from domain.routing import Route
from domain.silence import Silence, fits, subject_of
from domain.text import counted
from handlers.alerts.fields import NAME_LIMIT
from handlers.commands.admission import refusal, visible
from handlers.commands.arguments import LENGTH, named_incident, take_length
from handlers.commands.command import Request
from handlers.services import Services

NEEDED = "a service, env=NAME or rule=NAME"
_KIND = re.compile(
    r"(service|env(?:ironment)?|cluster|namespace|ns|rule|alert(?:name)?) ?[=:] ?", re.IGNORECASE
)
_AN_INCIDENT = re.compile(rf"(?i)(?:(?P<id>inc-?\d+|#\d+) |(?:this|it) )?(?=(?:for )?{LENGTH}(?!\S))")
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
        seen = known.get(kind, {})
        if not any(fits(one, name) for one in seen):
            nearest = get_close_matches(name.casefold(), seen, 1)
            hint = f" Did you mean {seen[nearest[0]]}?" if nearest else ""
            yield f"No recent incident has the {kind} {name}.{hint}"


def _own_routes(pawl: Services, request: Request) -> list[Route] | None:
    """None for a commander, whose silences hold on every route."""
    return (
        None if pawl.roles.is_member(request.person, COMMANDER) else pawl.access.routes_run_by(request.person)
    )


def _can_take(routes: Sequence[Route], service: str) -> list[Route | None]:
    """Every route on which an alert of the service can end up. None stands for no route."""
    if "*" in service:
        return [*routes, None]
    taking: list[Route | None] = []
    for route in routes:
        if route.may_take(service):
            taking.append(route)
            if not (route.labels or route.severities):
                return taking
    return [*taking, None]


async def _take_incident(pawl: Services, request: Request) -> dict[str, str] | None:
    """The service and place of the incident that is named, or of the thread's if nothing is."""
    if (found := _AN_INCIDENT.match(request.text)) is None:
        return None
    rest, request.text = request.text[found.end() :], found["id"] or ""
    if (incident := await named_incident(pawl, request)) is None:
        raise request.lacks(f"{NEEDED} before the length, unless it is sent in an incident's thread")
    request.text = rest
    rule = {} if incident.service or not incident.alert else {"rule": incident.alert.rule}
    return incident.place | rule


async def silence(pawl: Services, request: Request) -> Json:
    known = await pawl.incidents.recent_names(request.person)
    names = await _take_incident(pawl, request) or _take_names(request, known)
    length = take_length(request, "2h")
    names |= _take_pairs(request)
    if (own := _own_routes(pawl, request)) is not None:
        if "service" in names:
            own = [one for one in own if one in _can_take(pawl.access.routes, names["service"])]
        if not own:
            raise await refusal(pawl, request)
    reason, routes = request.rest("a reason"), [one.key for one in own or ()]
    made = await pawl.incidents.silencer.set(names, length, reason, request.person, routes)
    doubts = list(_doubts(names, known))
    if doubts and pawl.access.hides_anything:  # a suggestion may come from a private route
        request.keep_within([])
    return card(
        [
            line(f"{made.subject} is silenced{' on your routes' * bool(routes)}.", When("Until", made.until)),
            *(line(doubt, color="Warning") for doubt in doubts),
            line(f"Its alerts are still recorded. /unsilence {made.subject} lifts this."),
        ]
    )


async def _active(pawl: Services, request: Request) -> list[Silence]:
    return visible(pawl, request, (await pawl.incidents.silencer.read()).active(pawl.records.clock()))


async def silences(pawl: Services, request: Request) -> Json:
    return silences_card(await _active(pawl, request))


def _may_lift(pawl: Services, request: Request, silence: Silence) -> bool:
    if (own := _own_routes(pawl, request)) is None:
        return True
    if silence.routes:
        return set(silence.routes) <= {one.key for one in own}
    return bool(silence.service) and all(one in own for one in _can_take(pawl.access.routes, silence.service))


async def unsilence(pawl: Services, request: Request) -> Json:
    active = await _active(pawl, request)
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
    if len(others) == len(active):
        raise Refused(f"{subject} is not silenced. /silences lists those that are.")
    await pawl.incidents.silencer.lift(names, request.person, partial(_may_lift, pawl, request))
    if any(one.subject.casefold() == subject.casefold() for one in await _active(pawl, request)):
        return notice_card(f"Your silence on {subject} is lifted, but another stands. /silences lists it.")
    still = f" /silences lists {counted(len(others), 'other silence')}." if others else ""
    return notice_card(f"{subject} is no longer silenced.{still}")
