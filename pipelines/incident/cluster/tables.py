"""Answers each check with rows, from one snapshot."""

from collections.abc import Iterator
from typing import Literal

from clients.kubernetes import Snapshot
from clients.kubernetes.snapshot import LOGS
from clients.telemetry.base import Table, TelemetryError, table
from domain.alert import Alert
from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.diagnosis import diagnose
from pipelines.incident.cluster.fault import Check, Fault
from pipelines.incident.cluster.objects import NEVER, listed, quoted
from pipelines.incident.cluster.rollouts import rollouts_of
from pipelines.incident.cluster.state import State

Listing = Literal["workloads", "calls", "rollouts"]

FAULT_COLUMNS = ["Service", "Faults", "ProblemText", "Pods", "Affects", "Size", "ExplainedBy", "Shortfall"]
WORKLOAD_COLUMNS = ["Service", "Kind", "Namespace", "Ready", "Wanted", "Restarts", "Latest"]
ROLLOUT_COLUMNS = ["Service", "Id", "At", "Version", "Revision", "ChangeText"]
NO_FAULT = "the cluster shows no such fault now"
CERTAIN = 1000
"""How much larger a cause counts than a lead, so that it ranks first whatever the two rules weigh."""
ROLLOUTS_SHOWN = 5

_NEEDS: dict[Check | Listing, tuple[str, ...]] = {
    "addresses": ("Pod", "Service"),
    "admission": ("Deployment",),
    "calls": (),
    "database": ("Pod", LOGS),
    "dns": ("Pod", "Service", LOGS),
    "jobs": ("Job",),
    "network-policies": ("Pod", "Service", "NetworkPolicy"),
    "nodes": ("Pod", "Node"),
    "probes": ("Pod", "Event"),
    "quotas": ("Deployment", "ResourceQuota"),
    "replicas": ("Deployment", "Service"),
    "rollouts": ("ReplicaSet",),
    "routing": ("Pod", "Service"),
}
"""The kinds without which a check's silence means nothing. The others need only pods."""


class Tables:
    def __init__(self, snapshot: Snapshot, alert: Alert) -> None:
        self._unread = snapshot.unread
        self._state = State(snapshot, alert.fired_at)
        self._calls = Calls(self._state)
        self._faults = diagnose(self._state, self._calls, alert.service)
        namespace = alert.scope.get("namespace")
        if namespace and not (self._state.workloads or self._faults or self._unread):
            raise TelemetryError(f"the cluster shows no workload in the alert's namespace, {namespace}")

    def answer(self, check: Check | Listing, service: str) -> Table:
        """About one service, or about all if that is empty."""
        if check == "workloads":
            columns, rows = WORKLOAD_COLUMNS, self._workloads()
        elif check == "calls":
            columns, rows = ["Service", "Callee", "Calls"], self._edges()
        elif check == "rollouts":
            columns, rows = ROLLOUT_COLUMNS, self._rollouts()
        else:
            columns, rows = FAULT_COLUMNS, self._found(check, service)
        kept = [row for row in rows if not service or row[0] == service]
        # What a check found stands, whatever else could not be read.
        found = columns is FAULT_COLUMNS and any(row[1] for row in kept)
        needs = self._unread if check == "workloads" else _NEEDS.get(check, ("Pod",))
        gaps = not found and (service or check == "workloads") and any(kind in self._unread for kind in needs)
        return table(columns, kept, self._gaps() if gaps else None)

    def _gaps(self) -> str:
        kinds: dict[str, list[str]] = {}
        for kind, why in sorted(self._unread.items()):
            kinds.setdefault(why, []).append(kind)
        return "; ".join(f"{listed(unread, 5)} not read in full: {why}" for why, unread in kinds.items())

    def _workloads(self) -> Iterator[list[object]]:
        now = self._state.now
        for one in self._state.workloads:
            restarts = sum(container.restarts for pod in one.pods for container in pod.containers)
            wanted = None if one.batch else one.wanted
            yield [one.name, one.kind, one.namespace, one.ready, wanted, restarts, now]
        others = {name: "Service" for name, _ in self._calls.aliases()}
        others |= {fault.root: "" for fault in self._faults if fault.root not in self._state.names}
        for name, kind in sorted(others.items()):
            yield [name, "Node" if name in self._state.nodes else kind, None, None, None, None, now]

    def _edges(self) -> Iterator[list[object]]:
        edges = {
            (one.name, callee.name) for one, callees in self._calls.callees.items() for callee in callees
        }
        edges |= {(name, workload.name) for name, workload in self._calls.aliases()}
        edges |= {(fault.root, fault.explained_by) for fault in self._faults if fault.explained_by}
        edges |= {(one.name, fault.root) for fault in self._faults for one in fault.affected}
        yield from ([caller, callee, 1] for caller, callee in sorted(edges) if caller != callee)

    def _rollouts(self) -> Iterator[list[object]]:
        found = [
            (one, workload.name)
            for workload in self._state.workloads
            for one in rollouts_of(self._state, workload)[-ROLLOUTS_SHOWN:]
            if one.at != NEVER and (self._state.fired_at - one.at).days < 1
        ]
        for one, name in sorted(found, key=lambda pair: (pair[0].at, pair[0].revision), reverse=True):
            yield [name, one.replica_set, one.at, one.version, one.revision, quoted(one.change, 400)]

    def _found(self, check: Check, service: str) -> Iterator[list[object]]:
        faults = [one for one in self._faults if one.check == check and service in ("", one.root)]
        yield from sorted(map(self._row, faults), key=lambda row: str(row[0]))
        # One check has a row for every healthy workload, so that "nothing is wrong" can be said.
        examined = {service} if service else self._state.names if check == "unready" else set()
        for name in sorted(examined - {fault.root for fault in faults}):
            yield [name, 0, NO_FAULT, 0, "", 0, None, None]

    def _row(self, fault: Fault) -> list[object]:
        others = listed(one.name for one in fault.affected if one.name != fault.root)
        reach = len(fault.affected.union(*(self._calls.callers[one] for one in fault.affected)))
        size = (1 + min(reach, 20)) * (1 if fault.shortfall or fault.explained_by else CERTAIN)
        text = fault.text
        if others and fault.check in ("nodes", "control-plane"):
            text += f". This affects {others}"
        explained_by, shortfall = fault.explained_by or None, quoted(fault.shortfall, 200) or None
        return [fault.root, 1, quoted(text, 400), len(fault.pods), others, size, explained_by, shortfall]
