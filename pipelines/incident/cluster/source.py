"""Opens a cluster, live or saved, and answers `[cluster]` queries from one snapshot of it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from clients.kubernetes import (
    Connection,
    Identity,
    KubernetesError,
    KubernetesSettings,
    Snapshot,
    holds_snapshot,
    read_snapshot,
    take_snapshot,
)
from clients.kubernetes.settings import NAMESPACE
from clients.telemetry.base import Argument, Language, Reader, Request, Source, Table, TelemetryError, literal
from domain.alert import Alert
from domain.base import Section
from pipelines.incident.cluster.fault import Check
from pipelines.incident.cluster.tables import Listing, Tables


@dataclass(frozen=True)
class ClusterRequest:
    language: ClassVar[Language] = "cluster"
    check: Check | Listing
    arguments: Mapping[str, Argument]

    @property
    def text(self) -> str:
        service = self.arguments.get("service")
        return f"cluster check {self.check}" + (f" for {literal(service)}" if service else "")


class ClusterBody(Section):
    """The `[cluster]` table of a query file."""

    check: Check | Listing = Field(description="The built-in check that gives the rows.")

    def bind(self, values: Mapping[str, Argument]) -> Request:
        return ClusterRequest(self.check, values)


class SnapshotReader:
    """Takes its snapshot at the first query. If that fails, every query fails alike."""

    def __init__(self, take: Callable[[], Awaitable[Snapshot]], alert: Alert) -> None:
        self._take, self._alert = take, alert
        self._tables: Tables | str | None = None
        self._taking = asyncio.Lock()

    async def query(self, request: ClusterRequest) -> Table:
        async with self._taking:
            self._tables = self._tables or await self._read()
        if isinstance(self._tables, str):
            raise TelemetryError(self._tables)
        return self._tables.answer(request.check, str(request.arguments.get("service", "")))

    async def _read(self) -> Tables | str:
        try:
            return await asyncio.to_thread(Tables, await self._take(), self._alert)
        except (KubernetesError, TelemetryError) as error:
            return str(error)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError) as error:
            return f"an object in the cluster is not as Kubernetes writes it ({type(error).__name__})"


class LiveCluster:
    def __init__(self, settings: KubernetesSettings, identity: Identity | None) -> None:
        self._settings, self._connection = settings, Connection(settings, identity)

    def about(self, alert: Alert) -> Reader:
        return SnapshotReader(partial(self._take, alert), alert)

    async def _take(self, alert: Alert) -> Snapshot:
        namespaces = _namespaces(alert, self._settings.namespaces)
        return await take_snapshot(self._connection, self._settings, namespaces, alert.service or "")

    async def close(self) -> None:
        await self._connection.close()


class SavedCluster:
    def __init__(self, read: Callable[[], Snapshot], namespaces: list[str]) -> None:
        self._read, self._namespaces = read, namespaces

    def about(self, alert: Alert) -> Reader:
        return SnapshotReader(partial(self._take, alert), alert)

    async def _take(self, alert: Alert) -> Snapshot:
        return (await asyncio.to_thread(self._read)).within(_namespaces(alert, self._namespaces))

    async def close(self) -> None:
        """Nothing is held open."""


def open_cluster(settings: KubernetesSettings, identity: Identity | None = None) -> Source:
    if settings.snapshot:
        return SavedCluster(partial(_saved, settings.snapshot), settings.namespaces)
    return LiveCluster(settings, identity)


async def saved_cluster(folder: Path) -> Source | None:
    """The snapshot in this folder, if it holds one. A bad file is a TelemetryError."""
    if not holds_snapshot(folder):
        return None
    snapshot = await asyncio.to_thread(_saved, folder)
    return SavedCluster(lambda: snapshot, [])


def _saved(folder: Path) -> Snapshot:
    try:
        return read_snapshot(folder)
    except ValueError as error:
        raise TelemetryError(str(error)) from None


def _namespaces(alert: Alert, configured: list[str]) -> list[str]:
    if not (named := alert.scope.get("namespace", "").strip().lower()):
        return list(dict.fromkeys(configured))
    if not re.fullmatch(NAMESPACE, named):
        raise TelemetryError("the alert's namespace is not the name of a Kubernetes namespace")
    return [named]
