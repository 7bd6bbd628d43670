"""Turns OTLP messages, in their JSON form, into rows of the workspace's tables."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from clients.telemetry.otlp import conventions
from clients.telemetry.otlp.conventions import CONSUMER, SERVER, Attributes, first
from clients.telemetry.schema import ENVIRONMENTS

Json = dict[str, Any]
Origin = tuple[str, str, str, str, str]

MAX_NESTING = 16
MAX_TEXT = 32_768
LAST_MICROSECOND = 2**63 // 1000

_ORIGIN = "AppRoleName _Namespace AppRoleInstance AppVersion _ResourceId TimeGenerated"
_EVENT = f"{_ORIGIN} OperationId ParentId ItemCount Properties OperationName"
_SPAN = f"{_EVENT} Id Name DurationMs Success ResultCode"
COLUMNS = {
    "AppRequests": f"{_SPAN} Url".split(),
    "AppDependencies": f"{_SPAN} DependencyType Target Data".split(),
    "AppTraces": f"{_EVENT} SeverityLevel Message".split(),
    "AppExceptions": f"{_EVENT} SeverityLevel ExceptionType OuterType ProblemId OuterMessage Details".split(),
    "AppPerformanceCounters": f"{_ORIGIN} Category Name Counter Value".split(),
}

# Protobuf's own JSON writers name an enum's value, though OTLP says to number it.
_KINDS = {
    f"SPAN_KIND_{name}": n for n, name in enumerate(("SERVER", "CLIENT", "PRODUCER", "CONSUMER"), SERVER)
}
_STATUSES = {"STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": 2}
_LEVELS = {"TRA": 0, "DEB": 0, "INF": 1, "WAR": 2, "ERR": 3, "SEV": 3, "FAT": 4, "CRI": 4}
_COUNTERS = {
    ("% Processor Time Normalized", 100): (
        "k8s.container.cpu_limit_utilization",
        "k8s.pod.cpu_limit_utilization",
        "process.cpu.utilization",
        "process.runtime.cpython.cpu.utilization",
        "jvm.cpu.recent_utilization",
        "process.runtime.jvm.cpu.utilization",
    ),
    ("Private Bytes", 1): (
        "container.memory.working_set",
        "k8s.pod.memory.working_set",
        "container.memory.usage.total",
        "process.memory.usage",
        "dotnet.process.memory.working_set",
    ),
}
_MALFORMED = (AttributeError, TypeError, ValueError, KeyError, OverflowError)


class TooDeep(Exception):
    def __init__(self) -> None:
        super().__init__(f"nested too deep; the limit is {MAX_NESTING} levels in a value")


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Batch:
    tables: dict[str, list[str]]
    """For each table, its `COLUMNS`, each as a JSON array. Times are in microseconds."""
    services: set[tuple[str, str]]
    """Names and their namespaces."""
    rejected: Counter[str]
    """How many spans, log records or data points were left out, by reason."""

    @property
    def size(self) -> int:
        return sum(len(column) for columns in self.tables.values() for column in columns)


class Rows:
    """Collects the rows of one or more messages."""

    def __init__(self, earliest: int = 1, latest: int = LAST_MICROSECOND) -> None:
        self._earliest, self._latest = earliest, latest
        self._rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in COLUMNS}
        self._rejected = Counter[str]()

    def __len__(self) -> int:
        return sum(map(len, self._rows.values()))

    def add(self, message: Any) -> None:
        """Raises ValueError if it is not OTLP. A single bad span or record is only left out."""
        try:
            for origin, spans in _groups(message, "Spans", "spans"):
                self._each(self._span, origin, spans)
            for origin, records in _groups(message, "Logs", "logRecords"):
                self._each(self._log, origin, records)
            for origin, metrics in _groups(message, "Metrics", "metrics"):
                self._each(self._counter, origin, list(_counters(metrics)))
        except TooDeep as error:
            raise ValueError(str(error)) from error
        except _MALFORMED as error:
            raise ValueError("not OTLP: a resource, scope or list has the wrong type") from error

    def batch(self) -> Batch:
        tables = {
            name: [_json(column) for column in zip(*rows, strict=True)]
            for name, rows in self._rows.items()
            if rows
        }
        named = {row[:2] for rows in self._rows.values() for row in rows}
        services = {(name, namespace) for name, namespace in json.loads(_json(list(named)))}
        return Batch(tables, services, self._rejected)

    def _each(self, add: Callable[[Origin, Any], None], origin: Origin, items: list[Any]) -> None:
        for item in items:
            try:
                add(origin, item)
            except _OutOfTime:
                self._rejected["with no time, too old or in the future"] += 1
            except _MALFORMED:
                self._rejected["with a field missing or of the wrong type"] += 1

    def _time(self, nanoseconds: Any) -> int:
        if not self._earliest <= (time := int(nanoseconds or 0) // 1000) <= self._latest:
            raise _OutOfTime
        return time

    def _span(self, origin: Origin, span: Json) -> None:
        started = self._time(span.get("startTimeUnixNano"))
        milliseconds = max(int(span.get("endTimeUnixNano") or 0) - int(span["startTimeUnixNano"]), 0) / 1e6
        attributes, trace, own = _attributes(span), span["traceId"].lower(), span["spanId"].lower()
        kind, status = span.get("kind", 0), (span.get("status") or {}).get("code", 0)
        kind, status = _KINDS.get(kind) or kind, _STATUSES.get(status) or status
        count = conventions.item_count(attributes, span.get("traceState") or "", trace)
        url = conventions.url_of(attributes)
        name = conventions.name_of(attributes, str(span.get("name") or ""), url)
        served = kind in (SERVER, CONSUMER)
        operation = name if served else ""
        events = [
            (self._time(one.get("timeUnixNano") or started * 1000), _attributes(one), one.get("name") or "")
            for one in span.get("events") or ()
        ]
        row = (*origin, started, trace, _parent(span.get("parentSpanId")), count, attributes, operation)
        result = (own, name, milliseconds, *conventions.outcome(attributes, kind, status))
        if served:
            self._rows["AppRequests"].append((*row, *result, url))
        else:
            self._rows["AppDependencies"].append((*row, *result, *conventions.callee(attributes, kind, url)))
        for time, details, said in events:
            thrown = said == "exception"
            start = (*origin, time, trace, own, count, details, operation)
            self._event(start, details, 3 if thrown else 1, str(said), thrown)

    def _log(self, origin: Origin, record: Json) -> None:
        time = self._time(int(record.get("timeUnixNano") or 0) or record.get("observedTimeUnixNano"))
        attributes, body = _attributes(record), _value(record.get("body") or {}, 1)
        if isinstance(body, dict):
            body = first(body, "message", "msg") or body
        said = first(record, "eventName") if body is None else body if isinstance(body, str) else _json(body)
        trace, span = _parent(record.get("traceId")), _parent(record.get("spanId"))
        thrown = "exception.type" in attributes or "exception.stacktrace" in attributes
        self._event((*origin, time, trace, span, 1, attributes, ""), attributes, _level(record), said, thrown)

    def _event(
        self, row: tuple[object, ...], details: Attributes, level: int, said: str, thrown: bool
    ) -> None:
        if not thrown:
            self._rows["AppTraces"].append((*row, level, said[:MAX_TEXT]))
            return
        kind = first(details, "exception.type") or "Exception"
        message = (first(details, "exception.message") or said)[:MAX_TEXT]
        stack = str(details.pop("exception.stacktrace", None) or "")
        thrown_as = [{"type": kind, "message": message, "rawStack": stack}]
        self._rows["AppExceptions"].append((*row, level, kind, kind, kind, message, thrown_as))

    def _counter(self, origin: Origin, point: tuple[str, Any, float]) -> None:
        name, time, value = point
        self._rows["AppPerformanceCounters"].append((*origin, self._time(time), "Process", name, name, value))


def _groups(message: Json, signal: str, items: str) -> Iterator[tuple[Origin, list[Any]]]:
    for group in _list(message, f"resource{signal}"):
        resource = _attributes(group.get("resource") or {})
        workload = first(resource, "k8s.deployment.name", "k8s.statefulset.name", "k8s.daemonset.name")
        name = first(resource, "service.name") or workload or first(resource, "container.name")
        environment = first(resource, "deployment.environment.name", "deployment.environment")
        origin = (
            name[:256] or "unknown_service",
            first(resource, "service.namespace")[:256],
            first(resource, "service.instance.id", "k8s.pod.name", "host.name", "container.id")[:256],
            first(resource, "service.version", "container.image.tag")[:256],
            environment and ENVIRONMENTS + environment.lower()[:256],
        )
        scopes = _list(group, f"scope{signal}") or _list(group, f"instrumentationLibrary{signal}")
        if name or signal != "Metrics":
            yield origin, [item for scope in scopes for item in _list(scope, items)]


def _list(holder: Json, name: str) -> list[Any]:
    if not isinstance(found := holder.get(name) or [], list):
        raise TypeError(name)
    return found


def _attributes(holder: Json, name: str = "attributes", depth: int = 1) -> Attributes:
    return {
        str(pair.get("key", "")): value["stringValue"] if "stringValue" in value else _value(value, depth)
        for pair in holder.get(name) or ()
        if (value := pair.get("value"))
    }


def _value(value: Json, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise TooDeep
    if "intValue" in value:
        return int(value["intValue"])
    if "doubleValue" in value:
        return number if math.isfinite(number := float(value["doubleValue"])) else None
    if "arrayValue" in value:
        return [_value(one, depth + 1) for one in _list(value["arrayValue"], "values")]
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values", depth + 1)
    return value.get("stringValue", value.get("boolValue", value.get("bytesValue")))


def _parent(given: Any) -> str:
    """An id of zeros is no id."""
    return str(given.lower()) if given and given.strip("0") else ""


def _level(record: Json) -> int:
    """OTLP has four numbers for each of trace, debug, info, warn, error and fatal."""
    number = record.get("severityNumber")
    if isinstance(number, int) and number > 0:
        return min(max((number - 5) // 4, 0), 4)
    word = str(number or record.get("severityText")).upper().removeprefix("SEVERITY_NUMBER_")
    return _LEVELS.get(word[:3], 1)


def _counters(metrics: list[Json]) -> Iterator[tuple[str, Any, float]]:
    """Each counter from the best metric that a resource has for it. CPU modes are added up."""
    for (counter, scale), names in _COUNTERS.items():
        best = next((name for name in names if any(one.get("name") == name for one in metrics)), None)
        totals: dict[Any, float] = {}
        for metric in (one for one in metrics if best and one.get("name") == best):
            for point in _list(metric.get("gauge") or metric.get("sum") or {}, "dataPoints"):
                if not {"wait", "iowait", "idle"} & set(map(str, _attributes(point).values())):
                    time, value = point.get("timeUnixNano"), point.get("asDouble", point.get("asInt", 0))
                    totals[time] = totals.get(time, 0) + float(value) * scale
        yield from ((counter, time, total) for time, total in totals.items() if math.isfinite(total))


def _json(value: object) -> str:
    try:
        return to_json(value).decode()
    except PydanticSerializationError:
        # An SDK that cuts a long value can leave half of a surrogate pair.
        return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
