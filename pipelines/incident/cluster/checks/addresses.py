"""Addresses that lead nowhere, and names that do not resolve."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from clients.kubernetes import Json
from pipelines.incident.cluster.calls import Call, Calls
from pipelines.incident.cluster.checks.quotas import quota_fault, refusing_quota
from pipelines.incident.cluster.checks.routing import UNFELT
from pipelines.incident.cluster.fault import Fault, of_pod, of_workload
from pipelines.incident.cluster.logs import Complaint
from pipelines.incident.cluster.objects import dig, listed, name_of, namespace_of
from pipelines.incident.cluster.state import State, Workload

MOST_COMPARED = 100


def address_faults(state: State, calls: Calls) -> Iterator[Fault]:
    if not state.snapshot.knows("Service"):
        return
    by_initial: dict[tuple[str, str], list[str]] = defaultdict(list)
    for service in state.snapshot.of("Service"):
        by_initial[namespace_of(service), name_of(service)[0]].append(name_of(service))
    for call in calls.configured:
        place = calls.place(call.address.host, call.caller.namespace)
        if not call.caller.current_pods:
            continue
        if call.service:
            yield from _wrong_port(state, calls, call, call.service)
        elif place and (meant := state.workload(*place)):
            if meant is not call.caller:
                yield _no_service(state, meant, call.caller, calls.failing(call))
        elif place:
            yield from _no_host(calls, call, by_initial[place[0], place[1][:1]][:MOST_COMPARED])
    for workload, complaints in calls.complaints.items():
        for complaint in (one for one in complaints if one.kind == "lookup"):
            for place in filter(
                None, (calls.place(host, workload.namespace) for host, _ in complaint.targets)
            ):
                if (meant := state.workload(*place)) and not state.get("Service", *place):
                    yield _no_service(state, meant, workload, complaint)


def _wrong_port(state: State, calls: Calls, call: Call, service: Json) -> Iterator[Fault]:
    port, ports = call.address.port, service["spec"].get("ports", [])
    direct = service["spec"].get("clusterIP") == "None" or service["spec"].get("type") == "ExternalName"
    behind = state.behind(service)
    if direct or not port or not ports or port in (one.get("port") for one in ports) or call.caller in behind:
        return
    shortfall = "" if calls.failing(call) else UNFELT
    offered, others = listed(one.get("port") for one in ports), calls.to(service)
    agreed = all(one.address.port == port for one in others)
    several = len({one.caller for one in others}) > 1
    if behind and agreed and (several or port in (one.get("targetPort") for one in ports)):
        callers = listed(one.caller.name for one in others)
        text = f"the Service {name_of(service)} offers port {offered}, but is called on {port} by {callers}"
        yield of_workload("routing", behind[0], text, shortfall)
    else:
        text = f"{call.address.variable} is {call.address}, but that Service offers port {offered}"
        yield of_workload("addresses", call.caller, text, shortfall)


def _no_service(state: State, meant: Workload, caller: Workload, complaint: Complaint | None) -> Fault:
    text = f"{caller.name} calls {meant.own_name}, but no Service has that name"
    if limit := refusing_quota(state, meant.namespace, "services"):
        fault = quota_fault(state, meant, f"{text}, and {limit} allows no more")
    else:
        fault = of_workload("routing", meant, text, "" if complaint else UNFELT)
    fault.affected.add(caller)
    return fault


def _no_host(calls: Calls, call: Call, names: list[str]) -> Iterator[Fault]:
    """An address of something optional is often left in, so it takes a complaint or a near miss."""
    complaint = calls.failing(call)
    close = get_close_matches(call.address.host.partition(".")[0], names, n=1, cutoff=0.88)
    if complaint or close:
        # With neither a port nor a complaint, the value may not be an address at all.
        address = call.address if complaint or call.address.port else "a name"
        text = f"{call.address.variable} is {address}, but no Service has that name"
        text += f"; the nearest is {close[0]}" if close else ""
        yield of_workload("addresses", call.caller, text, "" if complaint else UNFELT)


def dns_faults(state: State, calls: Calls) -> Iterator[Fault]:
    """Lookups that fail though the Service exists."""
    unexplained = []
    for complaints in calls.complaints.values():
        for complaint in (one for one in complaints if one.kind == "lookup"):
            # A headless Service has no address while none of its pods is ready.
            services = [
                one for one, _ in calls.services_in(complaint) if one["spec"].get("clusterIP") != "None"
            ]
            if services and (setting := _own_resolver(complaint.pod.spec)):
                text = (
                    f"it cannot resolve {name_of(services[0])}, because {setting} bypasses the cluster's DNS"
                )
                yield of_pod("dns", complaint.pod, text)
            elif services:
                unexplained.append(complaint)
    pods = list(dict.fromkeys(one.pod for one in unexplained))
    affected = {pod.workload for pod in pods}
    if len(affected) >= 2 and len({pod.node for pod in pods}) >= 2:
        service = state.get("Service", "kube-system", "kube-dns")
        root = next((one.name for one in state.behind(service)), "kube-dns") if service else "kube-dns"
        text = f"pods on several nodes cannot resolve Services that exist: {unexplained[0].words}"
        shortfall = "" if len(affected) >= 3 else "only two workloads show it"
        yield Fault("dns", root, text, affected, pods, shortfall)


def _own_resolver(spec: Json) -> str:
    policy = spec.get("dnsPolicy", "ClusterFirst")
    if policy == "None":
        return f"dnsPolicy None with the name server {listed(dig(spec, 'dnsConfig.nameservers', []))}"
    if policy == "ClusterFirst" and spec.get("hostNetwork"):
        return "hostNetwork without dnsPolicy ClusterFirstWithHostNet"
    return "dnsPolicy Default" if policy == "Default" else ""
