"""The HTTP server: authentication, limits and measurement around the handlers."""

import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial

from aiohttp import web
from aiohttp.typedefs import Handler
from opentelemetry.trace import SpanKind

from bot.backlog import Backlog
from bot.health import Health
from bot.problems import json_reply, problem_reply
from bot.settings import Settings
from bot.tracing import Tracing
from clients import metrics
from handlers.api.body import MAX_BODY_BYTES, BodyTooLarge, Problem, parse_json, read_body
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.openapi import openapi
from handlers.api.tokens import Caller, Tokens
from handlers.registry import ENDPOINTS
from handlers.services import Services
from handlers.teams.activity import Activity
from handlers.teams.dispatch import dispatch

Authenticate = Callable[[str, str], Awaitable[None]]
NOBODY = Caller("nobody", ())


class Server:
    def __init__(
        self, pawl: Services, settings: Settings, authenticate: Authenticate, tracing: Tracing
    ) -> None:
        self._pawl = pawl
        self.tokens = Tokens(settings.tokens, pawl.records.clock)
        self._backlog = Backlog(pawl.records, settings.worker.max_backlog)
        self.health = Health(pawl, settings)
        self._authenticate = authenticate
        self._tenant = str(settings.teams.tenant_id)
        self._tracing = tracing
        guarded_metrics = partial(
            self._api, Endpoint("GET", "/metrics", self._metrics_for_readers, "Metrics")
        )
        self.app = web.Application(middlewares=[self._around], client_max_size=MAX_BODY_BYTES + 1)
        self.app.add_routes(
            [
                web.post("/api/messages", self._teams),
                *(web.route(one.method, one.path, partial(self._api, one)) for one in ENDPOINTS),
                web.get("/healthz", self.health.alive),
                web.get("/readyz", self.health.ready),
                web.get(
                    "/metrics", self.health.metrics if settings.server.public_metrics else guarded_metrics
                ),
                web.get("/openapi.json", self._describe),
            ]
        )

    @web.middleware
    async def _around(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        resource, started = request.match_info.route.resource, time.perf_counter()
        route = f"{request.method} {resource.canonical}" if resource else "unknown"
        with self._tracing.span(route, SpanKind.SERVER, request.headers.get("traceparent")) as span:
            try:
                response = await handler(request)
            except Exception as error:
                response = problem_reply(request, error)
            span.set_attribute("http.response.status_code", response.status)
        metrics.REQUESTS.labels(route, response.status).observe(time.perf_counter() - started)
        return response

    async def _api(self, endpoint: Endpoint, request: web.Request) -> web.StreamResponse:
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            offered = request.query.get("token", "") if endpoint.url_secret else ""
        if caller := self.tokens.caller(offered.strip()):
            # Alertmanager does not retry a 429, and would lose the alert.
            self.tokens.admit(caller, 503 if endpoint.url_secret else 429)
        raw = await self._body(endpoint, request, caller) if caller or endpoint.vouch else b""
        if endpoint.vouch:
            caller = await endpoint.vouch(self._pawl.senders, request.headers, raw, caller)
        if caller is None:
            raise Problem(401, "Authorization: send `Bearer TOKEN` with a token from the settings")
        if endpoint.method == "POST" and not endpoint.admits_itself:
            await self._backlog.admit()
        reply = await endpoint.handle(Call(self._pawl, request, caller, raw, self._backlog.admit))
        return (
            json_reply(reply, 202 if endpoint.method == "POST" else 200) if isinstance(reply, dict) else reply
        )

    async def _body(self, endpoint: Endpoint, request: web.Request, caller: Caller | None) -> bytes:
        try:
            return await read_body(request, endpoint.most_bytes)
        except BodyTooLarge as error:
            if endpoint.too_large is None:
                raise
            call = Call(self._pawl, request, caller or NOBODY, b"", self._backlog.admit)
            raise await endpoint.too_large(call) from error

    async def _teams(self, request: web.Request) -> web.Response:
        if "Authorization" not in request.headers:
            raise Problem(401, "Authorization: a Bot Framework token is needed")
        body = parse_json(await read_body(request))
        try:
            service_url = body.get("serviceUrl") if isinstance(body, dict) else None
            await self._authenticate(request.headers["Authorization"], str(service_url))
        except PermissionError as error:
            raise Problem(401, f"Authorization: {error}") from error
        activity = Activity.model_validate(body)
        if activity.channel_id != "msteams" or activity.tenant.lower() != self._tenant:
            raise Problem(403, "channelData.tenant.id: this bot answers only its own tenant, in Teams")
        reply = await dispatch(self._pawl, activity)
        return web.Response() if reply is None else json_reply(reply)

    async def _metrics_for_readers(self, call: Call) -> web.Response:
        call.require("read")
        return await self.health.metrics(call.request)

    async def _describe(self, request: web.Request) -> web.Response:
        return json_reply(self._openapi)

    @cached_property
    def _openapi(self) -> Json:
        return openapi(ENDPOINTS)
