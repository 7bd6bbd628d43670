"""Runs whose caller acts, what a webhook answers, and classes that the settings fix."""

import pytest
from aiohttp import web

from bot.demo.receiver import Receiver

TASK = {"workflow": "invoices", "task": "- Fuel: 80.00\nTotal: 80.00", "action_class": "reversible"}


async def test_the_caller_is_told_when_it_may_act_and_needs_no_confidence(start, workflow):
    pawl = await start(**workflow(actor=None, action_webhook=None))
    good = (
        await pawl.post(
            "/v1/runs?wait=20", TASK | {"proposal": {"decision": "Book 80.00"}, "metadata": {"n": 1}}
        )
    ).json
    assert (good["advice"], good["verdict"], good["confidence"], good["metadata"]) == (
        "act",
        "pass",
        None,
        {"n": 1},
    )
    await pawl.post("/v1/runs", TASK | {"proposal": {"decision": "Book 99.00"}, "deadline_seconds": 60})
    await pawl.settle()
    assert (await pawl.get("/v1/runs/RUN-2"))["advice"] == "wait"
    await pawl.say("commander", "/kill invoices stop")
    assert (await pawl.get("/v1/runs/RUN-1"))["advice"] == "wait"
    await pawl.say("commander", "/resume invoices")
    await pawl.skip(hours=2)
    assert [(one["state"], one["advice"]) for one in (await pawl.get("/v1/runs"))["items"]] == [
        ("expired", "stop"),
        ("executed", "stop"),
    ]


async def test_where_pawl_acts_a_confidence_is_still_needed(start, workflow):
    pawl = await start(**workflow())
    reply = await pawl.post("/v1/runs", TASK | {"proposal": {"decision": "Book 80.00"}})
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, "proposal.confidence")


@pytest.mark.parametrize(
    ("answer", "kept"),
    [(b'{"entry": 7}', {"entry": 7}), (b"ok \xff", "ok \ufffd"), (b"NaN", "NaN"), (b"", None)],
)
async def test_a_run_keeps_what_its_webhook_answered(start, workflow, answer, kept):
    class Ledger(Receiver):
        async def receive(self, request):
            return web.Response(body=answer)

    async with Ledger() as ledger:
        pawl = await start(**workflow(action_webhook=ledger.settings))
        run = (await pawl.post("/v1/runs?wait=20", TASK)).json
    assert (run["advice"], run["result"]) == ("done", kept)


async def test_a_caller_cannot_call_a_payment_reversible(start, workflow, receiver):
    pawl = await start(approvals={"actions": {"pay_*": "irreversible"}}, **workflow())
    await pawl.post("/v1/runs", TASK | {"action": "Pay-Invoice"})
    for body in (
        {"title": "Tidy up", "action": "payInvoice"},
        {"title": "Pay supplier"},
        {"title": "Restart"},
    ):
        await pawl.post("/v1/escalations", body | {"action_class": "reversible"})
    await pawl.settle()
    quorums = {one["title"].split()[0]: one["quorum"] for one in (await pawl.get("/v1/approvals"))["items"]}
    assert (quorums, receiver.done) == ({"Irreversible:": 2, "Tidy": 2, "Pay": 2, "Restart": 1}, {})
