"""Commands that change an incident."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from cards.elements import Json
from cards.notice import notice_card
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.people import Person
from handlers.commands.admission import admit
from handlers.commands.arguments import incident_of, named_incident, read_severity, take_service
from handlers.commands.command import Request
from handlers.commands.people import take_person
from handlers.services import Services
from pipelines.incident import conduct
from store.register import read_id

_LAST_ID = re.compile(
    r"(?:^|,\s*|\s)(?:(?:into|with|and|to|->)\s+)?(?P<id>(?:#|inc[\W_]?)?\d+)[.!]?$", re.IGNORECASE
)


async def _do(
    pawl: Services,
    request: Request,
    incident: Incident,
    act: Callable[..., str | Awaitable[str]],
    **given: object,
) -> Json:
    _, said = await pawl.records.update(Incident, incident.id, partial(act, by=request.person, **given))
    return notice_card(str(said))


async def ack(pawl: Services, request: Request) -> Json:
    """With no id, in a personal chat, it answers the one call that waits for the sender."""
    incident = await named_incident(pawl, request)
    if incident is None and request.private and (waiting := await pawl.incidents.awaiting(request.person)):
        if len(waiting) > 1:
            each = [f"/ack {one.id} for Sev{one.severity} {shorten(one.title, 80)}" for one in waiting[:10]]
            raise Refused("\n".join([f"{len(waiting)} calls wait for you. Send one of:", *each]))
        incident = await admit(pawl, request, waiting[0])
    incident = incident or await incident_of(pawl, request)
    return await _do(pawl, request, incident, conduct.acknowledge, attention=pawl.incidents.attention)


def require_sight(pawl: Services, person: Person, incident: Incident) -> None:
    if not pawl.access.sees(person, incident):
        raise Refused(
            f"{incident.id} is on a private route, and {person.name} is not among its people. "
            "/page pulls in their team. Nothing was changed."
        )


async def assign(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    request.text = re.sub(r"(?i)^(?:this\s+|it\s+)?(?:to\s+)?", "", request.rest())
    person = None if len(request.mentioned) > 1 else await take_person(pawl, request, anywhere=True)
    if person is None:
        raise request.lacks("one person, picked with @, or `me`")
    require_sight(pawl, person, incident)
    await _do(pawl, request, incident, conduct.assign, to=person)
    return notice_card(f"{incident.id} is assigned to {person.name}.", [person])


async def update(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    text = request.rest("some text")
    return await _do(pawl, request, incident, pawl.on_call.updates.post, text=text, key=request.key)


async def severity(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    if (level := read_severity(request.rest())) is None:
        raise request.lacks("a severity from 0 to 4")
    return await _do(
        pawl, request, incident, conduct.set_severity, severity=level, attention=pawl.incidents.attention
    )


async def note(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    return await _do(
        pawl, request, incident, conduct.add_note, text=request.rest("some text"), key=request.key
    )


async def investigate(pawl: Services, request: Request) -> Json:
    """A single word that the telemetry knows as a service is one; anything else is a hint."""
    service = take_service(request)
    incident = await incident_of(pawl, request)
    if (
        service is None
        and request.is_one_word
        and (service := await pawl.incidents.service_seen(incident, request.peek()))
    ):
        request.word()
    return await _do(
        pawl,
        request,
        incident,
        conduct.investigate,
        service=service,
        hint=shorten(request.rest(), 500) or None,
    )


async def resolve(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    return await _do(
        pawl, request, incident, conduct.resolve, cause=request.rest(), attention=pawl.incidents.attention
    )


async def reopen(pawl: Services, request: Request) -> Json:
    incident = await incident_of(pawl, request)
    answer = await _do(
        pawl, request, incident, conduct.reopen, reason=request.rest(), attention=pawl.incidents.attention
    )
    await pawl.incidents.groups.offer(incident)
    return answer


async def merge(pawl: Services, request: Request) -> Json:
    """The last id is the incident that stays open. With only one, the thread's is merged into it."""
    found = _LAST_ID.search(request.text)
    if found is None or (target := read_id(Incident, found["id"].replace(" ", ""))) is None:
        raise request.lacks("the id of the incident to merge into")
    request.text = request.text[: found.start()].strip()
    source = await incident_of(pawl, request)
    if request.text:
        raise request.lacks("two incidents, and nothing else")
    kept = await admit(pawl, request, await pawl.records.require(Incident, target))
    if pawl.access.private_routes(source) != pawl.access.private_routes(kept):
        raise Refused("An incident on a private route merges only with another of that route.")
    await pawl.incidents.merging.merge(source.id, target, request.person)
    return notice_card(f"{source.id} is merged into {target}. Its alerts go on there.")
