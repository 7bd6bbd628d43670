"""Runs visitors' requests through the shop and collects the rows that its services would send.

Times are milliseconds since the epoch.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import Any

from bot.demo.shop.errors import BAD_STATUS, LEAF_ERRORS, MISSING_KEY, Error, parsed_stack
from bot.demo.shop.faults import Fault, FaultKind, Release
from bot.demo.shop.source import source_of
from bot.demo.shop.topology import ENTRY, SERVICES, TRAFFIC, Call, Leaf, Method, Service

Row = dict[str, Any]
Tables = dict[str, list[Row]]

MEAN_ARRIVAL_MS = 3500
_COUNTER_PERIOD_MS = 30_000
_BACKGROUND_FAILURES = 0.002
_STALLS = 0.004
_FAULT_THROWS = 0.35
_CPU_SLOWDOWN = 14
_NETWORK_DELAY_MS = 220
_DEPENDENCY_SLOWDOWN = 15
_SLOW_CODE_MS = 180
_OUTAGE_FAILS = 0.5


@dataclass
class _Visit:
    """One visitor's request, with its own clock."""

    id: str
    route: str
    lines: int
    order: int
    now: float
    rows: list[tuple[str, Row]] = field(default_factory=list)


@dataclass
class _Thrown:
    error: Error
    target: str = ""
    step: int | None = None
    """The step at which it is leaving the current method."""
    methods: list[tuple[Method, int | None]] = field(default_factory=list)


def _ms(time: datetime) -> float:
    return time.timestamp() * 1000


def simulate(
    start: datetime,
    end: datetime,
    fault: Fault | None,
    releases: Sequence[Release],
    random: Random,
    arrival_ms: float = MEAN_ARRIVAL_MS,
) -> Tables:
    """Every row from `start` to `end`, by table. A fault with no start is there throughout."""
    turns = [_ms(turn) for turn in (fault.start or start, *fault.turns)] if fault else []
    return _Shop(fault, turns, releases, random).run(_ms(start), _ms(end), arrival_ms)


class _Shop:
    def __init__(
        self, fault: Fault | None, turns: list[float], releases: Sequence[Release], random: Random
    ) -> None:
        self._fault = fault
        self._turns = turns
        self._sites = {id(site) for site in fault.sites()} if fault else set()
        self._releases = sorted(((_ms(r.at), r) for r in releases), key=lambda pair: -pair[0])
        self._random = random

    def run(self, start: float, end: float, arrival_ms: float) -> Tables:
        tables: Tables = defaultdict(list)
        random, now = self._random, start
        while (now := now + random.expovariate(1 / arrival_ms)) < end:
            route = random.choices(list(TRAFFIC), list(TRAFFIC.values()))[0]
            visit = _Visit(self._id(32), route, random.randint(3, 14), random.randrange(10_000, 99_999), now)
            self._serve(visit, SERVICES[ENTRY], route, visit.id)
            if visit.now <= end:
                for table, row in visit.rows:
                    tables[table].append(row)
        tables["AppPerformanceCounters"] = self._counters(tables["AppRequests"], start, end)
        return tables

    def _serve(self, visit: _Visit, service: Service, route: str, parent: str) -> bool:
        span, began = self._id(), visit.now
        visit.now += self._vary(0.6)
        thrown = self._run(visit, service, service.routes[route], span)
        if thrown:
            self._report(visit, service, thrown, span)
        url = f"http://{service.name}{route.partition(' ')[2]}"
        columns = _outcome(span, route, visit.now - began, not thrown) | {"Url": url}
        self._emit("AppRequests", visit, service, parent, began, columns)
        return not thrown

    def _run(self, visit: _Visit, service: Service, method: Method, parent: str) -> _Thrown | None:
        span, began = self._id(), visit.now
        fault = self._fault_at(method, visit)
        visit.now += self._vary(method.work_ms) * (_CPU_SLOWDOWN if fault is FaultKind.CPU else 1)
        if fault is FaultKind.SLOW_CODE:
            visit.now += self._vary(_SLOW_CODE_MS)
        if fault is FaultKind.EXCEPTION and self._random.random() < _FAULT_THROWS:
            thrown: _Thrown | None = _Thrown(MISSING_KEY)
        else:
            thrown = self._steps(visit, service, method, span)
        if thrown:
            thrown.methods.append((method, thrown.step))
        elif method.log:
            self._log(visit, service, span, 1, method.log.format(lines=visit.lines, order=visit.order))
        columns = _outcome(span, method.name, visit.now - began, not thrown)
        columns |= {"DependencyType": "InProc", "Target": "", "ResultCode": ""}
        self._emit("AppDependencies", visit, service, parent, began, columns)
        return thrown

    def _steps(self, visit: _Visit, service: Service, method: Method, span: str) -> _Thrown | None:
        for number, step in enumerate(method.steps):
            for _ in range(visit.lines if self._fault_at(step, visit) is FaultKind.LOOP else 1):
                if isinstance(step, Method):
                    thrown = self._run(visit, service, step, span)
                elif isinstance(step, Call):
                    thrown = self._call(visit, service, step, span)
                else:
                    thrown = self._leaf(visit, service, step, span)
                if thrown:
                    thrown.step = number
                    return thrown
        return None

    def _call(self, visit: _Visit, service: Service, call: Call, parent: str) -> _Thrown | None:
        span, began = self._id(), visit.now
        visit.now += self._vary(_NETWORK_DELAY_MS if self._fault_at(call, visit) is FaultKind.NETWORK else 1)
        succeeded = self._serve(visit, SERVICES[call.service], call.route, span)
        visit.now += self._vary(1)
        columns = _outcome(span, call.route, visit.now - began, succeeded)
        columns |= {"DependencyType": "HTTP", "Target": call.service}
        self._emit("AppDependencies", visit, service, parent, began, columns)
        return None if succeeded else _Thrown(BAD_STATUS, call.service)

    def _leaf(self, visit: _Visit, service: Service, leaf: Leaf, parent: str) -> _Thrown | None:
        began, fault = visit.now, self._fault_at(leaf, visit)
        slow = fault is FaultKind.SLOW_DEPENDENCY
        visit.now += self._vary(leaf.typical_ms) * (_DEPENDENCY_SLOWDOWN if slow else 1)
        if self._random.random() < _STALLS:
            visit.now += self._vary(60)
            self._log(visit, service, parent, 2, f"Waited for a connection to {leaf.target}")
        failed = self._random.random() < (
            _OUTAGE_FAILS if fault is FaultKind.OUTAGE else _BACKGROUND_FAILURES
        )
        columns = _outcome(self._id(), leaf.name, visit.now - began, not failed)
        columns |= {"DependencyType": leaf.type, "Target": leaf.target}
        if failed or leaf.type == "SQL":
            columns["ResultCode"] = ""
        self._emit("AppDependencies", visit, service, parent, began, columns)
        return _Thrown(LEAF_ERRORS[leaf.type], leaf.target) if failed else None

    def _report(self, visit: _Visit, service: Service, thrown: _Thrown, span: str) -> None:
        error = thrown.error
        message = error.message.format(order=visit.order, target=thrown.target)
        live = (r for at, r in self._releases if r.service == service.name and at <= visit.now)
        lines = source_of(service.name, frozenset(edit for release in live for edit in release.edits)).lines
        methods = [(method, lines[method.name, step]) for method, step in thrown.methods]
        stack = parsed_stack(error, service, self._version(service, visit.now), methods)
        own = next(frame for frame in stack if "fileName" in frame)
        details = {"id": self._id(8), "outerId": "0", "type": error.type, "message": message}
        columns = {
            "ProblemId": f"{error.type} at {own['method']}",
            "ExceptionType": error.type,
            "Method": own["method"],
            "Assembly": own["assembly"],
            "OuterType": error.type,
            "OuterMessage": message,
            "OuterMethod": own["method"],
            "InnermostType": error.type,
            "InnermostMessage": message,
            "SeverityLevel": 3,
            "Details": [details | {"severityLevel": "Error", "parsedStack": stack}],
        }
        self._emit("AppExceptions", visit, service, span, visit.now, columns)
        self._log(visit, service, span, 3, f"Request failed with {error.type}: {message}")

    def _log(self, visit: _Visit, service: Service, span: str, level: int, message: str) -> None:
        self._emit("AppTraces", visit, service, span, visit.now, {"SeverityLevel": level, "Message": message})

    def _emit(
        self, table: str, visit: _Visit, service: Service, parent: str, at: float, columns: Row
    ) -> None:
        trace = {"OperationId": visit.id, "OperationName": visit.route, "ParentId": parent, "ItemCount": 1}
        visit.rows.append((table, self._origin(service, at) | trace | columns))

    def _counters(self, requests: list[Row], start: float, end: float) -> list[Row]:
        """CPU follows the requests that a service really served, on top of its idle load."""
        served = Counter(
            (row["AppRoleName"], int((row["TimeGenerated"] - start) // _COUNTER_PERIOD_MS))
            for row in requests
        )
        saturated = self._fault.service if self._fault and self._fault.kind is FaultKind.CPU else None
        rows = []
        for period in range(int((end - start) // _COUNTER_PERIOD_MS)):
            at = start + (period + 1) * _COUNTER_PERIOD_MS
            for service in SERVICES.values():
                cpu = self._random.gauss(service.cpu_percent, 1) + 0.08 * served[service.name, period]
                if service.name == saturated and self._is_faulty(at - 1):
                    cpu = self._random.uniform(93, 100)
                memory = self._random.gauss(180 + 9 * service.cpu_percent, 4) * 2**20
                origin = self._origin(service, at) | {"Category": "Process"}
                rows.append(origin | {"Name": "% Processor Time Normalized", "Value": round(cpu, 2)})
                rows.append(origin | {"Name": "Private Bytes", "Value": round(memory)})
        return rows

    def _origin(self, service: Service, at: float) -> Row:
        return {
            "TimeGenerated": at,
            "AppRoleName": service.name,
            "AppRoleInstance": f"{service.name}-0",
            "AppVersion": self._version(service, at),
        }

    def _version(self, service: Service, at: float) -> str:
        for released, release in self._releases:
            if release.service == service.name and released <= at:
                return release.version
        return service.version

    def _fault_at(self, step: Method | Call | Leaf, visit: _Visit) -> FaultKind | None:
        return (
            self._fault.kind
            if self._fault and id(step) in self._sites and self._is_faulty(visit.now)
            else None
        )

    def _is_faulty(self, at: float) -> bool:
        return bisect(self._turns, at) % 2 == 1

    def _vary(self, typical: float) -> float:
        return typical * self._random.lognormvariate(0, 0.3)

    def _id(self, digits: int = 16) -> str:
        return f"{self._random.getrandbits(4 * digits):0{digits}x}"


def _outcome(span: str, name: str, duration: float, succeeded: bool) -> Row:
    return {
        "Id": span,
        "Name": name,
        "DurationMs": round(duration, 3),
        "Success": succeeded,
        "ResultCode": "200" if succeeded else "500",
    }
