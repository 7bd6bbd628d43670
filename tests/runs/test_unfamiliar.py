"""Audits aimed at tasks that are unlike those which have passed."""

import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tasks import GENERATORS
from bot.demo.invoices.documents import invoice
from domain.familiarity import MOST_ON_TRIAL, MOST_TRAITS, Memory, UnfamiliarSettings
from domain.shapes import traits_of
from store.records import every_row

AIMED = UnfamiliarSettings(audit=True)
CHANGES = [(name, change) for name, (_, changes) in GENERATORS.items() for change in changes]


def taught(make, random, tasks=400):
    memory = Memory()
    for _ in range(tasks):
        memory.learn(traits_of(make(random, "")), True, True, AIMED)
    return memory


@pytest.mark.parametrize(("name", "change"), CHANGES)
def test_a_new_layout_is_unfamiliar_until_enough_have_passed_and_ordinary_variety_is_not(name, change):
    random, make = Random(7), GENERATORS[name][0]
    memory = taught(make, random)
    assert sum(memory.is_unfamiliar(traits_of(make(random, "")), AIMED) for _ in range(200)) <= 8
    for _ in range(AIMED.passes):
        traits = traits_of(make(random, change))
        assert memory.is_unfamiliar(traits, AIMED)
        memory.learn(traits, True, False, AIMED)
    for _ in range(200):
        memory.learn(traits_of(make(random, change)), True, True, AIMED)
    assert sum(memory.is_unfamiliar(traits_of(make(random, change)), AIMED) for _ in range(50)) <= 2


def test_new_shapes_keep_to_the_budget_but_a_failing_one_is_always_audited():
    memory = taught(lambda *_: {"a": {"b": 1}, "c": {"d": 1}}, Random(1))
    failing = traits_of({"a": {"other": 1}, "c": {"d": 1}})
    memory.learn(failing, False, False, AIMED)
    taken = sum(
        memory.take_audit(traits_of({"a": {"b": 1}, "c": {"x" * (n % 50): 1}}), n, AIMED)
        for n in range(10_000)
    )
    assert AIMED.reserve < taken <= AIMED.reserve + 75
    assert memory.status(AIMED) == "over budget"
    assert memory.take_audit(failing, 10_000, AIMED)


def test_the_memory_is_bounded_and_says_when_every_task_is_new():
    memory = taught(GENERATORS["free text"][0], Random(1), 1500)
    assert memory.status(AIMED) == "no steady shape"
    keys = ["".join(Random(n).choices("abcdefgh", k=9)) for n in range(1500)]
    for passed in (True, False):
        memory.learn(traits_of(dict.fromkeys(keys, 1)), passed, True, AIMED)
    assert sum(len(place.seen) for place in memory.places.values()) <= MOST_TRAITS
    assert len(memory.on_trial) <= MOST_ON_TRIAL


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), JSON, max_size=4))
def test_json_has_one_shape_as_text_and_in_any_order(task):
    assert traits_of(task) == traits_of(json.dumps(task)) == traits_of(dict(reversed(task.items())))


def test_line_ends_spaces_and_values_are_no_part_of_a_shape():
    assert traits_of("Total: 1,200.50\n- Fuel: 3.00") == traits_of(
        "\r\nTOTAL:  8.00 \r\n- Line haul: 14.00\r\n"
    )


class NeverDrawn(Random):
    def random(self):
        return 0.99


async def test_a_new_format_is_caught_on_its_first_invoice_and_moves_no_ratchet(start, workflow, receiver):
    random, settings = Random(1), workflow(unfamiliar={"audit": True, "passes": 2}, audit_afterwards=True)
    pawl = await start(random=NeverDrawn(), **settings)

    async def send(new_format):
        body = {"workflow": "invoices", "task": invoice(random, new_format), "action_class": "reversible"}
        id = (await pawl.post("/v1/runs", body)).json["id"]
        await pawl.settle(1)
        return await pawl.get(f"/v1/runs/{id}")

    assert [(await send(False))["audit_cause"] for _ in range(4)] == ["gated", "gated", None, None]
    await pawl.stop()
    pawl, before = await start(random=NeverDrawn(), **settings), len(receiver.done)
    ratchet = (await pawl.get("/v1/workflows/invoices"))["ratchet"]
    for _ in range(4):
        run = await send(True)
        assert (run["audit_cause"], run["verdict"], run["state"]) == ("unfamiliar", "fail", "waiting")
    assert "unlike those that have passed" in pawl.shown("APR-1")
    assert ((await pawl.get("/v1/workflows/invoices"))["ratchet"], len(receiver.done)) == (ratchet, before)
    assert (await send(False))["audit_cause"] is None
    [row] = [row async for row in every_row(pawl.records.store, "workflow:invoices", "shapes/")]
    assert not any(word in row.value.lower() for word in (b"freight", b"total", b"invoice"))
    assert "audited before they execute" in await pawl.say("member", "/autonomy")


@pytest.mark.parametrize(
    ("usual", "changed"),
    [
        ("- Fuel: 8.00\nTotal: 8.00", "- Fuel: 8.00\nTotal: 8.00\nTotal: 12.00"),
        ("Total: 8.00", "Total: -8.00"),
        ({"total": 8.5}, {"total": 850}),
        ({"lines": [1]}, {"lines": []}),
        ({"on": "2027-03-04"}, {"on": "03/04/2027"}),
    ],
)
def test_small_changes_of_form_are_seen(usual, changed):
    memory = taught(lambda *_: usual, Random(1), 30)
    assert [memory.is_unfamiliar(traits_of(one), AIMED) for one in (usual, changed)] == [False, True]
