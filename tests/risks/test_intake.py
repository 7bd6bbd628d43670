import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.detection import Track
from handlers.api.body import Problem
from handlers.api.drasi import parse
from tests.support.risks import SAFE, change, row

NOW = datetime(2026, 6, 1, tzinfo=UTC)
A, B = row(), row(observedFact="Ward 7 is full.")
AN_HOUR_ON = "2026-01-01T01:00:00Z"


def track_after(*bodies):
    track = Track(risk_type="bed-capacity-risk")
    for body in bodies:
        for event in parse(body, NOW):
            track.hear(event, NOW)
    return track


def standing(*bodies):
    track = track_after(*bodies)
    return track.facts.observed if track.live else None


@st.composite
def streams(draw):
    """One row's true history, with shared sequence ids and restarts."""
    events, current, sequence, at = [], None, 100, datetime(2026, 1, 1, tzinfo=UTC)
    for number in range(draw(st.integers(1, 8))):
        step = draw(st.sampled_from(["next", "shared", "restart"]))
        if step == "next":
            sequence, at = sequence + 1, at + timedelta(seconds=draw(st.sampled_from([0, 1, 60])))
        elif step == "restart":
            sequence, at = 1, at + timedelta(minutes=1)
        new = None if current and draw(st.booleans()) else row(observedFact=f"Fact {number}")
        operation = "DELETE" if new is None else "UPDATE" if current else "ADD"
        events.append(change(operation, sequence, new or current, at.isoformat(), before=current))
        current = new
    return events, current and current["observedFact"]


@given(streams(), st.data())
def test_any_order_with_any_repeats_ends_as_the_true_order_does(stream, data):
    events, truth = stream
    repeats = data.draw(st.lists(st.sampled_from(events), max_size=6))
    delivered = data.draw(st.permutations(events + repeats))
    assert standing(*delivered) == truth
    assert track_after(*delivered, *delivered) == track_after(*delivered)


def test_a_restart_that_replays_a_live_row_keeps_its_risk():
    track = track_after(change("ADD", 500), change("ADD", 1, at=AN_HOUR_ON), change("DELETE", 501))
    assert (track.live, track.episode) == (True, 1)


def test_a_repeat_does_not_undo_a_bare_row():
    assert standing(change("ADD", 1), B, change("ADD", 1)) == B["observedFact"]


def test_a_time_in_the_future_does_not_silence_later_events():
    assert standing(change("ADD", 1, at="2099-01-01T00:00:00Z"), change("DELETE", 2)) is None


def test_a_delete_needs_only_to_name_its_row():
    key = {"workItemId": "ward-7", "riskType": "bed-capacity-risk"}
    assert standing(change("ADD", 1), change("DELETE", 2, key)) is None


def test_a_row_reads_the_same_however_it_is_cased_or_padded():
    untidy = row(" ward-7 ", riskLevel=" High", riskType="Bed-Capacity-Risk ")
    assert parse(untidy, NOW) == parse(A, NOW)


def test_secrets_in_a_row_are_not_kept():
    [event] = parse(row(observedFact="Login failed, password=hunter2x", password="hunter2x"), NOW)
    assert "hunter2x" not in event.model_dump_json()


KEYS = ["batch", "operation", "op", "payload", "before", "after", "addedResults", "updatedResults", "ts_ms"]
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.sampled_from(["ADD", "DELETE", "d", "u", A]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*KEYS, "timestamp", *A]), inner, max_size=4)
    ),
    max_leaves=8,
)


@given(JSON)
def test_any_json_is_read_or_refused(body):
    try:
        outcome = all(event.work_item for event in parse(body, NOW))
    except Problem as problem:
        outcome = problem.status == 422
    assert outcome


def unpacked(op, ms, **rows):
    return {"op": op, "ts_ms": ms, "payload": {"source": {"queryId": "beds", "ts_ms": ms}, **rows}}


def packed(sequence, **results):
    return {"kind": "change", "queryId": "beds", "sequence": sequence, "sourceTimeMs": 0, **results}


HTTP = [change("ADD", 1), change("UPDATE", 2, B), change("DELETE", 3, B)]
LIVES = {
    "http": HTTP,
    "batch": [{"batch": [one]} for one in HTTP],
    "packed": [
        packed(1, addedResults=[A]),
        packed(2, updatedResults=[{"before": A, "after": B}]),
        packed(3, deletedResults=[B]),
    ],
    "unpacked": [unpacked("i", 1, after=A), unpacked("u", 2, before=A, after=B), unpacked("d", 3, before=B)],
}


@pytest.mark.parametrize("envelope", LIVES)
async def test_add_opens_update_revises_delete_clears_and_repeats_do_nothing(ward, envelope):
    for body in LIVES[envelope] * 2:
        reply = await ward.pawl.post("/v1/risks/healthcare/changes/beds", body)
        assert (reply.status, reply.json) == (202, {"risks": ["RSK-1"]})
    await ward.pawl.skip(seconds=15)
    events = [event["type"] for event in (await ward.risk())["events"]]
    assert [one for one in events if one in ("opened", "revised", "cleared")] == [
        "opened",
        "revised",
        "cleared",
    ]


async def test_control_signals_are_accepted_and_open_nothing(ward):
    assert (
        await ward.send([{"kind": "control", "queryId": "beds"}, unpacked("x", 1, kind="running")], 0) == []
    )


async def test_a_delete_that_overtakes_its_add_opens_nothing(ward):
    assert await ward.send(change("DELETE", 2), 0) == []
    assert await ward.send(change("ADD", 1)) == []
    assert ward.pawl.cards() == []


async def test_rows_that_share_a_sequence_id_are_each_a_risk(ward):
    rows = [A, row("ward-8"), row(riskType="linen-risk")]
    assert len(await ward.send({"batch": [change("ADD", 7, one) for one in rows]}, 0)) == 3


async def test_a_bare_row_sent_many_times_to_two_replicas_is_one_risk(open_ward):
    wards = [await open_ward(), await open_ward()]
    sent = [ward.send(row(correlationId=f"c{n}"), 0) for n in range(5) for ward in wards]
    assert await asyncio.gather(*sent) == [["RSK-1"]] * 10
    await wards[0].pawl.until(lambda: len(wards[0].pawl.cards()) == 2)
    assert (await wards[0].risk())["assessment"]["round"] == 1
    assert wards[0].executed == [SAFE]


async def test_a_risk_that_returns_after_a_restart_of_drasi_is_a_new_risk(ward):
    await ward.send([change("ADD", 1), change("DELETE", 2)], 0)
    assert await ward.send(change("ADD", 1, at=AN_HOUR_ON), 0) == ["RSK-2"]
    assert [(await ward.risk(one))["state"] for one in ("RSK-1", "RSK-2")] == ["cleared", "open"]


async def test_an_update_to_another_risk_type_clears_the_first(ward):
    await ward.send(change("ADD", 1), 0)
    assert await ward.send(change("UPDATE", 2, row(riskType="linen-risk"), before=A), 0) == ["RSK-1", "RSK-2"]
    assert (await ward.risk())["state"] == "cleared"


async def test_a_bad_row_is_refused_by_its_field_and_nothing_of_its_batch_is_stored(ward):
    sensor = {"sensor_id": "s1", "temperature": 27.5}
    for body, field in [
        ({"batch": [change("ADD", 1), change("ADD", 2, sensor)]}, "batch.1.after.workItemId"),
        (change("DELETE", 1, sensor), "before.workItemId"),
        (packed(1, addedResults=[A], deletedResults=[sensor]), "deletedResults.0.workItemId"),
        (unpacked("u", 1, before=sensor, after=sensor), "payload.after.workItemId"),
        (change("MERGE", 1), "operation"),
        ({"operation": "ADD"}, "after"),
        (row(riskLevel=" "), "riskLevel"),
        (row(observedFact="x" * 2001), "observedFact"),
        (row(notes="x" * 501), "notes"),
        ("text", "body"),
    ]:
        reply = await ward.pawl.post("/v1/risks/healthcare", body)
        assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, field)
    assert (await ward.pawl.post("/v1/risks/healthcare", [A] * 1001)).status == 413
    assert (await ward.pawl.get("/v1/risks"))["items"] == []


async def test_a_token_reaches_only_its_own_pack(open_ward):
    pawl = (await open_ward(tokens={"plant": {"secret": "p", "scopes": ["risks:manufacturing"]}})).pawl
    assert (await pawl.post("/v1/risks/healthcare", A, token="p")).status == 403
    assert (await pawl.post("/v1/risks/mining", A)).status == 404
    assert (await pawl.post("/v1/risks/healthcare", A)).status == 202
    assert (await pawl.request("GET", "/v1/risks/RSK-1", token="p")).status == 403


async def test_a_repeat_opens_nothing_once_retention_has_deleted_the_risk(open_ward, tmp_path):
    ward = await open_ward(store={"path": tmp_path / "pawl.db", "retention_days": 2})
    await ward.send(change("ADD", 1))
    for _ in range(2):
        assert await ward.send(change("DELETE", 2), settle=15) == ["RSK-1"]
    await ward.pawl.skip(days=4)
    await ward.pawl.settle()
    assert (await ward.pawl.get("/v1/risks"))["items"] == []
    cards = len(ward.pawl.cards())
    for repeat in (change("DELETE", 2), change("ADD", 1), change("DELETE", 3)):
        assert not any(await ward.send(repeat))
    assert ((await ward.pawl.get("/v1/risks"))["items"], len(ward.pawl.cards())) == ([], cards)
    assert await ward.send(change("ADD", 4)) == ["RSK-2"]
