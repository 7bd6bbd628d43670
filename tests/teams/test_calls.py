"""A call reaches someone: in its thread, in a thread of its own, or through the fallback webhook."""

import pytest

from bot.demo.channel import CHANNEL_ID, USERS
from bot.demo.channel.content import cards_in
from tests.support.running import text_of
from tests.support.waiting import eventually

RISE = {"severity": 0, "rule": "checkout is down"}


@pytest.fixture
async def pawl(start, receiver):
    return await start(teams={"fallback_webhook": receiver.settings})


async def quiet_incident(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    return incident


def calls_in(pawl):
    return [one for one in pawl.sent() if "rose from Sev3" in text_of(one) and "<at>" in text_of(one)]


async def test_only_a_sev0_or_sev1_falls_back_after_a_minute_once_and_is_still_posted(pawl, teams, receiver):
    teams.admit(CHANNEL_ID, False)
    ids = [await pawl.alert(f"service-{n}", severity=n) for n in range(3)]
    await pawl.skip(seconds=40)
    assert receiver.calls == []
    await pawl.skip(seconds=20)
    told = sorted(receiver.done.values(), key=lambda body: body["severity"])
    assert [(body["incident"], body["people"][0]["name"]) for body in told] == [
        (ids[0], "Commander"),
        (ids[1], "Commander"),
    ]
    await pawl.skip(minutes=2)
    teams.admit(CHANNEL_ID)
    await pawl.skip(seconds=30)
    assert (len(receiver.calls), len(pawl.cards())) == (2, 3)
    assert "fallback webhook" in await pawl.say("member", f"/timeline {ids[0]}")


async def test_what_teams_takes_in_time_does_not_fall_back(pawl, teams, receiver):
    await quiet_incident(pawl)
    teams.fail_next(503, times=4)
    await pawl.alert(**RISE)
    await pawl.alert("search", severity=1)
    await pawl.settle(15)
    await pawl.skip(minutes=2)
    assert (receiver.calls, len(calls_in(pawl))) == ([], 1)


async def test_a_bot_in_no_channel_falls_back_and_tries_a_failing_webhook_again(start, receiver):
    pawl = await start(install=False, teams={"fallback_webhook": receiver.settings})
    receiver.failures += [500, 429]
    await pawl.alert(severity=0, rule="<!channel> [click](https://example.com)")
    await pawl.skip(minutes=1)
    await pawl.settle()
    [body] = receiver.done.values()
    assert (len(receiver.calls), len(set(receiver.calls))) == (3, 1)
    assert "click" in body["text"]
    assert not set("<[") & set(body["text"])


async def test_a_teams_that_hangs_does_not_hold_up_the_fallback(pawl, teams, receiver, clock):
    teams.hang()
    incident = await pawl.alert(severity=0)
    await eventually(lambda: pawl.records.store.rows(f"incident:{incident}", "call/"))
    clock.advance(seconds=61)
    await eventually(lambda: receiver.done)
    assert pawl.sent() == []
    teams.hang(False)
    await pawl.until(lambda: pawl.cards(incident))


async def test_a_call_outlasts_an_outage_longer_than_any_jobs_attempts(pawl, teams, receiver):
    incident = await quiet_incident(pawl)

    async def down(request, proceed):
        teams.fail_next(503)

    teams.interceptor = down
    await pawl.alert(**RISE)
    await pawl.click("commander", incident, "acknowledge")
    for _ in range(35):
        await pawl.settle(0)
        pawl.clock.advance(minutes=5)
    teams.interceptor = None
    await pawl.skip(minutes=1)
    [body] = receiver.done.values()
    assert "checkout is down" in body["text"]
    assert len(calls_in(pawl)) == 1


async def test_a_call_whose_thread_was_deleted_is_still_made(pawl, teams):
    teams.delete(pawl.card(await quiet_incident(pawl))["id"])
    await pawl.alert(**RISE)
    await pawl.settle()
    assert len(calls_in(pawl)) == 1


async def test_a_call_that_its_thread_forbids_starts_another(pawl, teams):
    async def no_replies(request, proceed):
        if request.path.endswith("/activities"):
            teams.fail_next(403, code="NotEnoughPermissions")

    await quiet_incident(pawl)
    teams.interceptor = no_replies
    await pawl.alert(**RISE)
    await pawl.settle(20)
    [call] = calls_in(pawl)
    assert call["thread"] == call["id"]


async def test_if_teams_refuses_the_mentions_the_words_are_posted_and_the_call_falls_back(
    pawl, teams, receiver
):
    async def no_mentions(request, proceed):
        if "<at>" in await request.text():
            teams.fail_next(400)

    teams.interceptor = no_mentions
    incident = await pawl.alert(severity=0)
    await pawl.settle()
    await pawl.skip(minutes=1)
    [said] = map(text_of, pawl.sent())
    assert f"{incident} is Sev0" in said
    assert "Teams refused to mention Commander." in said
    assert {body["incident"] for body in receiver.done.values()} == {incident}


def mentioned(pawl, incident):
    [card] = cards_in(pawl.card(incident)["activity"])
    return {one["mentioned"]["id"]: one["text"] for one in card["msteams"]["entities"]}


async def test_members_given_by_id_get_their_names_and_strangers_a_number(start):
    strangers = [f"f0000000-0000-4000-8000-00000000000{n}" for n in range(2)]
    members = [USERS["approver-1"].object_id, USERS["member"].object_id, *strangers]
    roles = dict.fromkeys(("commander", "approver", "duty-manager"), members)
    pawl = await start(roles=roles)
    await pawl.settle()
    await pawl.stop()
    pawl = await start(install=False, roles=roles)
    incident = await pawl.alert(severity=0)
    await pawl.settle()
    names = ["Approver 1", "Member", "commander 3", "commander 4"]
    assert mentioned(pawl, incident) == {
        id: f"<at>{name}</at>" for id, name in zip(members, names, strict=True)
    }


async def test_a_name_that_teams_would_not_give_is_learnt_when_its_owner_speaks(start, teams):
    async def no_roster(request, proceed):
        if request.method == "GET":
            teams.fail_next(403, code="NotEnoughPermissions")

    teams.interceptor = no_roster
    pawl = await start(roles={"commander": [USERS["member"].object_id]})
    await pawl.say("member", "/help")
    incident = await pawl.alert(severity=0)
    await pawl.settle()
    assert list(mentioned(pawl, incident).values()) == ["<at>Member</at>"]


async def test_people_of_one_name_have_distinct_mentions(start):
    members = [{"id": user.object_id, "name": "On call"} for user in USERS.values()]
    pawl = await start(roles={"commander": members})
    incident = await pawl.alert(severity=0)
    await pawl.settle()
    assert len(set(mentioned(pawl, incident).values())) == len(members)
