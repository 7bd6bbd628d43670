"""Nodes that are down, short of room, or unable to run or connect their pods."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clients.kubernetes import Json
from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.fault import Fault
from pipelines.incident.cluster.objects import condition, listed, moment, name_of, quoted
from pipelines.incident.cluster.state import Pod, State

PRESSURES = {"MemoryPressure": "memory", "DiskPressure": "disk", "PIDPressure": "process ids"}
_RUNTIME = re.compile(r"\.sock\b|\bcni\b|network plugin|set ?up network|no space left|no IP addresses", re.I)


def trouble_of(node: Json) -> tuple[str, Json] | None:
    """What is wrong with it, and the condition that says so."""
    ready = condition(node, "Ready")
    if ready.get("status") == "Unknown":
        return "its kubelet has stopped reporting, so check the kubelet and the machine", ready
    if ready.get("status") == "False":
        return f"it is not ready ({quoted(ready.get('message', 'no reason is given'), 120)})", ready
    if (network := condition(node, "NetworkUnavailable")).get("status") == "True":
        return "its pod network is not set up", network
    for kind, what in PRESSURES.items():
        if (pressure := condition(node, kind)).get("status") == "True":
            return f"it is short of {what}, so it evicts pods and takes no new ones", pressure
    return None


def node_faults(state: State) -> Iterator[Fault]:
    on: dict[str, list[Pod]] = defaultdict(list)
    for pod in state.pods:
        on[pod.node].append(pod)
    for name in sorted({*state.nodes, *on}):
        pods = on[name]
        if name in state.nodes and (trouble := trouble_of(state.nodes[name])):
            text, said = trouble
            if said["type"] in PRESSURES:  # a pod that crashes there does so for its own reasons
                pods = [pod for pod in pods if pod.phase in ("Failed", "Pending")]
            fault = on_node(state, name, text, pods)
            fault.since = moment(said.get("lastTransitionTime"))
            yield fault
        elif name and (unseen := _cannot_run(state, name, pods)):
            yield unseen


def on_node(state: State, name: str, text: str, pods: list[Pod]) -> Fault:
    shortfall = "" if pods else "no pod that was read is failing on it"
    return Fault("nodes", state.root("node", name), text, {pod.workload for pod in pods}, pods, shortfall)


def _cannot_run(state: State, name: str, pods: list[Pod]) -> Fault | None:
    """For a node that still calls itself ready, or that the role does not show."""
    failing = [pod for pod in pods if not pod.ready]
    if name not in state.nodes and (lost := [pod for pod in failing if _lost(pod)]):
        return on_node(state, name, "the events of its pods say that it is not ready", lost)
    said = {pod: pod.said("FailedCreatePodSandBox", "NetworkNotReady").get("message", "") for pod in failing}
    stuck = [pod for pod in failing if pod.phase == "Pending" and _RUNTIME.search(said[pod])]
    if len({pod.workload for pod in stuck}) >= 2:
        return on_node(state, name, f"it cannot start pods ({quoted(said[stuck[0]])})", stuck)
    return None


def _lost(pod: Pod) -> bool:
    return bool(pod.events) and pod.events[0].get("reason") == "NodeNotReady"


def common_node(state: State, faults: list[Fault]) -> Fault | None:
    """Unrelated workloads that fail for no reason of their own, all on one node."""
    unexplained = [one for one in faults if one.secondary and one.pods and not one.explained_by]
    pods = [pod for one in unexplained for pod in one.pods]
    nodes = {pod.node for pod in pods}
    if len(nodes) != 1 or len({pod.workload for pod in pods}) < 3:
        return None
    here = [pod for pod in state.pods if pod.node in nodes]
    if 2 * len(pods) < len(here) or not any(pod.ready and pod.node not in nodes for pod in state.pods):
        return None
    text = f"{len(pods)} of its {len(here)} pods fail while those on other nodes do not"
    fault = on_node(state, pods[0].node, text, pods)
    if all(one.shortfall for one in unexplained):
        fault.shortfall = "its pods may only be slow, or still starting"
    return fault


def cut_off(state: State, calls: Calls, faulty: set[str]) -> Iterator[Fault]:
    """Pods on one node, and on no other, cannot reach several Services whose pods are ready."""
    missed: dict[Pod, set[str]] = defaultdict(set)
    for workload, complaints in calls.complaints.items():
        for complaint in complaints if workload.name not in faulty else ():
            for service, _ in calls.services_in(complaint):
                behind = state.behind(service)
                if (
                    complaint.kind in ("timeout", "lookup")
                    and behind
                    and all(one.ready and one.name not in faulty for one in behind)
                ):
                    missed[complaint.pod].add(name_of(service))
    services = {name for names in missed.values() for name in names}
    nodes = {pod.node for pod in missed}
    if (
        len(nodes) == 1
        and len(services) >= 2
        and any(pod.node not in nodes for pod in state.pods if pod.node)
    ):
        text = (
            f"its pods cannot reach {listed(services)}, which are ready, so check its kube-proxy and network"
        )
        fault = on_node(state, min(nodes), text, list(missed))
        if len(fault.affected) == 1:
            fault.shortfall = "only one workload shows it, so the fault may be that pod's own"
        yield fault
