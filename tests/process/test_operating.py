import asyncio
import json

import jsonschema
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from bot.demo.alerts import azure_alert
from bot.demo.channel import CHANNEL_ID
from bot.demo.model_server import ModelServer
from tests.support.shop import investigated

ALERTS = "/v1/alerts/azure-monitor"
ROW = {
    "workItemId": "w",
    "riskType": "bed-capacity-risk",
    "riskLevel": "high",
    "observedFact": "Full",
    "approvalRequirement": "none",
}


async def test_one_trace_runs_from_alert_to_card_with_tokens(start, clock, tmp_path):
    spans = []

    async def collect(request):
        sent = ExportTraceServiceRequest.FromString(await request.read())
        spans.extend(
            span for resource in sent.resource_spans for scope in resource.scope_spans for span in scope.spans
        )
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", collect)
    async with TestServer(app) as collector, ModelServer(lambda request: {"hypotheses": []}) as model:
        settings = {
            "tracing": {"endpoint": str(collector.make_url("/v1/traces"))},
            "model": {"url": model.url, "name": "m"},
        }
        pawl, _ = await investigated(start, clock, tmp_path, **settings)
        await pawl.stop()

    [root] = [span for span in spans if span.name == f"POST {ALERTS}"]
    trace = {span.name: span for span in spans if span.trace_id == root.trace_id}
    assert {"incident.investigate", "chat m", "card"} <= trace.keys()
    assert trace["chat m"].parent_span_id == trace["incident.investigate"].span_id
    assert {one.key: one.value.int_value for one in trace["chat m"].attributes}[
        "gen_ai.usage.input_tokens"
    ] > 0


async def test_metrics_count_requests_jobs_and_cards_and_can_be_guarded(start):
    pawl = await start(server={"public_metrics": False})

    async def counts():
        families = text_string_to_metric_families((await pawl.request("GET", "/metrics")).text)
        found = {
            (one.name, *sorted(one.labels.values())): one.value
            for family in families
            for one in family.samples
        }
        wanted = [
            ("pawl_request_seconds_count", "202", f"POST {ALERTS}"),
            ("pawl_job_seconds_count", "card", "done"),
            ("pawl_teams_calls_total", "201"),
        ]
        return [found.get(key, 0) for key in wanted]

    before = await counts()
    await pawl.alert(severity=3)
    await pawl.settle()
    assert await counts() == [count + 1 for count in before]
    assert (await pawl.request("GET", "/metrics", token=None)).status == 401
    assert [(await pawl.request("GET", path, token=None)).status for path in ("/healthz", "/readyz")] == [
        200,
        200,
    ]


async def test_real_requests_and_replies_fit_the_openapi_document(start, receiver):
    auditor = {"url": receiver.settings["url"], "name": "absent", "retries": 0}
    pawl = await start(
        workflows={"w": {"auditor": auditor, "action_webhook": receiver.settings}},
        risks={"packs": {"healthcare": {}}},
    )
    document = await pawl.get("/openapi.json")

    def check(value, part):
        schema = next(iter(part["content"].values()))["schema"]
        jsonschema.validate(value, schema | {"components": document["components"]})
        return schema

    run = {
        "workflow": "w",
        "task": "t",
        "action_class": "reversible",
        "proposal": {"decision": "d", "confidence": 1},
    }
    posts = {
        ALERTS: azure_alert("a"),
        "/v1/escalations": {"text": "t"},
        "/v1/runs": run,
        "/v1/risks/{pack}": ROW,
    }
    for path, body in posts.items():
        operation = document["paths"][path]["post"]
        check(body, operation["requestBody"])
        check((await pawl.post(path.format(pack="healthcare"), body)).json, operation["responses"]["202"])
    await pawl.settle()
    for path in [f"/v1/{kind}s/{{id}}" for kind in ("incident", "approval", "run", "risk")] + [
        "/v1/workflows/{name}"
    ]:
        served = await pawl.get(path.format(id=1, name="w"))
        name = check(served, document["paths"][path]["get"]["responses"]["200"])["$ref"].rpartition("/")[2]
        assert served.keys() == document["components"]["schemas"][name]["properties"].keys()


async def test_a_backlog_past_its_limit_gets_503_but_clicks_go_through(start, clock):
    pawl = await start(worker={"max_backlog": 3})
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    await pawl.bot.worker.stop()
    await asyncio.gather(*(pawl.alert(f"service-{n}", severity=3) for n in range(4)))
    clock.advance(seconds=5)
    reply = await pawl.post(ALERTS, azure_alert("late", severity=2))
    assert (reply.status, reply.headers["Retry-After"], "backlog" in reply.json["detail"]) == (
        503,
        "30",
        True,
    )
    assert "Acknowledged" in json.dumps(await pawl.click("member", incident, "acknowledge"))
    await pawl.settle(10)
    assert (await pawl.post(ALERTS, azure_alert("late", severity=2))).status == 202


@pytest.mark.parametrize("days", [None, 7])
async def test_retention_deletes_only_what_has_long_been_closed(start, either_store, clock, days):
    pawl = await start(store=either_store | {"retention_days": days})
    first = {"alert_id": "a", "severity": 3, "fired_at": clock()}
    closed = await pawl.alert("a", **first)
    await pawl.alert("a", resolved_at=clock(), **first)
    still_open = await pawl.alert("b", severity=3)
    await pawl.until(lambda: pawl.cards(closed) and "Resolved" in pawl.shown(closed))
    await pawl.skip(days=5)
    recent = await pawl.alert("c", severity=3, alert_id="c")
    await pawl.alert("c", severity=3, alert_id="c", resolved_at=clock())
    await pawl.skip(days=3)

    async def swept():
        listed = [one["id"] for one in (await pawl.get("/v1/incidents"))["items"]]
        return listed == [recent, still_open, *([] if days else [closed])]

    await pawl.until(swept)
    await pawl.settle()
    assert bool(await pawl.records.store.rows(f"incident:{closed}")) == (days is None)
    assert await pawl.alert("a", resolved_at=clock(), **first) == (None if days else closed)
    await pawl.skip(minutes=3)
    assert await pawl.alert("a", **first) == "INC-4"
    assert (await pawl.get("/v1/dead-jobs"))["items"] == []


async def test_retention_spares_a_record_until_its_card_is_up_to_date(start, teams, clock):
    pawl = await start(store={"retention_days": 2})
    first = {"alert_id": "a", "severity": 3, "fired_at": clock()}
    closed = await pawl.alert(**first)
    await pawl.settle()
    teams.admit(CHANNEL_ID, False)
    await pawl.alert(resolved_at=clock(), **first)
    await pawl.skip(days=3)
    assert (await pawl.get(f"/v1/incidents/{closed}"))["state"] == "resolved"

    await teams.install()
    await pawl.until(lambda: "Resolved" in pawl.shown(closed))
    await pawl.skip(days=3)
    assert (await pawl.get("/v1/incidents"))["items"] == []
