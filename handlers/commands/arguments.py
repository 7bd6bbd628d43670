"""Reads the arguments that several commands share."""

import re
from datetime import timedelta

from domain.incident import Incident
from handlers.alerts.fields import NAME_LIMIT, clean
from handlers.commands.command import Request
from handlers.commands.words import unquote
from handlers.services import Services
from store.register import read_id

_SEVERITY = re.compile(r"(?:sev(?:erity)?|s|p)?[ =-]?([0-4])[.,]?", re.IGNORECASE)
_SERVICE = re.compile(r"(?:^|\s)service[=:] ?(\S+)", re.IGNORECASE)
_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_AMOUNT = rf"(\d{{1,6}}(?:[.,]\d{{1,2}})?) ?({_UNIT})(?![a-z])"
_LENGTH = re.compile(rf"(?:for |last )?(?:{_AMOUNT} ?)+[,:]?", re.IGNORECASE)


async def named_incident(pawl: Services, request: Request, number_is_id: bool = True) -> Incident | None:
    """The incident that the first word names, or else the thread's.

    In a thread, `/note 500 errors` is about errors, so there a bare number is an id only where
    `number_is_id` says that nothing else could be meant.
    """
    request.text = re.sub(r"(?i)^inc (?=\d)", "INC-", request.text)
    subject = await pawl.channels.subject_of(request.address.conversation)
    thread = subject.id if subject and subject.kind == Incident.kind else None
    word = request.peek()
    named = read_id(Incident, word)
    if named and (thread is None or number_is_id or "inc" in word.casefold()):
        request.word()
        return await pawl.records.require(Incident, named)
    return await pawl.records.require(Incident, thread) if thread else None


async def incident_of(pawl: Services, request: Request, number_is_id: bool = True) -> Incident:
    if incident := await named_incident(pawl, request, number_is_id):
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
    amounts = re.findall(_AMOUNT, found[0].lower())
    return timedelta(
        seconds=min(sum(float(n.replace(",", ".")) * _UNITS[unit[0]] for n, unit in amounts), 1e9)
    )


def take_service(request: Request) -> str | None:
    """`service=NAME`, wherever it stands."""
    if (found := _SERVICE.search(request.text)) is None:
        return None
    request.text = _SERVICE.sub("", request.text, count=1).strip()
    return clean(unquote(found[1]), NAME_LIMIT)
