"""Kubernetes as a source of evidence."""

from clients.kubernetes import KubernetesSettings
from pipelines.incident.cluster.source import ClusterBody, open_cluster, saved_cluster

__all__ = ["ClusterBody", "KubernetesSettings", "open_cluster", "saved_cluster"]
