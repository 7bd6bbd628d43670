"""POST /v1/deployments."""

import asyncio
from datetime import timedelta

import pytest

from pipelines.incident import deployment_reports
from pipelines.incident.deployment_reports import ServiceReports
from tests.support.alertmanager import Sender

SHA = "9fceb02d0ae598e95dc970b74767f19372d61af8"


async def report(pawl, **fields):
    reply = await pawl.post("/v1/deployments", {"service": "checkout", "commit": SHA} | fields)
    assert reply.status == 202, reply.text
    return reply.json


async def kept(pawl, service="checkout", environment=None):
    return await pawl.bot.services.incidents.deployments.of(service, pawl.clock(), environment)


async def test_a_repeat_is_one_deployment_and_going_back_is_another(start, either_store):
    pawl, replica = await start(store=either_store), await start(store=either_store)
    replies = await asyncio.gather(*(report(one) for one in (pawl, replica, pawl)))
    assert replies == [await report(pawl, service=" Checkout", commit=SHA.upper(), version="", time="")] * 3
    earlier = pawl.clock() - timedelta(hours=1)
    for _ in range(2):
        await report(pawl, commit="a" * 7, time=int(earlier.timestamp()))
    for commit in ("b" * 7, SHA):
        pawl.clock.advance(seconds=2)
        await report(pawl, commit=commit)
    assert [one.sha for one in await kept(replica, "shop.checkout")] == [SHA, "b" * 7, SHA, "a" * 7]


async def test_reports_are_bounded_and_staging_cannot_push_production_out(pawl, monkeypatch):
    monkeypatch.setattr(deployment_reports, "MOST_KEPT", 3)
    await report(pawl, environment="production")
    for number in range(5):
        await report(pawl, commit=str(number) * 7, environment="staging")
    assert [one.sha for one in await kept(pawl)] == [SHA]
    assert [one.sha[0] for one in await kept(pawl, environment="stg")] == list("432")


async def test_reports_are_deleted_when_they_are_old(pawl):
    await report(pawl, commit="b" * 7)
    await report(pawl, time=(pawl.clock() - timedelta(days=399)).isoformat())
    await pawl.skip(days=2)
    assert [one.sha for one in await kept(pawl)] == ["b" * 7]
    await pawl.skip(days=399)
    assert await pawl.records.row(ServiceReports, deployment_reports._id_of("checkout")) is None


async def test_bad_reports_and_tokens_without_the_scope_are_refused(start):
    scopes = {"ci": "deployments", "own": "deployments:cart", "sender": "alerts"}
    pawl = await start(tokens={name: {"secret": name * 9, "scopes": [one]} for name, one in scopes.items()})
    for name, service, status in [
        ("ci", "web", 202),
        ("own", "cart", 202),
        ("own", "web", 403),
        ("sender", "web", 403),
    ]:
        reply = await pawl.post("/v1/deployments", {"service": service, "commit": SHA}, token=name * 9)
        assert reply.status == status
    for field, value in [
        ("commit", "main"),
        ("commit", "--output=x"),
        ("service", "a\nb"),
        ("time", "01/02/2026 10:00"),
        ("time", (pawl.clock() + timedelta(hours=1)).isoformat()),
        ("time", "2001-01-01T00:00:00Z"),
        ("url", "javascript:alert(1)"),
        ("url", "https://me:s3cret@ci.example.test/1"),
        ("enviroment", "staging"),
    ]:
        reply = await pawl.post(
            "/v1/deployments", {"service": "web", "commit": SHA, field: value}, token="ci" * 9
        )
        assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, field)
        assert "s3cret" not in reply.text


@pytest.mark.parametrize("with_repository", [False, True])
async def test_the_card_shows_the_environments_deployment_with_no_telemetry(start, repo, with_repository):
    sha = repo.commit("Round prices", {"a": "a"})
    pawl = await start(
        repositories={"a": {"host": "local", "folder": repo.folder}} if with_repository else {}
    )
    at = (pawl.clock() - timedelta(minutes=4)).isoformat()
    await report(pawl, commit=sha, version="2.4.0", environment="production", time=at)
    await report(pawl, version="2.5.0-rc", environment="staging", time=at)
    incident = await Sender(pawl).fire("Errors", environment="prod")
    await pawl.until(lambda: "2.4.0" in pawl.shown(incident))
    assert "2.5.0-rc" not in pawl.shown(incident)
    assert ("Round prices" in pawl.shown(incident)) is with_repository
