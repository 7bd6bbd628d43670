"""A call goes on until someone answers."""

from random import Random

import pytest

from bot.demo.channel import USERS
from tests.support.on_call import CHAIN, FIRST, SECOND, calls, chat, mentioned, on_call, pages, rotation
from tests.support.running import buttons_of, text_of


async def press(pawl, user, message):
    reply = await pawl.channel.click(user, message["id"], "acknowledge", bot_url=pawl.bot.url)
    await pawl.settle()
    return text_of(reply)


async def test_an_unanswered_page_reaches_the_second_tier_over_a_restart_and_is_acknowledged_there(
    start, either_store
):
    pawl = await start(**on_call(store=either_store))
    id = await pawl.alert("payments")
    [page] = await pawl.until(lambda: chat(pawl, FIRST))
    assert mentioned(pawl.card(id)) == [FIRST]
    assert page["activity"]["conversation"]["conversationType"] == "personal"
    assert page["activity"]["channelData"] == {"notification": {"alert": True}}
    assert f"parentMessageId={pawl.card(id)['id']}" in str(page)
    assert not chat(pawl, SECOND)
    await pawl.stop()

    route = {"chain": [CHAIN[0], CHAIN[1] | {"wait_minutes": 20}]}
    pawl = await start(**on_call(route, store=either_store))
    if "path" not in either_store:  # Azure's timers take real time, so the step is brought on by a command
        pawl.clock.advance(minutes=5)
        await pawl.say("commander", "/silence search 1h elsewhere")
        await pawl.alert("payments", rule="another")
    await pawl.skip(minutes=5)
    [page] = await pawl.until(lambda: chat(pawl, SECOND))
    assert "Acknowledged by Approver 2" in await press(pawl, SECOND, page)
    await pawl.until(lambda: "Acknowledged by Approver 2" in pages(pawl, FIRST)[0])
    assert not buttons_of(chat(pawl, FIRST)[0], "acknowledge")
    await pawl.skip(hours=2)
    assert calls(pawl, id) == [[SECOND]]


async def test_a_chain_ends_after_its_rounds_and_says_so(start):
    pawl = await start(**on_call())
    id = await pawl.alert("payments")
    await pawl.skip(minutes=4.5)
    assert calls(pawl, id) == []
    for minutes in (0.5, 10, 5, 10, 60):
        await pawl.skip(minutes=minutes)
    assert calls(pawl, id) == [[SECOND], [FIRST], [SECOND]]
    assert "This is the last call" in pawl.replies(id)[-1]
    stats = await pawl.say("member", "/stats")
    assert "Approver 1: 2 pages" in stats
    assert "Approver 2: 2 pages" in stats


@pytest.mark.parametrize(("zone", "at_night"), [("UTC", 1), ("Asia/Tokyo", 0)])
async def test_night_is_the_rotations_own(start, clock, zone, at_night):
    clock.advance(hours=(3 - clock().hour) % 24)
    pawl = await start(**on_call(rotations={"payments": {"time_zone": zone}}))
    await pawl.alert("payments")
    await pawl.settle()
    assert f"Approver 1: 1 page, {at_night} at night" in await pawl.say("member", "/stats")


async def test_a_page_that_cannot_be_delivered_goes_to_the_next_step_at_once(start, teams):
    teams.block(FIRST)
    pawl = await start(**on_call())
    id = await pawl.alert("payments")
    await pawl.settle()
    assert len(chat(pawl, SECOND)) == 1
    assert (
        "Approver 1 could not be paged in their personal chat: they have blocked Pawl. Going on"
        in "".join(pawl.replies(id))
    )


async def test_failures_do_not_use_up_the_rounds(start, teams):
    teams.block(FIRST)
    teams.block(SECOND)
    pawl = await start(**on_call())
    id = await pawl.alert("payments")
    await pawl.settle(10)
    assert calls(pawl, id) == [[SECOND]]
    await pawl.skip(minutes=10)
    assert calls(pawl, id) == [[SECOND], [FIRST], [SECOND]]


async def test_a_member_of_the_team_is_reached_without_the_app(start, teams):
    teams.remove_personal_app(FIRST)
    pawl = await start(**on_call())
    await pawl.alert("payments")
    await pawl.settle()
    assert (len(chat(pawl, FIRST)), len(chat(pawl, SECOND))) == (1, 0)


async def test_a_passing_failure_is_tried_again(start, teams):
    pawl, failures = await start(**on_call()), [502, 429]

    async def fail(request, proceed):
        if USERS[FIRST].chat_id in request.path and failures:
            teams.fail_next(failures.pop(), retry_after=1)

    teams.interceptor = fail
    await pawl.alert("payments")
    await pawl.settle(10)
    assert (len(chat(pawl, FIRST)), len(chat(pawl, SECOND)), failures) == (1, 0, [])


async def test_a_gap_falls_to_the_routes_commanders(start):
    pawl = await start(
        **on_call({"commanders": "duty-manager"}, rotations={"payments": {"start": "2999-01-01"}})
    )
    id = await pawl.alert("payments")
    await pawl.settle()
    assert mentioned(pawl.card(id)) == [FIRST, SECOND]
    assert "Nobody is on call for payments, so duty-manager is called" in pawl.replies(id)[0]
    assert "nobody, so calls go to duty-manager" in await pawl.say("member", "/oncall payments")


async def test_a_silence_holds_the_chain_and_its_end_starts_it_again(start):
    pawl = await start(**on_call())
    await pawl.alert("payments")
    await pawl.settle()
    await pawl.say(FIRST, "/silence payments 1h deploying")
    await pawl.skip(minutes=30)
    assert not chat(pawl, SECOND)
    assert "Silenced" in pages(pawl, FIRST)[0]
    await pawl.skip(minutes=30)
    assert "You are paged" in pages(pawl, FIRST)[1]


async def test_ack_needs_no_id_in_the_personal_chat(start):
    pawl = await start(**on_call())
    id = await pawl.alert("payments")
    await pawl.alert("search")
    await pawl.settle()
    assert f"acknowledged {id}" in await pawl.say(FIRST, "ack", personal=True)


async def test_a_merged_alert_still_pages_its_own_route(start):
    pawl = await start(**on_call())
    kept = await pawl.alert("search", severity=3)
    await pawl.say("commander", f"/merge {await pawl.alert('payments', severity=3)} into {kept}")
    assert await pawl.alert("payments", rule="down") == kept
    await pawl.skip(minutes=5)
    assert calls(pawl, kept) == [[FIRST], [SECOND]]
    assert "is resolved" in await pawl.say(FIRST, f"/resolve {kept}")


async def test_page_pulls_in_another_team_by_its_own_chain_until_one_of_them_answers(start):
    pawl = await start(**on_call())
    id = await pawl.alert("search")
    await pawl.say("commander", f"/ack {id}")
    assert "needs the commander role" in await pawl.say(FIRST, f"/assign {id} me")
    assert "Did you mean tier-2?" in await pawl.say("commander", f"/page {id} teir-2")
    await pawl.say("commander", f"/page {id} Payments: refunds hang")
    assert "already" in await pawl.say("commander", f"/page {id} payments")
    await pawl.say("member", f"/ack {id}")
    await pawl.skip(minutes=5)
    assert "Commander asks for payments: refunds hang" in pages(pawl, FIRST)[0]
    assert "payments (no answer yet)" in pawl.shown(id)
    await press(pawl, SECOND, chat(pawl, SECOND)[0])
    await pawl.skip(hours=1)
    assert calls(pawl, id) == [[FIRST], [SECOND]]
    assert "payments (Approver 2 answered)" in pawl.shown(id)
    assert "Acknowledged by Commander" in pawl.shown(id)
    assert "is assigned" in await pawl.say(FIRST, f"/assign {id} me")


async def test_an_approval_follows_a_chain_too(start, teams):
    chain = [{"who": "payments", "wait_minutes": 5}, {"who": "commander", "wait_minutes": 5}]
    classes = {"reversible": {"role": "payments", "chain": chain, "rounds": 1}}
    pawl = await start(**on_call(approvals={"classes": classes}))
    assert (await pawl.post("/v1/escalations", {"title": "Refund", "details": "Refund 40 EUR"})).status == 202
    await pawl.settle()
    assert "Your approval is needed · Refund" in pages(pawl, FIRST)[0]
    assert "cannot approve" in text_of(await pawl.click("commander", "APR-1", "approve"))
    await pawl.skip(minutes=5)
    assert "Escalated to the commander role" in pages(pawl, "commander")[0]
    await pawl.click("commander", "APR-1", "approve")
    await pawl.settle()
    assert "Approved" in pages(pawl, FIRST)[0]


@pytest.mark.parametrize("seed", range(4))
async def test_in_any_order_of_events_an_unanswered_call_goes_on_and_an_answered_one_stops(start, seed):
    random, settings = (
        Random(seed),
        on_call({"rounds": 100}, rotations={"payments": rotation(FIRST, "member", hours=1)}),
    )
    pawl = await start(**settings)
    id = await pawl.alert("payments", alert_id="0")

    def sent():
        return sum("Paged" in text for key in USERS for text in pages(pawl, key))

    for _ in range(8):
        rule = str(random.randrange(3))
        match random.choice(["fire", "fire", "clear", "ack", "restart", "cover"]):
            case "fire":
                id = (
                    await pawl.alert("payments", alert_id=rule, rule=rule, severity=random.randrange(3)) or id
                )
            case "clear":
                await pawl.alert("payments", alert_id=rule, rule=rule, resolved_at=pawl.clock())
            case "ack":
                await pawl.say("member", f"/ack {id}")
            case "cover":
                await pawl.say("commander", "/cover me 20m payments")
            case "restart":
                await pawl.stop()
                pawl = await start(**settings)
        await pawl.settle(2)
        incident, before = await pawl.get(f"/v1/incidents/{id}"), sent()
        await pawl.skip(minutes=10)
        waiting = incident["state"] == "open" and incident["nudge_at"] is not None
        assert sent() - before == waiting
        assert waiting or incident["state"] != "open" or incident["severity"] > 1


async def test_a_paged_teams_answer_leaves_the_incidents_own_call_going(start):
    pawl = await start(**on_call({"chain": [CHAIN[0], {"who": "commander"}]}))
    id = await pawl.alert("payments")
    await pawl.say(FIRST, f"/page {id} tier-2 help")
    await pawl.settle()
    await press(pawl, SECOND, chat(pawl, SECOND)[0])
    await pawl.skip(minutes=5)
    assert calls(pawl, id) == [[SECOND], ["commander"]]
    other = await pawl.alert("payroll")
    await pawl.settle()
    assert f"/ack {other} for Sev1" in await pawl.say(FIRST, "/ack", personal=True)
    assert "payments: Approver 1" in await pawl.say("member", "who's on call for payroll?")
