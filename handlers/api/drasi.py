"""Reads what Drasi's reactions send: the HTTP, batch, packed and unpacked envelopes, or a bare row."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from domain.base import describe, shorten
from domain.detection import Detection, Facts, Position
from domain.redaction import redact
from domain.text import as_text
from handlers.api.body import Problem

MAX_CHANGES = 1000
MAX_DETAILS = 30
MAX_DETAIL = 500
CLOCK_SKEW = timedelta(minutes=10)
EPOCH = datetime.fromtimestamp(0, UTC)

Json = dict[str, Any]
M = TypeVar("M", bound=BaseModel)


def _scalar_as_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_scalar_as_text)]
Name = Annotated[Text, Field(min_length=1, max_length=200)]
Folded = Annotated[str, AfterValidator(str.lower)]
Milliseconds = Annotated[int, Field(ge=0, lt=10**14)]
Counter = Annotated[int, Field(ge=0, lt=2**64)]


class Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, str_strip_whitespace=True)


class RowKey(Shape):
    work_item_id: Name
    risk_type: Folded = Field(min_length=1, max_length=100)


class RiskRow(RowKey):
    """Any other column is kept as a further fact."""

    model_config = ConfigDict(extra="allow")

    risk_level: Annotated[Text, Field(min_length=1, max_length=40)]
    observed_fact: Annotated[Text, Field(min_length=1, max_length=2000)]
    approval_requirement: Annotated[Text, Field(max_length=200)]
    correlation_id: Annotated[Text, Field(max_length=200)] | None = None


class HttpChange(Shape):
    operation: Annotated[
        Literal["ADD", "UPDATE", "DELETE"], BeforeValidator(lambda given: str(given).strip().upper())
    ]
    query_id: Name | None = None
    sequence_id: Counter | None = None
    timestamp: datetime | None = None
    before: Json | None = None
    after: Json | None = None


class Batch(Shape):
    batch: list[Json]


class Pair(Shape):
    before: Json | None = None
    after: Json | None = None


class Packed(Shape):
    query_id: Name | None = None
    sequence: Counter | None = None
    source_time_ms: Milliseconds = 0
    added_results: list[Json] = []
    updated_results: list[Pair] = []
    deleted_results: list[Json] = []


class Source(Shape):
    query_id: Name | None = None
    ts_ms: Milliseconds = Field(0, alias="ts_ms")


class Payload(Pair):
    source: Source = Source()


class Unpacked(Shape):
    op: Literal["i", "u", "d", "x"]
    seq: Counter | None = None
    ts_ms: Milliseconds = Field(0, alias="ts_ms")
    payload: Payload


def parse(body: Any, now: datetime, query: str = "") -> list[Detection]:
    """Every change in the body, or a Problem that names the field. `query` comes from the path."""
    items = body if isinstance(body, list) else [body]
    events: list[Detection] = []
    for number, item in enumerate(items):
        for event in _Reader(now, query).envelope(item, f"{number}." if items is body else ""):
            events.append(event)
            if len(events) > MAX_CHANGES:
                raise Problem(413, f"body: too many changes; the limit is {MAX_CHANGES:,} in one request")
    return events


class _Reader:
    def __init__(self, now: datetime, query: str) -> None:
        self._now = now
        self._query = query

    def envelope(self, body: Any, at: str) -> Iterator[Detection]:
        if not isinstance(body, dict):
            raise Problem(422, f"{at.rstrip('.') or 'body'}: must be a Drasi envelope or a risk row")
        if "workItemId" in body:  # a row may have a column named like an envelope's field
            yield from _change(Position(), None, (body, at))
        elif "batch" in body:
            for number, one in enumerate(_read(Batch, body, at).batch):
                yield from self._http(one, f"{at}batch.{number}.")
        elif "operation" in body:
            yield from self._http(body, at)
        elif "op" in body:
            yield from self._unpacked(_read(Unpacked, body, at), f"{at}payload.")
        elif body.keys() & {"addedResults", "updatedResults", "deletedResults"}:
            yield from self._packed(_read(Packed, body, at), at)
        elif body.get("kind") != "control":
            yield from _change(Position(), None, (body, at))

    def _http(self, body: Json, at: str) -> Iterator[Detection]:
        sent = _read(HttpChange, body, at)
        position = self._position(sent.query_id, sent.sequence_id, sent.timestamp)
        return _operation(position, sent.operation == "DELETE", sent.before, sent.after, at)

    def _unpacked(self, sent: Unpacked, at: str) -> Iterator[Detection]:
        if sent.op != "x":  # a control signal, such as "bootstrap completed"
            rows, source = sent.payload, sent.payload.source
            position = self._position(source.query_id, sent.seq, _time(source.ts_ms or sent.ts_ms))
            yield from _operation(position, sent.op == "d", rows.before, rows.after, at)

    def _packed(self, sent: Packed, at: str) -> Iterator[Detection]:
        position = self._position(sent.query_id, sent.sequence, _time(sent.source_time_ms))
        # Deletes go last, so that a row which is replaced in one result is revised and not reopened.
        for number, row in enumerate(sent.added_results):
            yield from _change(position, None, (row, f"{at}addedResults.{number}."))
        for number, pair in enumerate(sent.updated_results):
            yield from _operation(position, False, pair.before, pair.after, f"{at}updatedResults.{number}.")
        for number, row in enumerate(sent.deleted_results):
            yield from _change(position, (row, f"{at}deletedResults.{number}."), None)

    def _position(self, query: str | None, sequence: int | None, at: datetime | None) -> Position:
        """A time in the future is dropped: every later event would look older than it."""
        if at and at.tzinfo is None:
            at = at.replace(tzinfo=UTC)
        usable = at is not None and EPOCH < at <= self._now + CLOCK_SKEW
        return Position(query=query or self._query, sequence=sequence, at=at if usable else None)


def _time(milliseconds: int) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def _operation(
    position: Position, deletes: bool, before: Json | None, after: Json | None, at: str
) -> Iterator[Detection]:
    if (before if deletes else after) is None:
        raise Problem(422, f"{at}{'before' if deletes else 'after'}: must be the risk row")
    old = (before, f"{at}before.") if before is not None and (deletes or "workItemId" in before) else None
    return _change(position, old, (after, f"{at}after.") if after is not None and not deletes else None)


def _change(
    position: Position, before: tuple[Json, str] | None, after: tuple[Json, str] | None
) -> Iterator[Detection]:
    """An update that moves a row to another work item or risk type clears one risk and opens another."""
    new = _detection(_read(RiskRow, *after), position, after=_facts(*after)) if after else None
    if before:
        key = _read(RowKey, *before)
        try:
            facts = _facts(*before)
        except Problem:  # naming the row is enough to clear it
            facts = None
        if new and (new.work_item, new.risk_type) == (key.work_item_id, key.risk_type):
            new.before = facts
        else:
            yield _detection(key, position, before=facts)
    if new:
        yield new


def _detection(key: RowKey, position: Position, **rows: Facts | None) -> Detection:
    return Detection(work_item=key.work_item_id, risk_type=key.risk_type, position=position, **rows)


def _facts(body: Json, at: str) -> Facts:
    row = _read(RiskRow, body, at)
    details = {name: as_text(value) for name, value in (row.model_extra or {}).items() if value is not None}
    if len(details) > MAX_DETAILS:
        raise Problem(422, f"{at.rstrip('.') or 'body'}: the limit is {MAX_DETAILS} further columns")
    for name, text in details.items():
        if len(name) + len(text) > MAX_DETAIL:
            raise Problem(422, f"{at}{shorten(name, 80)}: the limit is {MAX_DETAIL} characters")
    return Facts(
        level=row.risk_level.lower(),
        observed=redact(row.observed_fact),
        approval_requirement=redact(row.approval_requirement),
        # With its name, so that a column called `password` is known for what it is.
        details={name: redact(f"{name}={text}").removeprefix(f"{name}=") for name, text in details.items()},
        correlation_id=row.correlation_id or None,
    )


def _read(shape: type[M], body: Json, at: str) -> M:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        raise Problem(422, "; ".join(at + shorten(fault, 300) for fault in describe(error)[:10])) from None
