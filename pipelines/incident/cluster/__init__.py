"""Kubernetes as a source of evidence."""

from collections.abc import Callable, Mapping
from pathlib import Path

from azure.core.credentials_async import AsyncTokenCredential

from clients.telemetry.base import Argument, Request, Source
from domain.base import Section


class KubernetesSettings(Section):
    pass


class ClusterBody(Section):
    """The `[cluster]` table of a query file."""

    def bind(self, values: Mapping[str, Argument]) -> Request:
        raise NotImplementedError


def open_cluster(
    settings: KubernetesSettings, identity: Callable[[str | None], AsyncTokenCredential] | None = None
) -> Source:
    raise NotImplementedError


async def saved_cluster(folder: Path) -> Source | None:
    """The snapshot in this folder, if it holds one. A bad file is a TelemetryError."""
    return None
