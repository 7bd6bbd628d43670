"""/ask, and questions in an incident's thread. A job answers, since queries take longer than Teams waits."""

import re

from cards.answer import answer_card
from cards.notice import notice_card
from domain.incident import Incident
from domain.people import COMMANDER
from handlers.commands.arguments import named_incident
from handlers.commands.command import Request
from handlers.commands.query import subject_of
from handlers.services import Services
from handlers.teams.outbox import Address, answer, once_for
from store.jobs import Job, JobKind, Payload

_OPENS_A_QUESTION = re.compile(
    r"(?:why|what|which|when|where|who|how|is|are|was|were|has|have|does|any(?:thing)?|can you"
    r"|(?:did|do) (?:any\w*|we|you|it|th(?:e|at|is)|some\w+))(?:['\u2019]s)? \S",
    re.IGNORECASE,
)


class Question(Payload):
    text: str
    incident: str | None
    any_query: bool
    key: str
    address: Address


QUESTION = JobKind("command.question", "models", attempts=3, payload=Question)


def is_question(text: str, opens_with_command: bool) -> bool:
    """A command with a question mark is left to its command, which asks whether it was meant."""
    ends_so = text.rstrip().endswith(("?", "\uff1f")) and len(text.split()) > 1
    return bool(_OPENS_A_QUESTION.match(text)) or (ends_so and not opens_with_command)


async def ask(pawl: Services, request: Request) -> None:
    incident = await named_incident(pawl, request)
    question = Question(
        text=request.rest("a question"),
        incident=incident.id if incident else None,
        any_query=pawl.access.runs(request.person, incident)
        if incident
        else pawl.roles.holds(request.person, COMMANDER),
        key=request.key,
        address=request.address,
    )
    await once_for(pawl.records, f"query:{request.key}", QUESTION, question)


async def answer_question(pawl: Services, job: Job) -> None:
    asked, records = QUESTION.read(job), pawl.records
    incident = (
        await records.whole(await records.require(Incident, asked.incident)) if asked.incident else None
    )
    chart = incident.investigation.chart if incident and incident.investigation else None
    alert = subject_of(incident, job.due)
    found = await pawl.incidents.questions.answer(
        asked.text, alert, chart.onset if chart else None, asked.any_query
    )
    await answer(records, asked.key, asked.address, answer_card(found))


async def report_failure(pawl: Services, job: Job, error: str) -> None:
    asked = QUESTION.read(job)
    await answer(
        pawl.records, asked.key, asked.address, notice_card(f"The question could not be answered: {error}")
    )
