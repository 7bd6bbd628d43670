"""What is refused at the door, who the requester is, and what a voter is told."""

import json

import pytest

from bot.demo.alerts import azure_alert
from bot.demo.channel import USERS
from tests.formats.kept import sections
from tests.support.running import buttons_of, text_of

ONE = USERS["approver-1"]
RUN = {"workflow": "invoices", "task": "Invoice 7"}


@pytest.fixture
async def pawl(start, receiver):
    return await start(**sections(receiver.settings["url"], receiver.settings))


async def ask(pawl, **fields):
    reply = await pawl.post("/v1/escalations", {"title": "Fail over", **fields})
    assert reply.status == 202, reply.text
    await pawl.until(lambda: pawl.cards(reply.json["id"]))
    return reply.json["id"]


async def test_a_request_that_can_never_reach_its_quorum_is_refused(pawl):
    await pawl.say("approver-1", "/help")
    for path, body in (("/v1/escalations", {"title": "Fail over"}), ("/v1/runs", RUN)):
        for who in (ONE.object_id, ONE.id, "Approver 1 <a.one@example.com>"):
            reply = await pawl.post(path, body | {"action_class": "irreversible", "requested_by": who})
            assert reply.status == 422
            assert "2 approvals, and the role 'approver' has 1 member besides" in reply.json["detail"]
    assert await ask(pawl, action_class="irreversible", requested_by="deploy-agent") == "APR-1"


async def test_a_second_role_can_make_up_the_quorum(start):
    pawl = await start(approvals={"classes": {"irreversible": {"escalate_to": "commander"}}})
    assert await ask(pawl, action_class="irreversible", requested_by=ONE.object_id) == "APR-1"


@pytest.mark.parametrize("number", ["1e999", "-1E+999", "NaN", "Infinity", "-Infinity", "9" * 400 + ".5"])
async def test_a_number_that_is_not_finite_is_refused_by_name(pawl, number):
    for path, body, field in (
        (
            "/v1/escalations",
            {"title": "Pay", "details": {"lines": [1, {"amount": "?"}]}},
            "details.lines.1.amount",
        ),
        ("/v1/runs", RUN | {"proposal": {"decision": "?", "confidence": 1}}, "proposal.decision"),
        ("/v1/risks/healthcare", {"operation": "ADD", "after": {"beds": "?"}}, "after.beds"),
        ("/v1/escalations", "?", "body"),
    ):
        reply = await pawl.request("POST", path, data=json.dumps(body).replace('"?"', number))
        assert (reply.status, reply.json["detail"].partition(": must be a finite")[0]) == (422, field)
    assert "NaN, 1e999" in pawl.shown(await ask(pawl, details={"seen": "NaN, 1e999", "most": 1e308}))


@pytest.mark.parametrize(("number", "text"), [("1e999", "Infinity"), ("NaN", "NaN")])
async def test_an_alert_is_not_lost_over_such_a_number(pawl, number, text):
    alert = azure_alert("checkout", fired_at=pawl.clock())
    alert["data"]["essentials"]["description"] = "?"
    reply = await pawl.request(
        "POST", "/v1/alerts/azure-monitor", data=json.dumps(alert).replace('"?"', number)
    )
    await pawl.settle()
    assert text in pawl.shown(reply.json["incidents"][0])


@pytest.mark.parametrize(
    "who",
    [
        "Approver 1 <a.one@example.com>",
        '"Approver 1" (a.one@example.com)',
        "A. One <approver.1@example.com>",
        "<at>Approver 1</at>",
        f"8:orgid:{ONE.object_id}",
        ONE.id,
    ],
)
async def test_the_requester_cannot_approve_however_they_are_named(pawl, who):
    approval = await ask(pawl, requested_by=who)
    assert "own request" in text_of(await pawl.click("approver-1", approval, "approve"))
    assert "Nothing for Approver 1" in await pawl.say("approver-1", "/approvals")
    assert "Approved by Approver 2" in text_of(await pawl.click("approver-2", approval, "approve"))


async def test_a_known_requester_is_shown_by_name_also_after_a_restart(pawl, start):
    await pawl.say("approver-1", "/help")
    await pawl.stop()
    pawl = await start()
    for who, shown in (
        (ONE.object_id.upper(), ONE.name),
        (ONE.id, ONE.name),
        ("deploy-agent", "deploy-agent"),
    ):
        card = pawl.shown(await ask(pawl, requested_by=who))
        assert f"Requested by: {shown}\n" in card
        assert ("<at>Approver 1</at>" in card) == (shown != ONE.name)


async def test_a_second_approve_and_a_rejection_that_comes_too_late_get_a_word(pawl):
    approval = await ask(pawl, action_class="irreversible")
    [data] = buttons_of(pawl.card(approval), "approve")

    async def press(user, verb, **inputs):
        return text_of(await pawl.channel.click(user, pawl.card(approval)["id"], verb, data | inputs))

    await press("approver-1", "approve")
    assert await press("approver-1", "approve") == (
        "You have already approved APR-1, and one person counts once. It needs 1 more approval."
    )
    await press("approver-2", "approve")
    assert await press("approver-1", "reject", reason="Wrong region") == (
        "Your rejection came too late and was not counted: "
        "APR-1 was already approved by Approver 1 and Approver 2."
    )
    assert (await pawl.get("/v1/approvals/APR-1"))["state"] == "approved"


async def test_a_secret_masked_in_a_title_gets_the_notice(pawl):
    shown = pawl.shown(await ask(pawl, title="Set password=hunter2hunter2 on the replica"))
    assert "hunter2" not in shown
    assert "looks like a secret" in shown
    assert "looks like a secret" not in pawl.shown(await ask(pawl))
