"""Takes a question from the picking of queries to its answer."""

from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from clients.model import Model, ModelFailure
from clients.prompts import Prompts
from domain.alert import Alert
from domain.answer import Answer
from domain.deployment import latest
from domain.text import duration
from pipelines.incident.investigation import Investigator, MemoryJournal, Query
from pipelines.incident.investigation.analyst import prose, tidy
from pipelines.incident.investigation.catalog import match_service
from pipelines.incident.investigation.guards import SHORTEST_QUOTE
from pipelines.incident.investigation.inquiry import Inquiry
from pipelines.incident.questions import answering
from pipelines.incident.questions.picking import (
    DEPLOYMENTS,
    MOST_QUERIES,
    SPECIAL,
    STILL,
    asks_why,
    pick,
    service_in,
    stranger_in,
)

PROMPTS = Path(__file__).parent / "prompts"
RECENT = timedelta(days=2)
NO_QUERY = (
    "No allowed query fits that question. Try “did anything deploy?”, “is it still failing?” or "
    "“why is SERVICE slow?”."
)


class QueryChoice(BaseModel):
    queries: list[str]
    service: str


class QuotedAnswer(BaseModel):
    answer: str
    quote: str


class Questions:
    def __init__(self, investigator: Investigator, model: Model | None, prompts: Prompts) -> None:
        self._investigator, self._model, self._prompts = investigator, model, prompts

    async def answer(self, question: str, alert: Alert, onset: datetime | None, any_query: bool) -> Answer:
        """Without `any_query`, only the queries whose results the incident's card shows anyway."""
        inquiry = await self._investigator.inquiry(alert, MemoryJournal())
        answer = Answer(period=(inquiry.window.start, inquiry.window.end), notes=inquiry.survey.failures())
        allowed = {
            query.id: query
            for query in inquiry.catalog
            if query.language in inquiry.survey.up and (query.rule or (any_query and _needs_no_values(query)))
        }
        named = service_in(question, inquiry.services)
        picked = pick(question, list(allowed.values()), named or "")
        if choice := await self._choose(question, inquiry, allowed, answer):
            picked, named = choice.queries, match_service(choice.service, inquiry.services) or named
        service = named or inquiry.service
        stranger = None if named else stranger_in(question, list(inquiry.catalog))
        if picked and service and stranger:
            answer.sentences.append(f"No source has a service named {stranger}, so this is about {service}.")
        if DEPLOYMENTS in picked:
            await self._deployments(inquiry, alert, named, onset, answer)
        if STILL in picked:
            await answering.still(inquiry, service, onset, answer)
        if queries := [allowed[name] for name in picked if name in allowed]:
            await answering.from_queries(inquiry, queries, service, asks_why(question), answer)
        if not picked:
            answer.sentences.append(NO_QUERY)
        elif choice:
            await self._word(question, answer)
        return answer

    async def _deployments(
        self, inquiry: Inquiry, alert: Alert, named: str | None, onset: datetime | None, answer: Answer
    ) -> None:
        asked = named or inquiry.service or alert.service
        shipped, notes = await self._investigator.deployments(inquiry, alert, asked)
        answer.notes += notes
        answer.deployments = latest(one for one in shipped if inquiry.window.end - one.at < RECENT)
        where = f" of {asked} or what it calls" if asked else ""
        if answer.deployments:
            last = answer.deployments[0]
            ago = duration(inquiry.window.end - last.at)
            answer.sentences.append(
                f"The latest deployment{where} was {last.service} {last.name}, {ago} ago."
            )
            if onset and (before := next((d for d in answer.deployments if d.at <= onset < last.at), None)):
                answer.sentences.append(
                    f"That was after the symptom began. The last before it was {before.service} "
                    f"{before.name}, {duration(onset - before.at)} before."
                )
        else:
            answer.sentences.append(f"Pawl knows of no deployment{where} in the last two days.")

    async def _choose(
        self, question: str, inquiry: Inquiry, allowed: dict[str, Query], answer: Answer
    ) -> QueryChoice | None:
        if self._model is None:
            return None
        offered = SPECIAL | {name: query.description for name, query in allowed.items()}
        lines = [f"{name}: {description}" for name, description in offered.items()]
        services = ", ".join(inquiry.services[:200])
        content = "\n".join(["# Queries", *lines, "# Services", services, "# Question", tidy(question, 500)])
        try:
            choice = (
                await self._model.ask(
                    await self._prompts.get(PROMPTS / "pick-queries.md"), content, QueryChoice
                )
            ).value
        except ModelFailure as failure:
            answer.notes.append(f"{failure} The queries were picked by their descriptions.")
            return None
        choice.queries = [name for name in dict.fromkeys(choice.queries) if name in offered][:MOST_QUERIES]
        if not choice.queries:
            return None
        answer.analyst = self._model.name
        return choice

    async def _word(self, question: str, answer: Answer) -> None:
        """The model's own words are shown only with a true quote from the results."""
        assert self._model
        rows = [
            " ".join(f"{name} {cell}" for name, cell in zip(run.columns, row, strict=False))
            for run in answer.runs
            for row in run.preview
        ]
        shipped = [
            f"{one.service} {one.name} deployed {one.at:%Y-%m-%d %H:%M}: {one.what}"
            for one in answer.deployments
        ]
        results = "\n".join(" ".join(line.split()) for line in (*answer.sentences, *shipped, *rows))
        content = f"# Question\n{tidy(question, 500)}\n# Results\n{results}"
        try:
            said = (
                await self._model.ask(
                    await self._prompts.get(PROMPTS / "answer-question.md"), content, QuotedAnswer
                )
            ).value
        except ModelFailure as failure:
            answer.notes.append(f"{failure} These are the queries' own words.")
            return
        quote = " ".join(said.quote.strip(' "“”…').split())
        if len(quote) >= SHORTEST_QUOTE and quote in results:
            answer.opinion, answer.quote = prose(said.answer, 400), tidy(quote, 400)
        else:
            answer.notes.append("The model's answer was left out, since its quote is not in the results.")


def _needs_no_values(query: Query) -> bool:
    own = query.own_parameters.values()
    return query.gives != "timeline" and all(one.default is not None or one.type == "name" for one in own)
