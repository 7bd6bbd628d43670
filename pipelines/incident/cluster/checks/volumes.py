"""Why a pod's volume is not there."""

from clients.kubernetes import Json
from pipelines.incident.cluster.checks.quotas import quota_fault, refusing_quota
from pipelines.incident.cluster.fault import Fault, of_pod
from pipelines.incident.cluster.objects import dig, listed, name_of, pairs, quantity, quoted, selects
from pipelines.incident.cluster.state import Pod, State


def claim_fault(state: State, pod: Pod, said: str) -> Fault | None:
    """For a pod with no node. `said` is the scheduler's reason."""
    if said and "persistentvolume" not in said.lower().replace(" ", ""):
        return None  # a claim that waits for its first consumer is pending because the pod is
    namespace = pod.workload.namespace
    for name in filter(
        None, (dig(one, "persistentVolumeClaim.claimName") for one in pod.spec.get("volumes", []))
    ):
        claim = state.get("PersistentVolumeClaim", namespace, name)
        if claim and claim["status"].get("phase") != "Bound":
            return of_pod("volumes", pod, f"its claim {name} is not bound: {_unbound(state, claim)}")
        if not claim and (state.snapshot.knows("PersistentVolumeClaim") or f'"{name}" not found' in said):
            return _missing(state, pod, name)
    return None


def _missing(state: State, pod: Pod, name: str) -> Fault:
    """A claim that a quota refused leaves no trace but the quota, and perhaps the volume made for it."""
    namespace = pod.workload.namespace
    free = [one for one in state.snapshot.of("PersistentVolume") if one["status"].get("phase") == "Available"]
    size = min((quantity(dig(one, "spec.capacity.storage")) for one in free), default=1)
    for resource, amount in (("persistentvolumeclaims", 1), ("requests.storage", size)):
        if limit := refusing_quota(state, namespace, resource, amount):
            room = " for a claim the size of any free volume" if amount > 1 else ""
            text = f"the claim {name} of {pod.workload.name} does not exist, and {limit} leaves no room{room}"
            return quota_fault(state, pod.workload, text)
    return of_pod("volumes", pod, f"it mounts the claim {name}, which does not exist")


def _unbound(state: State, claim: Json) -> str:
    wanted = claim["spec"].get("storageClassName", "")
    if wanted and state.snapshot.knows("StorageClass") and not state.get("StorageClass", "", wanted):
        volumes = state.snapshot.of("PersistentVolume")
        if not any(one["spec"].get("storageClassName") == wanted for one in volumes):
            return f"it asks for the storage class {wanted}, which does not exist"
    events = state.events("PersistentVolumeClaim", claim)
    if failed := next((one for one in events if one.get("reason") == "ProvisioningFailed"), None):
        return quoted(failed.get("message"))
    provisioner = dig(state.get("StorageClass", "", wanted), "provisioner", "kubernetes.io/no-provisioner")
    if provisioner != "kubernetes.io/no-provisioner":
        return f"{provisioner} has not made its volume"
    misfits = [found for one in state.snapshot.of("PersistentVolume") if (found := _misfits(claim, one))]
    if misfits:
        nearest = min(misfits, key=len)
        return "; ".join(nearest)
    return quoted(events[0].get("message")) if events else "no volume fits it"


def _misfits(claim: Json, volume: Json) -> list[str]:
    asked, offered, name = claim["spec"], volume["spec"], name_of(volume)
    size, capacity = dig(asked, "resources.requests.storage"), dig(offered, "capacity.storage")
    modes, selector = asked.get("accessModes", []), asked.get("selector", {})
    has = offered.get("accessModes", [])
    holder = dig(offered, "claimRef.name", name_of(claim))
    classes = [one.get("storageClassName") or "none" for one in (asked, offered)]
    faults = {
        f"the volume {name} is taken by the claim {holder}": holder != name_of(claim),
        f"it asks for {size}, and the volume {name} has {capacity}": quantity(size) > quantity(capacity),
        f"it asks for {listed(modes)}, and the volume {name} offers {listed(has)}": not {*modes} <= {*has},
        f"it asks for the class {classes[0]}, and the volume {name} has {classes[1]}": classes[0]
        != classes[1],
        f"it selects {pairs(selector.get('matchLabels', {})) or 'labels'}, which the volume {name} lacks": (
            not selects(selector, volume["metadata"]["labels"])
        ),
    }
    return [text for text, holds in faults.items() if holds]
