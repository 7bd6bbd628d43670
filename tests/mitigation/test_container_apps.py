"""Runbooks against the stand-in for Azure Container Apps, and the demo that is built on it."""

import json
from dataclasses import replace
from datetime import timedelta

import aiohttp
import duckdb
import pytest

from bot.demo.container_apps import ContainerApps
from bot.demo.episodes import SLOW_CHECKOUT
from bot.demo.local import NoIdentities
from bot.demo.run import start_demo
from bot.demo.trading import Trading
from clients.failures import CallFailed
from domain.clock import system_clock
from pipelines.actions.owner import Stale
from pipelines.mitigation.drivers import container_apps, open_driver
from pipelines.mitigation.drivers.base import Attempt, Impossible, Subject
from pipelines.mitigation.settings import Runbook
from tests.support.mitigation import ANYWHERE
from tests.support.running import buttons_of, text_of
from tests.support.waiting import eventually

SUBJECT = Subject("book", "INC-1", "checkout", "")
FIRST, AGAIN = Attempt("key", unconfirmed=False), Attempt("key", unconfirmed=True)


def versions(count):
    return [(str(n), system_clock() - timedelta(days=9 - n)) for n in range(1, count + 1)]


@pytest.fixture
async def azure(monkeypatch):
    monkeypatch.setattr(container_apps, "POLL_SECONDS", 0.02)
    async with ContainerApps() as apps, aiohttp.ClientSession() as session:
        apps.deploy("checkout", versions(5))

        def driver(do, **more):
            runbook = Runbook.model_validate(ANYWHERE | {"container_app": apps.settings | {"do": do} | more})
            return open_driver(runbook, session, NoIdentities(None).of)

        apps.driver = driver
        yield apps


async def test_traffic_moves_to_the_revision_before_and_back(azure):
    plan = await (acting := azure.driver("roll-back")).plan(SUBJECT)
    assert plan.changes[:2] == [
        "traffic checkout--v5 100% → checkout--v4 100%",
        "image checkout:5 → checkout:4",
    ]
    assert azure.done == []
    await acting.apply(SUBJECT, plan, FIRST)
    assert azure.serving("checkout") == "4"
    await acting.apply(SUBJECT, plan.undo, FIRST)
    assert azure.apps["checkout"]["traffic"] == [{"latestRevision": True, "weight": 100}]


async def test_a_canary_is_taken_out_and_a_broken_revision_is_passed_over(azure):
    app = azure.apps["checkout"]
    app["traffic"] = [{"revisionName": f"checkout--v{n}", "weight": share} for n, share in ((3, 90), (5, 10))]
    app["revisions"][3]["properties"]["provisioningState"] = "Failed"
    assert (await azure.driver("roll-back").plan(SUBJECT)).pin["wanted"] == {"checkout--v3": 100}


@pytest.mark.parametrize("trouble", ["hang", "reply lost", 429, 503])
async def test_a_move_happens_once_whatever_becomes_of_the_call(azure, trouble):
    azure.apps["checkout"]["revisions"][3]["properties"]["active"] = True
    plan = await azure.driver("roll-back").plan(SUBJECT)
    azure.troubles = [trouble]
    with pytest.raises(CallFailed) as failed:
        await azure.driver("roll-back", timeout_seconds=2).apply(SUBJECT, plan, FIRST)
    again = replace(FIRST, unconfirmed=failed.value.failure.may_have_acted)
    await azure.driver("roll-back").apply(SUBJECT, plan, again)
    assert azure.done == [("move", "checkout")]


async def test_an_unconfirmed_restart_is_left_unknown_and_not_repeated(scene, azure):
    await scene.start(runbooks={"restart": ANYWHERE | {"container_app": azure.settings | {"do": "restart"}}})
    await scene.breaks()
    azure.troubles = ["reply lost"]
    await scene.click("mitigate")
    await scene.pawl.skip(minutes=1)
    assert (await scene.states(), azure.done) == (["unknown"], [("restart", "checkout")])
    await scene.click("outcome-happened")
    assert (await scene.judged(mended=False))["recovery"] == "not-recovered"


async def test_a_refusal_and_a_changed_app_change_nothing(azure):
    plan = await (acting := azure.driver("roll-back")).plan(SUBJECT)
    azure.troubles = [403]
    with pytest.raises(CallFailed, match="Azure answered 403") as refused:
        await acting.apply(SUBJECT, plan, FIRST)
    assert not refused.value.failure.may_have_acted
    azure.deploy("checkout", versions(6))
    with pytest.raises(Stale, match="now checkout--v6 100%"):
        await acting.apply(SUBJECT, plan, AGAIN)
    assert azure.done == []


async def test_what_cannot_be_done_is_not_planned(azure):
    azure.deploy("new", versions(1))
    azure.apps["checkout"]["mode"] = "Single"
    for service, why in {
        "checkout": "multiple revision",
        "new": "no earlier",
        "x": "no container app",
    }.items():
        with pytest.raises(Impossible, match=why):
            await azure.driver("roll-back").plan(replace(SUBJECT, service=service))


async def test_the_shops_traffic_follows_its_revision_over_a_restart_of_the_demo(azure, tmp_path):
    def slowest():
        rows = f"FROM '{tmp_path}/AppRequests (later).parquet' WHERE AppRoleName = 'checkout'"
        soon = "AND TimeGenerated > now() + INTERVAL 10 SECONDS"
        return duckdb.sql(f"SELECT quantile_cont(DurationMs, 0.9) {rows} {soon}").fetchall()[0][0]

    await Trading(tmp_path, tmp_path / "day.json", azure).begin(SLOW_CHECKOUT, system_clock())
    broken = slowest()
    for do, is_well in (("restart", False), ("roll-back", True)):
        Trading(tmp_path, tmp_path / "day.json", azure)
        plan = await (acting := azure.driver(do)).plan(SUBJECT)
        await acting.apply(SUBJECT, plan, FIRST)
        assert (slowest() < broken / 2) == is_well
    await acting.apply(SUBJECT, plan.undo, FIRST)
    assert slowest() > broken / 1.5


async def test_in_the_demo_one_click_rolls_checkout_back_and_the_chart_shows_the_recovery(tmp_path):
    async with start_demo(tmp_path, {}, samples=True) as bot, aiohttp.ClientSession(bot.url) as session:

        async def read(path):
            async with session.get(path, headers={"Authorization": "Bearer demo"}) as reply:
                return await reply.json()

        async def offered():
            return [one for one in await read("/demo/messages") if buttons_of(one, "mitigate")]

        async def judged():
            incident = await read("/v1/incidents/INC-1")
            return incident["actions"][0]["recovery"] and incident

        [card] = await eventually(offered, 120, every=0.5)
        assert "Confirm: Roll back checkout" in text_of(card)
        click = {"message": card["id"], "verb": "mitigate", "data": buttons_of(card, "mitigate")[0]}
        async with session.post("/demo/click", json=click | {"user": "commander"}) as reply:
            assert "Roll back checkout" in json.dumps(await reply.json())
        incident = await eventually(judged, 240, every=1)
    assert incident["actions"][0]["recovery"] == "recovered"
    chart = incident["recovery_chart"]
    assert chart["marks"][-1]["label"] == "Roll back checkout"
    assert chart["points"][-1][1] < max(value for _, value in chart["points"]) / 1.5
