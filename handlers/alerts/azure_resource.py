"""Finds the Azure resource that an alert is about, and reads its id."""

from collections.abc import Sequence
from typing import NamedTuple

# A workspace only holds logs or metrics, so it is never what an alert is about.
_WORKSPACES = ("/microsoft.operationalinsights/workspaces/", "/microsoft.monitor/accounts/")
_CLUSTERS = ("microsoft.containerservice/managedclusters", "microsoft.kubernetes/connectedclusters")


class Resource(NamedTuple):
    name: str = ""
    id: str = ""
    subscription: str = ""
    group: str = ""
    type: str = ""
    parent: str = ""
    """The resources that it is nested in, such as a database's server."""

    @property
    def is_cluster(self) -> bool:
        return self.type in _CLUSTERS


def read_resource(targets: Sequence[str | None], items: Sequence[str | None]) -> Resource:
    """Ids vary in case between deliveries, so they are lowered. A configuration item's name does not."""
    ids = [target.lower().rstrip("/") for target in targets if target]
    if not ids:
        return Resource()
    workspaces = {_last_part(one) for one in ids if any(kind in one for kind in _WORKSPACES)}
    for item in filter(None, [*items, *targets]):
        if _last_part(item) in workspaces:
            continue
        if not item.startswith("/"):
            return _read_id(item, next((one for one in ids if _last_part(one) == _last_part(item)), ids[0]))
        if "/providers/" in item.lower():
            return _read_id(_last_part(item), item.lower().rstrip("/"))
    return _read_id("", ids[0])


def _last_part(resource_id: str) -> str:
    return resource_id.rstrip("/").rpartition("/")[2].lower()


def _read_id(name: str, resource_id: str) -> Resource:
    """`/subscriptions/S/resourcegroups/G/providers/NAMESPACE/TYPE/NAME/TYPE/NAME`"""
    owner, _, path = resource_id.partition("/providers/")
    owners, parts = owner.split("/"), path.split("/")
    above = dict(zip(owners[1::2], owners[2::2], strict=False))
    return Resource(
        name=name,
        id=resource_id,
        subscription=above.get("subscriptions", ""),
        group=above.get("resourcegroups", ""),
        type="/".join([parts[0], *parts[1::2]]),
        parent="/".join(parts[2:-1:2]),
    )
