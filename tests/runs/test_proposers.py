import json

import pytest

from domain.workflow import AGENTS_A_TOKEN, Workflow
from store.change import partition_of
from store.contract import Write
from tests.runs.test_runs import Draws, body, promoted, reread, run, standing

TOKENS = {"billing": {"secret": "billing"}, "freight": {"secret": "freight"}}


async def own(pawl, token=None, booked="1.00", **fields):
    sent = body(task="- a: 1.00", proposal={"decision": f"Book {booked}", "confidence": 1}, **fields)
    reply = await pawl.post("/v1/runs", sent, **({"token": token} if token else {}))
    assert reply.status == 202, reply.text
    return await reread(pawl, reply.json)


async def rates(pawl):
    return {name: one["sample_rate"] for name, one in (await standing(pawl))["proposers"].items()}


def without_actor(settings):
    del settings["workflows"]["invoices"]["actor"]
    return settings


async def test_a_callers_first_proposal_is_audited_though_the_actor_is_trusted(start, workflow, receiver):
    pawl = await promoted(start, workflow() | {"tokens": TOKENS}, draws := Draws())
    draws.value = 0.99
    first = await own(pawl, "billing", booked="999999")
    assert (first["audit_cause"], first["state"], first["proposer"]) == ("gated", "waiting", "caller:billing")
    assert "the caller's own agent (billing)" in pawl.shown(first["approval"])
    assert (len(receiver.done), (await run(pawl))["audited"]) == (2, False)
    assert (await standing(pawl))["sample_rate"] == 0.5


async def test_each_agent_earns_and_loses_its_own_rate_and_demote_gates_all(start, workflow):
    pawl = await promoted(start, workflow() | {"tokens": TOKENS}, draws := Draws())
    booker = {"agent": "booker", "agent_version": "1"}
    for token in [*TOKENS] * 2:
        await own(pawl, token, **booker)
    for _ in range(3):
        await own(pawl, "freight", booked="9.00", **booker)
    draws.value = 0.99
    assert not (await own(pawl, "billing", **booker))["audited"]
    assert (await own(pawl, "billing", **booker | {"agent_version": "2"}))["audited"]
    assert await rates(pawl) == {
        "actor": 0.5,
        "caller:billing/booker@1": 0.5,
        "caller:billing/booker@2": 1,
        "caller:freight/booker@1": 1,
    }
    shown = await pawl.say("member", "/autonomy")
    assert "The actor model · 2 runs, 2 audited, 0 failed\nMode: sampled, 50%" in shown
    assert "The agent freight/booker@1 · 5 runs, 5 audited, 3 failed\nMode: gated" in shown
    await pawl.say("commander", "/demote invoices")
    assert set((await rates(pawl)).values()) == {1}


async def test_a_new_model_gates_only_the_actor_and_a_new_agent_version_gates_all(start, workflow):
    pawl = await promoted(start, workflow() | {"tokens": TOKENS}, draws := Draws())
    for _ in range(2):
        await own(pawl, "billing")
    await pawl.stop()
    pawl = await start(random=draws, tokens=TOKENS, **workflow(actor={"name": "another"}))
    draws.value = 0.99
    assert await rates(pawl) == {"actor": 1, "caller:billing": 0.5}
    assert not (await own(pawl, "billing"))["audited"]
    await pawl.stop()
    pawl = await start(tokens=TOKENS, **workflow(actor={"name": "another"}, agent_version="2"))
    assert await rates(pawl) == {"actor": 1, "caller:billing": 1}


async def test_a_token_with_too_many_agents_loses_only_its_own_idlest(start, workflow):
    pawl = await start(tokens=TOKENS, **without_actor(workflow()))
    for _ in range(2):
        await own(pawl, "billing")
    assert (await standing(pawl))["sample_rate"] == 0.5
    for version in range(AGENTS_A_TOKEN + 1):
        await own(pawl, "freight", agent_version=str(version))
    kept = {f"caller:freight@{version + 1}": 1 for version in range(AGENTS_A_TOKEN)}
    assert await rates(pawl) == {"caller:billing": 0.5} | kept
    assert (await standing(pawl))["mode"] == "gated"


@pytest.mark.parametrize(("fields", "named"), [({"agent": "a/b"}, "agent"), ({"agent": "a"}, "proposal")])
async def test_an_agents_name_is_plain_and_comes_with_a_proposal(start, workflow, fields, named):
    reply = await (await start(**workflow())).post("/v1/runs", body(**fields))
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, named)


@pytest.mark.parametrize(
    ("has_actor", "tokens", "heirs"),
    [(True, TOKENS, ["actor"]), (False, {}, ["caller:demo"]), (False, TOKENS, [])],
)
async def test_a_rate_stored_without_proposers_goes_to_the_one_that_can_have_earned_it(
    start, workflow, has_actor, tokens, heirs
):
    settings = workflow() if has_actor else without_actor(workflow())
    pawl = await start(tokens=tokens, **settings)
    for _ in range(2):
        await (run if has_actor else own)(pawl)
    stored = json.loads((await pawl.records.row(Workflow, "invoices")).value)
    del stored["proposers"], stored["caller_settings"]
    await pawl.records.store.commit(
        partition_of(Workflow, "invoices"), [Write("record", json.dumps(stored).encode())]
    )
    assert await rates(pawl) == dict.fromkeys(heirs, 0.5)
    assert (await standing(pawl))["sample_rate"] == (0.5 if heirs else 1)


async def test_a_window_that_stays_open_is_not_shown_as_more_than_full(start, workflow):
    pawl = await start(**workflow())
    for new_format in (True, False, False):
        await run(pawl, new_format=new_format)
    shown = await pawl.say("member", "/autonomy invoices")
    assert "This window: 3 audits, 1 failed; it stays open until enough audits pass" in shown
