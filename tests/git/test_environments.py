"""Which deployments count: by outcome, and by the incident's environment."""

from datetime import timedelta

import pytest

from clients.git import Repositories, RepositorySettings
from clients.git.deployment_list import parse
from domain.deployment import Deployment
from domain.environment import deployed_in
from tests.git.test_repository_settings import AZURE, GITHUB


@pytest.mark.parametrize(
    ("named", "wanted", "counts"),
    [
        (None, "staging", True),
        ("Production", None, True),
        ("eu-west", None, True),
        ("staging", None, False),
        ("production", "PROD", True),
        ("prod-eu", "production", True),
        ("production", "westeurope", True),
        ("stg", "Staging", True),
        ("prod-eu", "prod-us", False),
        ("staging-eu", "eu", False),
        ("pre-production", "production", False),
        ("nonprod", "prod", False),
        ("dev1", "dev2", False),
        ("pr-123", None, False),
        ("production", "qa", False),
    ],
)
def test_environments_are_compared_by_what_their_names_mean(named, wanted, counts):
    assert deployed_in(named, wanted) is counts


@pytest.mark.parametrize(
    ("status", "conclusion", "live"),
    [
        ("completed", "success", True),
        ("Superseded", "", True),
        ("completed", "failure", False),
        ("completed", "timed_out", False),
        ("", "cancelled", False),
        ("in_progress", "", False),
        ("rolled back", "", False),
        ("Rolled-Back", "success", False),
        ("reverted", "", False),
    ],
)
def test_a_row_is_live_only_if_none_of_its_statuses_denies_it(status, conclusion, live):
    text = f"sha,at,status,conclusion\nv1,2026-01-01 10:00,,\nv2,2026-01-02 10:00,{status},{conclusion}"
    assert [entry.commit for entry in parse(text, "list")] == ["v1", "v2"][: 1 + live]


async def test_a_list_is_read_for_the_incidents_environment(repo, tmp_path):
    first, second, third = (repo.commit(text, {"a": text}) for text in ("One", "Two", "Three"))
    path = tmp_path / "list.csv"
    path.write_text(
        f"commit,time,environment\n{first},2026-02-01 10:00,\n{second},2026-02-02 10:00,staging\n"
        f"{third},2026-02-03 10:00,production\n"
    )

    async def newest(incident, **settings):
        one = RepositorySettings(host="local", folder=repo.folder, deployments=path, **settings)
        found = await Repositories({"a": one}, None).deployments("web", repo.now, environment=incident)
        return [commit.sha for commit in found[0].commits]

    assert await newest(None) == await newest("prod", environment="staging") == [second, third]
    assert await newest("staging") == await newest(None, environment="staging") == [second]
    assert await newest("blue", environments={"Blue": "staging"}) == [second]


@pytest.mark.parametrize(
    ("table", "incident", "asked"),
    [
        (GITHUB, "prod", None),
        (GITHUB, "staging", "staging"),
        (GITHUB | {"environment": "web-live"}, "prod-eu", "web-live"),
        (GITHUB | {"environment": "web-staging"}, "stg", "web-staging"),
        (GITHUB | {"environment": "web-staging"}, None, "web-staging"),
        (GITHUB | {"services": {"web": {"environments": {"QA": "web-qa"}}}}, "qa", "web-qa"),
        (AZURE, "staging", None),
    ],
)
def test_a_host_is_asked_for_the_incidents_environment(table, incident, asked):
    assert RepositorySettings(**table).where("web", incident).environment == asked


def reported(sha, at, **fields):
    return Deployment(service="checkout", id=sha, sha=sha, at=at, **fields)


async def test_reports_join_the_hosts_deployments_and_get_their_commits(host, repo):
    first, second, third, fourth = (repo.commit(text, {"a": text}) for text in "1234")
    repo.deploy(first)
    at = repo.deploy(second)
    reports = [
        reported(fourth, at + timedelta(hours=1)),
        reported(second, at + timedelta(minutes=1), version="2"),
    ]
    found = await host.reader().deployments("checkout", at + timedelta(days=1), reported=reports)
    assert [[commit.sha for commit in one.commits] for one in found] == [[third, fourth], [second], [first]]
    assert (found[1].at, found[1].version) == (at, "2")


async def test_reports_alone_will_do_and_an_unknown_commit_spoils_no_other(host, repo):
    first, second = repo.commit("One", {"a": "1"}), repo.commit("Two", {"a": "2"})
    repo.deploy(first)
    short = second if host.settings()["store"].host == "azure-devops" else second[:7]
    reports = [reported(sha, repo.now - timedelta(hours=n)) for n, sha in enumerate(["f" * 40, short, first])]
    reader = host.reader(reported_only=True, deployments=None)
    await reader.check("store")
    unknown, new, old = await reader.deployments("checkout", repo.now, reported=reports)
    assert (unknown.unknown_commit, unknown.incomplete, unknown.commits) == (True, True, [])
    assert (new.sha, [commit.subject for commit in new.commits], new.incomplete) == (second, ["Two"], False)
    assert old.sha == first
