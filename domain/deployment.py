"""What was shipped, and when."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from domain.base import Value, shorten


class FileChange(Value):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = None


class Commit(Value):
    sha: str
    parent: str | None = None
    """The first parent."""
    subject: str
    author: str = ""
    at: datetime
    url: str | None = None
    files: list[FileChange] = []


class Deployment(Value):
    service: str
    id: str
    sha: str
    at: datetime
    version: str | None = None
    url: str | None = None
    commits: list[Commit] = []
    """What it added to the deployment before it, along first parents, oldest first."""
    change: str = ""
    """What a rollout changed in the workload: its image, environment and limits."""
    incomplete: bool = False
    """True if commits or files were left out, at Pawl's limit or the host's."""
    unknown_commit: bool = False
    """True if CI reported a commit that the repository does not have."""


class Blame(Value):
    """The change that a hypothesis points at. Code finds it; a model cannot name one."""

    service: str
    deployment: str
    deployed_at: datetime
    commits: list[Commit]
    """What a revert would undo, oldest first."""
    method: str | None = None
    diff: str = ""
    """The method's diff, redacted and short enough for a card."""


class Shipped(Value):
    """A deployment as a card lists it."""

    service: str
    name: str
    at: datetime
    what: str = ""
    url: str | None = None

    @classmethod
    def of(cls, one: Deployment) -> "Shipped":
        commits = "; ".join(commit.subject for commit in reversed(one.commits))
        name = shorten(one.version or one.sha[:7], 40)
        return cls(
            service=one.service, name=name, at=one.at, what=shorten(commits or one.change, 200), url=one.url
        )


def latest(deployments: Iterable[Deployment], most: int = 5) -> list[Shipped]:
    return [Shipped.of(one) for one in sorted(deployments, key=lambda one: one.at, reverse=True)[:most]]
