"""GitHub's own ways: statuses that it forgets, and an App's tokens. Against the stand-in."""

import asyncio
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from clients.git import GitError, RepositorySettings
from tests.git.test_repository_settings import GITHUB

KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
).decode()
APP = {"token": None, "app_id": 7, "private_key": PEM}


@pytest.fixture
async def github(host_on, repo):
    host = await host_on("github")
    host.server.apps = {"7": KEY.public_key(), "8": KEY.public_key()}
    repo.deploy(repo.commit("Start", {"a": "a"}))
    return host


async def test_the_previous_deployment_is_found_after_github_has_dropped_its_success(github, repo):
    repo.deploy(failed := repo.commit("Two", {"a": "b"}), succeeded=False)
    repo.now += timedelta(days=120)
    repo.deploy(last := repo.commit("Three", {"a": "c"}))
    new, old = await github.deployments()
    assert ([commit.sha for commit in new.commits], new.incomplete) == ([failed, last], False)
    assert old.sha == repo.shipments[0].sha


async def test_an_apps_token_is_shared_narrowed_and_renewed_before_it_expires(github, repo):
    reader, server = github.reader(**APP), github.server
    await asyncio.gather(*(reader.deployments("checkout", repo.now) for _ in range(3)))
    [first] = server.issued.values()
    assert first["permissions"] == {"contents": "read", "deployments": "read"}
    for minutes, tokens in [(50, 1), (7, 2), (300, 3)]:
        repo.now += timedelta(minutes=minutes)
        assert await reader.deployments("checkout", repo.now)
        assert len(server.issued) == tokens
    assert server.refused == 0


async def test_a_revoked_token_is_replaced_and_a_removed_app_is_an_error(github, repo):
    reader = github.reader(**APP)
    await reader.deployments("checkout", repo.now)
    github.server.issued.clear()
    assert await reader.deployments("checkout", repo.now)
    github.server.issued.clear()
    github.server.apps.clear()
    with pytest.raises(GitError, match="refused the read credential"):
        await reader.deployments("checkout", repo.now)


async def test_a_second_app_opens_the_revert(github, repo):
    bad = repo.commit("Two", {"a": "b"})
    await github.revert(bad, write_token=None, write_app_id="8", write_private_key=PEM, **APP)
    assert [one["app"] for one in github.server.issued.values()] == ["8"]
    assert len(github.server.pulls) == 1


@pytest.mark.parametrize("line_end", ["\r\n", "\\n", " "])
def test_a_key_is_read_however_it_was_pasted(line_end):
    settings = RepositorySettings(**GITHUB | APP | {"private_key": PEM.replace("\n", line_end)})
    assert settings.private_key.get_secret_value() == PEM.strip()


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"private_key": PEM[:200] + PEM[-200:]}, "whole text"),
        ({"private_key": None}, "`app_id` with `private_key`"),
        ({"token": "s3cret"}, "no `token`"),
        ({"write_app_id": "7", "write_private_key": PEM}, "must differ"),
    ],
    ids=["cut", "no key", "token too", "one app"],
)
def test_an_app_that_cannot_work_is_refused(changes, says):
    with pytest.raises(ValueError, match=says) as caught:
        RepositorySettings(**GITHUB | APP | changes)
    assert PEM[40:80] not in str(caught.value)
