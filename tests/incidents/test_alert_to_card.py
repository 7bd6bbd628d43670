import asyncio
import json

from bot.demo.alerts import azure_alert
from bot.demo.channel import USERS
from bot.demo.model_server import ModelServer
from bot.demo.shop import write_telemetry
from pipelines.incident.investigation import Catalog
from tests.support.running import buttons_of, text_of
from tests.support.shop import LOOP, investigated
from tests.support.waiting import eventually

ALERTS = "/v1/alerts/azure-monitor"


async def test_an_alert_becomes_one_card_with_a_verified_cause(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    record = await pawl.get(f"/v1/incidents/{incident}")
    first = record["hypotheses"][0]
    assert (first["service"], first["verdict"]) == ("checkout", "verified")
    assert first["check"]["preview"]
    shown = pawl.shown(incident)
    assert all(
        text in shown
        for text in ("1. checkout · Verified", first["cause"], first["query"], "rules (no model)")
    )
    assert "confidence" not in shown.lower()
    assert len(pawl.sent()) == 1


async def test_the_api_gives_the_text_of_each_evidence_query(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    queries = (await pawl.get(f"/v1/incidents/{incident}"))["investigation"]["queries"]
    catalog = Catalog()
    assert queries
    assert all(run["kql"].endswith(catalog.get(run["query"]).kql.strip()) for run in queries)


async def test_a_healthy_shop_gets_no_culprit(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path, fault=None)
    record = await pawl.get(f"/v1/incidents/{incident}")
    assert record["hypotheses"] == []
    assert record["investigation"]["summary"] in pawl.shown(incident)
    assert not buttons_of(pawl.card(incident), "hypothesis-wrong")


async def test_the_card_shows_progress_while_the_model_thinks(start, clock, tmp_path):
    go_on = asyncio.Event()

    async def think(request):
        await go_on.wait()
        return "not JSON"

    async with ModelServer(think) as model:
        alert = write_telemetry(tmp_path / "t", clock(), LOOP)
        pawl = await start(telemetry={"folder": tmp_path / "t"}, model={"url": model.url, "name": "m"})
        await pawl.post(ALERTS, alert)
        await eventually(lambda: pawl.cards("INC-1") and "step 2 of 3" in pawl.shown("INC-1"))
        go_on.set()
        await pawl.settle()
    assert "Investigating" not in pawl.shown("INC-1")
    assert "rules (no model)" in pawl.shown("INC-1")


async def test_an_investigation_that_keeps_failing_says_so(pawl, monkeypatch):
    async def broken(*_):
        raise RuntimeError("the engine broke")

    monkeypatch.setattr("pipelines.incident.investigation.Investigator.run", broken)
    incident = await pawl.alert()
    for _ in range(8):
        await pawl.skip(minutes=5)
    assert "The investigation failed: the engine broke" in pawl.shown(incident)
    [dead] = (await pawl.get("/v1/dead-jobs"))["items"]
    assert (dead["record"], dead["kind"]) == (incident, "incident.investigate")


async def test_a_repeat_changes_nothing_and_resolved_edits_the_card(start, either_store, clock):
    pawl = await start(store=either_store)
    fired = clock()
    ids = await asyncio.gather(*(pawl.alert(alert_id="a", fired_at=fired) for _ in range(8)))
    await pawl.settle()
    assert set(ids) == {"INC-1"}
    assert await pawl.alert(alert_id="a", fired_at=fired, resolved_at=clock()) == "INC-1"
    await pawl.skip(minutes=1)
    assert await pawl.alert(alert_id="a", fired_at=fired) == "INC-1"
    await pawl.until(lambda: "Resolved" in pawl.shown("INC-1"))
    [record] = (await pawl.get("/v1/incidents"))["items"]
    assert (record["state"], record["alert_count"]) == ("resolved", 1)


async def test_sev3_gets_a_plain_card(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    assert (await pawl.get(f"/v1/incidents/{incident}"))["investigation"] is None
    assert "Sev3 · checkout degraded" in pawl.shown(incident)


async def test_an_acknowledged_alert_is_finished_after_a_restart(start, teams):
    first = await start(install=False)
    incident = await first.alert()
    await first.stop()
    second = await start()
    await second.settle()
    assert len(second.cards(incident)) == 1


async def test_a_label_is_stored_once_and_shown_to_everyone(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    said = {"actual_cause": "An expired certificate", "actual_service": "payments"}
    replies = await asyncio.gather(
        *(pawl.click("member", incident, "hypothesis-wrong", **said) for _ in range(5))
    )
    await pawl.click("member", incident, "hypothesis-wrong")
    await pawl.click("commander", incident, "hypothesis-right")
    await pawl.settle()

    assert replies[0]["type"] == "application/vnd.microsoft.card.adaptive"
    for shown in (text_of(replies[0]), pawl.shown(incident)):
        assert "Marked wrong by Member" in shown
        assert "payments: An expired certificate" in shown
    record = await pawl.get(f"/v1/incidents/{incident}")
    assert [(label["judgement"], label["by"]["id"], label["hypothesis"]) for label in record["labels"]] == [
        ("wrong", USERS["member"].object_id, 1),
        ("right", USERS["commander"].object_id, 1),
    ]
    assert [event["type"] for event in record["events"]].count("hypothesis-wrong") == 1


async def test_the_submit_fallback_labels_too_and_bad_clicks_store_nothing(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    message = pawl.card(incident)["id"]
    for data, cause in [
        ({"hypothesis": 9}, "changed"),
        ({"revision": 7}, "changed"),
        ({"hypothesis": "first"}, "hypothesis"),
        ({"record": "INC-99", "hypothesis": 1}, "no incident"),
        ({"actual_cause": "x" * 5000}, "limit"),
    ]:
        assert cause in json.dumps(await pawl.channel.click("member", message, "hypothesis-wrong", data))
    await pawl.channel.submit(
        "member", message, "hypothesis-wrong", {"actual_cause": "password=hunter2hunter2"}
    )
    [label] = (await pawl.get(f"/v1/incidents/{incident}"))["labels"]
    assert label["actual_cause"].startswith("password=")
    assert "hunter2" not in label["actual_cause"]


async def test_an_idempotency_key_is_bound_to_its_body(pawl):
    alert, key = azure_alert("checkout"), {"Idempotency-Key": "k"}
    replies = [await pawl.post(ALERTS, body, headers=key) for body in (alert, alert, azure_alert("pricing"))]
    assert [reply.status for reply in replies] == [202, 202, 422]
    assert replies[0].json == replies[1].json
    assert "Idempotency-Key" in replies[2].json["detail"]


async def test_the_list_pages_newest_first(pawl):
    for n in range(5):
        await pawl.alert(f"service-{n}", severity=4)
    first = await pawl.get("/v1/incidents?limit=3")
    rest = await pawl.get(f"/v1/incidents?limit=3&cursor={first['next']}")
    assert [item["id"] for item in first["items"] + rest["items"]] == [f"INC-{n}" for n in range(5, 0, -1)]
    assert rest["next"] is None
