"""Quotas that leave no room."""

from pipelines.incident.cluster.fault import Fault
from pipelines.incident.cluster.objects import name_of, namespace_of, quantity
from pipelines.incident.cluster.state import State, Workload


def refusing_quota(state: State, namespace: str, resource: str, amount: float = 1) -> str | None:
    """The quota that would refuse this much more, in words."""
    for quota in state.snapshot.of("ResourceQuota"):
        hard, used = (quota["status"].get(part, {}) for part in ("hard", "used"))
        for key in (resource, f"count/{resource}") if namespace_of(quota) == namespace else ():
            if key in hard and quantity(used.get(key, 0)) + amount > quantity(hard[key]):
                return f"the quota {name_of(quota)} ({key}: {used.get(key, 0)} of {hard[key]} used)"
    return None


def quota_fault(state: State, workload: Workload, text: str) -> Fault:
    return Fault("quotas", state.root("namespace", workload.namespace), text, {workload})
