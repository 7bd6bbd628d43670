"""What a store offers: no more than Azure Table Storage and Storage Queues can do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from store.jobs import LANES, Job, Lane

FORMAT = 2
"""Written on every row. Raise it, with a migration, when a stored shape changes."""

MAX_KEY_BYTES = 160
MAX_VALUE_BYTES = 512 * 1024
MAX_COMMIT_BYTES = 2 * 1024 * 1024
MAX_COMMIT_ROWS = 100

ABSENT = ""
"""The version of a row that does not exist."""


class Conflict(Exception):
    """A row is no longer at the version that was read. Nothing was written."""


class Unavailable(Exception):
    """The store did not answer. A commit may or may not have happened."""


class TooLarge(ValueError):
    """A key, value or commit is past the contract's limits. Nothing was written."""


class NewerFormat(Exception):
    """The data was written by a later release."""


@dataclass(frozen=True, slots=True)
class Row:
    key: str
    value: bytes
    version: str


@dataclass(frozen=True, slots=True)
class Write:
    key: str
    value: bytes | None
    """None deletes the row."""
    expect: str | None = None
    """The version that the row must have, or ABSENT. None writes regardless."""


@dataclass(slots=True)
class Lease:
    """A job in one worker's hands."""

    job: Job
    attempt: int
    """Counts from 1. A crash uses up an attempt, so a job that kills its worker ends up dead."""
    receipt: tuple[str, ...]


class Store(Protocol):
    lease_seconds: float
    on_jobs: Callable[[Sequence[Job]], None]
    """Called after this process commits jobs, so that its worker need not wait for the next poll."""

    async def get(self, partition: str, key: str) -> Row | None: ...

    async def rows(self, partition: str, prefix: str = "", after: str = "", limit: int = 100) -> list[Row]:
        """Rows in the order of their keys' UTF-8 bytes. Fewer than `limit` means that no more follow."""

    async def commit(self, partition: str, writes: Sequence[Write], jobs: Sequence[Job] = ()) -> None:
        """Durably applies every write and adds every job, or does nothing."""

    async def claim(self, lane: Lane, limit: int) -> list[Lease]:
        """Leases jobs that are due."""

    async def extend(self, lease: Lease) -> bool:
        """False if the lease has passed to someone else."""

    async def finish(self, lease: Lease) -> None: ...

    async def postpone(self, lease: Lease, due: datetime, attempts_used: int) -> None: ...

    async def backlog(self, lanes: Sequence[Lane] = LANES) -> int:
        """About how many jobs are waiting for a worker."""

    async def queued(self, lane: Lane) -> int:
        """How many jobs a lane holds, whether running, due or put off."""

    async def close(self) -> None: ...


def check_limits(partition: str, writes: Sequence[Write], jobs: Sequence[Job]) -> None:
    """Holds every store to Azure's limits, which neither SQLite nor Azurite would enforce."""
    if len(writes) + len(jobs) > MAX_COMMIT_ROWS:
        raise TooLarge(f"a commit holds at most {MAX_COMMIT_ROWS} rows and jobs")
    for key in (partition, *(write.key for write in writes)):
        if not 0 < len(key.encode()) <= MAX_KEY_BYTES:
            raise TooLarge(f"a key has 1 to {MAX_KEY_BYTES} bytes")
    sizes = [len(write.value) for write in writes if write.value]
    if max(sizes, default=0) > MAX_VALUE_BYTES or sum(sizes) > MAX_COMMIT_BYTES:
        raise TooLarge(f"a value holds at most {MAX_VALUE_BYTES} bytes, and a commit {MAX_COMMIT_BYTES}")
    if len({write.key for write in writes}) < len(writes):
        raise ValueError("a commit writes each key once")
    if any(job.partition != partition for job in jobs):
        raise ValueError("a job is committed in its own partition")


def check_format(found: int) -> None:
    if found > FORMAT:
        raise NewerFormat(f"the store holds format {found} and this release reads {FORMAT}: upgrade Pawl")
