"""Jobs: effects on another record or on the outside world. Every job must be safe to run twice."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from secrets import token_hex
from typing import Any, Generic, Literal, get_args

from opentelemetry.trace import get_current_span
from pydantic import Field
from typing_extensions import TypeVar

from domain.base import Value
from domain.record import Priority

Lane = Literal["cards", "records", "calls", "models"]
"""Each lane has workers of its own, so a slow model or webhook never holds up a card."""
LANES: tuple[Lane, ...] = get_args(Lane)
WORK_LANES: tuple[Lane, ...] = tuple(lane for lane in LANES if lane != "cards")
"""The lanes that never wait for Teams."""


def current_trace() -> str | None:
    """The W3C `traceparent` of the work under way, if it is traced."""
    span = get_current_span().get_span_context()
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}" if span.is_valid else None


class Job(Value):
    id: str = Field(default_factory=lambda: token_hex(12))
    kind: str
    lane: Lane
    partition: str
    due: datetime
    priority: Priority = Priority.NORMAL
    args: dict[str, Any] = {}
    trace: str | None = Field(default_factory=current_trace)
    retried: bool = Field(default=False, exclude=True)
    """Set by the worker when an earlier attempt may have had an effect that it did not record."""

    @property
    def record_kind(self) -> str:
        return self.partition.partition(":")[0]

    @property
    def record_id(self) -> str:
        return self.partition.partition(":")[2]


class Payload(Value):
    """What a job carries. It is stored as the job's `args`, so a field added later needs a default."""


P = TypeVar("P", bound=Payload, default=Payload)


@dataclass(frozen=True)
class JobKind(Generic[P]):
    """A kind of job, and the model of what it carries. `bot/wiring/jobs.py` gives each its handler."""

    name: str
    lane: Lane
    attempts: int = 12
    payload: type[P] = Payload  # type: ignore[assignment]

    def job(self, partition: str, payload: P, due: datetime, priority: Priority = Priority.NORMAL) -> Job:
        args = payload.model_dump(mode="json")
        return Job(kind=self.name, lane=self.lane, partition=partition, due=due, priority=priority, args=args)

    def read(self, job: Job) -> P:
        return self.payload.model_validate(job.args)


@dataclass(frozen=True)
class JobHandler:
    kind: JobKind[Any]
    run: Callable[[Job], Awaitable[None]]
    on_dead: Callable[[Job, str], Awaitable[None]] | None = None
    """Told the last error when the job is given up, so that the record can say so."""


class Later(Exception):
    """Raised by a job that cannot run yet. It uses up no attempt."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"again in {seconds:.1f} s")
        self.seconds = seconds


class GiveUp(Exception):
    """Raised by a job that another attempt cannot help."""
