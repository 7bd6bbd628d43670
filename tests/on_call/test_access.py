"""A route's people run its incidents and nothing else. A private route shows nothing to others."""

import pytest

from bot.demo.channel import CHANNEL_ID
from handlers.commands.table import COMMANDS
from handlers.registry import BUTTONS
from tests.support.mitigation import Scene, flag
from tests.support.on_call import FIRST, SECOND, on_call, rotation
from tests.support.running import text_of

VAULT = "19:vault@thread.tacv2"
REFUSED = "needs the commander role"
ON_AN_INCIDENT = [
    "assign {} me",
    "severity {} 2",
    "investigate {}",
    "query {} latency",
    "update {} slow",
    "page {} tier-2",
    "cancel {} no",
    "resolve {}",
    "reopen {}",
]


async def test_a_routes_people_run_its_incidents_and_no_others(start):
    pawl = await start(**on_call())
    own, other = await pawl.alert("payments"), await pawl.alert("search")
    for command in ON_AN_INCIDENT:
        assert REFUSED in await pawl.say(FIRST, "/" + command.format(other)), command
        assert REFUSED in await pawl.say("member", "/" + command.format(own)), command
        assert REFUSED not in await pawl.say(FIRST, "/" + command.format(own)), command
    for command in (
        f"merge {own} into {other}",
        f"merge {other} into {own}",
        "kill all now",
        "resume all",
        "demote x",
        "query latency service=search",
        "query latency",
    ):
        assert REFUSED in await pawl.say(FIRST, f"/{command}"), command
    assert REFUSED not in await pawl.say(FIRST, "/query latency service=payments")
    await pawl.post("/v1/escalations", {"title": "Refund", "details": "Refund 40 EUR"})
    assert REFUSED in await pawl.say(FIRST, "/cancel APR-1 no")
    assert REFUSED in text_of(await pawl.click(SECOND, other, "resolve"))
    assert "Resolved by Approver 2" in text_of(await pawl.click(SECOND, own, "resolve"))


async def test_their_silence_holds_only_on_their_routes(start):
    pawl = await start(**on_call())
    assert REFUSED in await pawl.say(FIRST, "/silence search 1h not mine")
    await pawl.say(FIRST, "/silence rule=disk 1h noisy")
    own, other = await pawl.alert("payments", rule="disk"), await pawl.alert("search", rule="disk")
    await pawl.settle()
    assert (len(pawl.cards(own)), len(pawl.cards(other))) == (0, 1)
    await pawl.say("commander", "/silence rule=disk 1h everywhere")
    assert "another stands" in await pawl.say(FIRST, "/unsilence rule=disk")
    assert "a commander must lift it" in await pawl.say(FIRST, "/unsilence rule=disk")
    await pawl.say("commander", "/silence payments 1h theirs")
    assert "no longer silenced" in await pawl.say(FIRST, "/unsilence payments")


async def test_they_may_mitigate_their_own_service_and_not_another_routes(start, clock, tmp_path, receiver):
    settings = on_call(
        {"match": ["checkout", "storefront"]}, [{"match": ["search"]}], incidents={"investigate_up_to": 2}
    )
    runbooks = {"flag": flag(receiver, services=["checkout", "search"])}
    scene = await (await Scene(start, clock, tmp_path / "shop").start(runbooks=runbooks, **settings)).breaks()
    assert "search is not on your route" in await scene.press(
        await scene.run("flag search", FIRST), "mitigate", FIRST
    )
    assert REFUSED in await scene.click("mitigate", "member")
    await scene.click("mitigate", FIRST)
    assert await scene.states() == ["executed"]


@pytest.fixture
async def private(start, teams, receiver):
    """INC-1 is private, and all that is said of it holds the word `breach`."""
    route = {"private": True, "channel": VAULT, "match": ["pay*"]}
    sections = {
        "teams": {"stakeholders_channel": CHANNEL_ID},
        "rotations": {"payments": rotation(FIRST, days=366)},
    }
    sections["incidents"] = {"webhooks": {"all": receiver.settings}, "investigate_up_to": 2}
    pawl = await start(**on_call(route, **sections))
    await teams.install(VAULT)
    await pawl.alert("payments-breach", rule="breach found")
    await pawl.settle()
    for command in (
        "note 1 breach",
        "todo 1 me breach",
        "update 1 breach",
        "silence payouts-breach 1h breach",
        "did 1 breach",
    ):
        await pawl.say(FIRST, f"/{command}", channel=VAULT)
    await pawl.settle()
    return pawl


def said_in_public(pawl):
    return "\n".join(
        text_of(one) for one in pawl.sent() if one["channel"] == CHANNEL_ID and not one["private_to"]
    )


LOOKS = [
    "incidents",
    "incidents all",
    "incidents sev1 payments",
    "silences",
    "todos",
    "todos all",
    "done 1",
    "approvals INC-1",
    "status TODO-1",
    "stats",
    "unsilence payouts-breac",
]


async def test_no_command_or_button_shows_a_private_incident_to_others(private, receiver):
    pawl, other = private, await private.alert("search", severity=3)
    aimed = [f"{one.name} INC-1 x" for one in COMMANDS if one.takes_id]
    for command in (*LOOKS, *aimed):
        assert "breach" not in await pawl.say("member", f"/{command}", personal=True), command
    assert "No incident is open" in await pawl.say("member", "/status payments-breach", personal=True)
    for button in BUTTONS:
        reply = await pawl.channel.click("member", pawl.card(other)["id"], button.verb, {"record": "INC-1"})
        assert "is on a private route" in text_of(reply), button.verb
    assert "breach" not in str(receiver.done) + said_in_public(pawl)
    assert "Acknowledged by Member" in text_of(await pawl.click("member", "INC-1", "acknowledge"))


@pytest.mark.parametrize("user", [FIRST, "commander"])
async def test_its_own_people_see_it_and_the_channel_in_which_they_ask_does_not(private, user):
    for command in (
        "incidents",
        "status 1",
        "timeline 1",
        "review 1",
        "todos",
        "silences",
        "approvals INC-1",
        "status payments-breach",
    ):
        assert "breach" in await private.say(user, f"/{command}"), command
    await private.say(user, "/silence payments-breac 1h typo")
    await private.say(user, "/query 1 latency")
    assert "breach" not in said_in_public(private)


async def test_it_is_not_similar_to_merged_with_or_assigned_to_anything_outside(private):
    pawl = private
    assert "not among its people" in await pawl.say(FIRST, "/assign 1 @Member")
    other = await pawl.alert("search", rule="breach found")
    assert "merges only with" in await pawl.say("commander", f"/merge 1 into {other}")
    await pawl.say(FIRST, "/resolve 1 a leaked key")
    await pawl.settle()
    outside, inside = (
        await pawl.alert("cart", rule="breach found"),
        await pawl.alert("payroll", rule="breach found"),
    )
    await pawl.settle()
    similar = [
        (await pawl.get(f"/v1/incidents/{id}"))["investigation"]["similar"] for id in (outside, inside)
    ]
    assert [[one["id"] for one in found] for found in similar] == [[], ["INC-1"]]


async def test_a_declaration_is_answered_in_private(private):
    await private.say(FIRST, "/declare another breach sev3 payroll")
    assert "another breach" not in said_in_public(private)


@pytest.mark.parametrize(
    "typed", ["pay* 1h deploy", "30 mins deploy", "this for 1h deploy", "INC-1 1h deploy"]
)
async def test_a_silence_takes_a_pattern_or_the_incident(start, typed):
    pawl = await start(**on_call())
    id = await pawl.alert("payments")
    await pawl.settle()
    assert "No recent" not in await pawl.say(FIRST, f"/silence {typed}", pawl.card(id)["id"])
    await pawl.settle()
    assert "Silenced until" in pawl.shown(id)
