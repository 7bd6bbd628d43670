import asyncio
import gzip
import json
from datetime import timedelta

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind

import bot.wiring
from bot.demo.local import TOKEN
from clients.telemetry import Kql
from handlers.api import otlp
from tests.otlp.messages import span, traces
from tests.support.waiting import eventually

SENDER = "a-token-for-spans-only"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
async def pawl(start, monkeypatch):
    """A bot with a receiver. `pawl.rows(kql)` reads what that keeps."""
    opened, open_receiver = [], bot.wiring.open_receiver
    monkeypatch.setattr(bot.wiring, "open_receiver", lambda *a: opened.append(open_receiver(*a)) or opened[0])
    tokens = {
        "collector": {"secret": SENDER, "scopes": ["telemetry"]},
        "grafana": {"secret": "a-token-for-alerts", "scopes": ["alerts"]},
    }
    running = await start(telemetry={"receiver": {"max_megabytes": 1, "max_age_minutes": 60}}, tokens=tokens)

    async def rows(kql):
        return (await opened[0].query(Kql(kql))).rows

    running.rows, running.receiver = rows, opened[0]
    return running


async def test_the_real_sdk_sends_spans_exceptions_and_logs(pawl):
    def application():
        options = {"headers": {"Authorization": f"Bearer {SENDER}"}, "compression": Compression.Gzip}
        resource = Resource({"service.name": "cart", "service.namespace": "shop", "service.version": "1.2"})
        tracing, logging = TracerProvider(resource=resource), LoggerProvider(resource=resource)
        tracing.add_span_processor(
            BatchSpanProcessor(OTLPSpanExporter(f"{pawl.bot.url}/v1/traces", **options))
        )
        exporter = OTLPLogExporter(f"{pawl.bot.url}/v1/logs", **options)
        logging.add_log_record_processor(SimpleLogRecordProcessor(exporter))
        tracer, now = tracing.get_tracer("test"), int(pawl.clock().timestamp() * 1e9)
        with tracer.start_as_current_span("GET /cart", kind=SpanKind.SERVER, start_time=now) as served:
            call = {"db.system": "redis", "server.address": "cache", "tags": ["a", "b"]}
            tracer.start_span("HGET", kind=SpanKind.CLIENT, attributes=call, start_time=now).end(now + 10**7)
            logging.get_logger("test").emit(timestamp=now, body="no such cart", severity_text="WARN")
            try:
                {}["cart"]
            except KeyError as error:
                served.record_exception(error, timestamp=now)
        tracing.shutdown()
        logging.shutdown()
        return f"{served.context.trace_id:032x}", f"{served.context.span_id:016x}"

    trace, own = await asyncio.to_thread(application)
    assert await pawl.rows("AppRequests | project AppRoleName, AppVersion, Name, OperationId, Id") == [
        ["cart", "1.2", "GET /cart", trace, own]
    ]
    assert await pawl.rows("AppDependencies | project Target, DurationMs, ParentId") == [["cache", 10, own]]
    assert await pawl.rows("AppTraces | project Message, SeverityLevel, ParentId") == [
        ["no such cart", 2, own]
    ]
    [[kind, details]] = await pawl.rows("AppExceptions | project ExceptionType, Details")
    assert kind == "KeyError"
    assert "in application" in json.loads(details)[0]["rawStack"]


async def test_an_alert_is_diagnosed_from_what_was_received(pawl):
    now = pawl.clock()
    before = [span(at=now - timedelta(minutes=20, seconds=n)) for n in range(100)]
    failing = [span(at=now - timedelta(seconds=n + 1), status={"code": 2}) for n in range(100)]
    reply = await pawl.post("/v1/traces", traces(*before, *failing), token=SENDER)
    assert (reply.status, reply.json) == (200, {})
    incident = await pawl.alert("cart", severity=1)
    await pawl.until(lambda: pawl.cards(incident) and "cart is failing" in pawl.shown(incident))


async def test_each_refusal_has_the_status_and_the_body_that_otlp_names(pawl):
    deep = {"stringValue": "x"}
    for _ in range(20):
        deep = {"arrayValue": {"values": [deep]}}
    nested = json.dumps(traces(span(at=pawl.clock(), attributes=[{"key": "k", "value": deep}])))
    zipped = JSON | {"Content-Encoding": "gzip"}
    for token, headers, body, status, says in [
        (None, JSON, "{}", 401, "Bearer"),
        ("a-token-for-alerts", JSON, "{}", 403, "scope telemetry"),
        (SENDER, JSON, "{", 400, "not valid JSON"),
        (SENDER, JSON, "[]", 400, "JSON object"),
        (SENDER, JSON, '{"resourceSpans": 3}', 400, "not OTLP"),
        (SENDER, JSON, nested, 400, "16 levels"),
        (SENDER, JSON, "[" * 100_000, 400, "nested too deep"),
        (SENDER, zipped, gzip.compress(b" " * (otlp.MAX_BYTES + 1)), 413, "16 MB"),
        (SENDER, JSON | {"Content-Encoding": "snappy"}, "{}", 415, "gzip"),
    ]:
        reply = await pawl.request("POST", "/v1/traces", token=token, headers=headers, data=body)
        assert (reply.status, says in reply.json["message"]) == (status, True), reply.text
    for kind, status in (("application/x-protobuf", 400), ("text/plain", 415)):
        headers = {"Content-Type": kind, "Authorization": f"Bearer {TOKEN}"}
        async with pawl.session.post(pawl.bot.url + "/v1/logs", headers=headers, data=b"\xff\xff") as reply:
            assert (reply.status, reply.content_type) == (status, "application/x-protobuf")
            assert "protobuf" in Status.FromString(await reply.read()).message
    assert (await pawl.request("GET", "/v1/incidents", token=SENDER)).status == 403


async def test_old_and_bad_spans_are_a_partial_success_and_a_repeat_is_kept_once(pawl):
    now = pawl.clock()
    times = (now, now - timedelta(hours=2), now + timedelta(hours=1))
    message = traces(*(span(at=at) for at in times), span(at=now, traceId=7))
    for _ in range(2):
        reply = await pawl.post("/v1/traces", message)
        assert (reply.status, reply.json["partialSuccess"]["rejectedSpans"]) == (200, "3")
    assert await pawl.rows("AppRequests | count") == [[1]]
    pawl.clock.advance(minutes=61)
    assert await pawl.rows("AppRequests | count") == [[0]]


async def test_the_oldest_goes_when_it_is_full(pawl):
    for number in range(30):
        spans = (span({"pad": "x" * 10_000}, pawl.clock(), name=f"{number:02}") for _ in range(10))
        assert (await pawl.post("/v1/traces", traces(*spans))).status == 200
    [[count, oldest, newest]] = await pawl.rows("AppRequests | summarize count(), min(Name), max(Name)")
    assert 80 <= count <= 100
    assert (int(oldest), newest) == (30 - count // 10, "29")


async def test_a_busy_receiver_asks_for_a_retry_and_alerts_still_pass(pawl, monkeypatch):
    monkeypatch.setattr(otlp, "WAIT_SECONDS", 0.05)
    release = asyncio.Event()

    async def slowly():
        yield b"{"
        await release.wait()
        yield b"}"

    held = [
        asyncio.create_task(pawl.request("POST", "/v1/traces", headers=JSON, data=slowly()))
        for _ in range(otlp.MAX_REQUESTS + 1)
    ]
    [refused] = await eventually(lambda: [one.result() for one in held if one.done()])
    assert (refused.status, refused.headers["Retry-After"]) == (503, "2")
    assert await pawl.alert("cart")
    release.set()
    assert [reply.status for reply in await asyncio.gather(*held)].count(200) == otlp.MAX_REQUESTS


async def test_a_decoder_that_dies_costs_one_retry(pawl):
    assert (await pawl.post("/v1/traces", {})).status == 200
    [process] = pawl.receiver._decoder._processes.values()
    process.kill()
    assert [(await pawl.post("/v1/traces", {})).status for _ in range(2)] == [503, 200]


async def test_without_the_setting_there_is_no_route(start):
    assert (await (await start()).post("/v1/traces", {})).status == 404
