"""Network policies that forbid a call which a workload is set up to make."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from clients.kubernetes import Json
from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.fault import Fault
from pipelines.incident.cluster.objects import dig, listed, name_of, namespace_of, selects
from pipelines.incident.cluster.state import Pod, State

Direction = Literal["ingress", "egress"]
Policies = dict[tuple[Pod, Direction], list[Json]]

UNENFORCED = "no log shows the call failing, and not every network enforces policies"
NAME_LABEL = "kubernetes.io/metadata.name"


def policy_faults(state: State, calls: Calls) -> Iterator[Fault]:
    if not state.snapshot.knows("NetworkPolicy"):
        return  # a policy that was not read may allow it
    policies: Policies = defaultdict(list)
    for policy in state.snapshot.of("NetworkPolicy"):
        spec = policy["spec"]
        types = spec.get("policyTypes") or ["Ingress", *(["Egress"] if "egress" in spec else [])]
        for pod in state.pods_by_label.matching(namespace_of(policy), spec.get("podSelector", {})):
            for direction in types:
                policies[pod, direction.lower()].append(policy)
    for service in state.snapshot.of("Service") if policies else ():
        yield from _to_service(state, calls, policies, service)
    for complaint in (one for found in calls.complaints.values() for one in found if one.kind == "lookup"):
        pod = complaint.pod
        own = policies[pod, "egress"]
        if own and not any(_opens(rule, {53}) for one in own for rule in one["spec"].get("egress", [])):
            yield _fault(state, own, pod, pod, f"keeps {pod.workload.name} from DNS on port 53", "")


def _to_service(state: State, calls: Calls, policies: Policies, service: Json) -> Iterator[Fault]:
    if not (callee := next(iter(state.selected(service)), None)):
        return
    targets = {one.get("targetPort", one.get("port")) for one in service["spec"].get("ports", [])}
    declared = [{one["containerPort"], one.get("name")} for each in callee.containers for one in each.ports]
    ports = targets.union(*(both for both in declared if both & targets))
    complaining = {one.pod.workload for one in calls.about(service)}
    for user in sorted(calls.users(service), key=lambda one: one.name):
        if not (caller := next(iter(user.current_pods), None)) or user is callee.workload:
            continue
        ends: dict[Direction, tuple[Pod, Pod]] = {"egress": (caller, callee), "ingress": (callee, caller)}
        for direction, (pod, peer) in ends.items():
            own = policies[pod, direction]
            if own and not any(_allows(policy, direction, peer, ports) for policy in own):
                text = f"allows no {direction} from {user.name} to {callee.workload.name}"
                yield _fault(state, own, pod, caller, text, "" if user in complaining else UNENFORCED)


def _fault(state: State, policies: list[Json], pod: Pod, caller: Pod, text: str, shortfall: str) -> Fault:
    whole = not any(value for one in policies for value in dig(one, "spec.podSelector", {}).values())
    root = state.root("namespace", pod.workload.namespace) if whole else pod.workload.name
    text = f"the network policy {listed(map(name_of, policies))} {text}"
    return Fault("network-policies", root, text, {caller.workload}, shortfall=shortfall)


def _allows(policy: Json, direction: Direction, peer: Pod, ports: set[object]) -> bool:
    for rule in policy["spec"].get(direction, []):
        peers = rule.get("from" if direction == "ingress" else "to")
        if _opens(rule, ports) and (not peers or any(_admits(one, policy, peer) for one in peers)):
            return True
    return False


def _opens(rule: Json, ports: set[object]) -> bool:
    return not rule.get("ports") or any(
        "port" not in one
        or one["port"] == port
        or (isinstance(port, int) and "endPort" in one and one["port"] <= port <= one["endPort"])
        for one in rule["ports"]
        for port in ports
    )


def _admits(entry: Json, policy: Json, pod: Pod) -> bool:
    """What cannot be told, such as an address range or a namespace's labels, counts as allowed."""
    if "ipBlock" in entry:
        return True
    namespace = pod.workload.namespace
    if "namespaceSelector" in entry:
        there = dig(entry, "namespaceSelector.matchLabels", {}).get(NAME_LABEL, namespace) == namespace
    else:
        there = namespace == namespace_of(policy)
    return bool(there) and selects(entry.get("podSelector", {}), pod.labels)
