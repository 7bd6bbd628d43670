"""A stand-in for Azure Container Apps: apps in multiple revision mode, behind Resource Manager's routes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from secrets import token_hex
from typing import Any, Literal, Self

from aiohttp import web
from aiohttp.typedefs import Handler

CLIENT_ID = "stand-in-operator"
TOKEN = token_hex(16)
GROUP = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop"
PAGE = 2

Json = dict[str, Any]
Trouble = int | Literal["hang", "reply lost"]


def _error(status: int, code: str, message: str) -> web.Response:
    headers = {"Retry-After": "1"} if status == 429 else {}
    return web.json_response({"error": {"code": code, "message": message}}, status=status, headers=headers)


class ContainerApps:
    def __init__(self) -> None:
        self.apps: dict[str, Json] = {}
        """By name: the `mode`, the `traffic`, and the `revisions`, oldest first."""
        self.done: list[tuple[str, str]] = []
        """Each write that took effect, and its app."""
        self.troubles: list[Trouble] = []
        """What becomes of the next writes."""
        self.on_move: Callable[[str], Awaitable[None]] | None = None
        """Awaited once an app's traffic has moved, before the app stops being InProgress."""
        self._updates: dict[str, asyncio.Task[None]] = {}
        server = web.Application(middlewares=[self._gate])
        app = f"{GROUP}/providers/Microsoft.App/containerApps/{{app}}"
        server.router.add_get(app, self._read)
        server.router.add_patch(app, self._update)
        server.router.add_get(f"{app}/revisions", self._list)
        server.router.add_post(f"{app}/revisions/{{revision}}/{{verb:restart|activate}}", self._act)
        self._runner = web.AppRunner(server, access_log=None, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*self._updates.values())
        await self._runner.cleanup()

    @property
    def settings(self) -> Json:
        endpoint = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return {"endpoint": endpoint, "resource_group": GROUP, "client_id": CLIENT_ID}

    def deploy(self, name: str, versions: Sequence[tuple[str, datetime]]) -> None:
        """Makes the app anew, with one revision for each version. The last is active, and has the traffic."""
        revisions = [
            {
                "name": f"{name}--v{version.replace('.', '-')}",
                "properties": {
                    "createdTime": at.isoformat(),
                    "active": version == versions[-1][0],
                    "provisioningState": "Provisioned",
                    "template": {"containers": [{"name": name, "image": f"shop.example/{name}:{version}"}]},
                },
            }
            for version, at in versions
        ]
        traffic = [{"latestRevision": True, "weight": 100}]
        self.apps[name] = {"mode": "Multiple", "traffic": traffic, "revisions": revisions}

    def serving(self, name: str) -> str:
        """The version with most of the traffic."""
        app = self.apps[name]
        wanted = max(app["traffic"], key=lambda one: one["weight"]).get("revisionName")
        revision = next((one for one in app["revisions"] if one["name"] == wanted), app["revisions"][-1])
        return str(revision["properties"]["template"]["containers"][0]["image"]).rpartition(":")[2]

    @web.middleware
    async def _gate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return _error(401, "InvalidAuthenticationToken", "The access token is invalid.")
        if "api-version" not in request.query:
            return _error(400, "MissingApiVersionParameter", "Every request needs an api-version.")
        if request.match_info.get("app") not in self.apps:
            return _error(404, "ResourceNotFound", "There is no such container app.")
        trouble = self.troubles.pop(0) if self.troubles and request.method != "GET" else None
        if isinstance(trouble, int):
            return _error(trouble, "AuthorizationFailed" if trouble == 403 else "Failed", "It was refused.")
        response = await handler(request)
        if trouble == "hang":
            await asyncio.Event().wait()
        return web.Response(status=502) if trouble else response

    async def _read(self, request: web.Request) -> web.Response:
        name = request.match_info["app"]
        app = self.apps[name]
        properties = {
            "provisioningState": "InProgress" if name in self._updates else "Succeeded",
            "latestRevisionName": app["revisions"][-1]["name"],
            "latestReadyRevisionName": app["revisions"][-1]["name"],
            "configuration": {"activeRevisionsMode": app["mode"], "ingress": {"traffic": app["traffic"]}},
        }
        return web.json_response({"name": name, "location": "westeurope", "properties": properties})

    async def _list(self, request: web.Request) -> web.Response:
        revisions, skip = self.apps[request.match_info["app"]]["revisions"], int(request.query.get("skip", 0))
        more = str(request.url.update_query(skip=skip + PAGE)) if revisions[skip + PAGE :] else None
        return web.json_response({"value": revisions[skip : skip + PAGE], "nextLink": more})

    async def _act(self, request: web.Request) -> web.Response:
        name, wanted, verb = (request.match_info[part] for part in ("app", "revision", "verb"))
        revision = next((one for one in self.apps[name]["revisions"] if one["name"] == wanted), None)
        if revision is None:
            return _error(404, "RevisionNotFound", "There is no such revision.")
        revision["properties"]["active"] |= verb == "activate"
        self.done.append((verb, name))
        return web.Response()

    async def _update(self, request: web.Request) -> web.Response:
        name = request.match_info["app"]
        traffic = (await request.json())["properties"]["configuration"]["ingress"]["traffic"]
        active = {one["name"] for one in self.apps[name]["revisions"] if one["properties"]["active"]}
        named = {one["revisionName"] for one in traffic if one["weight"] and "revisionName" in one}
        if name in self._updates:
            return _error(409, "ContainerAppOperationInProgress", "Another change is under way.")
        if sum(one["weight"] for one in traffic) != 100 or named - active:
            return _error(400, "InvalidTraffic", "The weights must total 100, on active revisions.")
        self._updates[name] = asyncio.create_task(self._move(name, traffic))
        return web.Response(status=202)

    async def _move(self, name: str, traffic: list[Json]) -> None:
        try:
            self.apps[name]["traffic"] = traffic
            self.done.append(("move", name))
            await (self.on_move(name) if self.on_move else asyncio.sleep(0))
        finally:
            del self._updates[name]
