"""Takes a snapshot through the API: lists only, in pages, within one deadline."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from clients.failures import with_retries
from clients.kubernetes.access import KubernetesError
from clients.kubernetes.connection import CALLS_AT_ONCE, Connection
from clients.kubernetes.settings import KubernetesSettings
from clients.kubernetes.snapshot import (
    CLUSTER_WIDE,
    KINDS,
    LOG_BYTES,
    LOG_LINES,
    LOGS,
    NAMESPACED,
    Json,
    Snapshot,
    checked,
    parse,
)
from domain.clock import system_clock

PAGE = 500
MAX_BYTES = 128 * 2**20
HEALTHY_LOG_SECONDS = 600
PODS_OF_AN_OWNER = 2
FORBIDDEN = "the role forbids it"


async def take_snapshot(
    connection: Connection, settings: KubernetesSettings, namespaces: Sequence[str], service: str = ""
) -> Snapshot:
    """Of these namespaces, or of all. Raises KubernetesError only if nothing in them could be read.

    Logs are read of failing containers first, then of `service`, then of the rest.
    """
    visit = _Visit(connection, settings)
    await visit.list_all(namespaces)
    if visit.refusal and not visit.reached and not namespaces and visit.refusal.failure.cause == "forbidden":
        own = (await connection.access()).namespace
        if own:
            visit.unread.clear()
            await visit.list_all([own])
    if visit.refusal and not visit.reached:
        raise visit.refusal
    wanted = _logs_wanted(visit.objects, service)[: settings.max_logs]
    await asyncio.gather(*(visit.log(*one) for one in wanted))
    return Snapshot(visit.objects, visit.logs, visit.unread, system_clock())


class _Visit:
    def __init__(self, connection: Connection, settings: KubernetesSettings) -> None:
        self._connection, self._most = connection, settings.max_objects
        self._now = asyncio.get_running_loop().time
        self._deadline = self._now() + settings.timeout_seconds
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self._bytes = 0
        self.objects: dict[str, list[Json]] = {}
        self.logs: dict[str, str] = {}
        self.unread: dict[str, str] = {}
        self.refusal: KubernetesError | None = None

    @property
    def reached(self) -> bool:
        return bool(self.objects.keys() & NAMESPACED.keys())

    async def list_all(self, namespaces: Sequence[str]) -> None:
        await asyncio.gather(*(self._list(kind, namespaces) for kind in KINDS if kind not in self.objects))

    async def _list(self, kind: str, namespaces: Sequence[str]) -> None:
        group, _, plural = KINDS[kind].rpartition("/")
        paths = [f"{group}/namespaces/{name}/{plural}" for name in namespaces if kind not in CLUSTER_WIDE]
        for path in paths or [KINDS[kind]]:
            try:
                await self._pages(kind, path)
            except KubernetesError as error:
                self.unread[kind] = _reason(error)
                if kind == "Pod":
                    self.refusal = error

    async def _pages(self, kind: str, path: str) -> None:
        query: dict[str, str | int] = {"limit": min(PAGE, self._most)}
        while True:
            answer = await self._get(path, query, retries=1)
            try:
                page = await asyncio.to_thread(parse, answer)
                token = page["metadata"].get("continue")
                items = [checked(item) for item in page.get("items", [])]
            except (ValueError, KeyError, TypeError, AttributeError):
                raise KubernetesError("the answer is not from a Kubernetes API server") from None
            found = self.objects.setdefault(kind, [])
            found += items
            if len(found) + bool(token) > self._most:
                del found[self._most :]
                raise KubernetesError(f"there are over {self._most:,}")
            if not token:
                return
            query["continue"] = str(token)

    async def log(self, namespace: str, pod: str, container: str, previous: bool, failing: bool) -> None:
        query: dict[str, str | int] = {
            "container": container,
            "tailLines": LOG_LINES,
            "limitBytes": 4 * LOG_BYTES,
        }
        if previous:
            query["previous"] = "true"
        elif not failing:
            query["sinceSeconds"] = HEALTHY_LOG_SECONDS
        try:
            text = await self._get(f"/api/v1/namespaces/{namespace}/pods/{pod}/log", query, retries=0)
        except KubernetesError as error:
            # A container that is gone, or on a node that is down, has no log to give.
            if error.failure.status in (None, 401, 403, 429):
                self.unread[LOGS] = _reason(error)
            return
        name = f"{namespace}/{pod}/{container}{'.previous' if previous else ''}"
        self.logs[name] = text[-LOG_BYTES:].decode(errors="replace")

    async def _get(self, path: str, query: Mapping[str, str | int], retries: int) -> bytes:
        async with self._turns:
            if self._bytes > MAX_BYTES:
                raise KubernetesError(f"the snapshot is over {MAX_BYTES >> 20} MB")
            if (left := self._deadline - self._now()) > 0:
                with suppress(TimeoutError):
                    answer = await with_retries(
                        lambda: self._connection.request("GET", path, query=query), retries, left
                    )
                    self._bytes += len(answer)
                    return answer
        raise KubernetesError("the cluster did not answer in time")


def _reason(error: KubernetesError) -> str:
    return FORBIDDEN if error.failure.cause == "forbidden" else str(error)


def _logs_wanted(objects: Mapping[str, list[Json]], service: str) -> list[tuple[str, str, str, bool, bool]]:
    """A node that is down is not asked, since each call to it would hang."""
    down = {
        node["metadata"]["name"]
        for node in objects.get("Node", [])
        for one in node["status"].get("conditions", [])
        if one["type"] == "Ready" and one["status"] != "True"
    }
    ranked = []
    for pod in objects.get("Pod", []):
        metadata, status = pod["metadata"], pod["status"]
        owner = next((one["name"] for one in metadata.get("ownerReferences", [])), metadata["name"])
        if pod["spec"].get("nodeName") in down:
            continue
        for one in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
            state = one.get("state", {})
            ran = "running" in state or state.get("terminated", {}).get("exitCode")
            failing = not one.get("ready")
            order = (not failing, not (service and owner.startswith(service)))
            place = (metadata["namespace"], metadata["name"], one["name"])
            if ran:
                ranked.append((order, owner, (*place, False, failing)))
            if failing and one.get("lastState", {}).get("terminated", {}).get("exitCode"):
                ranked.append((order, owner, (*place, True, failing)))
    taken: Counter[object] = Counter()
    wanted = []
    for order, owner, log in sorted(ranked):
        taken[alike := (log[0], owner, log[2:])] += 1
        if taken[alike] <= PODS_OF_AN_OWNER:
            wanted.append(((order, taken[alike]), log))
    return [log for _, log in sorted(wanted)]
