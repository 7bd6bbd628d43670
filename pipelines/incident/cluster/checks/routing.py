"""Services and Ingresses that do not lead to their pods."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from clients.kubernetes import Json
from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.fault import Fault, of_workload
from pipelines.incident.cluster.objects import dig, listed, name_of, namespace_of, pairs
from pipelines.incident.cluster.state import PROBES, Pod, State, Workload

UNFELT = "no log shows a call to it failing"


def routing_faults(state: State, calls: Calls) -> Iterator[Fault]:
    served = _served(state)
    unserved: dict[str, list[Workload]] = defaultdict(list)
    for workload in state.workloads:
        if workload.ready and not workload.services:
            unserved[workload.namespace].append(workload)
    for service in state.snapshot.of("Service") if state.snapshot.knows("Pod") else ():
        if service["spec"].get("type") == "ExternalName" or not service["spec"].get("selector"):
            continue
        reached = served.get((namespace_of(service), name_of(service)))
        if pods := state.selected(service):
            yield from _ports(calls, service, [pod for pod in pods if pod.ready], reached or set())
        elif reached is None:
            yield from _selector(state, calls, service, unserved[namespace_of(service)])
    if state.snapshot.knows("Service"):
        for ingress in state.snapshot.of("Ingress"):
            yield from _ingress(state, ingress)


def _served(state: State) -> dict[tuple[str, str], set[str]]:
    """The Services that have an endpoint, whatever their specs seem to say, with the ports' names."""
    served: dict[tuple[str, str], set[str]] = {}
    groups = [
        (one, one["metadata"]["labels"].get("kubernetes.io/service-name", ""), one)
        for one in state.snapshot.of("EndpointSlice")
        if one.get("endpoints")
    ] + [
        (one, name_of(one), part) for one in state.snapshot.of("Endpoints") for part in one.get("subsets", [])
    ]
    for one, service, group in groups:
        names = (port.get("name", "") for port in group.get("ports", []))
        served.setdefault((namespace_of(one), service), set()).update(names)
    return served


def _selector(state: State, calls: Calls, service: Json, unserved: list[Workload]) -> Iterator[Fault]:
    selector, name = service["spec"]["selector"], name_of(service)
    if state.workloads_by_label.matching(namespace_of(service), {"matchLabels": selector}):
        return  # the selector is right, and the workload's own fault says why it has no pods
    users = calls.users(service)
    meant = state.behind(service) or [one for one in unserved if _resembles(selector, one)]
    if len(meant) == 1 and meant[0].current_pods:
        labels = meant[0].current_pods[0].labels
        has = pairs({key: labels[key] for key in selector if key in labels}) or "no such label"
        text = f"the Service {name} selects {pairs(selector)}, but its pods have {has}"
        fault = of_workload("routing", meant[0], text, "" if users or state.behind(service) else UNFELT)
        fault.affected |= users
        yield fault
    elif users and not meant:
        text = f"the Service {name} selects {pairs(selector)}, and no pod or workload has those labels"
        yield Fault("routing", name, text, users, shortfall="" if calls.about(service) else UNFELT)


def _resembles(selector: dict[str, str], workload: Workload) -> bool:
    labels = dig(workload.template, "metadata.labels", {})
    return all(
        SequenceMatcher(None, value, labels.get(key, "")).ratio() > 0.8 for key, value in selector.items()
    )


def _ports(calls: Calls, service: Json, pods: list[Pod], reached: set[str]) -> Iterator[Fault]:
    ports = service["spec"].get("ports", [])
    if not pods or not ports:
        return
    pod = pods[0]
    wrong = {index: text for index, port in enumerate(ports) if (text := _misses(pod, port, ports, reached))}
    failing = {
        port for one in calls.about(service) for found, port in calls.services_in(one) if found is service
    }
    for index, text in wrong.items():
        felt = ports[index].get("port") in failing
        # A container need not declare its ports, so one odd port among good ones proves nothing.
        if felt or len(wrong) == len(ports):
            proved = felt or any(one.probe_port(probe) for one in pod.containers for probe in PROBES)
            text = f"the Service {name_of(service)} {text}"
            yield of_workload("routing", pod.workload, text, "" if proved else UNFELT)


def _misses(pod: Pod, port: Json, ports: list[Json], reached: set[str]) -> str:
    target, protocol = port.get("targetPort", port.get("port")), port.get("protocol", "TCP")
    declared = [one for container in pod.containers for one in container.ports]
    hit = [one for one in declared if target in (one["containerPort"], one.get("name"))]
    if hit:
        spoken = {one.get("protocol", "TCP") for one in hit}
        both = sum(one.get("port") == port.get("port") for one in ports) > 1
        if protocol in spoken or both:
            return ""
        return f"carries {protocol} on port {port.get('port')}; the container listens with {listed(spoken)}"
    if not str(target).isdigit():
        found = port.get("name", "") in reached
        return "" if found else f"sends to the port named {target}, which no container has"
    settings = [
        [one.spec.get(part) for part in ("env", "args", "command", *PROBES)] for one in pod.containers
    ]
    if not declared or re.search(rf"(?<![a-z]:)\b{target}\b", str(settings)):
        return ""
    return (
        f"sends to port {target}; the container listens on {listed(one['containerPort'] for one in declared)}"
    )


def _ingress(state: State, ingress: Json) -> Iterator[Fault]:
    namespace = namespace_of(ingress)
    paths = [path for rule in ingress["spec"].get("rules", []) for path in dig(rule, "http.paths", [])]
    backends = [dig(path, "backend.service") for path in paths] + [
        dig(ingress, "spec.defaultBackend.service")
    ]
    for backend in filter(None, backends):
        name, port = backend["name"], dig(backend, "port.number") or dig(backend, "port.name")
        service = state.get("Service", namespace, name)
        offered = [one.get(key) for one in dig(service, "spec.ports", []) for key in ("port", "name")]
        if port == "use-annotation" or port in offered or (service and not offered):
            continue
        lacks = f"port {port} of the Service {name}" if service else f"the Service {name}"
        text = f"the Ingress {name_of(ingress)} sends to {lacks}, which does not exist"
        meant = state.behind(service) if service else list(filter(None, [state.workload(namespace, name)]))
        shortfall = "" if meant else "no workload has that name, so the route may be unused"
        yield Fault(
            "routing", meant[0].name if meant else name_of(ingress), text, set(meant), shortfall=shortfall
        )
