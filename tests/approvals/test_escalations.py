import asyncio
import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.channel import USERS
from cards import draw
from domain.approval import Action, Approval, Decision
from domain.people import Person
from tests.support.card_checks import assert_valid, render
from tests.support.running import buttons_of, text_of

PRIVATE = "application/vnd.microsoft.activity.message"


@pytest.fixture
def ops(receiver):
    classes = {"irreversible": {"deadline_minutes": 30, "escalate_to": "commander"}}
    return {"workflows": {"ops": {"outcome_webhook": receiver.settings, "classes": classes}}}


@pytest.fixture
async def pawl(start, ops):
    return await start(**ops)


async def escalate(pawl, **fields):
    reply = await pawl.post("/v1/escalations", {"title": "Fail over", "workflow": "ops", **fields})
    assert reply.status == 202, reply.text
    await pawl.until(lambda: pawl.cards(reply.json["id"]))
    return reply.json["id"]


async def read(pawl, approval):
    await pawl.settle()
    return await pawl.get(f"/v1/approvals/{approval}")


async def test_the_card_shows_the_action_and_two_approvals_carry_it_out(pawl, receiver):
    details = {"database": "orders", "notify": "owner@example.com", "password": "hunter2hunter2"}
    approval = await escalate(pawl, details=details, action_class="irreversible")
    shown = pawl.shown(approval)
    assert all(
        text in shown
        for text in ('"database": "orders"', "owner@example.com", "0 of 2", "Deadline", "<at>Approver 2</at>")
    )
    assert "hunter2" not in shown

    for told in ("Approved by Approver 1", "already approved"):
        assert told in text_of(await pawl.click("approver-1", approval, "approve"))
    assert ((await read(pawl, approval))["state"], receiver.calls) == ("pending", [])
    await pawl.click("approver-2", approval, "approve")
    record = await read(pawl, approval)

    assert (record["state"], record["execution"], len(record["decisions"])) == ("approved", "done", 2)
    [outcome] = receiver.done.values()
    assert (outcome["state"], outcome["action"]["arguments"]) == ("approved", {"details": details})
    assert not buttons_of(pawl.card(approval), "approve")


async def test_only_text_is_enough(pawl):
    reply = await pawl.post("/v1/escalations", {"text": "Refund order 7?\nIt came broken."})
    await pawl.settle()
    assert "It came broken." in pawl.shown(reply.json["id"])


async def test_one_rejection_with_a_reason_ends_it(pawl, receiver):
    approval = await escalate(pawl, action_class="irreversible")
    await pawl.click("approver-1", approval, "approve")
    for blank in ({}, {"reason": " \n"}, {"reason": None}):
        assert "needs a reason" in text_of(await pawl.click("approver-2", approval, "reject", **blank))
    await pawl.click("approver-2", approval, "reject", reason="Wrong region")
    assert (await read(pawl, approval))["state"] == "rejected"
    assert "Wrong region" in pawl.shown(approval)
    assert [outcome["state"] for outcome in receiver.done.values()] == ["rejected"]


async def test_a_rejections_reason_is_kept_but_for_secrets(pawl):
    approval = await escalate(pawl)
    reason = "Call +44 20 7946 0958 or ops@vendor.example about order 4111111111111111, password="
    await pawl.click("approver-1", approval, "reject", reason=f"{reason}hunter2")
    assert f"{reason}[redacted]" in str(await read(pawl, approval))
    assert f"{reason}[redacted]" in pawl.shown(approval)


@pytest.mark.parametrize(
    "requester", [USERS["approver-1"].object_id.upper(), "approver-1", "approver.1@example.com"]
)
async def test_outsiders_and_the_requester_are_told_privately_and_recorded(pawl, requester):
    approval = await escalate(pawl, requested_by=requester)
    for user, why in (("member", "approver role"), ("approver-1", "own request")):
        reply = await pawl.click(user, approval, "approve")
        assert (reply["type"], why in reply["value"]) == (PRIVATE, True)
    await pawl.channel.submit("member", pawl.card(approval)["id"], "approve")
    record = await read(pawl, approval)
    assert (record["state"], record["decisions"]) == ("pending", [])
    assert [e["by"]["name"] for e in record["events"] if e["type"] == "refused"] == [
        "Member",
        "Approver 1",
        "Member",
    ]
    assert [message["private_to"] for message in pawl.sent()] == [None, "member"]


async def test_a_click_on_other_terms_decides_nothing_and_returns_the_current_card(pawl):
    small, large = await escalate(pawl, details="5 EUR"), await escalate(pawl, details="5,000 EUR")
    reply = await pawl.click("approver-1", small, "approve", record=large)
    assert "5,000 EUR" in text_of(reply)
    assert (await read(pawl, large))["decisions"] == []


async def test_reminder_escalation_and_expiry_survive_restarts_and_execute_nothing(
    start, ops, either_store, receiver
):
    pawl = await start(store=either_store, **ops)
    approval = await escalate(pawl, action_class="irreversible")
    await pawl.click("approver-1", approval, "approve")
    [data] = buttons_of(pawl.card(approval), "approve")
    for expected in ("<at>Approver 2</at>", "<at>Commander</at>"):
        await pawl.stop()
        pawl = await start(store=either_store, **ops)
        await pawl.skip(minutes=10)
        await pawl.until(
            lambda p=pawl, mention=expected: any(mention in text for text in p.replies(approval))
        )
    assert "Approver 1" not in "".join(pawl.replies(approval))

    pawl.clock.advance(minutes=10)
    late = await pawl.channel.click("approver-2", pawl.card(approval)["id"], "approve", data)
    assert "Expired" in text_of(late)
    await pawl.until(lambda: receiver.done)
    assert [outcome["state"] for outcome in receiver.done.values()] == ["expired"]


async def test_the_second_role_decides_only_once_called_in(pawl):
    approval = await escalate(pawl, action_class="irreversible")
    assert (await pawl.click("commander", approval, "approve"))["type"] == PRIVATE
    await pawl.skip(minutes=21)
    await pawl.click("commander", approval, "approve")
    assert len((await read(pawl, approval))["decisions"]) == 1
    await pawl.skip(minutes=10)
    assert (await read(pawl, approval))["state"] == "expired"


@pytest.mark.parametrize(
    "verbs", [["approve"], ["approve", "approve", "reject"]], ids=["repeated", "opposing"]
)
async def test_fifty_clicks_on_two_replicas_give_one_outcome(start, ops, either_store, receiver, verbs):
    replicas = [await start(store=either_store, **ops) for _ in range(2)]
    approval = await escalate(replicas[0], action_class="irreversible")
    pick = random.Random(3).choice
    await asyncio.gather(
        *(pick(replicas).click(pick(list(USERS)), approval, pick(verbs), reason="No") for _ in range(50))
    )
    await replicas[0].until(lambda: receiver.done)
    await replicas[1].settle()
    record = await read(replicas[0], approval)
    assert [e["type"] for e in record["events"] if e["type"] in ("approved", "rejected")] == [record["state"]]
    assert (len(receiver.calls), [one["state"] for one in receiver.done.values()]) == (1, [record["state"]])


async def test_a_failed_execution_shows_and_is_retried_under_one_key(pawl, receiver):
    receiver.failures = [500, 429, 503, 408]
    approval = await escalate(pawl)
    await pawl.click("approver-1", approval, "approve")
    await pawl.settle(2)
    assert "Retrying. After" in pawl.shown(approval)
    await pawl.settle(20)
    assert "The caller has been told" in pawl.shown(approval)
    assert (len(receiver.calls), len(set(receiver.calls))) == (5, 1)


async def test_the_kill_switch_holds_an_approved_action(pawl, receiver):
    approval = await escalate(pawl)
    await pawl.say("commander", "/kill ops checking")
    await pawl.click("approver-1", approval, "approve")
    await pawl.skip(minutes=50)
    assert ("Held by the kill switch" in pawl.shown(approval), receiver.calls) == (True, [])
    await pawl.say("commander", "/resume ops")
    assert (await read(pawl, approval))["execution"] == "done"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "title"),
        ({"title": "t", "workflow": "unknown"}, "workflow"),
        ({"title": "t", "action_class": "unknown"}, "action_class"),
        ({"title": "t", "callback_url": "http://127.0.0.1:1/"}, "callback_url"),
        ({"title": "t", "details": "x" * 30_000}, "details"),
    ],
)
async def test_a_bad_request_names_its_field(pawl, body, field):
    reply = await pawl.post("/v1/escalations", body)
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, field)


async def test_an_idempotency_key_gives_one_approval(pawl):
    send = [
        pawl.post("/v1/escalations", {"text": "Go?"}, headers={"Idempotency-Key": "k"}) for _ in range(10)
    ]
    assert {reply.json["id"] for reply in await asyncio.gather(*send)} == {"APR-1"}
    assert "APR-1  Go?" in await pawl.say("member", "/approvals all")


NOW = datetime(2026, 3, 1, tzinfo=UTC)


def approval_of(text="Pay", **fields):
    action = Action(name="pay", arguments={"task": text})
    base = {"owner": "run", "title": text[:500], "action": action, "roles": ["approver"], "quorum": 2}
    return Approval(id="APR-1", created_at=NOW, deadline=NOW, **base | fields)


def decision(who, choice="approve", reason=""):
    return Decision(by=Person(id=str(who), name=f"Approver {who}"), choice=choice, reason=reason, at=NOW)


@given(st.integers(1, 4), st.lists(st.tuples(st.integers(0, 4), st.sampled_from(["approve", "reject"]))))
def test_approved_means_a_quorum_of_different_people_and_no_rejection(quorum, votes):
    approval, cast = approval_of(quorum=quorum), []
    for who, choice in votes:
        if approval.state == "pending":
            approval.count(decision(who, choice))
            cast.append((who, choice))
    rejected = any(choice == "reject" for _, choice in cast)
    assert (approval.state == "rejected") == rejected
    assert (approval.state == "approved") == (not rejected and len({who for who, _ in cast}) >= quorum)


async def test_every_state_of_the_card_is_valid_and_renders():
    hostile = "[x](https://evil.example) {{TIME(2020-01-01T00:00:00Z)}}"
    people = [Person(id=str(n), name=hostile) for n in range(30)]
    ended = {"ended_at": NOW, "decisions": [decision(1)]}
    states = [
        approval_of(hostile, approvers=people, context={"Rationale": hostile}),
        approval_of(executes=False, roles=["approver", "commander"]),
        approval_of(
            "x" * 21_900,
            action=Action(name="pay", arguments={"task": "x" * 21_900, "decision": "y" * 2000}),
            approvers=people,
            context=dict.fromkeys("abcd", "z" * 2000),
            decisions=[decision(n, reason="r" * 2000) for n in range(9)],
        ),
        *(
            approval_of(state=state, why="It cleared.", **ended)
            for state in ("rejected", "expired", "stale", "cancelled")
        ),
        *(
            approval_of(state="approved", execution=one, **ended)
            for one in ("waiting", "held", "retrying", "failed", "done")
        ),
    ]
    cards = {str(n): draw(one) for n, one in enumerate(states)}
    for card in cards.values():
        assert_valid(card)
    rendered = await render(cards)
    assert [one.errors + one.links for one in rendered.values()] == [[]] * len(cards)
    assert hostile in rendered["0"].text
    assert "x" * 21_900 in rendered["2"].text
