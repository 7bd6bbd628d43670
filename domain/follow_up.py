"""A follow-up: something that one person is to do. It outlives its incident."""

from datetime import datetime

from pydantic import JsonValue

from domain.people import Person
from domain.record import PERSON, Record, fields


class FollowUp(Record):
    kind = "follow-up"
    prefix = "TODO"
    decisions_in = fields("text done_at", owner=PERSON, by=PERSON, done_by=PERSON)

    text: str
    owner: Person
    by: Person
    incident: str | None = None
    routes: list[str] = []
    """The keys of the incident's routes."""
    confidential: bool = False
    """Whether one of those was private. It stays so, should the route be changed."""
    done_by: Person | None = None
    done_at: datetime | None = None

    @property
    def open_rank(self) -> int | None:
        return None if self.done_at else 0

    @property
    def summary(self) -> dict[str, JsonValue] | None:
        kept = {"id", "created_at", "text", "owner", "by", "incident", "routes", "confidential"}
        return None if self.done_at else self.model_dump(mode="json", include=kept)
