"""The command that opens an incident by hand."""

import re

from cards.elements import Json
from cards.notice import notice_card
from domain.errors import Refused
from handlers.alerts.fields import NAME_LIMIT, TITLE_LIMIT, clean
from handlers.commands.arguments import take_service
from handlers.commands.command import Request
from handlers.commands.words import is_quoted, unquote
from handlers.services import Services

DECLARED_SEVERITY = 2
_SEV = r"sev ?-?(?P<sev>\d)"
_TRAILING = re.compile(rf"(?P<title>.+?)[,\s]+{_SEV}(?:[,\s]+(?P<service>\S+))?", re.IGNORECASE | re.DOTALL)
_LEADING = re.compile(rf"{_SEV}[:,\s]+(?P<title>.+)", re.IGNORECASE | re.DOTALL)


def _declaration(request: Request) -> tuple[str, int, str | None]:
    """Without quotes, only a severity shows where the title ends and the service begins."""
    service, severity = take_service(request), None
    if is_quoted(request.text):
        title = request.word("a title")
        request.text = re.sub(r"(?i)\bsev (?=\d)", "sev", request.text)
        while word := request.word():
            if re.fullmatch(r"(?i)(sev-?)?\d", word) and severity is None:
                severity = int(word[-1])
            elif service is None:
                service = word
            else:
                raise request.lacks("only a severity and a service after the title")
    elif found := _TRAILING.fullmatch(request.text) or _LEADING.fullmatch(request.text):
        title, severity = unquote(found["title"]), int(found["sev"])
        service = service or found.groupdict().get("service")
    else:
        title = request.rest("a title")
    if severity is not None and severity > 4:
        raise request.lacks("a severity from sev0 to sev4")
    if len(title) > TITLE_LIMIT:
        raise Refused(
            f"A title has at most {TITLE_LIMIT} characters. Declare it shorter, then /note the rest."
        )
    named = clean(unquote(service), NAME_LIMIT) if service else None
    return clean(title, TITLE_LIMIT), DECLARED_SEVERITY if severity is None else severity, named


async def declare(pawl: Services, request: Request) -> Json:
    incident = await pawl.incidents.declare(*_declaration(request), request.person, request.key)
    service = f" for {incident.service}" if incident.service else ""
    return notice_card(
        f"Declared {incident.id}{service} as Sev{incident.severity}. Its card starts a new thread."
    )
