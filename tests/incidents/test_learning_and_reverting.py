"""What follows an investigation: the revert, precedents, a second look, and the token budget."""

import asyncio
import subprocess
from datetime import timedelta

import pytest

from bot.demo.alerts import azure_alert
from bot.demo.incident_story import SLOW_CHECKOUT
from bot.demo.model_server import ModelServer
from bot.demo.shop import write_telemetry
from tests.support.running import buttons_of, text_of
from tests.support.shop import LOOP, investigated
from tests.support.tools import program


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        who = ["-c", "user.name=Developer", "-c", "user.email=developer@example.com"]
        command = [program("git"), "-C", tmp_path / "shop", *who, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    program("git")
    return run


@pytest.fixture
def blamed(start, demo_shop, git):
    async def bot(allow_revert=True):
        repositories = await demo_shop.open()
        repositories["shop"]["allow_revert"] = allow_revert
        pawl = await start(telemetry={"folder": demo_shop.folder}, repositories=repositories)
        await pawl.post("/v1/alerts/azure-monitor", await demo_shop._simulate(SLOW_CHECKOUT))
        await pawl.settle()
        return pawl, (await pawl.get("/v1/incidents/INC-1"))["hypotheses"]

    return bot


async def test_a_commander_gets_one_revert_of_the_named_commit(blamed, git):
    pawl, (first, *rivals) = await blamed()
    [commit] = first["blame"]["commits"]
    head = git("rev-parse", "HEAD")
    assert [data["hypothesis"] for data in buttons_of(pawl.card("INC-1"), "revert")] == [1]
    assert f"reverts, in checkout:\n{commit['sha'][:7]}" in pawl.shown("INC-1")
    assert "refuted" in [rival["verdict"] for rival in rivals]

    assert "commander role" in text_of(await pawl.click("member", "INC-1", "revert"))
    assert "nothing was created" in text_of(await pawl.click("commander", "INC-1", "revert", hypothesis=2))
    await asyncio.gather(*(pawl.click("commander", "INC-1", "revert") for _ in range(6)))
    await pawl.settle()

    [branch] = git("branch", "--list", "pawl/*").split()
    assert branch in pawl.shown("INC-1")
    assert (git("rev-parse", "HEAD"), len(pawl.replies("INC-1"))) == (head, 1)
    git("worktree", "add", "--detach", "../expected")
    git("-C", "../expected", "revert", "--no-edit", commit["sha"])
    assert git("rev-parse", f"{branch}^{{tree}}") == git("-C", "../expected", "rev-parse", "HEAD^{tree}")

    await pawl.click("member", "INC-1", "hypothesis-wrong")
    assert "acted on: 100% (1 of 1" in await pawl.say("member", "/stats")


async def test_a_claim_marked_wrong_stays_so_in_the_next_pass(blamed):
    pawl, _ = await blamed()
    await pawl.click("member", "INC-1", "hypothesis-wrong", actual_cause="The cache")
    await pawl.say("commander", "/investigate INC-1")
    await pawl.settle()
    assert (await pawl.get("/v1/incidents/INC-1"))["investigation"]["number"] == 2
    assert "The cache" in pawl.shown("INC-1")
    assert buttons_of(pawl.card("INC-1"), "revert") == []


async def test_the_switch_for_everything_holds_a_revert(blamed, git):
    pawl, _ = await blamed()
    await pawl.say("commander", "/kill all freeze")
    await pawl.click("commander", "INC-1", "revert")
    await pawl.settle()
    assert ("Held by the kill switch" in pawl.shown("INC-1"), git("branch", "--list", "pawl/*")) == (True, "")
    assert "INC-1 Revert" in await pawl.say("commander", "/resume all")
    await pawl.settle(8)
    assert "Nothing was merged" in pawl.shown("INC-1")


async def test_two_incidents_with_one_culprit_make_one_revert(blamed, git):
    pawl, _ = await blamed()
    second = await pawl.alert("checkout")
    await pawl.settle()
    for incident in ("INC-1", second):
        await pawl.click("commander", incident, "revert")
        await pawl.settle()
    [branch] = git("branch", "--list", "pawl/*").split()
    assert f"{branch}. INC-1 asked for the same one." in pawl.shown(second)


async def test_a_conflict_is_said_plainly(blamed, git, tmp_path):
    pawl, (first, *_) = await blamed()
    git("reset", "--hard")
    changed = first["blame"]["commits"][0]["files"][0]["path"]
    (tmp_path / "shop" / changed).write_text("// rewritten\n")
    git("commit", "-am", "Rewrite")
    await pawl.click("commander", "INC-1", "revert")
    await pawl.settle()
    assert "The revert conflicts" in pawl.shown("INC-1")
    assert git("branch", "--list", "pawl/*") == ""


async def test_no_revert_is_offered_without_the_right_to_write(blamed):
    pawl, (first, *_) = await blamed(allow_revert=False)
    assert (first["action"], buttons_of(pawl.card("INC-1"), "revert")) == ("Revert", [])


async def test_a_new_incident_shows_what_people_made_of_the_last(start, clock, tmp_path):
    async with ModelServer(lambda request: "not JSON") as model:
        pawl, first = await investigated(start, clock, tmp_path, model={"url": model.url, "name": "m"})
        await pawl.click("member", first, "hypothesis-wrong", actual_cause="A cold cache")
        await pawl.say("commander", f"/resolve {first}")
        await pawl.skip(hours=1)
        alert = write_telemetry(tmp_path / "telemetry", clock(), LOOP)
        [second] = (await pawl.post("/v1/alerts/azure-monitor", alert)).json["incidents"]
        await pawl.settle()
    assert all(
        text in pawl.shown(second)
        for text in (f"Similar: {first}", "Confirmed: A cold cache", "Marked wrong: checkout")
    )
    assert "A cold cache" in model.requests[-1].user


async def test_late_telemetry_gets_a_second_look(start, clock, tmp_path):
    fired = clock()
    write_telemetry(tmp_path / "t", fired - timedelta(minutes=10), None)
    pawl = await start(telemetry={"folder": tmp_path / "t"})
    await pawl.post("/v1/alerts/azure-monitor", azure_alert("storefront", fired_at=fired))
    await pawl.settle()
    assert "checked again" in pawl.shown("INC-1")
    write_telemetry(tmp_path / "t", fired, LOOP)
    await pawl.skip(minutes=6)
    assert "1. checkout · Verified" in pawl.shown("INC-1")


async def test_a_spent_budget_falls_back_to_the_rules_until_the_next_day(start, clock, tmp_path):
    async with ModelServer(lambda request: {"hypotheses": []}) as model:
        settings = {"url": model.url, "name": "m", "daily_tokens": 100}
        pawl, incident = await investigated(start, clock, tmp_path, model=settings)
        [call] = (await pawl.get(f"/v1/incidents/{incident}"))["investigation"]["model_calls"]
        assert call["input_tokens"] > 100
        assert call["prompt_version"]
        await pawl.say("commander", f"/investigate {incident}")
        await pawl.settle()
        assert all(text in pawl.shown(incident) for text in ("daily budget", "checkout · Verified"))
        assert len(model.requests) == 1
        await pawl.say("commander", f"/resolve {incident}")
        await pawl.skip(days=1)
        await pawl.post("/v1/alerts/azure-monitor", write_telemetry(tmp_path / "telemetry", clock(), LOOP))
        await pawl.settle()
        assert len(model.requests) == 2
