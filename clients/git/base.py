"""What every git host takes and gives."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, TypeVar

from clients.failures import GIVE_UP, RETRY, CallFailed, Failure
from clients.git.settings import ServiceSettings
from domain.base import Value, shorten
from domain.deployment import Commit, Deployment, FileChange
from domain.redaction import redact

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

T = TypeVar("T")
Identity = Callable[[str | None], "AsyncTokenCredential"]
Sleep = Callable[[float], Awaitable[object]]

MAX_COMMITS = 30
MAX_FILES = 300
MAX_FILE_BYTES = 512 * 1024
AT_ONCE = 4
SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class GitError(CallFailed):
    """Its text is fit for a card: it names the source and holds no secret."""

    def __init__(self, reason: str, *, transient: bool = False, failure: Failure | None = None) -> None:
        super().__init__(reason, failure or (RETRY if transient else GIVE_UP))
        self.transient = self.failure.transient
        """Whether the same call may well succeed later."""
        self.source = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.source, redact(super().__str__())]))


class RevertConflict(GitError):
    """The commits cannot be undone without a person. No branch was made."""

    def __init__(self, reason: str, files: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.files = list(files)


class Reverted(Value):
    branch: str
    url: str | None = None
    """The pull request. A local repository has none."""


@dataclass(frozen=True)
class Proposal:
    """A revert to be made. Its title and body are already inert."""

    shas: Sequence[str]
    """In the order of undoing: newest first."""
    branch: str
    title: str
    body: str


class Reader(Protocol):
    async def shipped(
        self, service: str, where: ServiceSettings, until: datetime, count: int
    ) -> list[Deployment]:
        """Successful deployments, newest first, without their commits."""

    async def resolve(self, sha: str) -> str | None:
        """The full sha of a commit, from one that may be short. None if there is no such commit."""

    async def commits(self, base: str | None, head: str) -> tuple[list[Commit], bool]:
        """See `first_parents`. With no base, the head alone. Files are left out."""

    async def files(self, commit: Commit) -> tuple[list[FileChange], bool]:
        """Changes against the first parent, and whether the host left any out."""

    async def read(self, path: str, sha: str) -> bytes | None:
        """None if it is not a file, or is over `MAX_FILE_BYTES`."""

    async def check(self) -> None: ...


class Writer(Protocol):
    async def revert(self, proposal: Proposal) -> Reverted: ...


def first_parents(head: str, added: Mapping[str, Commit]) -> tuple[list[Commit], bool]:
    """The newest added commits on the head's own line, oldest first, and whether there were more."""
    line: list[Commit] = []
    commit = added.get(head)
    while commit and len(line) < MAX_COMMITS:
        line.append(commit)
        commit = added.get(commit.parent or "")
    return line[::-1], commit is not None


def subject(message: str) -> str:
    return shorten(message.strip().partition("\n")[0].strip(), 200)


def conflict(sha: str, branch: str, files: Sequence[str] = (), *, certain: bool = True) -> RevertConflict:
    names = ", ".join(shorten(file, 120) for file in files[:5])
    names += f" and {len(files) - 5} more" if len(files) > 5 else ""
    place = f"{' in' if certain else ', probably in'} {names}" if files else ""
    return RevertConflict(
        f"reverting {sha[:7]} conflicts with later changes on {branch}{place}. Revert it by hand.", files
    )


def nothing_to_revert(branch: str) -> RevertConflict:
    return RevertConflict(f"there is nothing to revert: these changes are no longer on {branch}.")


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but the first failure stops the rest."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def asking(source: str, seconds: float) -> AsyncIterator[None]:
    """Sets a deadline, and turns every way in which a host can fail into a `GitError` that names it."""
    try:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise GitError(f"no answer within {seconds:g} s", transient=True) from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise GitError("its answer is not in the expected form") from error
    except GitError as error:
        error.source = source
        raise
