"""Reads what was deployed and what it changed. Nothing here can write."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

import aiohttp

from clients.git import hosts
from clients.git.base import MAX_FILES, SHA, GitError, Identity, Sleep, asking, together
from clients.git.cache import Cache
from clients.git.settings import RepositorySettings, ServiceSettings, check_repositories, repository_of
from domain.clock import Clock, system_clock
from domain.deployment import Commit, Deployment

RECENT = 5
MAX_DEPLOYMENTS = 20
SAME = timedelta(minutes=15)
"""A report this close to a listed deployment of its commit is that deployment."""


class Repositories:
    def __init__(
        self,
        settings: Mapping[str, RepositorySettings],
        session: aiohttp.ClientSession | None,
        identity: Identity | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
        clock: Clock = system_clock,
    ) -> None:
        """The caller keeps the session, and closes it. Local repositories need none."""
        check_repositories(settings)
        self._settings = {name: one.read_only() for name, one in settings.items()}
        self._hosts = {
            name: hosts.reader(one, session, identity, sleep, clock) for name, one in self._settings.items()
        }
        self._cache = Cache()

    @classmethod
    def local(cls, repo: Path, deployments: Path) -> Self:
        """One repository for every service."""
        one = RepositorySettings(host="local", folder=repo, deployments=deployments)
        return cls({repo.resolve().name: one}, None)

    def covers(self, service: str) -> bool:
        return repository_of(self._settings, service) is not None

    async def deployments(
        self,
        service: str,
        until: datetime,
        limit: int = RECENT,
        *,
        environment: str | None = None,
        reported: Sequence[Deployment] = (),
    ) -> list[Deployment]:
        """Successful deployments up to `until`, newest first. Paths are from the repository root.

        `environment` is the incident's. Those that CI `reported`, newest first, join the host's own.
        """
        if (name := repository_of(self._settings, service)) is None or limit < 1:
            return []
        settings, limit = self._settings[name], min(limit, MAX_DEPLOYMENTS)
        where = settings.where(service, environment)
        async with self._asking(name):
            host = self._hosts[name]
            listed = await host.shipped(service, where, until, limit + 1) if settings.lists else []
            told = await together(self._resolved(name, one) for one in reported[: limit + 1])
            shipped = _merged(listed, told)
            bases = [*(None if one.unknown_commit else one.sha for one in shipped[1:]), None]
            return await together(
                self._filled(name, where, one, base)
                for one, base in zip(shipped[:limit], bases, strict=False)
            )

    async def read(self, service: str, path: str, sha: str) -> str | None:
        """A file's text at a commit, given by its full sha. None if it is absent, binary or too large."""
        name = repository_of(self._settings, service)
        plain = path.isprintable() and not {"", ".", ".."} & set(path.split("/"))
        if name is None or not plain or not SHA.fullmatch(sha):
            return None
        async with self._asking(name):
            data = await self._cache.get((name, sha, path), lambda: self._hosts[name].read(path, sha))
        return None if data is None or b"\0" in data else data.decode("utf-8-sig", errors="replace")

    async def check(self, name: str) -> None:
        """Raises GitError unless the repository can be read and lists a deployment of each service."""
        settings, host = self._settings[name], self._hosts[name]
        async with self._asking(name):
            await host.check()
            for service in settings.services if settings.lists else ():
                if not await host.shipped(service, settings.where(service), system_clock(), 1):
                    raise GitError(f"no successful deployment of {service} was found")

    def _asking(self, name: str) -> AbstractAsyncContextManager[None]:
        return asking(self._settings[name].source(name), self._settings[name].timeout_seconds)

    async def _resolved(self, name: str, one: Deployment) -> Deployment:
        if sha := await self._hosts[name].resolve(one.sha):
            return one.model_copy(update={"sha": sha})
        return one.model_copy(update={"unknown_commit": True, "incomplete": True})

    async def _filled(
        self, name: str, where: ServiceSettings, one: Deployment, base: str | None
    ) -> Deployment:
        if base == one.sha or one.unknown_commit:
            return one
        host = self._hosts[name]

        async def with_files(commit: Commit) -> tuple[Commit, bool]:
            files, cut = await self._cache.get((name, commit.sha), lambda: host.files(commit))
            own = [f for f in files if where.holds(f.path) or where.holds(f.old_path or f.path)]
            filled = commit.model_copy(update={"files": [file.model_copy() for file in own[:MAX_FILES]]})
            return filled, cut or len(own) > MAX_FILES

        commits, more = await self._cache.get((name, (base, one.sha)), lambda: host.commits(base, one.sha))
        filled = await together(map(with_files, commits))
        unknown_start = base is None and any(commit.parent for commit in commits)
        return one.model_copy(
            update={
                "commits": [commit for commit, cut in filled if commit.files or cut or not where.path],
                "incomplete": more or unknown_start or any(cut for _, cut in filled),
            }
        )


def _merged(listed: list[Deployment], reported: list[Deployment]) -> list[Deployment]:
    """Newest first. A listed deployment takes its version and link from its report."""
    shipped = list(listed)
    for one in reported:
        if same := next((own for own in listed if own.sha == one.sha and abs(own.at - one.at) < SAME), None):
            same.version, same.url = one.version or same.version, one.url or same.url
        else:
            shipped.append(one)
    return sorted(shipped, key=lambda one: one.at, reverse=True)
