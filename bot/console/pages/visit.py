"""One person's request for a page, and what they may see."""

from dataclasses import dataclass
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel

from bot.health import Health
from domain.approval import Approval
from domain.base import shorten
from domain.errors import NotFound
from domain.incident import Incident
from domain.people import Person
from domain.record import Event, Record
from domain.references import kind_of
from domain.timeline import condense
from handlers.api.body import Problem
from handlers.commands.admission import is_private
from handlers.services import Services
from store.change import R
from store.register import read_id

Query = TypeVar("Query", bound=BaseModel)


class Page:
    def __init__(self, template: str, title: str, **values: Any) -> None:
        self.template = template
        self.title = title
        self.values = values


@dataclass(frozen=True)
class Visit:
    pawl: Services
    health: Health
    person: Person
    request: web.Request

    def query(self, model: type[Query]) -> Query:
        """A field that was left empty counts as not sent."""
        return model.model_validate(
            {name: text.strip() for name, text in self.request.query.items() if text.strip()}
        )

    async def find(self, kind: type[R], typed: str | None = None) -> R:
        """By default the record that the path names. Refuses one that is not for them to see."""
        typed = typed or self.request.match_info["id"]
        if (record_id := read_id(kind, typed)) is None:
            raise NotFound(f"There is no {kind.kind} {shorten(typed, 40)}.")
        record = await self.pawl.records.require(kind, record_id)
        if not await self.sees(record):
            raise Problem(403, str(is_private(record.id)))
        return record

    async def sees(self, record: Record) -> bool:
        """An approval that names a private incident is also for those who are asked to decide it."""
        pawl = self.pawl
        if isinstance(record, Approval) and pawl.access.hides_anything:
            named = [one for one in (record.subject, record.incident) if one and kind_of(one) is Incident]
            asked = any(pawl.roles.belongs(self.person, one) for one in record.roles)
            return asked or all(
                pawl.access.sees(self.person, one) for one in await pawl.records.get_many(Incident, named)
            )
        return not isinstance(record, Incident) or pawl.access.sees(self.person, record)

    async def timeline(self, record: Record) -> list[Event]:
        return condense(await self.pawl.records.trail(record))

    async def thread(self, record: Record) -> str | None:
        """The link to its card in Teams."""
        return (await self.pawl.links.to([record]))[record.id]
