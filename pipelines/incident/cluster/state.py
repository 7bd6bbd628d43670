"""A snapshot arranged for the checks: workloads with their pods, and each object's own events."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from clients.kubernetes import Json, Snapshot
from pipelines.incident.cluster.environment import without_secrets
from pipelines.incident.cluster.objects import (
    NEVER,
    ByLabel,
    condition,
    created,
    dig,
    last_seen,
    moment,
    name_of,
    namespace_of,
    owner,
)

RECENT = timedelta(minutes=15)
SETTLING = timedelta(seconds=60)
"""How long a new pod may wait without that being a fault."""
CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")
PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


@dataclass(eq=False)
class Container:
    spec: Json
    status: Json
    log: str = ""
    previous_log: str = ""

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def ready(self) -> bool:
        return bool(self.status.get("ready")) or dig(self.status, "state.terminated.exitCode") == 0

    @property
    def waiting(self) -> str:
        return str(dig(self.status, "state.waiting.reason", ""))

    @property
    def started(self) -> datetime:
        return moment(dig(self.status, "state.running.startedAt"))

    @property
    def restarts(self) -> int:
        return int(self.status.get("restartCount", 0))

    @property
    def ended(self) -> Json:
        """How it last stopped."""
        ended = dig(self.status, "state.terminated") or dig(self.status, "lastState.terminated")
        return {**ended, "message": without_secrets(ended.get("message", ""), self.spec)} if ended else {}

    @property
    def ports(self) -> list[Json]:
        return list(self.spec.get("ports", []))

    def port_number(self, port: object) -> int | None:
        if str(port).isdigit():
            return int(str(port))
        return next((int(one["containerPort"]) for one in self.ports if one.get("name") == port), None)

    def probe_port(self, probe: str) -> int | None:
        ports = (dig(self.spec, f"{probe}.{way}.port") for way in ("httpGet", "tcpSocket", "grpc"))
        return next((self.port_number(port) for port in ports if port), None)


@dataclass(eq=False)
class Pod:
    object: Json
    workload: "Workload"
    containers: list[Container]
    events: list[Json]
    """Newest first."""

    @property
    def spec(self) -> Json:
        return dict(self.object["spec"])

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.object["metadata"]["labels"])

    @property
    def node(self) -> str:
        return str(self.object["spec"].get("nodeName", ""))

    @property
    def phase(self) -> str:
        return str(self.object["status"].get("phase", "Pending"))

    @property
    def leaving(self) -> bool:
        return "deletionTimestamp" in self.object["metadata"]

    @cached_property
    def ready(self) -> bool:
        return condition(self.object, "Ready").get("status") == "True" and all(
            one.ready for one in self.containers if one.status
        )

    def said(self, *reasons: str, containing: str = "") -> Json:
        """Its newest event with one of these reasons."""
        found = (one for one in self.events if one.get("reason") in reasons)
        return next((one for one in found if containing in one.get("message", "")), {})


@dataclass(eq=False)
class Workload:
    kind: str
    namespace: str
    own_name: str
    object: Json | None = None
    """None if only its pods are seen. For a CronJob, its newest Job."""
    name: str = ""
    """As findings call it: with its namespace only if another has the same name."""
    pods: list[Pod] = field(default_factory=list)
    replica_sets: list[Json] = field(default_factory=list)
    services: list[Json] = field(default_factory=list)

    @property
    def batch(self) -> bool:
        return self.kind in ("Job", "CronJob")

    @property
    def template(self) -> Json:
        return dict(dig(self.object, "spec.template") or (self.pods[0].object if self.pods else {}))

    @property
    def containers(self) -> list[Container]:
        return [Container(spec, {}) for spec in dig(self.template, "spec.containers", [])]

    @property
    def wanted(self) -> int:
        if self.object is None or self.batch:
            return max(1, sum(pod.phase not in ("Failed", "Succeeded") for pod in self.pods))
        if self.kind == "DaemonSet":
            return int(dig(self.object, "status.desiredNumberScheduled", 0))
        return int(dig(self.object, "spec.replicas", 1))

    @cached_property
    def ready(self) -> int:
        return sum(pod.ready and not pod.leaving for pod in self.pods)

    @cached_property
    def current_pods(self) -> list[Pod]:
        """Without those that have finished, or that failed and were replaced."""
        if self.batch and self.object and condition(self.object, "Complete").get("status") == "True":
            return []
        live = [pod for pod in self.pods if pod.phase not in ("Failed", "Succeeded")]
        replaced = self.ready >= self.wanted or (not self.batch and len(live) >= self.wanted)
        return live if replaced else live + [pod for pod in self.pods if pod.phase == "Failed"]


class State:
    def __init__(self, snapshot: Snapshot, fired_at: datetime) -> None:
        self.snapshot, self.fired_at = snapshot, fired_at
        self._objects = {
            (kind, namespace_of(one), name_of(one)): one
            for kind, found in snapshot.objects.items()
            for one in found
            if kind != "Event"
        }
        self._events: dict[tuple[str, str, str], list[Json]] = defaultdict(list)
        for event in sorted(snapshot.of("Event"), key=last_seen, reverse=True):
            about = event.get("involvedObject") or event.get("regarding", {})
            self._events[about.get("kind"), about.get("namespace", ""), about.get("name")].append(event)
        self.now = snapshot.taken_at or self._saved_at()
        self.workloads = self._workloads()
        self.pods = [pod for workload in self.workloads for pod in workload.current_pods]
        self.nodes = {name_of(node): node for node in snapshot.of("Node")}
        self.pods_by_label = ByLabel((pod.workload.namespace, pod.labels, pod) for pod in self.pods)
        self.workloads_by_label = ByLabel(
            (one.namespace, dig(one.template, "metadata.labels", {}), one) for one in self.workloads
        )
        self._named = {(one.namespace, one.own_name): one for one in reversed(self.workloads)}
        self.names = {one.name for one in self.workloads}
        self._behind: dict[int, list[Workload]] = {}
        for service in snapshot.of("Service"):
            self._behind[id(service)] = self._find_behind(service)
            for workload in self.behind(service):
                workload.services.append(service)

    def get(self, kind: str, namespace: str, name: str) -> Json | None:
        return self._objects.get((kind, namespace, name))

    def workload(self, namespace: str, name: str) -> Workload | None:
        return self._named.get((namespace, name))

    def root(self, kind: str, name: str) -> str:
        """What findings call a node or a namespace."""
        return f"{kind}/{name}" if name in self.names or not name else name

    def events(self, kind: str, one: Json) -> list[Json]:
        """Newest first, and none from an earlier object of the same name."""
        uid = one["metadata"].get("uid")
        return [
            event
            for event in self._events.get((kind, namespace_of(one), name_of(one)), [])
            if dig(event, "involvedObject.uid", uid) == uid and last_seen(event) >= created(one) - SETTLING
        ]

    def selected(self, service: Json) -> list[Pod]:
        selector = service["spec"].get("selector")
        return (
            self.pods_by_label.matching(namespace_of(service), {"matchLabels": selector}) if selector else []
        )

    def behind(self, service: Json) -> list[Workload]:
        """The workloads that a Service selects, or else the one of its name."""
        return self._behind[id(service)]

    def _find_behind(self, service: Json) -> list[Workload]:
        namespace, selector = namespace_of(service), service["spec"].get("selector")
        found = [pod.workload for pod in self.selected(service)]
        if selector:
            found += self.workloads_by_label.matching(namespace, {"matchLabels": selector})
        namesake = self.workload(namespace, name_of(service))
        return list(dict.fromkeys(found)) or ([namesake] if namesake else [])

    def _saved_at(self) -> datetime:
        """The newest time in a saved snapshot, or the alert's if that is a little later."""
        newest = max(self._times(), default=NEVER)
        return self.fired_at if newest == NEVER or newest < self.fired_at < newest + RECENT else newest

    def _times(self) -> Iterator[datetime]:
        yield from (last_seen(events[0]) for events in self._events.values())
        yield from map(created, self._objects.values())
        for node in self.snapshot.of("Node"):
            yield moment(condition(node, "Ready").get("lastHeartbeatTime"))

    def _workloads(self) -> list[Workload]:
        found: dict[tuple[str, str, str], Workload] = {}

        def workload_of(kind: str, one: Json) -> Workload:
            namespace, above = namespace_of(one), owner(one)
            if kind == "Pod" and above and above[0] in CONTROLLERS:
                if parent := self.get(above[0], namespace, above[1]):
                    return workload_of(above[0], parent)
                if above[0] == "ReplicaSet" and (
                    hashed := one["metadata"]["labels"].get("pod-template-hash")
                ):
                    above = "Deployment", above[1].removesuffix(f"-{hashed}")
            inherits = (
                above and above[0] != "Node" and (kind in ("Pod", "ReplicaSet") or above[0] == "CronJob")
            )
            key = (*above, namespace) if above and inherits else (kind, name_of(one), namespace)
            return found.setdefault(key, Workload(key[0], namespace, key[1]))

        for kind in CONTROLLERS:
            for one in sorted(self.snapshot.of(kind), key=created):
                workload = workload_of(kind, one)
                if workload.kind in (kind, "CronJob"):
                    workload.object = one
                else:
                    workload.replica_sets.append(one)
        for one in self.snapshot.of("Pod"):
            workload = workload_of("Pod", one)
            if not (
                workload.kind == "CronJob"
                and workload.object
                and owner(one) != ("Job", name_of(workload.object))
            ):
                workload.pods.append(Pod(one, workload, self._containers(one), self.events("Pod", one)))
        places = Counter(name for name, _ in {(name, namespace) for _, name, namespace in found})
        for (_, name, namespace), workload in found.items():
            workload.name = name if places[name] == 1 else f"{namespace}/{name}"
        return sorted(found.values(), key=lambda one: (one.name, one.kind))

    def _containers(self, pod: Json) -> list[Container]:
        status, logs = pod["status"], self.snapshot.logs
        states = {
            one["name"]: one
            for one in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        }

        found = []
        for spec in pod["spec"].get("initContainers", []) + pod["spec"].get("containers", []):
            key = f"{name_of(pod)}/{spec['name']}"
            log, previous = (
                without_secrets(logs.get(f"{namespace_of(pod)}/{name}", logs.get(name, "")), spec)
                for name in (key, f"{key}.previous")
            )
            found.append(Container(spec, states.get(spec["name"], {}), log, previous))
        return found
