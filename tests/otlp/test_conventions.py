import json

import pytest

from clients.telemetry import Kql
from clients.telemetry.folder import FolderTelemetry
from clients.telemetry.otlp.conventions import callee, item_count, name_of, outcome, url_of
from tests.otlp.messages import NOON, attributes, logs, metrics, nanoseconds, span, traces

GRPC = {"rpc.system": "grpc", "rpc.service": "shop.Cart"}


async def rows(folder, kql, *messages):
    (folder / "otlp.json").write_text("\n".join(map(json.dumps, messages)))
    return (await FolderTelemetry(folder).query(Kql(kql))).rows


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (
            3,
            {"url.full": "http://cart:81/a", "server.address": "cart", "server.port": 81},
            ("HTTP", "cart:81"),
        ),
        (3, {"http.method": "GET", "http.url": "https://me:secret@cart:443/a"}, ("HTTP", "cart")),
        (3, {"http.url": "http://proxy/a", "upstream_cluster": "frontend"}, ("HTTP", "frontend")),
        (3, GRPC | {"net.peer.name": "cart", "net.peer.port": 7070}, ("grpc", "cart:7070")),
        (3, GRPC | {"server.address": "10.0.0.7", "server.port": 7070}, ("grpc", "shop.Cart")),
        (3, {"rpc.system.name": "grpc", "rpc.method": "shop.Cart/Get"}, ("grpc", "shop.Cart")),
        (3, {"db.system": "redis", "net.peer.name": "cache"}, ("redis", "cache")),
        (
            3,
            {"db.system.name": "mysql", "server.address": "db", "db.namespace": "shop"},
            ("mysql", "db|shop"),
        ),
        (4, {"messaging.system": "kafka", "messaging.destination.name": "q"}, ("Queue Message | kafka", "q")),
        (1, {"http.method": "GET"}, ("InProc", "")),
    ],
)
def test_what_a_span_calls(kind, given, expected):
    assert callee(given, kind, url_of(given))[:2] == expected


@pytest.mark.parametrize(
    ("kind", "status", "given", "expected"),
    [
        (2, 0, {"http.status_code": 404}, (False, "404")),
        (2, 0, {"http.response.status_code": 302}, (True, "302")),
        (3, 0, {"http.status_code": "503"}, (False, "503")),
        (3, 2, {}, (False, "0")),
        (2, 0, {"rpc.grpc.status_code": 5, "http.status_code": 200}, (True, "5")),
        (3, 2, {"rpc.response.status_code": "UNAVAILABLE"}, (False, "14")),
    ],
)
def test_success_and_result_code(kind, status, given, expected):
    assert outcome(given, kind, status) == expected


def test_a_span_named_by_its_method_gains_its_path_without_ids():
    given = {"http.method": "GET", "http.target": "/v1/products/66VCHSJNUP?currency=EUR"}
    assert name_of(given, "HTTP GET", url_of(given)) == "GET /v1/products/{id}"
    assert name_of(given | {"http.route": "/p/:id"}, "GET", "") == "GET /p/:id"
    assert name_of(given, "ingress", url_of(given)) == "ingress"


@pytest.mark.parametrize(
    ("given", "state", "count"),
    [
        ({}, "ot=th:8", 2),
        ({}, "a=b,ot=rv:0123456789abcd;th:e666", 10),
        ({}, "ot=p:2;r:5", 4),
        ({}, "ot=th:0", 1),
        ({}, "other=th:8", 1),
        ({"_MS.sampleRate": 40.0}, "", 2.5),
        ({"sampler.type": "probabilistic", "sampler.param": 0.25}, "", 4),
        ({"sampling.probability": 0}, "", 1),
        ({"SampleRate": "many"}, "", 1),
    ],
)
def test_a_sampled_span_counts_for_those_left_out(given, state, count):
    counts = [item_count(given, state, f"{trace:032x}") for trace in range(1000)]
    assert sum(counts) / 1000 == pytest.approx(count, abs=0.05)


async def test_a_span_becomes_a_request_whatever_the_case_of_its_ids(tmp_path):
    given = {"traceId": "AB" * 16, "spanId": "CD" * 8, "parentSpanId": "0" * 16, "traceState": "ot=th:c"}
    message = traces(
        span({"tier": "gold"}, kind="SPAN_KIND_CONSUMER", status={"code": "STATUS_CODE_ERROR"}, **given),
        resource={"k8s.pod.name": "cart-0", "service.version": "7"},
    )
    columns = "TimeGenerated, OperationId, Id, ParentId, DurationMs, Success, ItemCount, AppRoleInstance"
    assert await rows(tmp_path, f"AppRequests | project {columns}, tostring(Properties.tier)", message) == [
        ["2026-03-04T12:00:00Z", "ab" * 16, "cd" * 8, "", 12.5, False, 4, "cart-0", "gold"]
    ]


async def test_a_namespace_shows_only_where_two_share_a_name(tmp_path):
    services = (("cart", "shop"), ("api", "shop"), ("api", "bank"), ("cart", ""))
    messages = (traces(span(), service=name, resource={"service.namespace": of}) for name, of in services)
    found = await rows(tmp_path, "AppRequests | distinct AppRoleName", *messages)
    assert sorted(found) == [["bank.api"], ["cart"], ["shop.api"]]


async def test_logs_have_a_level_and_may_be_exceptions(tmp_path):
    at = {"timeUnixNano": "0", "observedTimeUnixNano": nanoseconds(NOON)}
    thrown = attributes({"exception.type": "IOError", "exception.stacktrace": "at A.b()"})
    message = logs(
        *(at | {"severityNumber": n, "body": {"stringValue": f"{n:02}"}} for n in (1, 8, 9, 16, 17, 24)),
        at | {"severityText": "Warning", "body": {"kvlistValue": {"values": attributes({"msg": "\ud83d"})}}},
        at | {"severityNumber": 17, "body": {"stringValue": "lost"}, "attributes": thrown},
    )
    levels = await rows(tmp_path, "AppTraces | order by Message asc | project SeverityLevel", message)
    assert levels == [[0], [0], [1], [2], [3], [4], [2]]
    kql = "AppExceptions | project ExceptionType, OuterMessage, tostring(Details[0].rawStack)"
    assert await rows(tmp_path, kql, message) == [["IOError", "lost", "at A.b()"]]


async def test_cpu_and_memory_become_counters(tmp_path):
    def point(mode, **value):
        return {"timeUnixNano": nanoseconds(NOON), "attributes": attributes({"cpu.mode": mode})} | value

    cpu = [point("user", asDouble=0.5), point("system", asDouble=0.25), point("wait", asDouble=0.1)]
    message = metrics(
        {"name": "process.cpu.utilization", "gauge": {"dataPoints": cpu}},
        {"name": "process.memory.usage", "sum": {"dataPoints": [point("", asInt="4096")]}},
        {"name": "http.server.request.duration", "histogram": {}},
    )
    assert await rows(tmp_path, "AppPerformanceCounters | project Name, Value", message) == [
        ["% Processor Time Normalized", 75],
        ["Private Bytes", 4096],
    ]
