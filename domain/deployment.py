"""What was shipped, and when."""

from datetime import datetime
from typing import Literal

from domain.base import Value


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
