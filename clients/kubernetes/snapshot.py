"""A cluster's objects and last log lines at one moment."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

Json = dict[str, Any]

LOG_LINES = 60
LOG_BYTES = 64 * 1024

NAMESPACED = {
    "Pod": "/api/v1/pods",
    "Service": "/api/v1/services",
    "Event": "/api/v1/events",
    "PersistentVolumeClaim": "/api/v1/persistentvolumeclaims",
    "ResourceQuota": "/api/v1/resourcequotas",
    "Deployment": "/apis/apps/v1/deployments",
    "ReplicaSet": "/apis/apps/v1/replicasets",
    "StatefulSet": "/apis/apps/v1/statefulsets",
    "DaemonSet": "/apis/apps/v1/daemonsets",
    "Job": "/apis/batch/v1/jobs",
    "HorizontalPodAutoscaler": "/apis/autoscaling/v2/horizontalpodautoscalers",
    "EndpointSlice": "/apis/discovery.k8s.io/v1/endpointslices",
    "NetworkPolicy": "/apis/networking.k8s.io/v1/networkpolicies",
    "Ingress": "/apis/networking.k8s.io/v1/ingresses",
}
CLUSTER_WIDE = {
    "Node": "/api/v1/nodes",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
}
KINDS = NAMESPACED | CLUSTER_WIDE
"""All that is ever read, with the path that lists it."""
LOGS = "Log"
"""Stands for the logs among the kinds that could not be read."""

_UNUSED = ("managedFields", "kubectl.kubernetes.io/last-applied-configuration")


@dataclass(frozen=True)
class Snapshot:
    objects: dict[str, list[Json]]
    """By kind. A kind that is absent is unknown, which is not the same as having no objects."""
    logs: dict[str, str] = field(default_factory=dict)
    """By `[NAMESPACE/]POD/CONTAINER[.previous]`."""
    unread: dict[str, str] = field(default_factory=dict)
    """Why some or all of a kind are missing."""
    taken_at: datetime | None = None
    """None for a saved one."""

    def of(self, kind: str) -> list[Json]:
        return self.objects.get(kind, [])

    def knows(self, kind: str) -> bool:
        """Whether an object of this kind that is not here does not exist."""
        return kind in self.objects and kind not in self.unread

    def within(self, namespaces: Collection[str]) -> "Snapshot":
        kept = (
            {
                kind: [
                    one
                    for one in listed
                    if kind in CLUSTER_WIDE or one["metadata"]["namespace"] in namespaces
                ]
                for kind, listed in self.objects.items()
            }
            if namespaces
            else self.objects
        )
        return replace(self, objects=kept)


def parse(text: bytes) -> Any:
    """JSON without its nulls, so that a field is either absent or of its type."""
    try:
        return json.loads(
            text,
            object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None and k not in _UNUSED},
        )
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from None


def checked(item: Any) -> Json:
    """An object with the parts that every reader expects."""
    if not (isinstance(item, dict) and isinstance(item.get("metadata"), dict)):
        raise ValueError("an item has no metadata")
    metadata = item["metadata"]
    if not (isinstance(metadata.get("name"), str) and isinstance(metadata.setdefault("namespace", ""), str)):
        raise ValueError("an item has no metadata.name")
    for parent, part in ((item, "spec"), (item, "status"), (metadata, "labels"), (metadata, "annotations")):
        if not isinstance(parent.setdefault(part, {}), dict):
            raise ValueError(f"the {part} of {metadata['name'][:80]} must be an object")
    return item
