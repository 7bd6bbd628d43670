"""Reads deployments, commits and files from GitHub."""

import re
from base64 import b64decode
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any, Literal
from urllib.parse import quote, urlsplit

from clients.git.api import Api, Query
from clients.git.base import AT_ONCE, MAX_FILE_BYTES, GitError, first_parents, subject, together
from clients.git.cache import Cache
from clients.git.settings import RepositorySettings, ServiceSettings
from domain.clock import Clock, system_clock
from domain.deployment import Commit, Deployment, FileChange

MAX_PAGES = 10
MAX_EXAMINED = 60
HOST_FILE_LIMIT = 3000
STATUSES_KEPT = timedelta(days=90)
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {
    "added": "added",
    "copied": "added",
    "removed": "deleted",
    "renamed": "renamed",
}


def api_server(settings: RepositorySettings) -> str:
    server = settings.address()[0]
    host = urlsplit(server).netloc.lower().removeprefix("www.")
    hosted = host == "github.com" or host.endswith(".ghe.com")
    return settings.api_url or (f"https://api.{host}" if hosted else f"{server}/api/v3")


def api_root(settings: RepositorySettings) -> str:
    _, owner, name = settings.address()
    return f"{api_server(settings)}/repos/{quote(owner)}/{quote(name)}"


class _NotYet(Exception):
    """A deployment has no success, which is no answer to keep: it may still get one."""


class GitHubReader:
    def __init__(self, settings: RepositorySettings, api: Api, clock: Clock = system_clock) -> None:
        self._api, self._clock = api, clock
        self._web = "/".join(settings.address())
        self._successes = Cache(200_000)

    async def shipped(
        self, service: str, where: ServiceSettings, until: datetime, count: int
    ) -> list[Deployment]:
        environment = where.environment or "production"
        found: list[Deployment] = []
        examined = 0
        async for page, more in self._pages("/deployments", {"environment": environment, "per_page": 100}):
            begun = [one for one in page if datetime.fromisoformat(one["created_at"]) <= until]
            while begun and len(found) < count and examined < MAX_EXAMINED:
                batch, begun = begun[:AT_ONCE], begun[AT_ONCE:]
                examined += len(batch)
                times = await together(map(self._succeeded, batch))
                found += [
                    Deployment(
                        service=service,
                        id=str(one["id"]),
                        sha=one["sha"],
                        at=at,
                        version=one["ref"] if re.match(r"(.*[/-])?v?\d+\.\d", one["ref"]) else None,
                        url=f"{self._web}/deployments/{quote(environment, safe='')}",
                    )
                    for one, at in zip(batch, times, strict=True)
                    if at and at <= until
                ]
            left = bool(begun) or more
            if len(found) >= count or examined >= MAX_EXAMINED:
                break
        if left and not found:
            raise GitError(f"Pawl stopped looking before it found a successful deployment to {environment}")
        return sorted(found, key=lambda one: one.at, reverse=True)[:count]

    async def resolve(self, sha: str) -> str | None:
        reply = await self._api.send("GET", f"/commits/{sha}", {"per_page": 1}, allow=[404, 422])
        return str(reply.json["sha"]) if reply.status == 200 else None

    async def commits(self, base: str | None, head: str) -> tuple[list[Commit], bool]:
        if base is None:
            return [self._commit(head, one := await self._api.get(f"/git/commits/{head}"), one)], False
        # Without paging, a comparison holds its newest 250 commits.
        reply = await self._api.send("GET", f"/compare/{base}...{head}", allow=[404])
        if reply.status == 404:  # The earlier commit is gone, or shares no history.
            return (await self.commits(None, head))[0], True
        listed = (comparison := reply.json)["commits"]
        line, more = first_parents(head, {c["sha"]: self._commit(c["sha"], c, c["commit"]) for c in listed})
        return line, more or comparison["total_commits"] > len(listed)

    async def files(self, commit: Commit) -> tuple[list[FileChange], bool]:
        files: list[FileChange] = []
        async for page, more in self._pages(f"/commits/{commit.sha}", {}):
            files += map(_change, page["files"])
            cut = more or len(files) >= HOST_FILE_LIMIT
        return files, cut

    async def changed(self, base: str, head: str) -> list[FileChange]:
        """At most 300 files."""
        comparison = await self._api.get(f"/compare/{base}...{head}", {"per_page": 1})
        return [_change(file) for file in comparison["files"]]

    async def read(self, path: str, sha: str) -> bytes | None:
        kind = "application/vnd.github.object+json"
        reply = await self._api.send(
            "GET", f"/contents/{quote(path)}", {"ref": sha}, allow=[403, 404], accept=kind
        )
        if reply.status == 403 and b"too_large" not in (reply.data or b""):
            raise self._api.refusal(reply)
        if reply.status != 200 or (item := reply.json)["type"] != "file" or item["size"] > MAX_FILE_BYTES:
            return None
        return b64decode(item["content"])

    async def check(self) -> None:
        await self._api.get("/commits", {"per_page": 1})

    async def _succeeded(self, deployment: Any) -> datetime | None:
        """When it first succeeded. Its latest status may say `inactive`, once another has replaced it.

        After 90 days GitHub keeps only that one, and the time of its creation has to do.
        """
        number, created = int(deployment["id"]), datetime.fromisoformat(deployment["created_at"])

        async def fetch() -> datetime:
            pages = self._pages(f"/deployments/{number}/statuses", {"per_page": 100})
            statuses = [status async for page, _ in pages for status in page]
            if times := [one["created_at"] for one in statuses if one["state"] == "success"]:
                return min(map(datetime.fromisoformat, times))
            if {one["state"] for one in statuses} == {"inactive"} and self._clock() - created > STATUSES_KEPT:
                return created
            raise _NotYet

        try:
            return await self._successes.get(number, fetch)
        except _NotYet:
            return None

    async def _pages(self, path: str, query: Query) -> AsyncIterator[tuple[Any, bool]]:
        """Each page, and whether more follow. Links are not followed, so no answer steers the token."""
        for number in range(1, MAX_PAGES + 1):
            reply = await self._api.send("GET", path, {**query, "page": number})
            more = 'rel="next"' in reply.headers.get("Link", "")
            yield reply.json, more
            if not more:
                return

    def _commit(self, sha: str, outer: Any, inner: Any) -> Commit:
        return Commit(
            sha=sha,
            parent=next((parent["sha"] for parent in outer["parents"]), None),
            subject=subject(inner["message"]),
            author=inner["author"]["name"],
            at=inner["committer"]["date"],
            url=f"{self._web}/commit/{sha}",
        )


def _change(file: Any) -> FileChange:
    status = _STATUS.get(file["status"])
    old_path = file["previous_filename"] if status == "renamed" else None
    return FileChange(path=file["filename"], status=status or "modified", old_path=old_path)
