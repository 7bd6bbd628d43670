"""/approvals: what one person can still decide."""

import asyncio
import re
from datetime import datetime

import pytest

from bot.demo.channel import USERS
from bot.demo.channel.content import cards_in
from domain.approval import Action, Approval, ApprovalPolicy, Ask
from store.contract import FORMAT
from tests.formats import kept
from tests.support.card_checks import render
from tests.support.running import buttons_of, text_of

TEXT = "application/vnd.microsoft.activity.message"
CLASSES = {
    "soon": {"deadline_minutes": 10},
    "command": {"role": "commander"},
    "handed-on": {"deadline_minutes": 300, "escalate_to": "commander", "escalate_minutes": 20},
}


@pytest.fixture
async def pawl(start):
    return await start(approvals={"classes": CLASSES})


async def ask(pawl, count=1, **fields):
    for _ in range(count):
        reply = await pawl.post("/v1/escalations", {"title": "Fail over the orders database", **fields})
        assert reply.status == 202, reply.text
    await pawl.until(lambda: pawl.cards(reply.json["id"]))


def listed(shown):
    return [int(n) for n in re.findall(r"^APR-(\d+)  ", shown, re.M)]


async def press(pawl, user, message, verb, nth=0):
    """Returns the click's reply and the messages that followed it."""
    await pawl.settle()
    before = len(pawl.sent())
    reply = await pawl.channel.click(user, message["id"], verb, buttons_of(message, verb)[nth])
    await pawl.settle()
    return reply, pawl.sent()[before:]


async def test_it_lists_what_i_can_still_decide_nearest_deadline_first(pawl):
    await ask(pawl, action_class="irreversible")
    await ask(pawl, requested_by=USERS["approver-1"].object_id)
    await ask(pawl, action_class="command")
    await ask(pawl, action_class="handed-on")
    await ask(pawl, action_class="soon")
    await ask(pawl)
    await pawl.click("approver-1", "APR-1", "approve")
    await pawl.click("approver-1", "APR-6", "reject", reason="No")

    mine = await pawl.say("approver-1", "/approvals")
    assert listed(mine) == [5, 4]
    assert "2 approvals for Approver 1" in mine
    assert "3 more pending for others" in mine
    assert listed(await pawl.say("approver-2", "approvals")) == [5, 1, 2, 4]
    assert listed(await pawl.say("commander", "/approvals")) == [3]
    assert "Nothing for Member" in await pawl.say("member", "/approvals")
    assert listed(await pawl.say("member", "/approvals all")) == [5, 1, 2, 3, 4]

    await pawl.skip(minutes=21)
    assert listed(await pawl.say("commander", "/approvals")) == [3, 4]


async def test_paging_in_a_channel_neither_shows_nor_replaces_anothers_inbox(pawl):
    await ask(pawl, 11)
    await ask(pawl, requested_by="Approver 2")
    first = await pawl.answer("approver-1", "/approvals")
    assert listed(text_of(first)) == [*range(1, 11)]

    for user, rest in (("approver-1", [11, 12]), ("approver-2", [11]), ("member", [])):
        reply, [page] = await press(pawl, user, first, "inbox")
        assert (reply["type"], page["private_to"], listed(text_of(page))) == (TEXT, user, rest)
    await pawl.channel.submit("approver-2", first["id"], "inbox")
    await pawl.settle()
    page = pawl.sent()[-1]
    assert (page["private_to"], listed(text_of(page))) == ("approver-2", [11])

    reply, followed = await press(pawl, "approver-2", page, "inbox")
    assert (listed(text_of(reply)), followed) == ([*range(1, 11)], [])
    for typed in ("2", "page 2", "p2", "all 2", "Page 2 ALL", "page 99"):
        shown = await pawl.say("approver-1", f"/approvals {typed}")
        assert (listed(shown), "not understand" in shown) == ([11, 12], False)
    assert "did not understand “soon”" in await pawl.say("approver-1", "/approvals soon")
    assert "APR-12 · Pending" in await pawl.say("approver-1", "/approvals 12")


@pytest.mark.parametrize("where", [{}, {"personal": True}, {"targeted": True}])
async def test_a_row_opens_the_whole_card_where_i_decide(pawl, where):
    await ask(pawl, details="step " * 3000 + "and last, drop the replica")
    inbox = await pawl.answer("approver-1", "/approvals", **where)
    assert not buttons_of(inbox, "approve")

    _, [copy] = await press(pawl, "approver-1", inbox, "open")
    assert copy["private_to"] == "approver-1"
    assert "and last, drop the replica" in text_of(copy)
    assert "<at>" not in str(copy), "opening a card calls nobody"
    reply, _ = await press(pawl, "approver-1", copy, "approve")
    assert "Approved by Approver 1" in text_of(reply)
    assert "Approved by Approver 1" in pawl.shown("APR-1")


async def test_microsofts_renderer_draws_it_on_a_phone(pawl, tmp_path):
    await ask(pawl, title="Refund [order](https://example.com) " + "7 " * 200, action_class="soon")
    await ask(pawl, 10, details={"to": "westeurope"}, requested_by=USERS["commander"].object_id)
    typed = {"inbox": "/approvals", "last": "/approvals all 2", "copy": "/approvals APR-2"}
    cards = {
        name: cards_in((await pawl.answer("approver-1", text))["activity"])[0] for name, text in typed.items()
    }
    for drawn in (await render(cards, tmp_path, width=360)).values():
        assert not drawn.errors
        assert drawn.links
        assert all(url.startswith("https://teams.microsoft.com/l/") for url in drawn.links)


async def test_it_reads_one_page_of_records_however_many_are_pending(pawl, monkeypatch):
    monkeypatch.setattr(Approval, "card_priority", None)  # Teams would take an hour over their cards
    asked = Ask(owner="escalation", title="Pay", action=Action(name="Pay"))
    policies = [ApprovalPolicy(deadline_minutes=5000 - number) for number in range(2000)]
    await asyncio.gather(*(pawl.bot.services.approvals.request(asked, one, None) for one in policies))
    await pawl.settle(0)
    read, get = [], pawl.records.store.get

    async def counting(partition, key):
        read.append(partition)
        return await get(partition, key)

    monkeypatch.setattr(pawl.records.store, "get", counting)
    shown = await pawl.say("approver-1", "/approvals")
    assert "2,000 approvals" in shown
    assert listed(shown) == [*range(2000, 1990, -1)]
    assert sum(one.startswith("approval:") for one in read) == 10


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
async def test_approvals_that_an_earlier_release_stored_are_listed(start, tmp_path, clock, receiver, number):
    old = kept.read(kept.FOLDER / f"{number}.json.gz")
    await kept.load(old, {"path": tmp_path / "pawl.db"})
    clock.advance(seconds=(datetime.fromisoformat(old["written_at"]) - clock()).total_seconds())
    pawl = await start(**kept.sections(receiver.settings["url"], receiver.settings))
    for _ in range(2):
        assert sorted(listed(await pawl.say("approver-2", "/approvals"))) == [1, 2, 3]


async def test_an_approval_that_is_asked_again_returns_to_the_inbox_of_who_approved_it(start, receiver):
    pawl = await start(workflows={"ops": {"outcome_webhook": receiver.settings}})
    await ask(pawl, workflow="ops")
    await pawl.say("commander", "/kill ops")
    await pawl.click("approver-1", "APR-1", "approve")
    assert listed(await pawl.say("approver-1", "/approvals")) == []
    await pawl.skip(minutes=61)
    await pawl.say("commander", "/resume ops")
    await pawl.skip(minutes=1)
    assert listed(await pawl.say("approver-1", "/approvals")) == [1]
