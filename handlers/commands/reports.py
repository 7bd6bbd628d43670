"""Commands that read incidents."""

from math import ceil

from cards.elements import Json
from cards.incident_answers import review_card, status_card, timeline_card
from cards.stats import stats_card
from domain.errors import Refused
from domain.timeline import condense
from handlers.commands.arguments import incident_of, named_incident, service_name, take_length, take_service
from handlers.commands.command import Request
from handlers.services import Services
from pipelines.incident.groups import group_of
from pipelines.incident.history import review_of

DAY_SECONDS = 86_400
USUAL_DAYS, MOST_DAYS = 30, 366


async def status(pawl: Services, request: Request) -> Json:
    typed = request.text
    incident = await named_incident(pawl, request)
    if request.text == typed and (service := take_service(request) or service_name(request.word())):
        incident = await pawl.incidents.groups.open_incident(group_of(service))
        if incident is None:
            raise Refused(
                f"No incident is open for the service {service[:80]}. /incidents lists the open ones."
            )
    return status_card(incident or await incident_of(pawl, request))


async def timeline(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    return timeline_card(incident, condense(await pawl.records.trail(incident)))


async def review(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    return review_card(incident.id, await review_of(pawl.records, incident))


async def stats(pawl: Services, request: Request) -> Json:
    days = ceil(take_length(request, "30d").total_seconds() / DAY_SECONDS) if request.text else USUAL_DAYS
    if not 1 <= days <= MOST_DAYS:
        raise request.lacks(f"a period from 1d to {MOST_DAYS}d")
    return stats_card(await pawl.index.days(days))
