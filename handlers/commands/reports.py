"""Commands that read incidents and other records."""

from math import ceil

from cards.elements import Json
from cards.incident_answers import review_card, timeline_card
from cards.links import with_console
from cards.stats import stats_card
from domain.errors import Refused
from domain.incident import Incident
from domain.record import Record
from domain.references import kind_of, take_id
from domain.timeline import condense
from handlers.commands.admission import reveal
from handlers.commands.arguments import incident_of, named_incident, service_name, take_length, take_service
from handlers.commands.command import Request
from handlers.services import Services
from handlers.views import copy_of, find
from pipelines.incident.groups import group_of
from pipelines.incident.history import review_of

DAY_SECONDS = 86_400
USUAL_DAYS, MOST_DAYS = 30, 366


async def status(pawl: Services, request: Request) -> Json:
    typed = request.text
    if record := await _other_record(pawl, request):
        return await copy_of(pawl, record)
    incident = await named_incident(pawl, request)
    if request.text == typed and (service := take_service(request) or service_name(request.word())):
        incident = await pawl.incidents.groups.open_incident(group_of(service))
        if incident is None or not pawl.access.sees(request.person, incident):
            raise Refused(
                f"No incident is open for the service {service[:80]}. /incidents lists the open ones."
            )
        reveal(pawl, request, [incident])
    return await copy_of(pawl, incident or await incident_of(pawl, request))


async def _other_record(pawl: Services, request: Request) -> Record | None:
    """The approval, run or risk that the command names, or whose thread it was sent in."""
    record_id, rest = take_id(request.text)
    if not request.text and (subject := await pawl.channels.subject_of(request.address.conversation)):
        record_id = subject.id
    if record_id is None or kind_of(record_id) in (None, Incident):
        return None
    request.text = rest
    return await find(pawl, record_id)


async def timeline(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    told = timeline_card(incident, condense(await pawl.records.trail(incident)))
    return with_console(told, pawl.links.page_of(incident))


async def review(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    drafted = review_card(incident.id, await review_of(pawl.records, incident))
    return with_console(drafted, pawl.links.page_of(incident))


async def stats(pawl: Services, request: Request) -> Json:
    days = ceil(take_length(request, "30d").total_seconds() / DAY_SECONDS) if request.text else USUAL_DAYS
    if not 1 <= days <= MOST_DAYS:
        raise request.lacks(f"a period from 1d to {MOST_DAYS}d")
    return with_console(stats_card(await pawl.index.days(days)), pawl.links.console(""))
