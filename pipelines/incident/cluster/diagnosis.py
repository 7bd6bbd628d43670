"""Runs every check, then tells causes from their symptoms and from mere leads."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.checks import containers, probes
from pipelines.incident.cluster.checks.addresses import address_faults, dns_faults
from pipelines.incident.cluster.checks.databases import Databases, database_faults, outside_faults
from pipelines.incident.cluster.checks.nodes import common_node, cut_off, node_faults
from pipelines.incident.cluster.checks.policies import policy_faults
from pipelines.incident.cluster.checks.routing import UNFELT, routing_faults
from pipelines.incident.cluster.checks.scheduling import unscheduled
from pipelines.incident.cluster.checks.workloads import workload_faults
from pipelines.incident.cluster.fault import Fault
from pipelines.incident.cluster.objects import NEVER, condition, moment, owner
from pipelines.incident.cluster.rollouts import rollouts_of
from pipelines.incident.cluster.state import RECENT, Pod, State, Workload

POD_CHECKS = (
    containers.image,
    containers.memory,
    containers.config,
    containers.setup,
    probes.killing,
    containers.crash,
    probes.failing,
    containers.waiting,
    probes.slow,
)
"""A pod has one fault: that of the first check to find any."""
LONG_BEFORE = timedelta(hours=3)
WITH_ROLLOUT = timedelta(hours=1)


def diagnose(state: State, calls: Calls, alerting: str | None) -> list[Fault]:
    """One fault for each check and root."""
    databases = Databases(state, calls)
    faults = list(node_faults(state))
    on_bad_nodes = {pod for fault in faults for pod in fault.pods}
    faults += _pod_faults(state, [pod for pod in state.pods if pod not in on_bad_nodes and not pod.leaving])
    faults += workload_faults(state, calls)
    faults += routing_faults(state, calls)
    faults += address_faults(state, calls)
    faults += policy_faults(state, calls)
    blocked = any(fault.check == "network-policies" and not fault.shortfall for fault in faults)
    faults += [] if blocked else dns_faults(state, calls)
    faults += database_faults(calls, databases)
    faults += outside_faults(calls)
    faults += cut_off(state, calls, {name for one in faults for name in _names(one) if not one.secondary})
    faults = _merged(faults)
    _explain(state, faults, calls, databases)
    if node := common_node(state, faults):
        for fault in faults:
            fault.explained_by = fault.explained_by or (node.root if fault.secondary and fault.pods else "")
        faults.append(node)
    for fault in faults:
        _add_rollout(state, fault)
        fault.shortfall = fault.shortfall or _shortfall(state, fault, alerting)
    _set_aside_bystanders(faults, calls, alerting)
    return faults


def _names(fault: Fault) -> set[str]:
    return {fault.root, *(one.name for one in fault.affected)}


def _pod_faults(state: State, pods: list[Pod]) -> Iterator[Fault]:
    waiting: dict[object, Fault] = {}
    for pod in pods:
        # A ReplicaSet's pods are alike, and each would be tried against every node.
        made_by = None if pod.node or pod.workload.kind != "Deployment" else (pod.workload, owner(pod.object))
        if made_by in waiting:
            waiting[made_by].pods.append(pod)
            continue
        checks = POD_CHECKS if pod.node else (unscheduled,)
        if fault := next(filter(None, (check(state, pod) for check in checks)), None):
            ready = condition(pod.object, "Ready") or condition(pod.object, "PodScheduled")
            fault.since = NEVER if pod.ready else moment(ready.get("lastTransitionTime"))
            waiting |= {made_by: fault} if made_by else {}
            yield fault


def _merged(faults: list[Fault]) -> list[Fault]:
    merged: dict[tuple[str, str], Fault] = {}
    for fault in sorted(faults, key=lambda one: (bool(one.shortfall), one.secondary)):
        first = merged.setdefault((fault.check, fault.root), fault)
        if first is not fault:
            first.affected |= fault.affected
            first.pods += fault.pods
            first.since = max(first.since, fault.since)
    for fault in merged.values():
        fault.pods = list(dict.fromkeys(fault.pods))
    return list(merged.values())


def _explain(state: State, faults: list[Fault], calls: Calls, databases: Databases) -> None:
    """A crash or a failing probe is a symptom if what the workload needs is itself at fault."""
    cutting_off: dict[Workload, list[Fault]] = defaultdict(list)
    taking_down: dict[Workload, list[Fault]] = defaultdict(list)
    for fault in faults:
        for workload in fault.affected:
            if fault.check == "crashes":
                fault.secondary = any(one.kind != "credentials" for one in calls.complaints[workload])
            if fault.check in ("addresses", "database", "dns", "network-policies"):
                cutting_off[workload] += [] if fault.secondary or fault.shortfall == UNFELT else [fault]
            elif not workload.ready or (fault.check in ("routing", "quotas") and not fault.shortfall):
                taking_down[workload].append(fault)
    for fault in (one for one in faults if one.secondary or one.check == "crashes"):
        workload = next(one for one in fault.affected if one.name == fault.root)
        causes = list(cutting_off[workload])
        for callee in _needed(state, workload, calls, databases) if fault.secondary else ():
            mutual = workload in calls.callees[callee]
            causes += [one for one in taking_down[callee] if not (one.secondary and mutual)]
        if cause := min(causes, key=lambda one: (bool(one.shortfall), one.root), default=None):
            if cause.root != fault.root:
                fault.explained_by = cause.root
            elif not cause.shortfall:
                fault.shortfall = f"it follows from another fault: {cause.text}"


def _needed(state: State, workload: Workload, calls: Calls, databases: Databases) -> set[Workload]:
    """What it complains of, or else all that it calls."""
    complaints = [one for one in calls.complaints[workload] if one.kind != "credentials"]
    named = {
        one for each in complaints for service, _ in calls.services_in(each) for one in state.behind(service)
    }
    named |= set(filter(None, (databases.meant(one)[0] for one in complaints)))
    return (named or calls.callees[workload]) - {workload}


def _add_rollout(state: State, fault: Fault) -> None:
    """Says so if only the newest revision has the trouble."""
    workload = next((one for one in fault.affected if one.name == fault.root), None)
    if (
        not workload
        or fault.explained_by
        or fault.check in ("routing", "replicas", "database", "network-policies")
    ):
        return
    rollouts = rollouts_of(state, workload)
    if len(rollouts) < 2 or any(
        owner(pod.object) != ("ReplicaSet", rollouts[-1].replica_set) for pod in fault.pods
    ):
        return
    newest = rollouts[-1]
    older_work = any(
        pod.ready and owner(pod.object) != ("ReplicaSet", newest.replica_set) for pod in workload.pods
    )
    if older_work or state.fired_at - newest.at < WITH_ROLLOUT:
        fault.text += f". It came with the newest rollout, revision {newest.revision}"
        fault.text += f" ({newest.change})" if newest.change else ""
        if older_work and newest.at > state.fired_at + RECENT:
            fault.shortfall = fault.shortfall or "that rollout began after the alert"


def _shortfall(state: State, fault: Fault, alerting: str | None) -> str:
    if alerting in _names(fault):
        return ""
    if NEVER < fault.since < state.fired_at - LONG_BEFORE:
        return f"it has been so since {fault.since:%Y-%m-%d %H:%M} UTC, long before the alert"
    failing = set(fault.pods)
    spare = all(
        sum(pod.ready and not pod.leaving and pod not in failing for pod in one.pods) >= one.wanted
        for one in fault.affected
        if one.kind != "DaemonSet" or one.name == fault.root
    )
    if failing and spare and fault.check == "nodes":
        return "its workloads have all the pods that they need on other nodes"
    if alerting and failing and spare and fault.check != "dns":
        return "all the pods that it needs are still ready"
    return ""


def _set_aside_bystanders(faults: list[Fault], calls: Calls, alerting: str | None) -> None:
    """What nothing calls is no more than a lead while something that serves traffic is broken."""

    def serves(fault: Fault) -> bool:
        return any(one.services or calls.callers[one] for one in fault.affected)

    if any(serves(fault) and not (fault.shortfall or fault.explained_by) for fault in faults):
        for fault in faults:
            if not (serves(fault) or fault.shortfall or alerting in _names(fault)):
                fault.shortfall = "no Service leads to it, and something that serves traffic is broken too"
