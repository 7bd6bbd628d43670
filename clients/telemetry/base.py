"""What every telemetry source takes and gives."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal, Protocol

from clients.failures import CallFailed
from domain.alert import Alert
from domain.base import Value

Argument = datetime | str | int
Cell = bool | int | float | str | None
Row = dict[str, Cell]
Language = Literal["kql", "promql", "cluster"]

MAX_ROWS = 2000
_TEXT_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//.*""")


class TelemetryError(CallFailed):
    """The source gave no result. The message is fit to show to a person."""


def number(row: Row, column: str) -> float:
    """A cell that is missing, empty or text counts as 0."""
    value = row.get(column)
    return value if isinstance(value, int | float) else 0


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def literal(value: Argument) -> str:
    """A KQL literal that stays one value, whatever text it holds."""
    if isinstance(value, datetime):
        return f"datetime({timestamp(value)})"
    if isinstance(value, int):
        return f"long({value})"
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return '"' + "".join(escapes.get(character, character) for character in value) + '"'


class Request(Protocol):
    """A query in any language, with its values."""

    language: ClassVar[Language]

    @property
    def arguments(self) -> Mapping[str, Argument]: ...

    @property
    def text(self) -> str:
        """The same for the same query and values, whatever the source holds. Replays look it up."""


@dataclass(frozen=True)
class Kql:
    """A fixed query and the typed values of the names that it uses."""

    language: ClassVar[Language] = "kql"
    body: str
    arguments: Mapping[str, Argument] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The whole query, ready to paste into the portal."""
        lets = "".join(f"let {name} = {literal(value)};\n" for name, value in self.arguments.items())
        return lets + self.body

    @property
    def code(self) -> str:
        """The body without its quoted text and comments."""
        return _TEXT_OR_COMMENT.sub("", self.body)


class Table(Value):
    columns: list[str] = []
    rows: list[list[Cell]] = []
    partial: str | None = None
    """Why rows may be missing."""
    sent: str = ""
    """What the source really ran, where the request's own text does not show that."""

    def records(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def cell(value: object) -> Cell:
    """A source's value as plain JSON. A ratio of nothing (NaN, infinity) is no value."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, datetime):
        return timestamp(value if value.tzinfo else value.replace(tzinfo=UTC))
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)


def table(columns: list[str], rows: list[list[object]], partial: str | None = None) -> Table:
    if len(rows) > MAX_ROWS:
        partial = partial or f"only the first {MAX_ROWS:,} rows were read"
    return Table(columns=columns, rows=[[cell(v) for v in row] for row in rows[:MAX_ROWS]], partial=partial)


class Telemetry(Protocol):
    async def query(self, kql: Kql) -> Table:
        """Raises TelemetryError when there is no result at all."""

    async def close(self) -> None: ...


class Reader(Protocol):
    async def query(self, request: Any, /) -> Table:
        """Takes a request in its own language. Raises TelemetryError when there is no result at all."""


class Source(Protocol):
    """A workspace, a Prometheus or a cluster."""

    def about(self, alert: Alert) -> Reader:
        """Narrows it to the alert's resource or namespace, for one pass or one question. It does no I/O."""

    async def close(self) -> None: ...
