"""Who calls whom, by the addresses in environment variables and in complaints."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from clients.kubernetes import Json
from pipelines.incident.cluster.environment import Address, addresses_of
from pipelines.incident.cluster.logs import Complaint, complaints_of
from pipelines.incident.cluster.objects import dig, name_of, namespace_of
from pipelines.incident.cluster.state import State, Workload


@dataclass(frozen=True)
class Call:
    caller: Workload
    address: Address
    service: Json | None


class Calls:
    def __init__(self, state: State) -> None:
        self._state = state
        services = state.snapshot.of("Service")
        self._by_ip = {one["spec"].get("clusterIP"): one for one in services}
        self._namespaces = {one.namespace for one in state.workloads}
        self.local_hosts = {
            "localhost",
            "127.0.0.1",
            *(pod.object["status"].get("podIP") for pod in state.pods),
        }
        self.configured = [
            Call(workload, address, self.service_at(address.host, workload.namespace))
            for workload in state.workloads
            for part in ("initContainers", "containers")
            for container in dig(workload.template, f"spec.{part}", [])
            for address in addresses_of(container)
        ]
        self.complaints = {
            workload: [one for pod in workload.current_pods for one in complaints_of(pod, state.now)]
            for workload in state.workloads
        }
        self.callees: dict[Workload, set[Workload]] = defaultdict(set)
        self.callers: dict[Workload, set[Workload]] = defaultdict(set)
        self._to: dict[int, list[Call]] = defaultdict(list)
        self._about: dict[int, list[Complaint]] = defaultdict(list)
        for call in self.configured:
            if call.service:
                self._to[id(call.service)].append(call)
                self._link(call.caller, state.behind(call.service))
            elif (place := self.place(call.address.host, call.caller.namespace)) and (
                meant := state.workload(*place)
            ):
                self._link(call.caller, [meant])
        for workload, complaints in self.complaints.items():
            for complaint in complaints:
                for service, _ in self.services_in(complaint):
                    self._about[id(service)].append(complaint)
                    self._link(workload, state.behind(service))

    def _link(self, caller: Workload, callees: list[Workload]) -> None:
        for callee in callees:
            if callee is not caller:
                self.callees[caller].add(callee)
                self.callers[callee].add(caller)

    def place(self, host: str, namespace: str) -> tuple[str, str] | None:
        """The namespace and name of the Service that a host stands for, if that namespace was read."""
        parts = host.split(".")
        if "svc" in parts[2:]:
            parts = parts[: parts.index("svc", 2)][-2:]
        if len(parts) == 1:
            return None if host == "localhost" else (namespace, host)
        if len(parts) == 2 and parts[1] in self._namespaces:
            return parts[1], parts[0]
        headless = self._state.get("Service", namespace, parts[1]) if len(parts) == 2 else None
        return (namespace, parts[1]) if headless and headless["spec"].get("clusterIP") == "None" else None

    def service_at(self, host: str, namespace: str) -> Json | None:
        place = self.place(host, namespace)
        return self._state.get("Service", *place) if place else self._by_ip.get(host)

    def services_in(self, complaint: Complaint) -> Iterator[tuple[Json, int | None]]:
        for host, port in complaint.targets:
            service = self.service_at(host, complaint.pod.workload.namespace)
            if service and port != 53:
                yield service, port

    def to(self, service: Json) -> list[Call]:
        return [call for call in self._to[id(service)] if call.caller not in self._state.behind(service)]

    def about(self, service: Json) -> list[Complaint]:
        return self._about[id(service)]

    def users(self, service: Json) -> set[Workload]:
        return {call.caller for call in self.to(service)} | {one.pod.workload for one in self.about(service)}

    def failing(self, call: Call) -> Complaint | None:
        """The caller's complaint about this very address."""
        hosts = (call.address.host, dig(call.service, "spec.clusterIP"))
        for complaint in self.complaints[call.caller]:
            for host, port in complaint.targets:
                if host in hosts and (not port or call.address.port in (None, port)):
                    return complaint
        return None

    def aliases(self) -> Iterator[tuple[str, Workload]]:
        """Services named otherwise than their workloads, since an alert may name either."""
        for service in self._state.snapshot.of("Service"):
            name = name_of(service)
            if name not in self._state.names and not self._state.workload(namespace_of(service), name):
                yield from ((name, workload) for workload in self._state.behind(service))
