import asyncio
from random import Random

import pytest
from pydantic import ValidationError

from bot.demo.channel.issuer import FixedCredential
from bot.demo.invoices.documents import invoice
from bot.demo.invoices.stand_in import ACTOR, AUDITOR, respond
from bot.demo.local import NoIdentities, local_settings
from bot.demo.model_server import Failure, HttpError
from store.dead_letters import DeadLetters
from tests.support.azurite import free_port
from tests.support.running import text_of
from tests.support.waiting import eventually

INVOICES = Random(1)


class Draws(Random):
    """Every draw is `value`: 0 is always sampled, 0.99 only when everything is."""

    value = 0.0

    def random(self):
        return self.value


def body(new_format=False, **fields):
    return {
        "workflow": "invoices",
        "task": invoice(INVOICES, new_format),
        "action_class": "reversible",
        **fields,
    }


async def run(pawl, **fields):
    reply = await pawl.post("/v1/runs", body(**fields))
    assert reply.status == 202, reply.text
    return await reread(pawl, reply.json)


async def reread(pawl, record):
    await pawl.settle()
    return await pawl.get(f"/v1/runs/{record['id']}")


async def promoted(start, settings, draws):
    pawl = await start(random=draws, **settings)
    for _ in range(2):
        await run(pawl)
    assert (await standing(pawl))["sample_rate"] == 0.5
    return pawl


async def standing(pawl):
    return await pawl.get("/v1/workflows/invoices")


def asked(models):
    return [request.model for request in models.requests]


async def test_a_good_run_is_proposed_audited_executed_and_recorded(start, workflow, models, receiver):
    pawl = await start(**workflow())
    record = (await pawl.post("/v1/runs?wait=30", body())).json
    assert (record["outcome"], record["verdict"], record["sample_rate"]) == ("executed", "pass", 1)
    assert (record["confidence"], record["ratchet"]["decision"]) == (0.93, "hold")
    assert "draw" not in record
    [sent] = receiver.done.values()
    assert (sent["decision"], sent["task"]) == (record["decision"], record["task"])
    assert asked(models) == [ACTOR, AUDITOR]
    assert record["rationale"] not in models.requests[1].user


async def test_a_setting_shows_the_auditor_the_rationale(start, workflow, models):
    record = await run(await start(**workflow(auditor_sees_rationale=True)))
    assert record["rationale"] in models.requests[1].user


async def test_autonomy_is_earned_then_lost_to_a_new_format(start, workflow, models, receiver):
    draws = Draws()
    pawl = await promoted(start, workflow(), draws)
    draws.value = 0.99
    assert not (await run(pawl))["audited"]
    draws.value = 0
    first = await run(pawl, new_format=True)
    draws.value = 0.99
    later = [await run(pawl, new_format=True) for _ in range(2)]

    assert [one["state"] for one in (first, *later)] == ["waiting"] * 3
    assert later[-1]["ratchet"]["decision"] == "demote"
    assert len(receiver.done) == 3
    now = await standing(pawl)
    assert (now["mode"], now["runs"], now["audits"], now["failed_audits"]) == ("gated", 6, 5, 3)
    cards = "\n".join(map(text_of, pawl.cards()))
    assert all(
        text in cards for text in ("100% → 50%", "50% → 100%", "3 of 3 audits failed", "The lines add up to")
    )


async def test_irreversible_and_unsure_runs_wait_for_people_and_are_no_evidence(start, workflow, receiver):
    pawl = await start(**workflow())
    payment = await run(pawl, action_class="irreversible")
    unsure = await run(pawl, task="- a: 1.00", proposal={"decision": "Book 1.00", "confidence": 0.69})
    assert [(one["state"], one["verdict"], one["ratchet"]["decision"]) for one in (payment, unsure)] == [
        ("waiting", "pass", "ignored")
    ] * 2

    await pawl.click("approver-1", payment["approval"], "approve")
    await pawl.click("approver-1", unsure["approval"], "reject", reason="A duplicate")
    assert ((await reread(pawl, unsure))["outcome"], receiver.calls) == ("rejected", [])
    await pawl.click("approver-2", payment["approval"], "approve")
    assert (await reread(pawl, payment))["outcome"] == "executed"
    assert [sent["id"] for sent in receiver.done.values()] == [payment["id"]]
    now = await standing(pawl)
    assert (now["agreements"], now["disagreements"], now["runs"]) == (1, 1, 2)
    assert "50% of 2 reviews" in await pawl.say("member", "/autonomy invoices")


@pytest.mark.parametrize("failure", [HttpError(500), Failure.REFUSAL, Failure.MALFORMED])
async def test_an_auditor_error_goes_to_a_person_and_counts_for_nothing(
    start, workflow, models, receiver, failure
):
    models.respond = lambda request: failure if request.model == AUDITOR else respond(request)
    pawl = await start(**workflow())
    record = await run(pawl)
    assert (record["state"], record["verdict"], (await standing(pawl))["audits"]) == ("waiting", "error", 0)
    await pawl.skip(hours=2)
    assert ((await reread(pawl, record))["outcome"], receiver.calls) == ("expired", [])


async def test_an_unsure_auditor_fails_the_run(start, workflow):
    record = await run(
        await start(**workflow()), task="No figures", proposal={"decision": "Pay", "confidence": 1}
    )
    assert (record["verdict"], record["state"]) == ("fail", "waiting")


async def test_an_actor_that_refuses_fails_the_run_visibly(start, workflow, models):
    models.respond = lambda request: Failure.REFUSAL
    pawl = await start(**workflow())
    record = await run(pawl)
    assert record["outcome"] == "failed"
    assert record["error"] in pawl.shown(record["id"])


async def test_a_discarded_proposal_still_records_its_model_call(start, workflow, models):
    models.respond = lambda request: {"rationale": "", "decision": " ", "confidence": 1}
    record = await run(await start(**workflow()))
    assert (record["outcome"], [call["model"] for call in record["model_calls"]]) == ("failed", [ACTOR])


@pytest.mark.parametrize(("verb", "outcome"), [("approve", "failed"), ("reject", "rejected")])
async def test_a_run_ends_even_if_its_workflow_has_left_the_settings(
    start, workflow, models, receiver, verb, outcome
):
    pawl = await start(**workflow())
    waiting = await run(pawl, new_format=True)
    models.respond = lambda request: HttpError(503)
    undecided = await run(pawl)
    await pawl.stop()
    pawl = await start()
    await pawl.click("approver-1", waiting["approval"], verb, reason="Wrong total")
    await pawl.skip(minutes=1)
    ended = [await reread(pawl, one) for one in (waiting, undecided)]
    assert ([one["outcome"] for one in ended], receiver.calls) == ([outcome, "failed"], [])
    assert "no longer takes runs" in ended[1]["error"]
    assert "run.follow-up" not in [dead.job.kind for dead in await DeadLetters(pawl.records.store).page(9)]


async def test_a_first_run_is_counted_while_the_prompt_store_is_down(start, workflow, monkeypatch):
    monkeypatch.setattr(NoIdentities, "of", lambda self, client_id: FixedCredential("reader"))
    pawl = await start(prompts={"endpoint": f"http://127.0.0.1:{free_port()}"}, **workflow())
    record = await run(pawl, task="- a: 1.00", proposal={"decision": "Book 1.00", "confidence": 1})
    assert (record["outcome"], (await standing(pawl))["runs"]) == ("executed", 1)


async def test_the_kill_switch_refuses_new_runs_and_holds_one_in_flight(start, workflow, models, receiver):
    go_on = asyncio.Event()

    async def slowly(request):
        await go_on.wait()
        return respond(request)

    models.respond = slowly
    pawl = await start(**workflow())
    in_flight = (await pawl.post("/v1/runs", body())).json
    await eventually(lambda: models.requests)
    await pawl.channel.say("commander", "/kill invoices it pays twice")
    go_on.set()
    refused = await pawl.post("/v1/runs", body())
    assert (refused.status, "kill switch" in refused.json["detail"]) == (503, True)
    assert ((await reread(pawl, in_flight))["state"], asked(models), receiver.calls) == ("held", [ACTOR], [])

    assert "commander role" in await pawl.say("approver-1", "/resume invoices")
    await pawl.say("commander", "resume Invoices")
    assert ((await reread(pawl, in_flight))["outcome"], asked(models)) == ("executed", [ACTOR, AUDITOR])
    assert [(e["type"], e["by"]["name"]) for e in (await standing(pawl))["events"]] == [
        ("killed", "Commander"),
        ("resumed", "Commander"),
    ]


async def test_a_failed_decision_cannot_be_redrawn(start, workflow):
    draws = Draws()
    pawl = await start(random=draws, **workflow(ratchet={"policy": "window", "min_audits": 2}))
    for _ in range(2):
        await run(pawl, task="- a: 1.00", proposal={"decision": "Book 1.00", "confidence": 1})
    bad = {"task": "- a: 1.00", "proposal": {"decision": "Book 9.00", "confidence": 1}}
    assert (await run(pawl, **bad))["verdict"] == "fail"
    draws.value = 0.99
    assert (await run(pawl, **bad | {"task": "-  A: 1.00 "}))["audit_cause"] == "repeat"


async def test_a_new_actor_or_a_commander_gates_the_workflow(start, workflow):
    pawl = await promoted(start, workflow(), Draws())
    await pawl.stop()
    pawl = await start(**workflow())
    assert (await standing(pawl))["mode"] == "sampled"
    await pawl.stop()
    pawl = await promoted(start, workflow(actor={"name": "another"}), Draws())
    assert "actor-changed" in [event["type"] for event in (await standing(pawl))["events"]]
    assert "is gated" in await pawl.say("commander", "/demote invoices")
    assert (await standing(pawl))["mode"] == "gated"


async def test_an_audit_afterwards_posts_a_card_on_failure(start, workflow):
    pawl = await promoted(start, workflow(audit_afterwards=True), Draws())
    record = await run(pawl, new_format=True)
    assert (record["outcome"], record["verdict"], record["approval"]) == ("executed", "fail", None)
    assert "failed its audit after it executed" in pawl.shown(record["id"])
    assert (await standing(pawl))["failed_audits"] == 1


async def test_a_spot_check_executes_nothing_and_measures_agreement(start, workflow, receiver):
    pawl = await start(**workflow(spot_check_share=1))
    for verb in ("reject", "approve"):
        await pawl.click("approver-1", (await run(pawl))["spot_check"], verb, reason="Wrong account")
    await pawl.settle()
    assert ((await standing(pawl))["auditor_agreement"], len(receiver.calls)) == (0.5, 2)


async def test_every_run_counts_once_across_replicas_and_retries(start, workflow, either_store, receiver):
    settings = workflow(ratchet={"floor": 1})
    replicas = [await start(store=either_store, **settings) for _ in range(2)]
    receiver.failures = [503] * 3
    bodies = [body() for _ in range(6)]
    replies = await asyncio.gather(
        *(
            one.post("/v1/runs?wait=60", sent, headers={"Idempotency-Key": str(n)})
            for n, sent in enumerate(bodies)
            for one in replicas
        )
    )
    assert {reply.json["outcome"] for reply in replies} == {"executed"}
    now = await standing(replicas[0])
    assert (now["runs"], now["audits"], len(receiver.done)) == (6, 6, 6)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"force_verdict": "pass"}, "force_verdict"),
        ({"action_class": "harmless"}, "action_class"),
        ({"workflow": "other"}, "workflow"),
        ({"task": " "}, "task"),
        ({"proposal": {"decision": "Pay", "confidence": 93}}, "proposal.confidence"),
    ],
)
async def test_a_bad_run_names_its_field(start, workflow, fields, named):
    reply = await (await start(**workflow())).post("/v1/runs", body(**fields))
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, named)


async def test_a_forced_verdict_counts_only_when_the_run_is_audited(start, workflow):
    draws = Draws()
    pawl = await start(random=draws, takes_forced_verdicts=True, **workflow())
    for _ in range(2):
        await run(pawl, new_format=True, force_verdict="pass")
    draws.value = 0.99
    record = await run(pawl, force_verdict="fail")
    assert (record["outcome"], record["verdict"], (await standing(pawl))["failed_audits"]) == (
        "executed",
        None,
        0,
    )


async def test_a_token_is_held_to_its_workflow(start, workflow):
    settings = workflow()
    settings["workflows"]["other"] = {}
    pawl = await start(tokens={"t": {"secret": "other", "scopes": ["workflows:other"]}}, **settings)
    assert (await pawl.post("/v1/runs", body(), token="other")).status == 403
    assert (await pawl.request("GET", f"/v1/runs/{(await run(pawl))['id']}", token="other")).status == 403
    assert (await pawl.request("GET", "/v1/workflows/other", token="other")).status == 200


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"auditor": {"name": ACTOR}}, "same deployment"),
        ({"auditor": {"api_key": "a"}}, "same identity"),
        ({"classes": {"irreversible": {"quorum": 3}}}, "workflows.invoices.classes.irreversible"),
    ],
)
async def test_start_up_refuses_a_workflow_that_cannot_be_trusted(teams, workflow, changes, fault):
    with pytest.raises(ValidationError, match=fault):
        local_settings(teams, workflow(**changes))
    assert local_settings(teams, workflow(auditor={"name": ACTOR}, allow_same_auditor=True))


@pytest.mark.parametrize("key", ["actor_prompt", "auditor_prompt"])
async def test_start_up_refuses_a_prompt_without_a_version(teams, workflow, tmp_path, key):
    (file := tmp_path / "own.md").write_text("Be brief.")
    with pytest.raises(ValidationError, match=rf"(?s)workflows\.invoices\.{key}.*version"):
        local_settings(teams, workflow(**{key: file}))
    file.write_text("---\nversion: 1\n---\nBe brief.")
    assert local_settings(teams, workflow(**{key: file}))
