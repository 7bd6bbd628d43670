"""Which pending approvals a person can still decide, and in what order."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from domain.approval import Approval
from domain.people import Person
from domain.roles import Roles

PAGE_SIZE = 10


class Pending(BaseModel):
    """An approval's summary in the index, so that an inbox reads only the records of one page."""

    deadline: datetime
    roles: list[str]
    requested_by: str | None
    decided_by: list[str]

    def is_for(self, person: Person, roles: Roles) -> bool:
        return (
            any(roles.holds(person, role) for role in self.roles)
            and person.id not in self.decided_by
            and not roles.refers_to(self.requested_by, person)
        )


@dataclass(frozen=True)
class Inbox:
    """One page of pending approvals."""

    owner: Person | None
    """None for the list of everyone's."""
    approvals: list[Approval]
    page: int
    total: int
    others: int
    """How many more are pending that the owner cannot decide."""

    @property
    def pages(self) -> int:
        return pages_for(self.total)


def pages_for(total: int) -> int:
    return max(-(-total // PAGE_SIZE), 1)


def turn_of(id: str, deadline: datetime) -> tuple[datetime, int, str]:
    """Nearest deadline first, then oldest first."""
    return deadline, len(id), id


def by_deadline(pending: Mapping[str, Pending]) -> list[str]:
    return sorted(pending, key=lambda id: turn_of(id, pending[id].deadline))
