"""One change to one record: its new state, audit events, side rows and follow-up jobs."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import Field, JsonValue

from domain.base import Value, fingerprint
from domain.hash_chain import AMENDED, digest_of, seal
from domain.people import Person
from domain.record import Event, Priority, Record
from store.contract import Store
from store.jobs import Job, JobKind, P, Payload

R = TypeVar("R", bound=Record)
V = TypeVar("V", bound=Value)

CARD = JobKind("card", "cards", attempts=30)
"""Brings a record's card up to date."""


class Reply(Payload):
    text: str
    mention: list[Person] = []
    then: Job | None = Field(None, exclude_if=lambda job: job is None)
    """Added once Teams has taken a reply that mentions someone."""


REPLY = JobKind("reply", "cards", attempts=30, payload=Reply)
"""Posts in the card's thread. An edit notifies nobody; a reply does."""
INDEX = JobKind("index", "records", attempts=30)
"""Brings a record's index rows up to date."""

EVENTS = "event/"


def partition_of(kind: type[Record], record_id: str) -> str:
    return f"{kind.kind}:{record_id}"


def event_key(number: int) -> str:
    return f"{EVENTS}{number:010}"


class Change(Generic[R]):
    """Handed to the function that edits a record. Nothing is written until that function returns."""

    def __init__(self, store: Store, record: R, now: datetime) -> None:
        self.record = record
        self.now = now
        self.partition = partition_of(type(record), record.id)
        self.rows: dict[str, bytes | None] = {}
        self.jobs: list[Job] = []
        self.events: list[Event] = []
        self.trace: str | None = None
        self._store = store

    def event(self, type: str, text: str, by: Person | None = None, **data: JsonValue) -> None:
        self.record.event_count += 1
        number = self.record.event_count
        self.events.append(Event(number=number, at=self.now, type=type, text=text, by=by, data=data))

    def seal(self, before: str) -> None:
        """Chains this change's events, and adds their rows. `before` is the digest of the record as read."""
        record = self.record
        if not (self.events or record.last_hash):
            return
        after = digest_of(record)
        if not self.events and after != before:
            self.event(AMENDED, "Amended.")
        if self.events:
            seal(self.partition, record, self.events, before, after)
        for event in self.events:
            self.put(event_key(event.number), event)

    def enqueue(
        self, kind: JobKind[P], payload: P, due: datetime | None = None, priority: Priority = Priority.NORMAL
    ) -> None:
        """Adds a job, which is committed with the change."""
        job = kind.job(self.partition, payload, due or self.now, priority)
        job.trace = self.trace
        self.jobs.append(job)

    def job(
        self,
        kind: JobKind[Any],
        due: datetime | None = None,
        priority: Priority = Priority.NORMAL,
        **args: Any,
    ) -> None:
        """As `enqueue`, for a job that carries nothing, or whose payload is given as keywords."""
        self.enqueue(kind, kind.payload.model_validate(args), due, priority)

    def announce(self, text: str, mention: list[Person] | None = None, then: Job | None = None) -> None:
        """Replies in the thread of the record's card."""
        priority = Priority.URGENT if self.record.card_priority is Priority.URGENT else Priority.HIGH
        self.enqueue(REPLY, Reply(text=text, mention=mention or [], then=then), priority=priority)

    async def get(self, key: str, kind: type[V]) -> V | None:
        """A side row of this record. The record's version guards it."""
        value = await self._read(key)
        return None if value is None else kind.model_validate_json(value)

    async def whole(self) -> R:
        """The record with its detail, to read and not to edit."""
        key = self.record.detail_row
        value = await self._read(key) if key else None
        return self.record.with_detail(value) if value else self.record

    def detach(self) -> None:
        """Moves the record's detail to its side row."""
        for key, detail in self.record.detach().items():
            self.put(key, detail)

    async def any_row(self, prefix: str, kind: type[V]) -> V | None:
        """One of the side rows whose key starts so."""
        pending = {key: value for key, value in self.rows.items() if key.startswith(prefix)}
        stored = await self._store.rows(self.partition, prefix, limit=len(pending) + 1)
        value = next(filter(None, ({row.key: row.value for row in stored} | pending).values()), None)
        return None if value is None else kind.model_validate_json(value)

    async def first(self, name: str) -> bool:
        """True only the first time that this record is asked with this name."""
        key = f"once/{fingerprint(name)}"
        if await self.get(key, Value) is not None:
            return False
        self.put(key, Value())
        return True

    def put(self, key: str, value: Value) -> None:
        self.rows[key] = value.model_dump_json().encode()

    def delete(self, key: str) -> None:
        self.rows[key] = None

    async def _read(self, key: str) -> bytes | None:
        if key in self.rows:
            return self.rows[key]
        row = await self._store.get(self.partition, key)
        return row.value if row else None
