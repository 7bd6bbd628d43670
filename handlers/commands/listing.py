"""/incidents: lists incidents, narrowed by the words that follow."""

import re
from functools import partial
from typing import Literal

from cards.elements import Json
from cards.incident_answers import incidents_card
from cards.links import linked, with_console
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.redaction import hide_secrets
from domain.search import words_in
from handlers.commands.admission import reveal
from handlers.commands.arguments import LENGTH, length_of, read_severity, service_name
from handlers.commands.command import Request
from handlers.services import Services
from pipelines.incident.finding import Filter, find_incidents
from store.finding import Found

LISTED = 20
MOST_WORDS = 8

_STATES: dict[str, Literal["open", "resolved", "all"]] = {
    **dict.fromkeys(("open", "active"), "open"),
    **dict.fromkeys(("resolved", "closed"), "resolved"),
    "all": "all",
}
_FLAGS = {"acknowledged": "state:acknowledged", "unacknowledged": "state:open", "silenced": "is:silenced"}
_SHORT = {"acked": "acknowledged", "unacked": "unacknowledged", "my": "mine"}
_LINKING = ("for", "in", "of", "and", "only", "please", "the", "with", "about", "from", "on")
_NAMED = re.compile(r"(?i)(?<!\S)(?:state|status)[=:] ?")
_PLACE = re.compile(r"(service|env|environment|cluster|namespace)[=:](.+)")
_OLDER = r"(?:older(?: than)?|over|more than|(?:age ?)?>)"
_NEWER = r"(?:(?:in |within )?(?:the )?(?:last|past)|within|since|newer(?: than)?|(?:age ?)?<|age)"
_AGE = re.compile(
    rf"(?i)(?<!\S)(?:(?P<older>{_OLDER})[ =:]?|{_NEWER}[ =:]?)?(?P<length>{LENGTH})(?: old| ago)?(?![\w-])"
    r"|(?<!\S)(?:(?:last|past|this) (?P<period>hour|day|week|month|year)|(?P<today>today))(?!\S)"
)
_PERIODS = {"hour": "1h", "day": "1d", "week": "7d", "month": "31d", "year": "366d"}
_BEFORE = re.compile(r"(?i)(?<!\S)before[ =:](?:inc-?|#)?([0-9]{1,11})(?!\S)")
_KNOWS = (
    "/incidents knows resolved, all, acknowledged, unacknowledged, silenced, mine, a severity such as sev1, "
    "an age such as 7d or older than 2h, and service=NAME. It looks for any other word in the title, "
    "the service, the environment, the culprit and the cause."
)


async def incidents(pawl: Services, request: Request) -> Json:
    return with_console(await _list(pawl, request), pawl.links.console("incidents"))


async def _list(pawl: Services, request: Request) -> Json:
    typed = " ".join(hide_secrets(request.text).split())
    wanted = _take_filter(pawl, request, typed)
    if wanted == Filter() and not pawl.access.hides_anything:
        worst, total = await pawl.index.open(Incident, LISTED)
        return linked(incidents_card(worst, total), await pawl.links.to(worst))
    found = await find_incidents(pawl.records, wanted, LISTED, partial(pawl.access.sees, request.person))
    reveal(pawl, request, shown := found.records)
    if wanted.state == "resolved":
        shown = sorted(shown, key=lambda one: one.resolved_at or one.created_at, reverse=True)
    again = " ".join(_BEFORE.sub("", typed).split())
    matching = " ".join(word for word in _NAMED.sub("", again).split() if word.casefold() not in _STATES)
    remark = _remark(found, wanted, again, bool(matching))
    if await pawl.index.search.is_catching_up(Incident):
        remark += " Older incidents are still being added to the search."
    count = None if found.more else len(shown)
    card = incidents_card(shown, count, wanted.state, shorten(matching, 200), remark.strip())
    return linked(card, await pawl.links.to(shown))


def _remark(found: Found[Incident], wanted: Filter, typed: str, narrowed: bool) -> str:
    stopped = "The search stopped at its limit, so there may be more. " * found.cut_short
    if found.below:
        return f"{stopped}For earlier ones: /incidents {shorten(typed, 300)} before INC-{found.below}"
    if found.more or stopped:
        return f"{stopped or 'There are more, none of them worse. '}Another word narrows the list."
    if found.records or not narrowed:
        return ""
    return f"{'Add `all` to search resolved ones too. ' * (wanted.state == 'open')}{_KNOWS}"


def _take_filter(pawl: Services, request: Request, typed: str) -> Filter:
    wanted, now = Filter(), pawl.records.clock()
    for age in _AGE.finditer(typed):
        since = now - length_of(age["length"] or _PERIODS[(age["period"] or "day").lower()])
        wanted.since, wanted.until = (wanted.since, since) if age["older"] else (since, wanted.until)
    if before := _BEFORE.search(typed):
        wanted.below = int(before[1])
    words = _take_words(request, _BEFORE.sub("", _AGE.sub("", typed)))
    states = {_STATES[word] for word in words if word in _STATES}
    flagged = any(word in _FLAGS for word in words)
    # Someone who asks for the last week means what happened in it.
    states = states or {"all" if (wanted.since or before) and not flagged else "open"}
    wanted.state = states.pop() if len(states) == 1 else "all"
    for word in words:
        if (severity := read_severity(word)) is not None:
            wanted.severities.add(severity)
        elif word in _FLAGS or word == "mine":
            wanted.terms.add(f"person:{request.person.id}" if word == "mine" else _FLAGS[word])
        elif place := _PLACE.fullmatch(word):
            kind = "environment" if place[1] == "env" else place[1]
            wanted.terms.add(f"{kind}:{service_name(place[2]).casefold()}")
        elif word not in _STATES:
            wanted.terms.update(words_in(word)[:MOST_WORDS] or [word])
    return wanted


def _take_words(request: Request, text: str) -> list[str]:
    text = re.sub(r"(?i)\b(sev(?:erity)?):? (?=\d)", r"\1", _NAMED.sub("", text))
    request.text = re.sub(r"(?i)\b(service|env|environment|cluster|namespace)[=:] ", r"\1=", text).strip()
    words = []
    while request.text:
        word = request.word().casefold().strip(",.?!").removeprefix("--")
        if word and word not in _LINKING:
            words.append(_SHORT.get(word, word))
    if len(words) > MOST_WORDS:
        raise Refused(f"/incidents takes at most {MOST_WORDS} words. {_KNOWS}")
    return words
