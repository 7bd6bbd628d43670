"""Answers leave nothing unsaid: words that were not used, secrets that were hidden, text that was typed."""

import json

import pytest

from bot.demo.channel import BOT_ID, USERS
from domain.text import SECRET_HIDDEN
from handlers.commands.table import COMMANDS
from handlers.commands.words import read
from handlers.teams.activity import Activity
from tests.support.running import text_of
from tests.support.shop import investigated

PERSONAL = "call +44 20 7946 0958 or ops@vendor.example about order 4111111111111111"


async def test_incidents_are_filtered_by_the_words_that_follow(pawl):
    for service, severity in (("cart", 1), ("search", 2), ("maps", 2)):
        await pawl.alert(service, severity=severity)
    await pawl.say("commander", "/resolve 3")
    await pawl.say("member", "/ack 2")
    await pawl.settle()
    for words, listed in {
        "": [1, 2],
        "resolved": [3],
        "all": [1, 2, 3],
        "Sev 2": [2],
        "p1, p2": [1, 2],
        "all sev2": [2, 3],
        "for Cart": [1],
        "closed service=maps": [3],
        "mine": [2],
        "unacknowledged": [1],
        "maps": [],
    }.items():
        answer = await pawl.say("member", f"/incidents {words}")
        assert [number for number in (1, 2, 3) if f"INC-{number}" in answer] == listed, words
    answer = await pawl.say("member", "/incidents bananas")
    assert "No open incident matches “bananas”" in answer
    assert "/incidents knows resolved" in answer


async def test_words_that_a_command_does_not_use_are_named(pawl):
    await pawl.alert(severity=3)
    for typed in (
        *("/ack 1", "/status 1", "/status checkout", "/timeline 1", "/review 1", "/stats 7d"),
        *("/silences", "/approvals", "/help", "/help ack", "/assign 1 <at>Approver 1</at>"),
    ):
        assert "did not understand" not in await pawl.say("commander", typed), typed
        assert "did not understand “bananas”" in await pawl.say("commander", f"{typed} bananas"), typed


async def test_every_example_is_understood_whole(pawl):
    await pawl.alert(severity=3)
    for command in COMMANDS:
        assert "did not understand" not in await pawl.say("commander", command.example.replace("42", "1"))


@pytest.mark.parametrize("command", ["/note 1", "/resolve 1", "/declare", "/silence cart 1h"])
async def test_typed_text_is_kept_but_for_secrets_and_its_author_is_told(pawl, command):
    await pawl.alert(severity=3)
    assert SECRET_HIDDEN not in await pawl.say("commander", f"{command} {PERSONAL}")
    assert SECRET_HIDDEN in await pawl.say("commander", f"{command} {PERSONAL} password=hunter2hunter2")
    for shown in ("/timeline 1", "/incidents all", "/silences"):
        await pawl.say("member", shown)
    assert f"{PERSONAL} password=[redacted]" in "".join(map(text_of, pawl.sent()))
    assert "hunter2" not in json.dumps(pawl.sent())


async def test_no_answer_repeats_a_secret(pawl):
    for typed in ("", "/status", "/incidents", "/kill", "/risks", "/approvals", "/query", "resolve with"):
        assert "hunter2" not in await pawl.say("commander", f"{typed} password=hunter2hunter2"), typed


@pytest.mark.parametrize("client", ["click", "submit"])
async def test_a_secret_in_a_cards_input_is_told_in_private(pawl, client):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    press = getattr(pawl.channel, client)
    await press("commander", pawl.card(incident)["id"], "resolve", {"cause": "password=hunter2hunter2"})
    await pawl.settle()
    assert [one["private_to"] for one in pawl.sent() if SECRET_HIDDEN in text_of(one)] == ["commander"]
    assert (await pawl.get("/v1/incidents/1"))["cause"] == "password=[redacted]"


async def test_long_notes_are_whole_or_left_out_and_never_cut(pawl):
    await pawl.alert(severity=3)
    notes = [f"note {number:02} ".ljust(2000, "x") for number in range(20)]
    for note in notes:
        await pawl.say("member", f"/note 1 {note}")
    for command in ("/timeline 1", "/review 1"):
        answer = await pawl.say("member", command)
        shown = [note for note in notes if note[:8] in answer]
        assert len(shown) >= 10
        assert notes[-1] in shown
        assert all(note in answer for note in shown)


async def test_a_review_gives_each_cause_its_own_time(pawl):
    await pawl.alert(severity=3)
    for typed in ("/resolve 1 a full disk", "/reopen 1", "/resolve 1 a lek", "/resolve 1 a leak"):
        await pawl.skip(minutes=10)
        await pawl.say("commander", typed)
    summary = (await pawl.say("member", "/review 1")).partition("Timeline")[0].splitlines()
    [earlier] = [one for one in summary if "a full disk" in one]
    assert earlier.startswith("• Before it reopened, this cause was given after 10 min")
    assert [one for one in summary if one.startswith("• Cause: ")] == ["• Cause: a leak"]
    assert any(one.startswith("• Cause confirmed after 30 min") for one in summary)


async def test_a_review_counts_background_queries_in_one_line(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    review = (await pawl.request("GET", f"/v1/incidents/{incident}/review")).text
    *checks, background = review.partition("## Queries")[2].partition("##")[0].strip().splitlines()
    assert 0 < len(checks) <= len((await pawl.get(f"/v1/incidents/{incident}"))["hypotheses"])
    assert "background queries gathered the evidence" in background


def mention(account, name):
    return {"type": "mention", "text": f"<at>{name}</at>", "mentioned": {"id": account, "name": name}}


ADA = USERS["member"].object_id
REPLY = '<blockquote itemscope="" itemtype="http://schema.skype.com/Reply" itemid="1">'


@pytest.mark.parametrize(
    ("text", "meant", "people"),
    [
        ('<quoted messageId="17"/>\r\n<at>Pawl</at> /ack', "/ack", []),
        ('<at>Pawl</at> <quoted messageId="17"></quoted>/ack<quoted messageId="18"/>', "/ack", []),
        (f"{REPLY}<p>/resolve, <at>Ada</at></p></blockquote><p><at>Pawl</at> /ack</p>", "/ack", []),
        ("<at>Pawl</at> <at>Ops</at> /ack", "/ack", []),
        ("<at>Pawl</at>&nbsp;<at>Ops</at>&nbsp;/ack", "/ack", []),
        ("/ack <at>Pawl</at> <at>Ops</at>", "/ack", []),
        ("<at>Pawl</at> <at>Ops</at> /assign <at>Ada</at> <at>King</at>", "/assign @Ada King", ["Ada King"]),
        ("/assign <at>Ada</at> <at>Pawl</at> <at>Ops</at>", "/assign @Ada", ["Ada"]),
    ],
)
def test_quotations_and_the_bots_name_are_no_part_of_a_command(text, meant, people):
    names = {"Pawl": BOT_ID, "Ops": BOT_ID, "Ada": ADA, "King": ADA}
    entities = [mention(account, name) for name, account in names.items() if name in text]
    entities.append({"type": "quotedReply", "quotedReply": {"messageId": "17"}})
    fields = {"type": "message", "channelId": "msteams", "serviceUrl": "", "conversation": {"id": "c"}}
    said = read(Activity(**fields, recipient={"id": BOT_ID, "name": "Pawl"}, entities=entities, text=text))
    assert (said.text, [person.name for person in said.mentioned]) == (meant, people)
