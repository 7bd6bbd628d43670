"""OTLP messages as the Collector writes them."""

import itertools
from datetime import UTC, datetime

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
_ids = itertools.count(1)


def nanoseconds(moment):
    return str(int(moment.timestamp() * 1e6) * 1000)


def attributes(values):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
    return [
        {"key": key, "value": {kinds[type(value)]: str(value) if type(value) is int else value}}
        for key, value in values.items()
    ]


def span(values=None, at=NOON, **fields):
    number = next(_ids)
    return {
        "traceId": f"{number * 0x9E3779B97F4A7C15:032x}",
        "spanId": f"{number:016x}",
        "name": "work",
        "kind": 2,
        "startTimeUnixNano": nanoseconds(at),
        "endTimeUnixNano": str(int(nanoseconds(at)) + 12_500_000),
        "attributes": attributes(values or {}),
        "status": {},
    } | fields


def _message(signal, field, items, service, resource):
    resource = {"attributes": attributes({"service.name": service} | (resource or {}))}
    return {f"resource{signal}": [{"resource": resource, f"scope{signal}": [{field: list(items)}]}]}


def traces(*spans, service="cart", resource=None):
    return _message("Spans", "spans", spans, service, resource)


def logs(*records, service="cart", resource=None):
    return _message("Logs", "logRecords", records, service, resource)


def metrics(*items, service="cart", resource=None):
    return _message("Metrics", "metrics", items, service, resource)
