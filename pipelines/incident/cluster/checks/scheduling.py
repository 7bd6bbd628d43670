"""Why a pod has no node."""

import re

from clients.kubernetes import Json
from pipelines.incident.cluster.checks.nodes import on_node, trouble_of
from pipelines.incident.cluster.checks.volumes import claim_fault
from pipelines.incident.cluster.fault import Fault, of_pod
from pipelines.incident.cluster.objects import (
    condition,
    created,
    dig,
    listed,
    meets,
    name_of,
    pairs,
    quantity,
    quoted,
)
from pipelines.incident.cluster.state import SETTLING, Pod, State

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CONTROL_PLANE = ("control-plane", "master")


def unscheduled(state: State, pod: Pod) -> Fault | None:
    said = condition(pod.object, "PodScheduled").get("message") or pod.said(
        "FailedScheduling", containing="nodes"
    ).get("message", "")
    if not said and state.now - created(pod.object) < SETTLING:
        return None
    if gates := pod.spec.get("schedulingGates"):
        return of_pod(
            "scheduling", pod, f"its pod is held by the gate {listed(one['name'] for one in gates)}"
        )
    if not said:
        return _unattended(state, pod)
    if fault := claim_fault(state, pod, said):
        return fault
    said = said.partition(" preemption:")[0]
    fitting = [node for node in state.nodes.values() if _fits(pod, node)]
    down = [node for node in fitting if trouble_of(node) and not node["spec"].get("unschedulable")]
    why = _why(state, pod, said, fitting)
    if (
        down
        and "node.kubernetes.io/" in said
        and not _too_big(pod, fitting)
        and (trouble := trouble_of(down[0]))
    ):
        return on_node(state, name_of(down[0]), trouble[0], [pod])
    text = f"{why}; the scheduler says: {quoted(said)}" if why else f"the scheduler says: {quoted(said, 250)}"
    growing = pod.said("TriggeredScaleUp") and not pod.said("NotTriggerScaleUp", "FailedScaleUp")
    return of_pod("scheduling", pod, text, "the autoscaler is adding a node for it" if growing else "")


def _unattended(state: State, pod: Pod) -> Fault:
    scheduler = pod.spec.get("schedulerName", "default-scheduler")
    if scheduler != "default-scheduler":
        return of_pod(
            "scheduling", pod, f"its pod asks for the scheduler {scheduler}, which has not taken it"
        )
    if condition(pod.object, "PodScheduled"):
        return claim_fault(state, pod, "") or of_pod("scheduling", pod, "no node can take its pod")
    text = "no scheduler has looked at pods that are waiting for a node, so check kube-scheduler"
    return Fault("control-plane", control_plane(state, "kube-scheduler"), text, {pod.workload}, [pod])


def control_plane(state: State, component: str) -> str:
    """The node that runs it, if there is just one; else the component's own name."""
    nodes = [
        name
        for name, node in state.nodes.items()
        for labels in [node["metadata"]["labels"]]
        if labels.get("kubernetes.io/role") in CONTROL_PLANE
        or any(f"node-role.kubernetes.io/{role}" in labels for role in CONTROL_PLANE)
    ]
    return state.root("node", nodes[0]) if len(nodes) == 1 else component


def _terms(pod: Pod) -> list[Json]:
    return list(dig(pod.spec, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms", []))


def _fits(pod: Pod, node: Json) -> bool:
    labels, terms = node["metadata"]["labels"], _terms(pod)
    return pod.spec.get("nodeSelector", {}).items() <= labels.items() and (
        not terms
        or any(
            all(meets(one, labels) for one in term.get("matchExpressions", []))
            and all(meets(one, {"metadata.name": name_of(node)}) for one in term.get("matchFields", []))
            for term in terms
        )
    )


def _requests(pod: Pod, resource: str) -> list[str]:
    asked = (dig(one, "resources.requests", {}).get(resource) for one in pod.spec.get("containers", []))
    return [str(one) for one in asked if one]


def _too_big(pod: Pod, nodes: list[Json]) -> str:
    for resource in ("cpu", "memory") if nodes else ():
        largest = max((dig(node, f"status.allocatable.{resource}", "0") for node in nodes), key=quantity)
        if sum(map(quantity, asked := _requests(pod, resource))) > quantity(largest) > 0:
            return f"it requests {' + '.join(asked)} of {resource}, and the largest node has {largest}"
    return ""


def _why(state: State, pod: Pod, said: str, fitting: list[Json]) -> str:
    if state.nodes and not fitting:
        needs = [pairs(pod.spec.get("nodeSelector", {}))] + [
            f"{one['key']} {one['operator']} {', '.join(one.get('values', []))}".strip()
            for term in _terms(pod)
            for one in term.get("matchExpressions", [])
        ]
        return f"it needs a node with {listed(filter(None, needs))}, and there is none"
    if too_big := _too_big(pod, fitting):
        return too_big
    if short := re.search(r"Insufficient ([\w./-]*\w)", said):
        return f"no node has the {' + '.join(_requests(pod, short[1]))} of {short[1]} that it requests free"
    if "anti-affinity" in said:
        return "its anti-affinity rules out every node that is left"
    open_nodes = [node for node in fitting if not node["spec"].get("unschedulable")]
    if fitting and not open_nodes:
        return f"every node that it may use is cordoned ({listed(map(name_of, fitting))})"
    taints = [[one for one in node["spec"].get("taints", []) if _repels(one, pod)] for node in open_nodes]
    if taints and all(taints):
        return f"it does not tolerate the taint {listed(found[0]['key'] for found in taints)}"
    return ""


def _repels(taint: Json, pod: Pod) -> bool:
    return taint.get("effect") != "PreferNoSchedule" and not any(
        one.get("key", "") in ("", taint["key"])
        and one.get("effect", "") in ("", taint.get("effect"))
        and (one.get("operator") == "Exists" or one.get("value", "") == taint.get("value", ""))
        for one in pod.spec.get("tolerations", [])
    )
