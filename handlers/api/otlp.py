"""The OTLP/HTTP receiver's routes. They answer as OTLP says, not as the rest of the API does."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from clients.telemetry import TelemetryError
from clients.telemetry.otlp.decoding import Signal
from handlers.api.body import Problem, read_body
from handlers.api.tokens import Tokens

if TYPE_CHECKING:
    from clients.telemetry.otlp.receiver import Receiver

SCOPE = "telemetry"
MAX_BYTES = 16_000_000
MAX_REQUESTS = 4
WAIT_SECONDS = 5
READ_SECONDS = 20
RETRY_SECONDS = 2
JSON, PROTOBUF = "application/json", "application/x-protobuf"

_RESPONSES: dict[Signal, tuple[type[Message], str]] = {
    "traces": (ExportTraceServiceResponse, "rejected_spans"),
    "logs": (ExportLogsServiceResponse, "rejected_log_records"),
    "metrics": (ExportMetricsServiceResponse, "rejected_data_points"),
}


class OtlpRoutes:
    def __init__(self, receiver: "Receiver", tokens: Tokens) -> None:
        self._receiver = receiver
        self._tokens = tokens
        self._places = asyncio.Semaphore(MAX_REQUESTS)

    def routes(self) -> list[web.RouteDef]:
        return [web.post(f"/v1/{signal}", partial(self._export, signal)) for signal in _RESPONSES]

    async def _export(self, signal: Signal, request: web.Request) -> web.Response:
        try:
            self._admit(request)
            async with self._place():
                rejected = await self._take(signal, request)
        except Problem as problem:
            refusal = _reply(request, Status(message=problem.detail), problem.status)
            if problem.retry_after:
                refusal.headers["Retry-After"] = str(problem.retry_after)
            if problem.status == 401:
                refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        response, counted = _RESPONSES[signal]
        why = "; ".join(f"{count} {reason}" for reason, count in rejected.items())
        partly = {"partial_success": {counted: rejected.total(), "error_message": why}} if rejected else {}
        return _reply(request, response(**partly), 200)

    def _admit(self, request: web.Request) -> None:
        """Refuses what it can before any of the body is read."""
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        caller = self._tokens.caller(offered.strip()) if scheme.lower() == "bearer" else None
        if caller is None:
            raise Problem(401, "Authorization: send `Bearer TOKEN` with a token from the settings")
        if not caller.may(SCOPE):
            raise Problem(403, f"Authorization: this token lacks the scope {SCOPE}")
        self._tokens.admit(caller)
        if request.content_type not in (JSON, PROTOBUF):
            raise Problem(415, f"Content-Type: should be {PROTOBUF} or {JSON}")
        if request.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
            raise Problem(415, "Content-Encoding: should be gzip, or absent")

    @asynccontextmanager
    async def _place(self) -> AsyncIterator[None]:
        """A request waits with its body unread. That slows a sender at less cost than refusing it."""
        try:
            await asyncio.wait_for(self._places.acquire(), WAIT_SECONDS)
        except TimeoutError:
            raise Problem(503, "The receiver is busy.", RETRY_SECONDS) from None
        try:
            yield
        finally:
            self._places.release()

    async def _take(self, signal: Signal, request: web.Request) -> Counter[str]:
        try:
            async with asyncio.timeout(READ_SECONDS):
                body = await read_body(request, MAX_BYTES)
            return await self._receiver.take(signal, body, request.content_type == JSON)
        except TimeoutError as error:
            raise Problem(503, f"body: did not arrive in {READ_SECONDS} s", RETRY_SECONDS) from error
        except TelemetryError as error:
            raise Problem(503, str(error), RETRY_SECONDS) from error
        except ValueError as error:
            raise Problem(400, f"body: {error}") from error


def _reply(request: web.Request, message: Message, status: int) -> web.Response:
    if request.content_type == JSON:
        return web.Response(
            body=MessageToJson(message, indent=None).encode(), status=status, content_type=JSON
        )
    return web.Response(body=message.SerializeToString(), status=status, content_type=PROTOBUF)
