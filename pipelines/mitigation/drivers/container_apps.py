"""Restarts an Azure container app's revision, or moves its traffic to the one before.

Azure offers no conditional write here, so a change in the moment between the read and the write is missed.
"""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import Any

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential

from clients.failures import CallFailed, Failure
from clients.resource_manager import ResourceManager
from domain.mitigation import Plan
from pipelines.actions.owner import Stale
from pipelines.incident.cluster.objects import dig
from pipelines.mitigation.drivers.base import Attempt, Driver, Impossible, Subject, listed
from pipelines.mitigation.settings import ContainerAppAction

API_VERSION = "api-version=2026-07-01"
POLL_SECONDS = 1
MOST_PAGES = 10
TRAFFIC = "properties.configuration.ingress.traffic"
STAYS = "The traffic stays on this revision through later deployments, until someone moves it."

Json = dict[str, Any]


class ContainerAppDriver(Driver):
    def __init__(
        self, settings: ContainerAppAction, session: aiohttp.ClientSession, credential: AsyncTokenCredential
    ) -> None:
        self._settings = settings
        self._azure = ResourceManager(settings.endpoint, session, credential, settings.timeout_seconds)

    async def plan(self, subject: Subject) -> Plan:
        name = subject.resource_name(self._settings.app)
        path = f"{self._settings.resource_group}/providers/Microsoft.App/containerApps/{name}"
        if (app := await self._read(path)) is None:
            raise Impossible(f"there is no container app {name}")
        if not (weights := _weights(app)):
            raise Impossible("it has no revision that is ready")
        serving, latest = max(weights, key=weights.__getitem__), dig(app, "properties.latestRevisionName")
        pin = {"path": path, "weights": weights, "latest": latest}
        plan = Plan(target=f"Container app {name}", lock=path.casefold(), changes=[], pin=pin)
        if self._settings.do == "restart":
            plan.changes = [f"Restarts the replicas of revision {serving}. No setting changes."]
            plan.pin["restart"] = serving
            return plan
        if str(dig(app, "properties.configuration.activeRevisionsMode")).casefold() != "multiple":
            raise Impossible("traffic can be moved only in multiple revision mode")
        if not (entries := dig(app, TRAFFIC)):
            raise Impossible("it has no ingress")
        revisions = await self._revisions(path)
        back = _previous(revisions, weights)
        labelled = [one | {"weight": 0} for one in entries if one.get("label")]
        traffic = [{"revisionName": back, "weight": 100}, *labelled]

        def move(old: dict[str, int], new: dict[str, int], entries: list[Json]) -> Plan:
            was, now = (_images(revisions.get(max(side, key=side.__getitem__))) for side in (old, new))
            changes = [f"traffic {_shares(old)} → {_shares(new)}", *[f"image {was} → {now}"] * (was != now)]
            moved = pin | {"weights": old, "wanted": new, "traffic": entries}
            return plan.model_copy(update={"changes": listed(changes), "pin": moved})

        forward = move(weights, {back: 100}, traffic)
        forward.changes += [STAYS] * any(one.get("latestRevision") for one in entries)
        forward.undo = move({back: 100}, weights, entries)
        return forward

    async def apply(self, subject: Subject, plan: Plan, attempt: Attempt) -> None:
        pin, path, acted = plan.pin, plan.pin["path"], False
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                app = await self._settled(path)
                if attempt.unconfirmed and "restart" in pin:
                    raise Stale("A restart is not repeated.")
                if attempt.unconfirmed and app and _weights(app) == pin["wanted"]:
                    return
                if app is None:
                    raise Stale(f"{plan.target} has been deleted since this was shown.")
                if (_weights(app), dig(app, "properties.latestRevisionName")) != (
                    pin["weights"],
                    pin["latest"],
                ):
                    now = f"Its traffic is now {_shares(_weights(app))}."
                    raise Stale(f"{plan.target} has changed since this was shown. {now}")
                await self._activate(plan)
                acted = True
                await self._write(plan, app)
        except TimeoutError:
            raise CallFailed("Azure did not finish in time", Failure("retry", acted)) from None
        except CallFailed as error:
            doubt = acted and error.failure.may_have_acted and error.failure.cause != "conflict"
            raise CallFailed(str(error), replace(error.failure, may_have_acted=doubt)) from None

    async def _activate(self, plan: Plan) -> None:
        """Only an active revision takes traffic. Activating one moves none."""
        path, wanted = plan.pin["path"], plan.pin.get("wanted", {})
        revisions = await self._revisions(path) if wanted else {}
        for name in wanted:
            if name not in revisions:
                raise Stale(f"Revision {name} is no longer kept.")
            if not dig(revisions[name], "properties.active"):
                await self._azure.request("POST", f"{path}/revisions/{name}/activate?{API_VERSION}")

    async def _write(self, plan: Plan, app: Json) -> None:
        path = plan.pin["path"]
        if revision := plan.pin.get("restart"):
            await self._azure.request("POST", f"{path}/revisions/{revision}/restart?{API_VERSION}")
            return
        change = {"configuration": {"ingress": {"traffic": plan.pin["traffic"]}}}
        body = {"location": app["location"], "properties": change}
        await self._azure.request("PATCH", f"{path}?{API_VERSION}", body)
        try:
            after = await self._settled(path)
        except CallFailed as error:
            raise CallFailed(f"Azure took the change, and then: {error}") from None
        if after is None or _weights(after) != plan.pin["wanted"]:
            raise CallFailed("Azure took the change, and does not show it")

    async def _settled(self, path: str) -> Json | None:
        """The app, once no change to it is under way."""
        while dig(app := await self._read(path), "properties.provisioningState") == "InProgress":
            await asyncio.sleep(POLL_SECONDS)
        return app

    async def _read(self, path: str) -> Json | None:
        try:
            return dict(await self._azure.request("GET", f"{path}?{API_VERSION}"))
        except CallFailed as error:
            if error.failure.cause != "missing":
                raise
            return None

    async def _revisions(self, path: str) -> dict[str, Json]:
        """By name, newest first."""
        found, page = [], f"{path}/revisions?{API_VERSION}"
        for _ in range(MOST_PAGES):
            answer = await self._azure.request("GET", page)
            found += answer["value"]
            if not (link := answer.get("nextLink") or "").startswith(f"{self._azure.endpoint}/"):
                break
            page = link.removeprefix(self._azure.endpoint)
        found.sort(key=lambda one: datetime.fromisoformat(one["properties"]["createdTime"]), reverse=True)
        return {one["name"]: one for one in found}


def _weights(app: Json) -> dict[str, int]:
    """Each revision's share of the traffic. With no ingress, the latest has it all."""
    weights, latest = Counter[str](), dig(app, "properties.latestReadyRevisionName")
    for one in dig(app, TRAFFIC) or [{"latestRevision": True, "weight": 100}]:
        if name := latest if one.get("latestRevision") else one.get("revisionName"):
            weights[name] += one.get("weight") or 0
    return dict(+weights)


def _previous(revisions: dict[str, Json], weights: dict[str, int]) -> str:
    """The newest that works and is older than the newest with traffic, so that a canary is taken out."""
    names = list(revisions)
    newest = min((names.index(name) for name in weights if name in names), default=len(names))
    for name in names[newest + 1 :]:
        own = revisions[name]["properties"]
        if own.get("provisioningState") != "Failed" and own.get("healthState") != "Unhealthy":
            return name
    raise Impossible("no earlier revision is kept")


def _shares(weights: dict[str, int]) -> str:
    return ", ".join(f"{name} {weight}%" for name, weight in weights.items())


def _images(revision: Json | None) -> str:
    containers = dig(revision, "properties.template.containers", [])
    return ", ".join(str(one.get("image")).rpartition("/")[2] for one in containers)
