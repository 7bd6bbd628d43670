"""Edit, then approve; and what else a request can carry."""

import asyncio
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.editing import Editable
from tests.support.running import buttons_of, text_of

REPLICAS = {"type": "integer", "minimum": 1, "maximum": 20}
SCALE = {
    "title": "Scale",
    "arguments": {"service": " cart ", "replicas": 60},
    "editable": {"replicas": REPLICAS},
}


async def ask(pawl, **changes):
    reply = await pawl.post("/v1/escalations", SCALE | changes)
    assert reply.status == 202, reply.text
    await pawl.settle()
    return reply.json["id"]


async def test_an_edit_is_a_new_action_and_the_caller_gets_what_was_approved(start, receiver):
    pawl = await start(approvals={"outcome_webhook": receiver.settings})
    id = await ask(pawl, action_class="irreversible", metadata={"ticket": "T-77"})
    first = pawl.card(id)
    await pawl.click("approver-1", id, "approve")
    await pawl.click("approver-2", id, "edit", edit_replicas=" 8 ", edit_service="other")
    await pawl.settle()
    assert "Edited by Approver 2: replicas 60 → 8" in pawl.shown(id)
    assert "1 of 2 approvals" in pawl.shown(id)
    assert "earlier approvals have lapsed" in pawl.replies(id)[0]
    stale = await pawl.channel.click("approver-1", first["id"], "approve", buttons_of(first, "approve")[0])
    assert "was edited after you saw it" in text_of(stale)
    waiting = asyncio.create_task(pawl.get(f"/v1/approvals/{id}?wait=30"))
    await pawl.click("approver-1", id, "approve")
    approved = await waiting
    [told] = receiver.done.values()
    for one in (approved, told):
        assert (one["action"]["arguments"], one["metadata"]) == (
            {"service": " cart ", "replicas": 8},
            {"ticket": "T-77"},
        )
    assert approved["advice"] == "act"
    assert "T-77" not in str(pawl.sent())


@pytest.mark.parametrize("order", list(permutations(range(3))))
async def test_in_any_order_nobody_approves_what_they_did_not_see(pawl, order):
    id = await ask(pawl, action_class="irreversible")
    card = pawl.card(id)
    clicks = [("approver-1", "approve", 60), ("approver-2", "edit", 8), ("approver-1", "edit", 4)]
    for user, verb, replicas in (clicks[n] for n in (*order, *order)):
        await pawl.channel.click(
            user, card["id"], verb, buttons_of(card, verb)[0] | {"edit_replicas": replicas}
        )
    now = await pawl.get(f"/v1/approvals/{id}")
    voter = {8: "Approver 2", 4: "Approver 1"}[now["action"]["arguments"]["replicas"]]
    assert (now["state"], len(now["edits"]), [one["by"]["name"] for one in now["decisions"]]) == (
        "pending",
        1,
        [voter],
    )


async def test_a_bad_edit_changes_and_approves_nothing(pawl):
    id = await ask(pawl, requested_by="Approver 2")
    for user, typed, said in [
        ("approver-1", "21", "a whole number from 1 to 20"),
        ("approver-1", "2.5", "a whole number"),
        ("approver-1", "1,5", "has a comma"),
        ("approver-1", None, "not empty"),
        ("approver-2", "8", "their own request"),
        ("member", "8", "needs the approver role"),
    ]:
        assert said in text_of(await pawl.click(user, id, "edit", edit_replicas=typed))
    now = await pawl.get(f"/v1/approvals/{id}")
    assert (now["state"], now["edits"]) == ("pending", [])


async def test_text_choices_and_switches(pawl):
    editable = {
        "note": {"type": "string"},
        "zone": {"type": "string", "choices": ["eu", "us"]},
        "force": {"type": "boolean"},
    }
    id = await ask(pawl, arguments={"note": "a\nb", "zone": "eu", "force": True}, editable=editable)
    await pawl.click("approver-1", id, "edit", edit_note="a\r\nb", edit_zone="us", edit_force="false")
    assert (await pawl.get(f"/v1/approvals/{id}"))["action"]["arguments"] == {
        "note": "a\nb",
        "zone": "us",
        "force": False,
    }


@given(st.text("0123456789.,-+e_ naif", max_size=6), st.sampled_from(["integer", "number"]))
def test_whatever_is_typed_is_refused_or_within_the_bounds(typed, type):
    editable = Editable(type=type, minimum=-5, maximum=20)
    try:
        value = editable.read(typed)
    except ValueError:
        return
    assert editable.has_type(value)
    assert -5 <= value == float(typed) <= 20


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"editable": {"count": REPLICAS}}, "no such name"),
        ({"editable": {"service": REPLICAS}}, "not of the type integer"),
        ({"editable": {"replicas": REPLICAS | {"max": 3}}}, "editable.replicas.max"),
        ({"arguments": {"replicas": True}}, "not of the type integer"),
        ({"arguments": {"replicas": 1, "a": "x" * 12_000, "b": "x" * 12_000}}, "too long to show"),
        ({"metadata": {"a": "x" * 9000}}, "metadata"),
        ({"incident": "INC-9"}, "no such incident"),
        ({"deadline_seconds": 0}, "deadline_seconds"),
    ],
)
async def test_a_request_that_cannot_work_names_its_field(pawl, changes, said):
    reply = await pawl.post("/v1/escalations", SCALE | changes)
    assert (reply.status, said in reply.json["detail"]) == (422, True), reply.text


async def test_a_deadline_can_be_shorter_and_never_longer(pawl):
    short, long = await ask(pawl, deadline_seconds=120), await ask(pawl, deadline_seconds=10**6)
    await pawl.skip(seconds=40)
    assert "Reminder" in pawl.replies(short)[0]
    await pawl.skip(seconds=80)
    assert [(await pawl.get(f"/v1/approvals/{id}"))["state"] for id in (short, long)] == [
        "expired",
        "pending",
    ]
    await pawl.skip(hours=1)
    assert (await pawl.get(f"/v1/approvals/{long}"))["advice"] == "stop"


async def test_a_request_shows_in_its_incidents_thread_which_stays_the_incidents(pawl):
    incident = await pawl.alert(severity=3)
    id = await ask(pawl, incident="inc1")
    thread = pawl.card(incident)["id"]
    [card] = [one for one in pawl.sent() if one["id"] != thread]
    assert card["thread"] == thread
    await pawl.channel.click("approver-1", card["id"], "approve")
    await pawl.settle()
    assert "Approved by Approver 1" in pawl.replies(incident)[0]
    assert f"{id} asks for approval: Scale" in await pawl.say("member", "/timeline", thread)


async def test_a_private_incidents_thread_gets_only_a_pointer(start, teams):
    teams.admit("19:vault@thread.tacv2")
    pawl = await start(
        teams={"routes": [{"match": ["vault"], "channel": "19:vault@thread.tacv2", "private": True}]}
    )
    incident = await pawl.alert("vault", severity=3)
    id = await ask(pawl, incident=incident)
    assert pawl.card(id)["channel"] != pawl.card(incident)["channel"]
    assert f"/status {id}" in pawl.replies(incident)[0]
