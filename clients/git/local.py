"""Reads a repository on this machine, and the list that says what was deployed from it."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from clients.git.base import MAX_COMMITS, MAX_FILE_BYTES, GitError, first_parents, subject
from clients.git.deployment_list import DeploymentList, Entry
from clients.git.program import Git
from clients.git.settings import RepositorySettings, ServiceSettings
from domain.deployment import Commit, Deployment, FileChange
from domain.environment import deployed_in

_STATUS: dict[str, Literal["added", "deleted"]] = {"A": "added", "D": "deleted"}


class LocalReader:
    def __init__(self, settings: RepositorySettings) -> None:
        self._git = Git(settings.folder or Path())
        self._list = DeploymentList(settings.deployments) if settings.deployments else None

    async def shipped(
        self, service: str, where: ServiceSettings, until: datetime, count: int
    ) -> list[Deployment]:
        entries = [e for e in await self._entries() if deployed_in(e.environment, where.environment)]
        own = [e for e in entries if e.at <= until and e.service.casefold() in ("", service.casefold())]
        own = sorted(own, key=lambda entry: entry.at)[::-1]
        own = list({(entry.at, entry.commit): entry for entry in own}.values())[:count]
        return [
            Deployment(
                service=service,
                id=f"{entry.at:%Y%m%dT%H%M%SZ}-{sha[:7]}",
                sha=sha,
                at=entry.at,
                version=entry.version or (None if sha.startswith(entry.commit.lower()) else entry.commit),
            )
            for entry, sha in zip(own, await self._shas(own), strict=True)
        ]

    async def resolve(self, sha: str) -> str | None:
        return (await self._git.commits(sha))[0]

    async def commits(self, base: str | None, head: str) -> tuple[list[Commit], bool]:
        span = [f"--max-count={MAX_COMMITS + 1}", head, f"^{base}"] if base else ["--max-count=1", head]
        shape = ("-z", "--encoding=UTF-8", "--format=%H%n%P%n%ct%n%an%n%B")
        added = {}
        for record in filter(
            None, (await self._git.text("log", "--first-parent", *shape, *span, "--")).split("\0")
        ):
            sha, parents, seconds, author, message = record.split("\n", 4)
            added[sha] = Commit(
                sha=sha,
                parent=parents.partition(" ")[0] or None,
                subject=subject(message),
                author=author,
                at=datetime.fromtimestamp(int(seconds), UTC),
            )
        return first_parents(head, added)

    async def files(self, commit: Commit) -> tuple[list[FileChange], bool]:
        shape = ("-r", "-z", "-M", "--name-status", "--no-commit-id")
        output = await self._git.text("diff-tree", *shape, commit.parent or "--root", commit.sha, "--")
        words, files = iter(output.split("\0")[:-1]), []
        for status in words:
            if status.startswith("R"):
                files.append(FileChange(status="renamed", old_path=next(words), path=next(words)))
            else:
                files.append(FileChange(status=_STATUS.get(status, "modified"), path=next(words)))
        return files, False

    async def read(self, path: str, sha: str) -> bytes | None:
        shape = "--batch-check=%(objecttype) %(objectsize) %(objectname)"
        kind, size, *blob = (await self._git.text("cat-file", shape, given=f"{sha}:{path}\n")).split(" ")
        if kind != "blob" or int(size) > MAX_FILE_BYTES:
            return None
        return (await self._git.run("cat-file", "blob", *blob))[1]

    async def check(self) -> None:
        if not await self._shas(await self._entries()) and self._list:
            raise GitError("its deployment list holds no successful deployment")

    async def _entries(self) -> list[Entry]:
        return await asyncio.to_thread(self._list.entries) if self._list else []

    async def _shas(self, entries: list[Entry]) -> list[str]:
        shas = await self._git.commits(*(entry.commit for entry in entries))
        for entry, sha in zip(entries, shas, strict=True):
            if sha is None:
                raise GitError(
                    f"{entry.place}: {entry.commit} is not a commit here; fetch it, or give its full sha"
                )
        return [sha for sha in shas if sha]
