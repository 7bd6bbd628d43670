"""Workloads whose pods are not made, and Jobs that failed."""

import re
from collections.abc import Iterator

from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.checks.quotas import quota_fault
from pipelines.incident.cluster.checks.scheduling import control_plane
from pipelines.incident.cluster.fault import Fault, of_workload
from pipelines.incident.cluster.objects import (
    condition,
    created,
    dig,
    last_seen,
    listed,
    moment,
    name_of,
    namespace_of,
    quoted,
)
from pipelines.incident.cluster.state import RECENT, SETTLING, State, Workload


def workload_faults(state: State, calls: Calls) -> Iterator[Fault]:
    autoscaled = {
        (namespace_of(one), dig(one, "spec.scaleTargetRef.name"))
        for one in state.snapshot.of("HorizontalPodAutoscaler")
        if one["spec"].get("minReplicas") == 0 or "scaledobject.keda.sh/name" in one["metadata"]["labels"]
    }
    for workload in state.workloads:
        if workload.object is None:
            continue
        if workload.wanted == 0 and workload.kind != "DaemonSet":
            fault = (
                None
                if (workload.namespace, workload.own_name) in autoscaled
                else _zero(state, calls, workload)
            )
        else:
            fault = _failed_job(workload) or _refused(state, workload) or _unattended(state, workload)
        if fault:
            yield fault


def _failed_job(workload: Workload) -> Fault | None:
    assert workload.object
    failed = condition(workload.object, "Failed")
    if not workload.batch or failed.get("status") != "True":
        return None
    why = quoted(failed.get("message") or failed.get("reason", "no reason is given"))
    fault = of_workload("jobs", workload, f"the Job {name_of(workload.object)} failed: {why}")
    fault.since = moment(failed.get("lastTransitionTime"))
    return fault


def _refusal(state: State, workload: Workload) -> str:
    """Why the API server last refused a pod that is still lacking."""
    assert workload.object
    failure = condition(workload.object, "ReplicaFailure")
    if failure.get("status") == "True" and failure.get("message"):
        return str(failure["message"])
    if workload.kind == "Deployment":
        makers = [
            ("ReplicaSet", one)
            for one in workload.replica_sets
            if dig(one, "status.replicas", 0) < dig(one, "spec.replicas", 1)
        ]
    elif workload.batch:
        makers = (
            [] if workload.pods or workload.object["status"].get("succeeded") else [("Job", workload.object)]
        )
    else:
        makers = [(workload.kind, workload.object)] if len(workload.current_pods) < workload.wanted else []
    for kind, maker in makers:
        tries = [one for one in state.events(kind, maker) if one.get("reason", "").endswith("Create")]
        if tries and tries[0]["reason"] == "FailedCreate":
            return str(tries[0].get("message", ""))
    return ""


def _refused(state: State, workload: Workload) -> Fault | None:
    if not (said := _refusal(state, workload)):
        return None
    why = re.split(r"is forbidden: |Error creating: ", said)[-1]
    if "exceeded quota" in why:
        return quota_fault(state, workload, f"pods of {workload.name} are refused: {quoted(why, 250)}")
    if account := re.search(r'serviceaccount "([^"]+)" not found', why):
        why = f"its service account {account[1]} does not exist"
    return of_workload("admission", workload, f"its pods are refused: {quoted(why, 280)}")


def _unattended(state: State, workload: Workload) -> Fault | None:
    assert workload.object
    if workload.batch or workload.current_pods or not workload.wanted or not state.snapshot.knows("Pod"):
        return None
    if state.now - created(workload.object) < SETTLING:
        return None
    if workload.object["spec"].get("paused"):
        return of_workload("replicas", workload, "it is paused, and has no pods")
    if not workload.object["status"]:
        text = f"no controller has looked at {workload.name}, so check kube-controller-manager"
        return Fault("control-plane", control_plane(state, "kube-controller-manager"), text, {workload})
    return of_workload(
        "unready", workload, f"it has none of its {workload.wanted} pods", "the cluster does not say why"
    )


def _zero(state: State, calls: Calls, workload: Workload) -> Fault | None:
    """Only where a Service is left with nothing: a workload may be switched off on purpose."""
    assert workload.object
    empty = [one for one in workload.services if not any(pod.ready for pod in state.selected(one))]
    if not empty:
        return None
    scalings = (
        one for one in state.events(workload.kind, workload.object) if "Scal" in one.get("reason", "")
    )
    lately = any(state.fired_at - last_seen(one) < RECENT for one in scalings)
    users = {user for service in empty for user in calls.users(service)}
    if not (lately or users):
        return None
    text = f"it is scaled to 0 replicas, so the Service {listed(map(name_of, empty))} has no pods"
    felt = lately or any(calls.about(service) for service in empty)
    return of_workload("replicas", workload, text, "" if felt else "no log shows a call to it failing")
