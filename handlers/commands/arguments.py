"""Reads the arguments that several commands share."""

import re
from datetime import timedelta

from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.redaction import hide_secrets
from handlers.alerts.fields import NAME_LIMIT, clean
from handlers.commands.admission import admit
from handlers.commands.command import Request
from handlers.commands.words import split_word, unquote
from handlers.services import Services

_MARK = r"(?:#?inc(?:ident)?[ _#\u2010-\u2015-]{0,2}|# ?)"
_MARKED_ID = re.compile(
    rf"(?<!\S)[(\[*`'\"“\u2018]*{_MARK}(?P<number>[0-9]{{1,11}})"
    r"(?:[)\]*`'\"”\u2019.,:;!?]*(?:\s+[\u2013\u2014-](?=\s))?(?:\s+|$)|[,:;](?!\d))",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[\"“]?(?P<number>[0-9]{1,11})[\"”]?[.,:;]?(?:\s+|$)")
_MORE_IDS = re.compile(rf"(?:(?:and |& )?{_MARK}\d+[,. ]*)+", re.IGNORECASE)
_SEVERITY = re.compile(r"(?:to )?(?:sev(?:erity)?|s|p)?[ =-]?([0-4])[.,]?", re.IGNORECASE)
_SERVICE = re.compile(r"(?:^|\s)service[=:] ?(\S+)", re.IGNORECASE)
_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_AMOUNT = rf"(\d{{1,6}}(?:[.,]\d{{1,2}})?) ?({_UNIT})(?![a-z])"
LENGTH = rf"{_AMOUNT}(?: ?{_AMOUNT})*"
_LENGTH = re.compile(rf"(?:for |last )?{LENGTH} ?[,:]?", re.IGNORECASE)


async def named_incident(pawl: Services, request: Request) -> Incident | None:
    """The incident that the command names, or else the thread's. Refuses one that is not the sender's."""
    incident = await aimed_at(pawl, request)
    return incident and await admit(pawl, request, incident)


async def aimed_at(pawl: Services, request: Request) -> Incident | None:
    subject = await pawl.channels.subject_of(request.address.conversation)
    in_thread = subject and subject.kind == Incident.kind
    thread = await pawl.records.require(Incident, subject.id) if subject and in_thread else None
    text, command = request.text, request.command
    # Within free text, an id is only talked about: "/resolve same as INC-14".
    marked = _MARKED_ID.match(text) if command.free_text else _MARKED_ID.search(text)
    if (found := marked or _NUMBER.match(text)) is None:
        return thread
    named = f"{Incident.prefix}-{int(found['number'])}"
    rest = f"{text[: found.start()]}{text[found.end() :]}".strip()
    if thread and not await _means_id(pawl, request, found[0], named, rest, thread):
        return thread
    if command.free_text and not command.needs_more_than_id and _MORE_IDS.fullmatch(rest):
        raise Refused(f"/{command.name} takes one incident at a time. Nothing was changed.")
    request.text = rest
    return await pawl.records.require(Incident, named)


async def _means_id(
    pawl: Services, request: Request, typed: str, named: str, rest: str, thread: Incident
) -> bool:
    """Whether `14` or `#14`, in an incident's thread, is an id. Refuses where a wrong guess would do harm."""
    command = request.command
    if "inc" in typed.casefold():
        return True
    if not rest:
        return "#" in typed or not command.needs_more_than_id
    if not command.free_text:
        return True
    other = await pawl.records.get(Incident, named)
    if "#" in typed and other:
        return True
    if command.needs_more_than_id:  # a note: "500 errors", "#4521 was merged"
        return False
    if "#" in typed:
        doubt = f"There is no incident {named}."
    elif other and other.id != thread.id and (thread.resolved_at or not other.resolved_at):
        doubt = f"Do you mean {named}, or this thread's {thread.id}?"
    else:
        return False
    raise Refused(
        f"{doubt} Nothing was changed. Put the id first, as in /{command.name} {thread.id} "
        + shorten(hide_secrets(request.text), 200)
    )


async def incident_of(pawl: Services, request: Request) -> Incident:
    if incident := await named_incident(pawl, request):
        return incident
    raise request.lacks("an incident's id, unless it is sent in that incident's thread")


def read_severity(text: str) -> int | None:
    found = _SEVERITY.fullmatch(text.strip())
    return int(found[1]) if found else None


def take_length(request: Request, example: str) -> timedelta:
    """`2h`, `1h30m`, `90 minutes`. A number with no unit is ambiguous, and refused."""
    if (found := _LENGTH.match(request.text)) is None:
        raise request.lacks(f"a length of time with its unit, such as {example}")
    request.text = request.text[found.end() :].strip()
    return length_of(found[0])


def length_of(text: str) -> timedelta:
    amounts = re.findall(_AMOUNT, text.lower())
    return timedelta(
        seconds=min(sum(float(n.replace(",", ".")) * _UNITS[unit[0]] for n, unit in amounts), 1e9)
    )


def take_service(request: Request) -> str | None:
    """`service=NAME`, wherever it stands."""
    if (found := _SERVICE.search(request.text)) is None:
        return None
    request.text = _SERVICE.sub("", request.text, count=1).strip()
    return service_name(unquote(found[1]))


def service_name(typed: str) -> str:
    """The name as an alert for that service would have it."""
    return clean(typed.rstrip(",.?!"), NAME_LIMIT)


def read_parameters(text: str) -> dict[str, str]:
    """`name=value` pairs. A word by itself is the service."""
    given: dict[str, str] = {}
    while text:
        pair = re.match(r"(\w+) ?[=:] ?", text)
        name = pair[1] if pair else "service"
        if name in given:
            raise ValueError(f"{name} is given twice; write each parameter as name=value")
        value, text = split_word(text[pair.end() if pair else 0 :])
        given[name] = value.rstrip(",")
    return given
