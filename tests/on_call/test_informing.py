"""Updates, follow-ups, the review's lead and /help."""

import re

from cards.elements import MAX_BYTES, size_of
from handlers.commands.table import COMMANDS
from tests.support.card_checks import render
from tests.support.mitigation import Scene, flag
from tests.support.on_call import FIRST, calls, on_call
from tests.support.running import text_of

STAKEHOLDERS = "19:stakeholders@thread.tacv2"


async def test_an_update_reaches_the_stakeholders_and_its_lack_is_reminded_of_three_times(start, teams):
    teams.admit(STAKEHOLDERS)
    pawl = await start(**on_call(teams={"stakeholders_channel": STAKEHOLDERS}))
    id, low = await pawl.alert("payments"), await pawl.alert("search", severity=2)
    await pawl.say(FIRST, f"/ack {id}")
    await pawl.skip(minutes=20)
    await pawl.say(FIRST, f"/update {id} Refunds are **slow**; write to help@example.com")
    await pawl.skip(minutes=20)
    [update] = [one for one in pawl.sent() if one["channel"] == STAKEHOLDERS]
    assert "Ongoing · Sev1 · payments degraded" in text_of(update)
    assert "Refunds are **slow**; write to help@example.com" in text_of(update)
    assert "Action." not in str(update)
    teams.delete(update["id"])
    assert calls(pawl, id) == []
    for _ in range(5):
        await pawl.skip(minutes=30)
    assert (calls(pawl, id), pawl.replies(low)) == ([[FIRST]] * 3, [])
    await pawl.say(FIRST, f"/resolve {id}")
    await pawl.settle()
    assert "only by /update" in pawl.replies(id)[-1]


async def test_without_a_channel_an_update_says_that_it_went_nowhere(pawl):
    id = await pawl.alert(severity=3)
    assert "posted nowhere else" in await pawl.say("commander", f"/update {id} All is well")
    assert "Update: All is well" in await pawl.say("member", f"/timeline {id}")


async def test_follow_ups_outlive_their_incident(start):
    pawl = await start(store={"retention_days": 2})
    id = await pawl.alert(severity=3)
    await pawl.settle()
    thread = pawl.card(id)["id"]
    assert f"TODO-1 from {id} is for Approver 1: 500s need an alert" in await pawl.say(
        "member", "/todo @approver-1 500s need an alert", thread
    )
    assert "TODO-2 is for Member" in await pawl.say("member", "/todo me renew the certificate")
    assert "needs a person" in await pawl.say("member", "/todo @Nobody fix it", thread)
    assert "needs some text" in await pawl.say("member", "/todo me", thread)
    assert "1 follow-up from" in await pawl.say("member", "/todos", thread)
    assert "TODO-1" not in await pawl.say("member", "/todos mine")
    await pawl.say("commander", f"/resolve {id}")
    for _ in range(4):
        await pawl.skip(days=1)
    assert (await pawl.request("GET", f"/v1/incidents/{id}")).status == 404
    assert "No incident is recorded" in await pawl.say("member", "/incidents all")
    assert "2 open follow-ups" in await pawl.say("member", "/todos")
    assert "no follow-up TODO-9" in await pawl.say("member", "/done 1, 9")
    assert "TODO-1 is done" in await pawl.say("member", "done todo-1")
    assert "already closed by Member" in await pawl.say("commander", "/done #1")
    await pawl.settle()
    assert "1 open follow-up" in await pawl.say("member", "/todos")


async def test_a_review_leads_with_impact_cause_fix_and_follow_ups(start, clock, tmp_path, receiver):
    scene = await (
        await Scene(start, clock, tmp_path / "shop").start(runbooks={"flag": flag(receiver)})
    ).breaks()
    await scene.click("mitigate")
    await scene.judged(mended=True)
    await scene.say(f"/todo {scene.id} me batch the calls")

    async def review():
        text = (await scene.pawl.request("GET", f"/v1/incidents/{scene.id}/review")).text
        return dict(re.findall(r"## (.+)\n\n((?:.+\n)+)", text))

    assert "Unconfirmed.\n- Pawl's evidence points at checkout" in (await review())["Cause"]
    await scene.say(f"/resolve {scene.id} a call in a loop")
    sections = await review()
    assert (list(sections)[:4], list(sections)[-1]) == (
        ["Impact", "Cause", "What fixed it", "Follow-ups"],
        "Queries",
    )
    assert re.search(r"open for .*from [\d,.]+ ms to [\d,.]+ ms at worst", sections["Impact"], re.S)
    assert sections["Cause"] == "- a call in a loop\n"
    assert "Switch off per-line. Recovered" in sections["What fixed it"]
    assert "TODO-1, Commander, open: batch the calls" in sections["Follow-ups"]


async def test_help_names_every_command_on_one_screen_of_a_phone(pawl, tmp_path):
    card = (await pawl.answer("member", "/help"))["activity"]["attachments"][0]["content"]
    shown = text_of({"body": [one for one in card["body"] if one.get("isVisible", True)]})
    assert {f"/{one.name}" for one in COMMANDS} <= set(shown.split())
    assert size_of(card) < MAX_BYTES
    await render({"help": card}, tmp_path, width=390)
    height = int.from_bytes((tmp_path / "help.png").read_bytes()[20:24])
    assert height < 640
