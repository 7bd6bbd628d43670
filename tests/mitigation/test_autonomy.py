"""A runbook earns "act unless stopped" slowly, and loses it at once."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.cli import app
from domain.standing import Ladder
from pipelines.mitigation import simulation
from tests.support.mitigation import flag
from tests.support.running import buttons_of
from tests.support.tools import ROOT

EARNED = "checkout: act unless stopped"


def runbooks(receiver, autonomy=(), **changes):
    return {"flag": flag(receiver, autonomy={"after_runs": 1, **dict(autonomy)}, **changes)}


async def good_run(scene, hours=3):
    await scene.breaks()
    await scene.click("mitigate")
    assert (await scene.judged(mended=True))["recovery"] == "recovered"
    await scene.ends(hours)


async def has_earned(scene):
    return EARNED in await scene.say("/autonomy flag")


@pytest.fixture
async def earned(scene, receiver):
    """The runbook has autonomy, and the shop is well."""
    await good_run(await scene.start(runbooks=runbooks(receiver)))
    assert await has_earned(scene)
    receiver.calls.clear()
    return scene


async def test_it_is_earned_by_runs_in_a_row_then_announced_waited_for_and_done_once(scene, receiver):
    await scene.start(runbooks=runbooks(receiver, {"after_runs": 2}) | {"other": flag(receiver)})
    await good_run(scene)
    assert "checkout: ask, 1 of 2 good runs" in await scene.say("/autonomy")
    await good_run(scene)
    await scene.breaks()
    assert "unless someone stops it, in 3 min" in scene.thread
    await scene.pawl.skip(minutes=2.5)
    assert len(receiver.calls) == 2
    await scene.pawl.skip(minutes=0.5)
    [action] = await scene.actions()
    assert (action["state"], action["unattended"], len(receiver.calls)) == ("executed", True, 3)
    assert (await scene.judged(mended=False))["recovery"] == "not-recovered"
    await scene.pawl.skip(minutes=10)
    assert len(await scene.actions()) == 1
    assert "ask, 0 of 2 good runs. It worked 2 times of 3" in await scene.say("/autonomy flag")
    assert "1 ran unattended" in await scene.say("/stats")


async def test_without_the_setting_nothing_is_earned(scene, receiver):
    await good_run(await scene.start(runbooks={"flag": flag(receiver)}))
    await scene.breaks()
    await scene.pawl.skip(minutes=10)
    assert await scene.actions() == []
    assert "it has no autonomy setting" in await scene.say("/autonomy")


@pytest.mark.parametrize(
    ("stop", "keeps"),
    [
        ("veto", False),
        ("hypothesis-wrong", False),
        ("/cancel {} not now", False),
        ("/demote flag", False),
        ("settings", False),
        ("/kill flag not now", True),
        ("/kill all not now", True),
        ("/resolve {}", True),
        ("/did {} restarted it", True),
    ],
)
async def test_each_way_to_stop_it_does(earned, receiver, stop, keeps):
    scene = await earned.breaks()
    assert await scene.states() == ["waiting"]
    if stop == "settings":
        await scene.start(runbooks=runbooks(receiver, title="Switch it off"))
    elif stop.startswith("/"):
        await scene.say(stop.format(scene.id))
    else:
        await scene.click(stop, "member")
    await scene.pawl.skip(minutes=4)
    if stop.startswith("/kill"):
        await scene.say(f"/resume {stop.split()[1]}")
    await scene.pawl.skip(minutes=20)
    assert receiver.calls == []
    assert (await scene.states())[0] in ("stale", "cancelled")
    assert await has_earned(scene) == keeps


async def test_a_wrong_label_on_an_old_incident_takes_it_back(earned):
    await earned.pawl.channel.click(
        "member", earned.card["id"], "hypothesis-wrong", {"record": earned.id, "revision": 1, "hypothesis": 1}
    )
    await earned.pawl.settle()
    assert "Member marked its hypothesis wrong" in await earned.say("/autonomy flag")
    assert not await has_earned(earned)


async def test_a_recovery_that_does_not_last_is_taken_back_and_the_button_returns(scene, receiver):
    await good_run(await scene.start(runbooks=runbooks(receiver)), hours=0.05)
    first = scene.id
    await scene.breaks()
    assert scene.id == first
    assert "Recovered, until the incident reopened" in scene.shown
    assert "Warning: This incident has run this on the target already." in scene.shown
    assert "ask, 0 of 1 good run. It worked 0 times of 1" in await scene.say("/autonomy flag")
    assert "0 recovered, 1 not recovered" in await scene.say("/stats")


async def test_a_change_that_is_changed_back_still_starts_afresh(earned, receiver):
    await earned.start(runbooks=runbooks(receiver))
    assert await has_earned(earned)
    await earned.start(runbooks=runbooks(receiver, services=["*"]))
    await earned.start(runbooks=runbooks(receiver))
    assert not await has_earned(earned)


async def test_a_commander_need_not_wait(earned, receiver):
    await earned.breaks()
    await earned.click("mitigate")
    await earned.pawl.skip(minutes=4)
    [action] = await earned.actions()
    assert (action["state"], action["unattended"], len(receiver.calls)) == ("executed", False, 1)


@pytest.mark.parametrize(
    ("autonomy", "shared", "why"),
    [
        ({"cool_down_minutes": 600}, {}, "the target was acted on within 10 h"),
        ({}, {"unattended_per_hour": 0}, "the bot's limit is 0 unattended an hour"),
    ],
)
async def test_within_a_limit_it_asks_and_says_why(scene, receiver, autonomy, shared, why):
    await good_run(await scene.start(runbooks=runbooks(receiver, autonomy), mitigations=shared))
    await scene.breaks()
    assert f"asks first: {why}" in scene.shown
    assert await scene.actions() == []
    assert buttons_of(scene.card, "mitigate")


async def test_the_cap_is_for_the_whole_bot_and_for_an_hour(pawl, clock):
    take = pawl.bot.services.mitigations.autonomy.take_allowance
    assert [await take(f"INC-{n}", clock()) for n in (1, 2, 2, 3, 4)] == [True] * 4 + [False]
    clock.advance(minutes=61)
    assert await take("INC-4", clock())


async def test_it_does_not_act_if_nobody_could_have_heard_it(earned, receiver, teams):
    async def down(request, proceed):
        return web.Response(status=503)

    teams.interceptor = down
    await earned.breaks()
    for _ in range(3):
        await earned.pawl.skip(minutes=4)
    teams.interceptor = None
    await earned.pawl.skip(minutes=10)
    await earned.pawl.skip(minutes=10)
    assert (await earned.states(), receiver.calls) == (["expired"], [])


FACTS = st.lists(st.booleans(), max_size=12).map(lambda good: list(enumerate(good)))


@given(FACTS.flatmap(lambda facts: st.permutations(facts * 2)), st.integers(1, 4))
def test_in_any_order_and_repeated_only_the_runs_since_the_last_setback_count(facts, needed):
    ladder = Ladder(service="checkout", environment="")
    for number, good in facts:
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
        ladder.credit(str(number), at, needed) if good else ladder.set_back(at, "a veto")
    in_order = "".join("+" if good else "-" for _, good in sorted(set(facts)))
    assert ladder.has_earned(needed) == in_order.endswith("+" * needed)


def test_the_simulation_agrees_with_the_closed_form():
    """The ladder is at its top when each of the last incidents has gone well."""
    conditions = simulation.Conditions(incidents=40_000, vetoed=0)
    top = (0.9 * 0.95 + 0.1 * 0.2 * 0.5) ** 5
    found = simulation.outcome(0.9, 5, conditions)
    assert found.unattended_share == pytest.approx(top, rel=0.05)
    assert found.wrong_per_1000 == pytest.approx(100 * top, rel=0.1)


def test_the_docs_hold_the_table_that_simulate_prints():
    printed = CliRunner().invoke(app, ["simulate", "--runbooks", "--json"]).stdout
    table = simulation.table([simulation.Outcome(**one) for one in json.loads(printed)])
    assert "(default)" in table
    assert table in (ROOT / "docs/runbooks.md").read_text()
