"""What every record has: an id, a revision, an audit trail and perhaps a card."""

from datetime import datetime
from enum import IntEnum
from typing import Any, ClassVar, Self

from pydantic import JsonValue

from domain.base import Value
from domain.people import Person


class Priority(IntEnum):
    """Who goes first when workers or a channel's budget are short."""

    URGENT = 0
    HIGH = 1
    NORMAL = 2
    LOW = 3


class Event(Value):
    """One line of a record's audit trail."""

    number: int
    at: datetime
    type: str
    text: str
    by: Person | None = None
    data: dict[str, JsonValue] = {}
    decided: str | None = None
    """On the last event of a change: digests of the record's decisions, before it and after it."""
    hash: str | None = None
    """Covers this event and the hash before it. None in an event that an earlier release stored."""


class CardPlace(Value):
    """Where a record's card was posted, and a fingerprint of what it showed when last sent."""

    channel: str
    conversation: str
    activity: str
    shown: str


def fields(*names: str, **nested: dict[str, Any]) -> dict[str, Any]:
    """Some fields of a value, as `include` takes them. Spaces separate the names."""
    return dict.fromkeys(" ".join(names).split(), True) | nested


def each(*names: str, **nested: dict[str, Any]) -> dict[str, Any]:
    """As `fields`, of every value in a list or a mapping."""
    return {"__all__": fields(*names, **nested)}


PERSON = fields("id name")


class Record(Value):
    kind: ClassVar[str]
    prefix: ClassVar[str | None] = None
    """Set on kinds whose ids are numbered, as in `INC-42`."""
    audited: ClassVar[bool] = False
    """Set on kinds with named ids that belong in the exported audit trail, as numbered ones do."""
    expires: ClassVar[bool] = True
    """Whether retention may delete it."""
    decisions_in: ClassVar[dict[str, Any]] = {}
    """The fields that say what was decided. Its events vouch for these.

    Stored digests cover exactly these, so a change here makes every stored record read as altered.
    Name each field of a nested value too, so that a later release can add one to it.
    """

    id: str
    created_at: datetime
    updated_at: datetime | None = None
    revision: int = 0
    event_count: int = 0
    last_hash: str | None = None
    """That of its last chained event."""
    card: CardPlace | None = None
    digest: str | None = None
    """The digest that shows it, while it has no card of its own."""
    syncing: list[str] = []
    """The copies of this record (its card, its index rows) that have a job on the way."""
    queued_as: Priority | None = None
    """The priority of the card job on the way. A less urgent one has been replaced."""

    @property
    def card_priority(self) -> Priority | None:
        """None for a record that has no card."""
        return None

    @property
    def route(self) -> str | None:
        """The name that the routes in the settings map to a channel."""
        return None

    @property
    def digest_line(self) -> str | None:
        """What a digest says of it. None if it must have its own card."""
        return None

    @property
    def open_rank(self) -> int | None:
        """Its place in the list of open records, lowest first; None once it is closed."""
        return None

    @property
    def summary(self) -> dict[str, JsonValue] | None:
        """What the list of open records holds of it, so that the list can be filtered without reading it."""
        return None

    @property
    def search_terms(self) -> frozenset[str]:
        """What a search finds it by."""
        return frozenset()

    @property
    def idle_since(self) -> datetime | None:
        """When the last thing happened to it; None while something still may."""
        return self.updated_at if self.open_rank is None else None

    @property
    def detail_row(self) -> str | None:
        """The side row that holds what the record's own row leaves out, if it leaves anything out."""
        return None

    def with_detail(self, stored: bytes) -> Self:
        """A copy that holds the contents of `detail_row` too."""
        return self

    def detach(self) -> dict[str, Value]:
        """Takes out, just before the record is stored, what belongs in side rows. Returns those rows."""
        return {}

    def figures(self) -> dict[str, float]:
        """What it adds to the statistics of the day on which it was created, by name."""
        return {}
