import asyncio
import random
import statistics
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.alerts import azure_alert
from domain.figures import DayFigures, Sample
from tests.support.clock import MovableClock
from tests.support.running import text_of
from tests.support.shop import investigated


async def test_simultaneous_first_alerts_on_two_replicas_make_one_incident(start, either_store):
    replicas = [await start(store=either_store) for _ in range(2)]
    ids = await asyncio.gather(
        *(replicas[n % 2].alert(["cart", "Cart", "search"][n % 3], severity=3) for n in range(30))
    )
    assert sorted(set(ids)) == ["INC-1", "INC-2"]
    await replicas[0].until(
        lambda: "20 alerts, 20 firing · grouped by service cart" in "".join(map(text_of, replicas[0].cards()))
    )
    assert sorted(one["alert_count"] for one in (await replicas[1].get("/v1/incidents"))["items"]) == [10, 20]
    assert len(replicas[0].cards()) == 2


async def test_a_rise_starts_the_investigation_and_is_announced(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.alert(severity=0, rule="checkout is down")
    await pawl.settle()
    assert (await pawl.get(f"/v1/incidents/{incident}"))["investigation"]["stage"] == "done"
    [reply] = pawl.replies(incident)
    assert "Severity rose from Sev3 to Sev0: checkout is down" in reply
    assert "<at>Commander</at>" in reply


async def test_a_new_rule_in_an_old_incident_is_announced(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.skip(hours=1)
    for _ in range(2):
        await pawl.alert(severity=3, rule="disk is full")
    await pawl.settle()
    assert pawl.replies(incident) == [f"{incident}: Another rule is firing: Sev3 disk is full"]


@pytest.mark.parametrize("seed", range(4))
async def test_any_order_of_repeated_deliveries_ends_the_same(pawl, clock, seed):
    fired = clock() - timedelta(minutes=5)
    deliveries = [
        {"alert_id": str(n), "fired_at": fired, "resolved_at": ended, "severity": 3}
        for n in range(5)
        for ended in (None, None, clock(), clock())
    ]
    random.Random(seed).shuffle(deliveries)
    for delivery in deliveries:
        await pawl.alert(**delivery)
    first = {one["alert_id"]: one for one in reversed(deliveries)}
    heard_firing = sum(one["resolved_at"] is None for one in first.values())
    [record] = (await pawl.get("/v1/incidents"))["items"]
    assert (record["state"], record["alert_count"], record["firing_count"]) == ("resolved", heard_firing, 0)


async def test_firing_soon_again_is_flapping_and_later_is_a_linked_incident(pawl, clock):
    async def fire_and_resolve():
        clock.advance(seconds=5)
        incident = await pawl.alert(alert_id="same", severity=3)
        await pawl.settle()
        shown = pawl.shown(incident)
        await pawl.alert(alert_id="same", severity=3, resolved_at=clock())
        return incident, shown

    await fire_and_resolve()
    incident, shown = await fire_and_resolve()
    assert (incident, "Flapping" in shown) == ("INC-1", True)
    await pawl.skip(minutes=16)
    incident, shown = await fire_and_resolve()
    assert (incident, "Follows: INC-1" in shown, "Flapping" in shown) == ("INC-2", True, False)


async def test_incidents_with_one_culprit_are_linked(start, clock, tmp_path):
    pawl, first = await investigated(start, clock, tmp_path)
    second = (await pawl.post("/v1/alerts/azure-monitor", azure_alert("checkout", fired_at=clock()))).json[
        "incidents"
    ][0]
    await pawl.settle()
    assert f"Same culprit: {second} (checkout)" in pawl.shown(first)
    assert f"Same culprit: {first} (checkout)" in pawl.shown(second)
    for one, other in ((first, second), (second, first)):
        assert f"parentMessageId={pawl.card(other)['id']}" in str(pawl.card(one))


async def test_low_severities_fold_into_a_digest_and_urgent_cards_go_first(pawl, teams):
    await asyncio.gather(*(pawl.alert(f"service-{n}", severity=4) for n in range(70)))
    await pawl.settle(1)
    urgent = await pawl.alert("payments", severity=0)
    approval = (await pawl.post("/v1/escalations", {"text": "Fail over?"})).json["id"]
    await pawl.settle(1)
    assert pawl.cards(urgent)
    assert pawl.cards(approval)
    await pawl.settle(40)

    records = (await pawl.get("/v1/incidents"))["items"]
    folded = [one for one in records if not pawl.cards(one["id"])]
    assert f"{len(folded)} low-severity incidents" in pawl.shown("Digest")
    assert (len(folded) > 30, teams.throttled) == (True, 0)
    await pawl.alert(folded[0]["service"], severity=2)
    await pawl.settle(35)
    assert "Sev2" in pawl.shown(folded[0]["id"])


async def test_many_alerts_and_notes_cost_a_few_edits(pawl, teams):
    for _ in range(4):
        await asyncio.gather(*(pawl.alert(severity=3) for _ in range(50)))
    await asyncio.gather(
        *(teams.say("member", f"/note 1 {'🔥' * 1500}{n}", personal=True) for n in range(20))
    )
    await pawl.settle(10)
    assert "200 alerts" in pawl.shown("INC-1")
    assert "20 notes" in pawl.shown("INC-1")
    assert pawl.card("INC-1")["edits"] < 30
    assert "199 more alert updates" in await pawl.say("member", "/review 1")


@given(st.lists(st.integers(0, 10**6), min_size=1), st.lists(st.integers(0, 10**6)))
def test_daily_histograms_give_the_median_within_rounding(kept, withdrawn):
    days = [DayFigures(id=str(n), created_at=MovableClock()()) for n in range(3)]
    for values, times in ((kept, 1), (withdrawn, 1), (withdrawn, -1)):
        for n, value in enumerate(values):
            days[n % 3].add({"x": value}, times)
    sample = Sample("x", days)
    assert sample.cases == len(kept)
    assert sample.median == pytest.approx(statistics.median(kept), rel=0.05)
