"""The command that opens an incident by hand."""

from collections.abc import Iterator

from cards.elements import Json, card, fact, line
from domain.errors import Refused
from domain.text import printable, typed_text
from handlers.alerts.fields import TITLE_LIMIT
from handlers.commands.admission import reveal
from handlers.commands.arguments import service_name, take_service
from handlers.commands.command import Request
from handlers.commands.declaration import Declaration, read_declaration
from handlers.services import Services

DECLARED_SEVERITY = 2


async def declare(pawl: Services, request: Request) -> Json:
    said = _take_declaration(request)
    severity = DECLARED_SEVERITY if said.severity is None else said.severity
    service = service_name(said.service) if said.service else None
    incident = await pawl.incidents.declare(said.title, severity, service, request.person, request.key)
    reveal(pawl, request, [incident])
    about = f" for {incident.service}" if incident.service else ""
    return card(
        [
            line(f"Declared {incident.id}{about} as Sev{incident.severity}. Its card starts a new thread."),
            fact("Title", incident.title),
            *map(line, _how_it_was_read(said, incident.id)),
        ]
    )


def _take_declaration(request: Request) -> Declaration:
    service = take_service(request)
    said, request.text = read_declaration(printable(typed_text(request.text)), service), ""
    if not said.title:
        raise request.lacks("a title")
    if said.severity is not None and said.severity > 4:
        raise request.lacks("a severity from sev0 to sev4")
    if len(said.title) > TITLE_LIMIT:
        raise Refused(
            f"A title has at most {TITLE_LIMIT} characters. Declare it shorter, then /note the rest."
        )
    return said


def _how_it_was_read(said: Declaration, incident_id: str) -> Iterator[str]:
    if said.kept_in_title:
        yield f"“{said.kept_in_title}” was read as part of the title."
    if said.severity is None:
        yield f"No severity was given. /severity {incident_id} sev1, for example, changes it."
    if said.service is None:
        yield "No service was named, so no alert will join it. service=NAME in a /declare names one."
