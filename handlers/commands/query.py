"""/query: runs one allow-listed query, as a job, since it may take longer than Teams waits."""

from datetime import datetime

from cards.elements import Json
from cards.links import with_console
from cards.notice import notice_card
from cards.query import catalog_card, query_card
from domain.alert import Alert
from domain.errors import Refused
from domain.incident import Incident
from domain.people import COMMANDER, Person
from domain.redaction import hide_secrets
from domain.routing import route_for
from domain.text import counted, typed_text
from handlers.commands.admission import refusal
from handlers.commands.arguments import named_incident, read_parameters
from handlers.commands.command import Request
from handlers.services import Services
from handlers.teams.outbox import Address, answer, once_for
from pipelines.incident.history import ASKED
from pipelines.incident.investigation import MemoryJournal
from pipelines.incident.passes import IncidentJournal
from pipelines.refusals import record_refusal
from store.change import Change
from store.jobs import Job, JobKind, Payload
from store.register import read_id


class Asked(Payload):
    query: str
    parameters: dict[str, str]
    incident: str | None
    key: str
    by: Person
    address: Address


QUERY = JobKind("command.query", "calls", attempts=3, payload=Asked)


async def query(pawl: Services, request: Request) -> Json | None:
    catalog, incident = pawl.incidents.investigator.catalog, await named_incident(pawl, request)
    if not (name := request.word().lower()):
        return catalog_card({one.id: one.description for one in catalog})
    if read_id(Incident, request.peek()):
        incident = await named_incident(pawl, request)
    try:
        catalog.get(name)
        parameters = read_parameters(typed_text(request.text))
    except ValueError as error:
        raise await _refusal(pawl, error, request.person, request.key, incident) from error
    await _require_service(pawl, request, incident, parameters.get("service"))
    asked = Asked(
        query=name,
        parameters=parameters,
        incident=incident.id if incident else None,
        key=request.key,
        by=request.person,
        address=request.address,
    )
    await once_for(pawl.records, f"query:{request.key}", QUERY, asked)
    return None


async def _require_service(
    pawl: Services, request: Request, incident: Incident | None, service: str | None
) -> None:
    """Within their incident, a route's people may look at what it depends on. Outside, only at their own."""
    if pawl.roles.is_member(request.person, COMMANDER):
        return
    own = route_for(pawl.access.routes, service) in pawl.access.routes_run_by(request.person)
    if not (pawl.access.sees_service(request.person, service or "") and (incident or (service and own))):
        raise await refusal(pawl, request, incident)


async def _refusal(
    pawl: Services, error: ValueError, by: Person, key: str, incident: Incident | None
) -> Refused:
    await record_refusal(
        pawl.records, "query", f"Refused a query: {hide_secrets(str(error))}", by, key, incident
    )
    return Refused(f"That query was not run: {str(error).rstrip('.?')}. /query alone lists the allowed ones.")


def subject_of(incident: Incident | None, now: datetime) -> Alert:
    """What a query is about. With no incident, that is every service in the last few minutes."""
    if incident and incident.alert:
        return incident.alert
    return Alert(key="", source="teams", rule="", title="", severity=4, fired_at=now)


async def run_query(pawl: Services, job: Job) -> None:
    asked, records = QUERY.read(job), pawl.records
    incident = await records.get(Incident, asked.incident) if asked.incident else None
    alert = subject_of(incident, job.due)
    journal = IncidentJournal(records, incident.id) if incident else MemoryJournal()
    try:
        run = await pawl.incidents.investigator.query(asked.query, asked.parameters, alert, journal)
    except ValueError as error:
        await _say(pawl, job, notice_card(str(await _refusal(pawl, error, asked.by, asked.key, incident))))
        return

    async def keep(change: Change[Incident]) -> None:
        if await change.first(f"query {asked.key}"):
            rows = counted(run.row_count, "row")
            change.event("query", f"Ran the query {run.query}: {run.status}, {rows}.", asked.by)
            change.put(f"{ASKED}{change.record.event_count:010}", run)

    if incident:
        await records.update(Incident, incident.id, keep)
    await _say(pawl, job, with_console(query_card(run), pawl.links.page_of(incident) if incident else None))


async def report_failure(pawl: Services, job: Job, error: str) -> None:
    await _say(pawl, job, notice_card(f"The query failed: {error}"))


async def _say(pawl: Services, job: Job, card: Json) -> None:
    asked = QUERY.read(job)
    await answer(pawl.records, asked.key, asked.address, card)
