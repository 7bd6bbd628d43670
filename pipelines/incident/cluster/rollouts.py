"""A Deployment's revisions, and what each changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from clients.kubernetes import Json
from pipelines.incident.cluster.environment import shown
from pipelines.incident.cluster.objects import created, dig, last_seen, name_of, quantity
from pipelines.incident.cluster.state import PROBES, State, Workload

REVISION = "deployment.kubernetes.io/revision"
RESTARTED = "kubectl.kubernetes.io/restartedAt"
OTHER_PARTS = ("command", "args", "ports", "envFrom", "volumeMounts", "securityContext", *PROBES)


@dataclass(frozen=True)
class Rollout:
    replica_set: str
    revision: int
    at: datetime
    version: str
    change: str
    """Empty if the revision before it is not kept."""


def rollouts_of(state: State, workload: Workload) -> list[Rollout]:
    """Oldest first."""
    sets = sorted(workload.replica_sets, key=revision_of)
    found = []
    for before, one in zip([None, *sets], sets, strict=False):
        template = dig(one, "spec.template", {})
        image = next((str(each.get("image", "")) for each in dig(template, "spec.containers", [])), "")
        version = (
            image.rpartition("/")[2].partition("@")[0].partition(":")[2] or f"revision {revision_of(one)}"
        )
        changes = list(template_changes(dig(before, "spec.template", {}), template)) if before else []
        at = created(one)
        if f"{REVISION}-history" in one["metadata"]["annotations"]:  # a roll-back reuses an old ReplicaSet
            changes.insert(0, "back to an earlier revision")
            at = max([at, *map(created, sets), *_scaled_up(state, workload, one)])
        found.append(Rollout(name_of(one), revision_of(one), at, version, "; ".join(changes)))
    return found


def revision_of(one: Json) -> int:
    """Of a ReplicaSet or a Deployment."""
    return int(quantity(dig(one, "metadata.annotations", {}).get(REVISION)))


def _scaled_up(state: State, workload: Workload, replica_set: Json) -> Iterator[datetime]:
    for event in state.events(workload.kind, workload.object) if workload.object else ():
        said = event.get("message", "")
        if said.startswith(f"Scaled up replica set {name_of(replica_set)} ") and "from 0" in said:
            yield last_seen(event)


def template_changes(old: Json, new: Json) -> Iterator[str]:
    before, after = (
        {
            one["name"]: one
            for part in ("initContainers", "containers")
            for one in dig(side, f"spec.{part}", [])
        }
        for side in (old, new)
    )
    for name in dict.fromkeys([*after, *before]):
        if name not in before or name not in after:
            yield f"container {name} {'added' if name in after else 'removed'}"
        else:
            prefix = f"{name}: " if len(after) > 1 else ""
            yield from (prefix + change for change in _container_changes(before[name], after[name]))
    for part in sorted({*old.get("spec", {}), *new.get("spec", {})} - {"containers", "initContainers"}):
        if dig(old, f"spec.{part}") != dig(new, f"spec.{part}"):
            yield f"{part} changed"
    notes = [dig(side, "metadata.annotations", {}) for side in (old, new)]
    if notes[0] != notes[1]:
        yield "restarted" if notes[0].get(RESTARTED) != notes[1].get(RESTARTED) else "annotations changed"


def _container_changes(old: Json, new: Json) -> Iterator[str]:
    if (was := old.get("image", "")) != (now := new.get("image", "")):
        same = was.rpartition(":")[0] == now.rpartition(":")[0]
        yield f"image {was.rpartition('/')[2]} → {now.rpartition('/')[2]}" if same else f"image {was} → {now}"
    for bound in ("limits", "requests"):
        before, after = (dig(side, f"resources.{bound}", {}) for side in (old, new))
        for resource in sorted({*before, *after}):
            if before.get(resource) != after.get(resource):
                was, now = before.get(resource, "none"), after.get(resource, "none")
                yield f"{resource} {bound[:-1]} {was} → {now}"
    before, after = ({one["name"]: one for one in side.get("env", [])} for side in (old, new))
    for name in sorted({*before, *after}):
        if before.get(name) != after.get(name):
            was, now = (shown(name, str(dig(side.get(name), "value", ""))) for side in (before, after))
            if name not in before or name not in after:
                yield f"{name} removed" if name in before else f"{name} added" + (f" as {now}" if now else "")
            else:
                yield f"{name} {was} → {now}" if was and now and was != now else f"{name} changed"
    yield from (f"{part} changed" for part in OTHER_PARTS if old.get(part) != new.get(part))
