"""Talks to a Kubernetes API server, and reads a cluster's state from it or from saved files."""

from clients.kubernetes.access import Identity, KubernetesError
from clients.kubernetes.connection import Connection
from clients.kubernetes.live import take_snapshot
from clients.kubernetes.saved import holds_snapshot, read_snapshot
from clients.kubernetes.settings import ConnectionSettings, KubernetesSettings
from clients.kubernetes.snapshot import Json, Snapshot

__all__ = [
    "Connection",
    "ConnectionSettings",
    "Identity",
    "Json",
    "KubernetesError",
    "KubernetesSettings",
    "Snapshot",
    "holds_snapshot",
    "read_snapshot",
    "take_snapshot",
]
