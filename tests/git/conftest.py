import json
from contextlib import AsyncExitStack

import aiohttp
import pytest

from clients.git import Repositories, RepositorySettings, Reverter
from tests.support.azure_devops_server import AzureDevOpsServer
from tests.support.git_repo import GitRepo
from tests.support.github_server import GitHubServer

SERVERS = {"github": GitHubServer, "azure-devops": AzureDevOpsServer}


class Hosted:
    """One repository on one kind of host, and new clients for it, as after a restart."""

    def __init__(self, repo, server, session):
        self.repo, self.server, self.session = repo, server, session
        self.list = repo.folder.with_name("deployments.jsonl")
        self.waits = []
        self._time = {"sleep": self._sleep, "clock": lambda: repo.now}

    def settings(self, paths=None, **changes):
        services = ("checkout", "pricing")
        if self.server:
            table = self.server.settings(*services)
        else:
            rows = [
                {
                    "service": s.service,
                    "sha": s.sha,
                    "at": str(s.at),
                    "status": "ok" if s.succeeded else "failed",
                }
                for s in self.repo.shipments
            ]
            self.list.write_text("\n".join(map(json.dumps, rows)))
            table = {
                "host": "local",
                "folder": self.repo.folder,
                "deployments": self.list,
                "allow_revert": True,
            }
            table["services"] = {name: {} for name in services}
        for service, path in (paths or {}).items():
            table["services"][service]["path"] = path
        return {"store": RepositorySettings(**table | changes)}

    def reader(self, identity=None, **changes):
        return Repositories(self.settings(**changes), self.session, identity, **self._time)

    def reverter(self, identity=None, **changes):
        return Reverter(self.settings(**changes), self.session, identity, **self._time)

    async def deployments(self, service="checkout", **changes):
        return await self.reader(**changes).deployments(service, self.repo.now)

    async def revert(self, *shas, branch="pawl/revert-1", title="Revert", body="Why", **changes):
        return await self.reverter(**changes).revert("checkout", shas, branch, title, body)

    async def _sleep(self, seconds):
        self.waits.append(seconds)


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "store")


@pytest.fixture
async def host_on(repo):
    async with AsyncExitStack() as stack:

        async def start_one(kind):
            server = await stack.enter_async_context(SERVERS[kind](repo)) if kind in SERVERS else None
            return Hosted(repo, server, await stack.enter_async_context(aiohttp.ClientSession()))

        yield start_one


@pytest.fixture(params=["local", *SERVERS])
async def host(request, host_on):
    return await host_on(request.param)


@pytest.fixture(params=list(SERVERS))
async def remote(request, host_on):
    return await host_on(request.param)


@pytest.fixture
async def local(host_on):
    return await host_on("local")


@pytest.fixture
async def azure(host_on):
    return await host_on("azure-devops")
