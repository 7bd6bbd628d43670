"""Stopping a workflow, seeing what is held, dropping some of it, and resuming."""

import asyncio

import pytest

from bot.demo.invoices.stand_in import AUDITOR, respond
from bot.demo.model_server import ModelServer
from domain.action import LONGEST_CALL, Progress
from domain.approval import Approval
from domain.errors import Refused
from domain.people import Person
from tests.runs.test_runs import Draws, body, reread, run
from tests.support.running import buttons_of, text_of
from tests.support.waiting import eventually

OTHER = "another-token-of-some-length"


@pytest.fixture
async def pawl(start, workflow, receiver):
    tokens = {"other": {"secret": OTHER, "scopes": ["workflows:invoices"]}}
    return await start(random=Draws(), tokens=tokens, **workflow(outcome_webhook=receiver.settings))


def paid(receiver):
    return [one["id"] for one in receiver.done.values() if one["type"] == "run.execute"]


async def held_payments(pawl, count, switch="invoices"):
    runs = [await run(pawl, action_class="irreversible") for _ in range(count)]
    await pawl.say("commander", f"/kill {switch} paying twice")
    await pawl.settle()
    for one in runs:
        assert "The kill switch is on" in pawl.shown(one["approval"])
        await pawl.approve(one["approval"])
        await pawl.settle()
    return runs


@pytest.mark.parametrize("switch", ["invoices", "all"])
async def test_a_commander_sees_what_is_held_drops_a_duplicate_and_resumes(pawl, receiver, switch):
    first, duplicate = await held_payments(pawl, 2, switch)
    for command in (f"/kill {switch}", "/autonomy", "/autonomy invoices"):
        listed = await pawl.say("commander", command)
        assert all(f"{one['approval']} {one['decision']} · Held" in listed for one in (first, duplicate))
    assert "role" in await pawl.say("member", "/cancel APR-2 no")
    assert "Nothing was executed" in await pawl.say("commander", "/cancel apr 2 a duplicate")
    resumed = await pawl.say("commander", f"/resume {switch}")
    await pawl.settle(8)
    assert ("APR-1" in resumed, "APR-2" in resumed, paid(receiver)) == (True, False, ["RUN-1"])
    assert (await reread(pawl, duplicate))["outcome"] == "cancelled"
    assert "Cancelled by Commander: a duplicate. Nothing was executed." in pawl.shown("APR-2")
    assert "nothing pending or held" in await pawl.say("commander", "/cancel APR-1 too late")
    assert "Nothing is held" in await pawl.say("commander", "/autonomy")


async def test_an_approval_that_was_held_past_its_time_is_asked_again(pawl, receiver):
    await held_payments(pawl, 1)
    old = {"record": "APR-1", "revision": (await pawl.records.require(Approval, "APR-1")).terms}
    await pawl.skip(days=30)
    await pawl.say("commander", "/resume invoices")
    await pawl.settle(8)
    assert ((await pawl.get("/v1/approvals/APR-1"))["state"], paid(receiver)) == ("pending", [])
    assert "<at>Approver 1</at>" in pawl.replies("APR-1")[-1]
    await pawl.channel.click("approver-1", pawl.card("APR-1")["id"], "approve", old)
    assert (await pawl.get("/v1/approvals/APR-1"))["decisions"] == []
    await pawl.approve("APR-1")
    await pawl.settle()
    assert paid(receiver) == ["RUN-1"]


async def test_a_run_that_needed_nobody_goes_to_a_person_once_it_is_late(pawl, receiver):
    receiver.failures = [429] * 9
    late = await run(pawl)
    await pawl.say("commander", "/kill invoices checking")
    await pawl.skip(hours=2)
    receiver.failures = []
    assert "RUN-1" in await pawl.say("commander", "/resume invoices")
    await pawl.settle(8)
    assert ((await reread(pawl, late))["state"], paid(receiver)) == ("waiting", [])
    assert "Ran out of time" in pawl.shown("APR-1")


async def test_a_refusal_is_not_retried(pawl, receiver):
    receiver.failures = [400]
    failed = await run(pawl)
    assert (failed["outcome"], failed["progress"]["attempts"]) == ("failed", 1)
    assert "the webhook answered 400. Nothing was executed." in pawl.shown("RUN-1")


@pytest.mark.parametrize(("verb", "outcome"), [("happened", "executed"), ("did-not-happen", "cancelled")])
async def test_an_unconfirmed_call_is_unknown_until_a_person_says(pawl, receiver, verb, outcome):
    receiver.failures = [504] * 9
    doubtful = await run(pawl)
    await pawl.say("commander", "/kill invoices checking")
    await pawl.settle(10)
    receiver.failures = []
    assert "may have taken effect" in await pawl.say("commander", "/cancel RUN-1 enough")
    assert (await reread(pawl, doubtful))["progress"]["state"] == "unknown"
    assert "Nothing was executed" not in pawl.shown("RUN-1")
    assert "RUN-1" in await pawl.say("commander", "/autonomy")
    assert "role" in text_of(await pawl.click("member", "RUN-1", f"outcome-{verb}"))
    await pawl.click("commander", "RUN-1", f"outcome-{verb}")
    assert (await reread(pawl, doubtful))["outcome"] == outcome
    assert buttons_of(pawl.card("RUN-1"), f"outcome-{verb}") == []


async def test_a_caller_cancels_its_own_and_no_other(pawl, receiver):
    waiting = await run(pawl, action_class="irreversible")
    escalation = (await pawl.post("/v1/escalations", {"title": "Pay", "workflow": "invoices"})).json["id"]
    for path in ("/v1/runs/RUN-1/cancel", f"/v1/approvals/{escalation}/cancel"):
        assert (await pawl.post(path, {}, token=OTHER)).status == 403
        for _ in range(2):
            reply = await pawl.post(path, {"reason": "no longer needed"})
            assert (reply.status, reply.json["state"]) == (202, "cancelled")
    await pawl.settle()
    assert (await pawl.get(f"/v1/approvals/{waiting['approval']}"))["state"] == "cancelled"
    assert {one["type"] for one in receiver.done.values()} == {"run.cancelled", "approval.cancelled"}
    done = (await pawl.post("/v1/runs", body())).json["id"]
    await pawl.settle()
    assert (await pawl.post(f"/v1/runs/{done}/cancel")).status == 409


async def test_a_rejected_run_and_its_webhook_say_who_and_why(pawl, receiver):
    waiting = await run(pawl, action_class="irreversible")
    await pawl.click("approver-2", waiting["approval"], "reject", reason="Paid last week")
    rejected, [sent] = await reread(pawl, waiting), receiver.done.values()
    for told in (rejected, sent):
        assert (told["rejected_by"]["name"], told["rejection_reason"]) == ("Approver 2", "Paid last week")


async def test_an_escalation_without_a_webhook_is_not_said_to_be_carried_out(pawl):
    await pawl.post("/v1/escalations", {"title": "Fail over"})
    await pawl.settle()
    await pawl.click("approver-1", "APR-1", "approve")
    await pawl.settle()
    assert pawl.shown("APR-1").endswith("The caller may act.")


async def test_one_cancel_takes_several_ids_and_an_id_in_the_reason_is_only_named(pawl, receiver):
    await held_payments(pawl, 3)
    await pawl.say("commander", "/cancel APR-2, and run 3 copies of APR-1")
    assert "APR-1 " in (resumed := await pawl.say("commander", "/resume invoices"))
    assert ("Released" in resumed, "/cancel" in resumed) == (True, False)
    await pawl.settle(8)
    assert paid(receiver) == ["RUN-1"]
    assert "whole id" in await pawl.say("commander", "/cancel 2 a duplicate")


async def test_a_cancelled_payment_that_happened_is_headed_executed_and_the_first_answer_stands(
    pawl, receiver
):
    receiver.failures = [500] * 9
    await pawl.approve((await run(pawl, action_class="irreversible"))["approval"])
    await pawl.settle()
    assert "an earlier call may have taken effect" in await pawl.say("commander", "/kill invoices")
    receiver.failures = []
    await pawl.say("commander", "/cancel APR-1 stop")
    await pawl.settle()
    card, [data] = pawl.card("APR-1"), buttons_of(pawl.card("APR-1"), "outcome-did-not-happen")
    await pawl.click("approver-1", "APR-1", "outcome-happened")
    second = await pawl.channel.click("approver-2", card["id"], "outcome-did-not-happen", data)
    await pawl.settle()
    assert "Approver 1 found that it had happened" in text_of(second)
    assert pawl.shown("APR-1").startswith("Executed, though cancelled")


def test_nobody_can_say_that_a_call_did_not_happen_while_it_is_under_way(clock):
    progress, commander = Progress(), Person(id="c", name="Commander")
    progress.begin_call(clock())
    progress.end("cancelled", clock())
    with pytest.raises(Refused, match="still under way"):
        progress.record_outcome(False, commander, clock())
    progress.record_outcome(False, commander, clock() + LONGEST_CALL)
    assert progress.state == "cancelled"


async def test_an_unattended_run_of_unknown_outcome_calls_the_commanders(pawl, receiver):
    receiver.failures = [504, 400]
    await run(pawl)
    await pawl.settle()
    assert "<at>Commander</at>" in pawl.replies("RUN-1")[-1]


async def test_a_workflow_is_shown_stopped_under_either_switch(pawl):
    await pawl.say("commander", "/kill all freeze")
    assert (await pawl.get("/v1/workflows/invoices"))["kill_switch"]
    assert "off" not in await pawl.say("commander", "/autonomy invoices")
    await pawl.say("commander", "/kill invoices too")
    await pawl.say("commander", "/resume all")
    await pawl.settle()
    assert not any("runs again" in text_of(message) for message in pawl.sent())


async def test_a_run_cancelled_during_its_audit_and_its_ratchet_agree(start, workflow):
    asked, answer = asyncio.Event(), asyncio.Event()

    async def slow_auditor(request):
        if request.model == AUDITOR:
            asked.set()
            await answer.wait()
        return respond(request)

    async with ModelServer(slow_auditor) as slow:
        pawl = await start(**workflow(auditor={"url": slow.url}))
        await pawl.post("/v1/runs", body())
        await asked.wait()
        await pawl.post("/v1/runs/RUN-1/cancel", {})

        async def counted():
            return (await pawl.get("/v1/runs/RUN-1"))["ratchet"]

        await eventually(counted)
        answer.set()
        await pawl.settle()
    audits = (await pawl.get("/v1/workflows/invoices"))["audits"]
    assert ((await pawl.get("/v1/runs/RUN-1"))["verdict"], audits) == (None, 0)
