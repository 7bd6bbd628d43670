"""From a verified hypothesis to an action: what is offered, who may confirm it, and what stops it."""

import asyncio
import json
from copy import deepcopy
from datetime import timedelta

import pytest
from aiohttp import web

from bot.demo.receiver import Receiver
from tests.support.mitigation import flag
from tests.support.running import buttons_of, text_of

IRREVERSIBLE = {"class": "irreversible"}


async def offering(scene, receiver, **changes):
    await scene.start(runbooks={"flag": flag(receiver, **changes)})
    return await scene.breaks()


async def test_with_no_runbook_pawl_only_reads(scene):
    await (await scene.start()).breaks()
    assert "Verified" in scene.shown
    assert buttons_of(scene.card, "mitigate") == []
    assert "Pawl only reads" in await scene.say(f"/run {scene.id}")


async def test_the_card_shows_the_change_and_many_clicks_make_one_call(scene, receiver):
    await offering(scene, receiver)
    assert "The flags of checkout\nflag per-line on → off" in scene.shown
    assert receiver.calls == []
    card = deepcopy(scene.card)
    await asyncio.gather(*(scene.press(card, "mitigate") for _ in range(3)))
    await scene.press(card, "mitigate")
    assert len(receiver.calls) == 1
    [body] = receiver.done.values()
    assert (body["type"], body["service"], body["incident"]) == ("runbook.execute", "checkout", scene.id)
    [action] = await scene.actions()
    assert (action["name"], action["state"], action["recovery"]) == ("flag", "executed", None)
    assert buttons_of(scene.card, "mitigate") == []
    assert "flag per-line on → off" in await scene.say(f"/timeline {scene.id}")


async def test_a_member_can_neither_confirm_nor_run(scene, receiver):
    await offering(scene, receiver)
    assert "needs the commander role" in await scene.click("mitigate", "member")
    assert "needs the commander role" in await scene.say(f"/run {scene.id} flag", "member")
    assert (await scene.actions(), receiver.calls) == ([], [])
    assert "without the commander role" in await scene.say(f"/timeline {scene.id}")


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"services": ["pay*"]}, "it may touch only pay*"),
        ({"environments": ["production"]}, "its environments do not list none"),
        ({"class": "blocked"}, "its class is blocked"),
    ],
)
async def test_a_runbook_stays_within_its_bounds(scene, receiver, changes, why):
    await offering(scene, receiver, **changes)
    answer = await scene.run("flag checkout")
    assert why in text_of(answer)
    assert buttons_of(scene.card, "mitigate") == buttons_of(answer, "mitigate") == []


@pytest.mark.parametrize(("minutes_ago", "title"), [(10.5, "Back"), (50, "Other")])
async def test_the_finding_picks_the_runbook(scene, receiver, clock, minutes_ago, title):
    answers = {"Unrelated": ["cpu"], "Back": ["deployment"], "Other": ["calls-per-request"]}
    await scene.start(runbooks={k.lower(): flag(receiver, title=k, answers=v) for k, v in answers.items()})
    shipped = {
        "service": "checkout",
        "commit": "a" * 40,
        "time": (clock() - timedelta(minutes=minutes_ago)).isoformat(),
    }
    assert (await scene.pawl.post("/v1/deployments", shipped)).status < 300
    await scene.breaks()
    assert len(buttons_of(scene.card, "mitigate")) == 1
    assert f"Confirm: {title}" in scene.shown


async def test_an_irreversible_runbook_waits_for_two_approvers_and_has_no_undo(scene, receiver):
    await offering(scene, receiver, **IRREVERSIBLE)
    assert "then 2 approvals from the approver role. It cannot be undone." in scene.shown
    await scene.click("mitigate")
    assert "flag per-line on → off" in scene.pawl.shown("APR-1")
    for user, calls in (("approver-1", 0), ("approver-1", 0), ("approver-2", 1)):
        await scene.pawl.click(user, "APR-1", "approve")
        await scene.pawl.settle()
        assert len(receiver.calls) == calls
    assert await scene.states() == ["executed"]
    assert buttons_of(scene.card, "undo") == []


@pytest.mark.parametrize("meanwhile", ["/resolve", "/cancel", "wrong", "settings"])
async def test_what_has_been_overtaken_is_not_run_on_approval(scene, receiver, meanwhile):
    await offering(scene, receiver, **IRREVERSIBLE)
    await scene.click("mitigate")
    asked = deepcopy(scene.pawl.card("APR-1"))
    if meanwhile == "wrong":
        await scene.click("hypothesis-wrong", "member")
    elif meanwhile == "settings":
        await scene.start(runbooks={"flag": flag(receiver, **IRREVERSIBLE, webhook={"changes": "more"})})
    else:
        await scene.say(f"{meanwhile} {scene.id} it has passed")
    await scene.pawl.settle()
    for user in ("approver-1", "approver-2"):
        await scene.press(asked, "approve", user)
    assert receiver.calls == []
    assert await scene.states() == ["cancelled" if meanwhile == "/cancel" else "stale"]
    assert buttons_of(scene.pawl.card("APR-1"), "approve") == []


async def test_an_old_copy_of_the_card_does_nothing_once_its_hypothesis_is_wrong(scene, receiver):
    await offering(scene, receiver)
    card = deepcopy(scene.card)
    await scene.click("hypothesis-wrong", "member")
    assert buttons_of(scene.card, "mitigate") == []
    assert "nothing was done" in (await scene.press(card, "mitigate")).lower()
    assert receiver.calls == []


async def test_a_changed_target_is_left_alone_and_the_runbook_is_offered_anew(scene, receiver):
    await offering(scene, receiver)
    receiver.failures = [412]
    await scene.click("mitigate")
    assert (await scene.states(), receiver.done) == (["stale"], {})
    assert "has changed since this was shown" in scene.shown
    await scene.click("mitigate")
    assert await scene.states() == ["stale", "executed"]


async def test_a_failed_call_is_repeated_under_its_key(scene, receiver):
    await offering(scene, receiver)
    receiver.failures = [503, 429]
    await scene.click("mitigate")
    await scene.pawl.until(lambda: receiver.done)
    assert (len(receiver.calls), len(set(receiver.calls))) == (3, 1)


async def test_an_undo_is_shown_first_and_happens_once(scene, receiver):
    await offering(scene, receiver)
    await scene.click("mitigate")
    assert "Reverses “flag per-line on → off”" in scene.shown
    assert "needs the commander role" in await scene.click("undo", "member")
    card = deepcopy(scene.card)
    for _ in range(2):
        await scene.press(card, "undo")
    (key, _), (_, undo) = receiver.done.items()
    assert (undo["type"], undo["undoes"]) == ("runbook.undo", key)
    assert buttons_of(scene.card, "undo") == []
    assert "Confirm: Switch off per-line" in scene.shown
    await scene.judged(mended=False)
    assert "With that undone, the fault is there. Still to try: Switch off per-line." in scene.thread


async def test_a_target_is_one_in_its_environment_whatever_else_the_alerts_name(scene, receiver):
    await scene.start(runbooks={"flag": flag(receiver, environments=["production"])})
    shown = []
    for service, more in (("cart", {}), ("mail", {"cluster": "eu-1"})):
        labels = {"alertname": "Slow", "service": service, "environment": "production", "namespace": "shop"}
        alert = {"status": "firing", "labels": labels | more, "startsAt": scene.pawl.clock().isoformat()}
        [scene.id] = (await scene.pawl.post("/v1/alerts/alertmanager", {"alerts": [alert]})).json["incidents"]
        shown.append(await scene.run("flag checkout"))
    assert "Nothing in this incident points at checkout" in text_of(shown[0])
    for message in shown:
        await scene.press(message, "mitigate")
    [body] = receiver.done.values()
    assert (body["environment"], body["scope"]) == ("production", {"namespace": "shop"})
    assert "was not started again" in await scene.press(shown[1], "mitigate")
    assert "Try again once that can be judged" in text_of(await scene.run("flag checkout"))


async def test_two_incidents_do_not_act_on_one_target_at_once(scene, receiver):
    await offering(scene, receiver)
    first, other = scene.id, await scene.pawl.alert("payments")
    await scene.pawl.settle()
    scene.id = other
    shown = await scene.run("flag checkout")
    scene.id = first
    await scene.click("mitigate")
    scene.id = other
    await scene.press(shown, "mitigate")
    assert f"{first} is acting on The flags of checkout" in scene.shown
    await scene.judged(mended=False)
    again = await scene.run("flag checkout")
    assert f"Warning: {first} changed this target" in text_of(again)
    await scene.press(again, "mitigate")
    assert (await scene.states(), len(receiver.done)) == (["stale", "executed"], 2)


async def test_a_kill_switch_holds_an_action_until_it_is_resumed(scene, receiver):
    await offering(scene, receiver)
    await scene.say("/kill flag it misfires")
    assert "Its kill switch is on" in text_of(await scene.run("flag"))
    await scene.click("mitigate")
    assert (await scene.states(), receiver.calls) == (["held"], [])
    await scene.say("/resume flag")
    await scene.pawl.skip(minutes=1)
    assert await scene.states() == ["executed"]


async def test_run_takes_parameters_as_people_type_them_within_their_bounds(scene, receiver):
    share = {"type": "integer", "minimum": 1, "maximum": 50}
    await offering(scene, receiver, parameters={"share": share}, webhook={"changes": "shed 0 → {share}%"})
    assert "it needs share=, a whole number from 1 to 50" in scene.shown
    for typed, said in {
        "flag share=51": "share must be a whole number from 1 to 50",
        "flag share=5.5": "share must be a whole number",
        "flag shore=5": "no parameter shore",
        "flg": "Did you mean flag?",
        "FLAG on Checkout Share = 7": "shed 0 → 7%",
        "flag checkout to 9": "shed 0 → 9%",
        "flag share:8, service=checkout": "shed 0 → 8%",
    }.items():
        answer = await scene.run(typed)
        assert said in text_of(answer)
    assert receiver.calls == []
    await scene.press(answer, "mitigate")
    assert [body["parameters"] for body in receiver.done.values()] == [{"share": 8}]


class Previewing(Receiver):
    answer = {"changes": [{"what": "[x](http://a.example)", "from": True, "to": False}], "version": "v7"}

    async def receive(self, request):
        if json.loads(await request.read())["type"] == "runbook.plan":
            return web.json_response(self.answer)
        return await super().receive(request)


async def test_a_webhook_can_say_what_would_change_and_is_given_that_version_back(scene):
    async with Previewing() as receiver:
        await offering(scene, receiver, webhook={"changes": "", "preview": True})
        assert "[x](http://a.example) true → false" in scene.shown
        await scene.click("mitigate")
        assert [body["version"] for body in receiver.done.values()] == ["v7"]
        receiver.answer = {"changes": "all of it"}
        assert "the webhook's answer is not a plan" in text_of(await scene.run("flag checkout"))


async def test_the_card_holds_the_largest_plans_and_the_most_actions(scene):
    async with Previewing() as receiver:
        change = {"what": "é" * 80, "from": "a b " * 20, "to": "c d " * 20}
        receiver.answer = {"changes": [change] * 10, "warnings": ["w " * 125] * 3}
        await offering(scene, receiver, webhook={"changes": "", "preview": True})
        for _ in range(20):
            await scene.click("undo" if len(receiver.done) % 2 else "mitigate")
        assert "at most 20 actions" in await scene.click("mitigate")
        assert len(receiver.done) == 20
        assert "/timeline has them" in scene.shown
