"""Whatever Teams refuses, cards flow again when it stops, and only to where they were meant."""

import pytest

from bot.demo.channel import APP_ID, CHANNEL_ID
from bot.demo.channel.activities import bot_account, channel_membership

PRIVATE, SPARE = "19:security@thread.tacv2", "19:spare@thread.tacv2"
ROUTED = {"routes": [{"match": ["vault"], "channel": PRIVATE}]}


def count_tries(teams):
    tries = []

    async def count(request, proceed):
        tries.append(request.method)

    teams.interceptor = count
    return tries


async def lost_channels(pawl):
    return (await pawl.get("/readyz"))["lost_channels"]


@pytest.mark.parametrize(
    ("status", "code", "lost"),
    [
        (403, "BotNotInConversationRoster", 1),
        (403, "BotDisabledByAdmin", 1),
        (403, "ConversationBlockedByUser", 1),
        (404, "ConversationNotFound", 1),
        (403, "NotEnoughPermissions", 0),
        (403, "InvalidBotApiHost", 0),
        (401, "BotNotRegistered", 0),
    ],
)
async def test_the_code_says_whether_a_channel_is_lost_and_one_refusal_mutes_nothing(
    pawl, teams, status, code, lost
):
    teams.fail_next(status, code=code)
    incident = await pawl.alert(severity=3)
    await pawl.settle(0)
    assert await lost_channels(pawl) == lost
    await pawl.settle(5)
    assert (len(pawl.cards(incident)), await lost_channels(pawl)) == (1, 0)


async def test_many_waiting_cards_share_a_few_probes_and_go_when_one_gets_through(pawl, teams):
    teams.admit(CHANNEL_ID, False)
    await pawl.alert("first", severity=3)
    await pawl.settle(0)
    tries = count_tries(teams)
    for n in range(5):
        await pawl.alert(f"service-{n}", severity=3)
    await pawl.settle(70)
    assert 3 <= len(tries) <= 6
    teams.admit(CHANNEL_ID)
    await pawl.settle(40)
    assert len(pawl.cards()) == 6


async def test_an_edit_that_was_refused_is_made_later_on_the_same_card(pawl, teams):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    teams.fail_next(403)
    await pawl.alert(severity=3)
    await pawl.settle(10)
    assert "2 alerts" in pawl.shown(incident)


async def test_a_lost_default_channel_has_a_stand_by_but_never_a_routed_one(start, teams):
    pawl = await start(teams=ROUTED)
    await teams.install(PRIVATE)
    teams.admit(CHANNEL_ID, False)
    incident = await pawl.alert(severity=3)
    await pawl.settle(10)
    assert pawl.sent() == []
    await teams.install(SPARE)
    await pawl.settle()
    assert pawl.card(incident)["channel"] == SPARE


@pytest.mark.parametrize("code", ["BotNotInConversationRoster", "NotEnoughPermissions"])
@pytest.mark.parametrize("fallback", [False, True])
async def test_a_routed_card_and_its_calls_go_elsewhere_only_if_the_route_allows(
    start, teams, fallback, code
):
    pawl = await start(teams={"routes": [ROUTED["routes"][0] | {"fallback": fallback}]})
    await teams.install(PRIVATE)

    async def refuse_private(request, proceed):
        if PRIVATE in request.path + await request.text():
            teams.fail_next(403, code=code)

    teams.interceptor = refuse_private
    await pawl.alert("vault", severity=0)
    await pawl.settle(25)
    await pawl.skip(minutes=11)
    assert {message["channel"] for message in pawl.sent()} == ({CHANNEL_ID} if fallback else set())


async def test_a_posted_card_does_not_move_when_its_private_channel_is_lost(start, teams):
    pawl = await start(teams=ROUTED)
    await teams.install(PRIVATE)
    incident = await pawl.alert("vault", severity=3)
    await pawl.settle()
    teams.admit(PRIVATE, False)
    await pawl.alert("vault", severity=0, rule="vault is sealed")
    await pawl.settle(20)
    teams.admit(PRIVATE)
    await pawl.settle(35)
    assert {message["channel"] for message in pawl.sent()} == {PRIVATE}
    assert "Sev0" in pawl.shown(incident)
    assert "<at>Commander</at>" in "".join(pawl.replies(incident))


async def test_joining_and_leaving_a_private_channel_are_heard(start, teams):
    async def tell(member, added):
        activity = teams.activity(
            "conversationUpdate", "member", **channel_membership(PRIVATE, member, added)
        )
        assert (await teams.send(activity))[0] == 200

    pawl = await start(teams=ROUTED)
    teams.admit(PRIVATE, False)
    incident = await pawl.alert("vault", severity=3)
    await pawl.settle()
    assert await lost_channels(pawl) == 1
    teams.admit(PRIVATE)
    await tell(bot_account(), added=True)
    assert await lost_channels(pawl) == 0
    await pawl.settle()
    assert pawl.card(incident)["channel"] == PRIVATE
    await tell(teams.tenant.user("member").account, added=False)
    assert await lost_channels(pawl) == 0
    await tell(bot_account(), added=False)
    assert await lost_channels(pawl) == 1


async def test_posts_edits_and_replies_say_who_they_are_from(pawl, teams):
    senders = {}

    async def note(request, proceed):
        body = await request.json()
        senders[request.method, "activity" in body] = body.get("activity", body).get("from")

    teams.interceptor = note
    await pawl.alert(severity=3)
    await pawl.settle()
    await pawl.alert(severity=0, rule="checkout is down")
    await pawl.settle()
    assert list(senders.values()) == [{"id": f"28:{APP_ID}"}] * 3
