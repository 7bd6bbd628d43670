"""Reads deployments, commits and files from Azure DevOps, with version 7.1 of its API."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any
from urllib.parse import quote

from clients.git.api import Api, Query
from clients.git.base import MAX_COMMITS, MAX_FILE_BYTES, SHA, GitError, first_parents, subject
from clients.git.cache import Cache
from clients.git.settings import RepositorySettings, ServiceSettings
from domain.deployment import Commit, Deployment, FileChange

SCOPE = "499b84ac-1321-427f-aa17-267ca6975798/.default"
MAX_PAGES = 10
MAX_EXAMINED = 60
PAGE = 300
MAX_LISTED = 1000
_SUCCEEDED = ("succeeded", "succeededWithIssues")


def project_url(settings: RepositorySettings) -> str:
    organization, project, _ = settings.address()
    return f"{organization}/{quote(project)}"


class AzureReader:
    def __init__(self, settings: RepositorySettings, api: Api) -> None:
        self._api = api
        self._project = project_url(settings)
        self._builds = Cache(200_000)
        name = quote(settings.address()[2])
        self.path = f"/git/repositories/{name}"
        self.web = f"{self._project}/_git/{name}"

    async def shipped(
        self, service: str, where: ServiceSettings, until: datetime, count: int
    ) -> list[Deployment]:
        repository = (await self._api.get(self.path))["id"]
        runs, left = await (self._deployed if where.environment else self._built)(where, until, count)
        found: list[Deployment] = []
        for run, at in runs[:MAX_EXAMINED]:
            # A record names no commit, and an environment may be shared with other repositories.
            source, sha, version = await self._build(run)
            if source == repository:
                url = f"{self._project}/_build/results?buildId={run}"
                again = f"{run}-{at:%Y%m%dT%H%M%SZ}"  # A run can be deployed a second time.
                found.append(Deployment(service=service, id=again, sha=sha, at=at, version=version, url=url))
            if len(found) == count:
                break
        if not found and (left or len(runs) > MAX_EXAMINED):
            raise GitError(f"Pawl stopped looking before it found a successful deployment of {service}")
        return found

    async def resolve(self, sha: str) -> str | None:
        """The API finds a commit only by its full sha."""
        if not SHA.fullmatch(sha):
            return None
        reply = await self._api.send("GET", f"{self.path}/commits/{sha}", allow=[404])
        return None if reply.status == 404 else sha

    async def commits(self, base: str | None, head: str) -> tuple[list[Commit], bool]:
        added = {head}
        if base:
            span: Query = {
                "searchCriteria.itemVersion.version": base,
                "searchCriteria.itemVersion.versionType": "commit",
                "searchCriteria.compareVersion.version": head,
                "searchCriteria.compareVersion.versionType": "commit",
                "searchCriteria.$top": MAX_LISTED,
            }
            reply = await self._api.send("GET", f"{self.path}/commits", span, allow=[404])
            if reply.status == 404:  # The earlier commit is gone.
                return (await self.commits(None, head))[0], True
            added = {one["commitId"] for one in reply.json["value"]}
        # The list names no parents, so the line is walked one commit at a time.
        walked: dict[str, Commit] = {}
        sha = head
        while sha in added and sha not in walked and len(walked) <= MAX_COMMITS:
            one = await self._api.get(f"{self.path}/commits/{sha}")
            walked[sha] = Commit(
                sha=sha,
                parent=next(iter(one.get("parents", [])), None),
                subject=subject(one.get("comment", "")),
                author=one["author"].get("name", ""),
                at=one["committer"]["date"],
                url=f"{self.web}/commit/{sha}",
            )
            sha = walked[sha].parent or ""
        line, more = first_parents(head, walked)
        return line, more or len(added) >= MAX_LISTED

    async def files(self, commit: Commit) -> tuple[list[FileChange], bool]:
        if commit.parent:
            return await self._diff(commit.parent, commit.sha)
        return await self._changes(f"/commits/{commit.sha}/changes", {}, "")

    async def changed(self, base: str, head: str) -> list[FileChange]:
        return (await self._diff(base, head))[0]

    async def read(self, path: str, sha: str) -> bytes | None:
        version = {"versionDescriptor.version": sha, "versionDescriptor.versionType": "commit"}
        query = {"path": f"/{path}", "$format": "json", **version}
        reply = await self._api.send("GET", f"{self.path}/items", query, allow=[404])
        if reply.status == 404 or reply.json.get("gitObjectType") != "blob":
            return None
        blob, raw = f"{self.path}/blobs/{reply.json['objectId']}", "application/octet-stream"
        return (
            await self._api.send("GET", blob, {"$format": "octetstream"}, accept=raw, limit=MAX_FILE_BYTES)
        ).data

    async def check(self) -> None:
        await self._api.get(self.path)

    async def _deployed(
        self, where: ServiceSettings, until: datetime, count: int
    ) -> tuple[list[tuple[int, datetime]], bool]:
        """Runs that deployed to the environment, newest first, and whether older ones were left unread."""
        environment = await self._id_of(
            "environment", "/distributedtask/environments", where.environment or ""
        )
        path = f"/distributedtask/environments/{environment}/environmentdeploymentrecords"
        records: list[Any] = []
        async for page, more in self._pages(path, {"top": PAGE}):
            records += [
                record
                for record in page
                if record.get("result") not in (None, "skipped")
                and _finished(record) <= until
                and (
                    not where.pipeline or record["definition"]["name"].casefold() == where.pipeline.casefold()
                )
            ]
            runs, left = _successful_runs(records), more
            if len(runs) > (count if where.pipeline else MAX_EXAMINED):
                break
        return runs, left

    async def _built(
        self, where: ServiceSettings, until: datetime, count: int
    ) -> tuple[list[tuple[int, datetime]], bool]:
        """With no environment, each successful run of the pipeline counts, bar those for pull requests."""
        query: Query = {
            "definitions": await self._id_of("pipeline", "/build/definitions", where.pipeline or ""),
            "statusFilter": "completed",
            "resultFilter": "succeeded",
            "queryOrder": "finishTimeDescending",
            "maxTime": until.astimezone(UTC).isoformat().replace("+00:00", "Z"),
            "$top": 50,
        }
        runs: list[tuple[int, datetime]] = []
        async for page, more in self._pages("/build/builds", query):
            runs += [(run["id"], _finished(run)) for run in page if run.get("reason") != "pullRequest"]
            left = more
            if len(runs) >= count:
                break
        return runs, left

    async def _build(self, run: int) -> tuple[str, str, str]:
        """A run's repository, commit and number. All are empty once retention has deleted it."""

        async def fetch() -> tuple[str, str, str]:
            reply = await self._api.send("GET", f"/build/builds/{run}", allow=[404])
            if reply.status == 404:
                return "", "", ""
            build = reply.json
            return build["repository"]["id"], build["sourceVersion"], build["buildNumber"]

        return await self._builds.get(run, fetch)

    async def _id_of(self, kind: str, path: str, name: str) -> int:
        listed = (await self._api.get(path, {"name": name}))["value"]
        ids = [int(one["id"]) for one in listed if one["name"].casefold() == name.casefold()]
        if len(ids) != 1:
            raise GitError(f"the read credential sees {'more than one' if ids else 'no'} {kind} named {name}")
        return ids[0]

    async def _pages(self, path: str, query: Query) -> AsyncIterator[tuple[list[Any], bool]]:
        for _ in range(MAX_PAGES):
            reply = await self._api.send("GET", path, query)
            token = reply.headers.get("x-ms-continuationtoken")
            yield reply.json["value"], bool(token)
            if not token:
                return
            query = {**query, "continuationToken": token}

    async def _diff(self, base: str, head: str) -> tuple[list[FileChange], bool]:
        ends = {"baseVersion": base, "targetVersion": head, "diffCommonCommit": "false"}
        kinds = {"baseVersionType": "commit", "targetVersionType": "commit"}
        return await self._changes("/diffs/commits", ends | kinds, "$")

    async def _changes(self, path: str, query: Query, sign: str) -> tuple[list[FileChange], bool]:
        """Diffs are paged with `$top` and `$skip`, a commit's changes with `top` and `skip`."""
        changes: list[Any] = []
        for _ in range(MAX_PAGES):
            page = await self._api.get(
                self.path + path, {**query, f"{sign}top": PAGE, f"{sign}skip": len(changes)}
            )
            changes += page["changes"]
            if done := page.get("allChangesIncluded") or len(page["changes"]) < PAGE:
                break
        return [file for change in changes if (file := _change(change))], not done


def _finished(record: Any) -> datetime:
    return datetime.fromisoformat(record["finishTime"]).astimezone(UTC)


def _successful_runs(records: list[Any]) -> list[tuple[int, datetime]]:
    """A run has a record for each try of each job. It succeeded if every job's last try did."""
    runs = []
    for run, group in groupby(sorted(records, key=_finished), key=lambda record: record["owner"]["id"]):
        jobs = {(record.get("stageName"), record.get("jobName")): record for record in group}
        if all(record["result"] in _SUCCEEDED for record in jobs.values()):
            runs.append((int(run), min(map(_finished, jobs.values()))))
    return runs[::-1]


def _change(change: Any) -> FileChange | None:
    """Folders are listed too, and a rename's old name is listed as a deletion of its own."""
    item, kinds = change["item"], set(change["changeType"].replace(" ", "").split(","))
    if item.get("isFolder") or item.get("gitObjectType") == "tree" or kinds >= {"delete", "sourceRename"}:
        return None
    path = item["path"].removeprefix("/")
    if "rename" in kinds:
        old_path = change.get("sourceServerItem") or change["originalPath"]
        return FileChange(path=path, status="renamed", old_path=old_path.removeprefix("/"))
    return FileChange(
        path=path, status="added" if "add" in kinds else "deleted" if "delete" in kinds else "modified"
    )
