"""Writes a made-up application's metrics under each convention, and serves them from a real Prometheus."""

import json
import subprocess
import time
import urllib.request
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random

from tests.support.azurite import free_port, running, wait_for_port
from tests.support.tools import program

END = datetime(2025, 3, 4, 11, 45, tzinfo=UTC)
CALLS = {"web": ["cart", "search"], "cart": ["db"], "search": [], "db": []}


def since(minutes, value, usual=0):
    """A figure that takes this value for the last so many minutes."""
    return lambda left: value if left < minutes else usual


def _spans(calls, duration, unit, label="service_name", error=("status_code", "STATUS_CODE_ERROR")):
    def labels(service, failed):
        return {label: service, "span_kind": "SPAN_KIND_SERVER"} | dict([error] if failed else [])

    return calls, duration, unit, labels


def _http(calls, duration, unit, label, status, prefix="", **more):
    def labels(service, failed):
        return {label: prefix + service, status: "500" if failed else "200", **more}

    return calls or f"{duration}_count", duration, unit, labels


CONVENTIONS = {
    "collector": _spans("traces_span_metrics_calls_total", "traces_span_metrics_duration_milliseconds", 1),
    "collector-gates": _spans(
        "traces_span_metrics_calls_total",
        "traces_span_metrics_duration_seconds",
        1000,
        error=("otel_status_code", "ERROR"),
    ),
    "collector-old": _spans("calls_total", "duration_milliseconds", 1),
    "tempo": _spans("traces_spanmetrics_calls_total", "traces_spanmetrics_latency", 1000, "service"),
    "http": _http(
        "", "http_server_request_duration_seconds", 1000, "job", "http_response_status_code", "shop/"
    ),
    "http-old": _http("", "http_server_duration_milliseconds", 1, "job", "http_status_code"),
    "istio": _http(
        "istio_requests_total",
        "istio_request_duration_milliseconds",
        1,
        "destination_workload",
        "response_code",
        reporter="destination",
    ),
    "own": _http("rpc_total", "rpc_seconds", 1000, "app", "code"),
}


def _edge(convention, caller, callee, failed):
    if convention == "istio":
        ends = {"source_workload": caller, "destination_workload": callee, "reporter": "source"}
        return "istio_requests_total", ends | {"response_code": "503" if failed else "200"}
    if convention == "http":
        ends = {"job": f"shop/{caller}", "server_address": f"{callee}.shop.svc.cluster.local"}
        return "http_client_request_duration_seconds_count", ends | {"error_type": "Refused" * failed}
    if convention == "http-old":
        ends = {"job": caller, "net_peer_name": callee, "http_status_code": "" if failed else "200"}
        return "http_client_duration_milliseconds_count", ends
    return f"traces_service_graph_request{'_failed' * failed}_total", {"client": caller, "server": callee}


@dataclass
class World:
    """Each figure is by service, and a function of the minutes left. A caller waits for its callees."""

    slow: dict = field(default_factory=dict)
    failing: dict = field(default_factory=dict)
    traffic: dict = field(default_factory=dict)
    throttled: dict = field(default_factory=dict)
    memory: dict = field(default_factory=dict)
    down: dict = field(default_factory=dict)
    refusing: dict = field(default_factory=dict)
    """The share of calls to it that only its callers count as failed."""
    unawaited: tuple = ()
    calls: dict = field(default_factory=lambda: CALLS)
    names: dict = field(default_factory=dict)
    convention: str = "collector"
    graph: bool = True
    buckets: bool = False
    interval: int = 60
    minutes: float = 70
    restart: float | None = None
    gap: tuple = (0, 0)
    seed: int = 0

    def _figures(self, service, left, random):
        """Milliseconds for a request, and the share that fails."""
        ms = 20 * random.uniform(0.95, 1.05) + _at(self.slow, service, left)
        good = 1 - _at(self.failing, service, left)
        for callee in (one for one in self.calls[service] if one not in self.unawaited):
            waited, failed = self._figures(callee, left, random)
            ms, good = ms + waited, good * (1 - max(failed, self._lost(callee, left)))
        return ms, 1 - good

    def _lost(self, service, left):
        return max(_at(self.down, service, left), _at(self.refusing, service, left))

    def _gains(self, service, left, random):
        calls, duration, unit, labels = CONVENTIONS[self.convention]
        name = self.names.get(service, service)
        count = round(10 * self.interval * _at(self.traffic, service, left, 1) * random.uniform(0.9, 1.1))
        ms, share = self._figures(service, left, random)
        for failed, part in _split(count, share, random) if not _at(self.down, service, left) else ():
            yield calls, labels(name, failed), part
            yield f"{duration}_sum", labels(name, failed), part * ms / unit
            for bound in (25, 100, 250, 1000, float("inf")) if self.buckets else ():
                le = {"le": str(bound / unit).replace("inf", "+Inf")}
                yield f"{duration}_bucket", labels(name, failed) | le, part * (ms <= bound)
        for callee in self.calls[service] if self.graph else ():
            share = max(self._figures(callee, left, random)[1], self._lost(callee, left))
            for failed, part in _split(count, share, random):
                metric, ends = _edge(self.convention, name, self.names.get(callee, callee), failed)
                yield metric, ends, part
                if "_failed" in metric:
                    yield metric.replace("_failed", ""), ends, part
        if service in self.throttled:
            yield "container_cpu_cfs_periods_total", _pod(name), 600
            yield "container_cpu_cfs_throttled_periods_total", _pod(name), 600 * self.throttled[service](left)

    def lines(self, **place):
        """As an SDK does, it starts a series only when there is something to count."""
        random, totals = Random(self.seed), defaultdict(float)
        for seconds in range(int(self.minutes * 60), -1, -self.interval):
            left, gauges = seconds / 60, {}
            if left == self.restart:
                totals.clear()
            for service in self.calls:
                for metric, labels, gain in self._gains(service, left, random):
                    totals[series(metric, labels | place)] += gain
            for service, share in self.memory.items():
                pod = _pod(service) | place
                gauges[series("container_memory_working_set_bytes", pod)] = 2**30 * share(left)
                gauges[series("kube_pod_container_resource_limits", pod | {"resource": "memory"})] = 2**30
            if not self.gap[0] > left > self.gap[1]:
                at = int(END.timestamp()) - seconds
                yield from (f"{name} {value} {at}\n" for name, value in (totals | gauges).items())


def _at(figures, service, left, usual=0):
    return figures[service](left) if service in figures else usual


def _split(count, share, random):
    failed = min(count, int(count * share + random.random()))
    return [(False, count - failed), *([(True, failed)] if failed else [])]


def _pod(name):
    return {"namespace": "shop", "pod": f"{name}-7d9c5b6f4d-x2k8p", "container": "app"}


def series(metric, labels):
    return metric + "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in labels.items() if v) + "}"


@contextmanager
def backfilled(folder, texts):
    """Yields the address of a Prometheus that holds these OpenMetrics texts."""
    file, config, data = folder / "metrics.om", folder / "prometheus.yml", folder / "data"
    config.write_text("{}", encoding="utf-8")
    for text in texts:
        file.write_text(text, encoding="utf-8")
        command = [program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "-q", file, data]
        subprocess.run(command, check=True)
    port = free_port()
    command = [program("prometheus"), f"--config.file={config}", f"--storage.tsdb.path={data}"]
    command += ["--storage.tsdb.retention.time=100y", f"--web.listen-address=127.0.0.1:{port}"]
    with running(command, stderr=subprocess.DEVNULL) as process:
        wait_for_port(port, process)
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/-/ready", timeout=5):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
