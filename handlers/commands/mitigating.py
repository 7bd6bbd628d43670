"""/run, which shows what runbooks would change, and /did, which records what was done by hand."""

import re

from cards.elements import Json
from cards.mitigation import offers_card
from cards.notice import notice_card
from domain.errors import Refused
from domain.people import COMMANDER
from domain.text import duration, typed_text
from handlers.commands.arguments import incident_of, read_parameters, service_name
from handlers.commands.command import Request
from handlers.services import Services
from handlers.teams.outbox import Address, answer, once_for
from pipelines.mitigation.parameters import values_of
from pipelines.refusals import record_refusal
from store.jobs import Job, JobKind, Payload

LONGEST_DID = 400


class Asked(Payload):
    incident: str
    runbook: str | None
    service: str | None
    parameters: dict[str, str]
    key: str
    address: Address


SHOW = JobKind("command.run", "calls", attempts=8, payload=Asked)


async def run(pawl: Services, request: Request) -> None:
    """A job answers, since reading the targets may take longer than Teams waits."""
    runbooks = pawl.mitigations.runbooks
    if not runbooks.named:
        raise Refused("No runbook is set up, so Pawl only reads. /did records what you do by hand.")
    incident = await incident_of(pawl, request)
    roles = dict.fromkeys([runbooks.role(True), runbooks.role(False), COMMANDER])
    if not any(pawl.access.holds(request.person, role, incident) for role in roles):
        needed = " or ".join(roles)
        await record_refusal(
            pawl.records, "command", f"Refused /run: not a {needed}.", request.person, request.key, incident
        )
        raise Refused(f"/run needs the {needed} role, which you do not have. Nothing was changed.")
    if incident.resolved_at:
        raise Refused(
            f"{incident.id} is resolved, so nothing is offered. /reopen {incident.id} opens it again."
        )
    name = runbooks.find(request.word().rstrip(",:")) if request.text and "=" not in request.peek() else None
    text, takes = (
        typed_text(request.text).removeprefix("on "),
        runbooks.named[name].parameters if name else {},
    )
    if len(takes) == 1 and not set(text) & set("=:"):  # a number by itself can only be that parameter
        text = re.sub(r"(?:^| )(?:to )?(\d+)$", rf" {min(takes)}=\1", text).strip()
    try:
        typed = {key.lower(): value for key, value in read_parameters(text).items()}
    except ValueError as error:
        raise Refused(f"{error}. Usage: {request.command.usage}") from None
    service = service_name(typed.pop("service")) if "service" in typed else None
    if name:
        values_of(runbooks.named[name].parameters, typed)
    elif typed:
        raise request.lacks("a runbook's name before its parameters")
    asked = Asked(
        incident=incident.id,
        runbook=name,
        service=service,
        parameters=typed,
        key=request.key,
        address=request.address,
    )
    await once_for(pawl.records, f"query:{request.key}", SHOW, asked)


async def show(pawl: Services, job: Job) -> None:
    asked = SHOW.read(job)
    offers, problems = await pawl.mitigations.offering.show(
        asked.incident, asked.runbook, asked.service, asked.parameters
    )
    if not (offers or problems):
        problems = ["The incident names no service. Name one: /run RUNBOOK SERVICE."]
    await answer(pawl.records, asked.key, asked.address, offers_card(asked.incident, offers, problems))


async def report_failure(pawl: Services, job: Job, error: str) -> None:
    asked = SHOW.read(job)
    await answer(
        pawl.records, asked.key, asked.address, notice_card(f"The runbooks could not be planned: {error}")
    )


async def did(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    if len(text := request.rest("what you did")) > LONGEST_DID:
        raise Refused(
            f"Say what you did in {LONGEST_DID} characters, and put the rest in a /note. Nothing was saved."
        )
    if text.endswith(("?", "\uff1f")):
        raise Refused("That reads as a question, so nothing was recorded. /ask takes questions.")
    await pawl.mitigations.acting.did(incident.id, text, request.person, request.key)
    settings = pawl.mitigations.runbooks.settings
    wait = duration(settings.settle(None) + settings.watch)
    return notice_card(
        f"Recorded on {incident.id}. In about {wait}, Pawl checks whether the service has recovered."
    )
