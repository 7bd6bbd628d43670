"""Calls Prometheus's query API, within limits of time, concurrency and size."""

import asyncio
import json
import math
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError

from clients.failures import GIVE_UP, Cause, of_error, of_status, with_retries
from clients.prometheus.settings import PrometheusSettings
from clients.telemetry.base import TelemetryError
from domain.base import shorten

RETRIES = 2
_SAID: dict[Cause, str] = {
    "sign-in": "did not accept the credential",
    "forbidden": "does not let this credential read",
    "missing": "has no query API at that address",
    "moved": "answered with a redirect, which is not followed",
    "throttled": "is throttling queries",
    "down": "is unavailable",
}
_UNREACHED: dict[type[Exception], str] = {
    aiohttp.ClientSSLError: "TLS failed, so check that it serves https, and its certificate",
    aiohttp.ClientConnectorDNSError: "its host name is unknown",
    aiohttp.ClientConnectorError: "nothing accepts connections at its address",
    aiohttp.ClientError: "the connection broke",
}

Points = dict[int, float]
"""By Unix time."""


@dataclass(frozen=True)
class Grid:
    """The moments at which an expression is evaluated. Each stands for the step that ends there."""

    first: int
    last: int
    step: int


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    points: Points


@dataclass(frozen=True)
class Answer:
    series: list[Series]
    warning: str | None


class Api:
    def __init__(
        self,
        settings: PrometheusSettings,
        session: aiohttp.ClientSession,
        credential: AsyncTokenCredential | None,
    ) -> None:
        self._settings, self._session, self._credential = settings, session, credential
        self._slots = asyncio.Semaphore(settings.concurrency)

    async def range(self, expression: str, grid: Grid) -> Answer:
        seconds = self._settings.timeout_seconds
        form = {"query": expression, "start": grid.first, "end": grid.last, "step": grid.step}
        try:
            return await with_retries(lambda: self._post(form | {"timeout": seconds}), RETRIES, seconds)
        except TimeoutError:
            raise TelemetryError(f"Prometheus did not answer within {seconds:g} s") from None

    async def _post(self, form: dict[str, Any]) -> Answer:
        url, headers = self._settings.base / "api/v1/query_range", await self._headers()
        try:
            async with (
                self._slots,
                self._session.post(
                    url, data=form, headers=headers, allow_redirects=False, timeout=aiohttp.ClientTimeout()
                ) as reply,
            ):
                body = await self._read(reply)
        except aiohttp.ClientError as error:
            why = next(text for kind, text in _UNREACHED.items() if isinstance(error, kind))
            raise TelemetryError(f"Prometheus could not be reached: {why}", of_error(error)) from None
        if reply.status == 200:
            return _answer(body)
        failure = of_status(reply.status, reply.headers)
        said = _SAID.get(failure.cause) or f"refused the query{self._reason(body, headers)}"
        raise TelemetryError(f"Prometheus {said} (HTTP {reply.status})", failure)

    async def _read(self, reply: aiohttp.ClientResponse) -> bytearray:
        body, most = bytearray(), self._settings.max_megabytes
        async for chunk in reply.content.iter_chunked(2**16):
            body += chunk
            if len(body) > most * 2**20:
                raise TelemetryError(f"Prometheus's answer is over {most} MB (max_megabytes)", GIVE_UP)
        return body

    async def _headers(self) -> dict[str, str]:
        settings = self._settings
        headers = {name: value.get_secret_value().strip() for name, value in settings.headers.items()}
        if settings.token:
            headers["Authorization"] = f"Bearer {settings.token.get_secret_value().strip()}"
        elif settings.login:
            headers["Authorization"] = f"Basic {b64encode(':'.join(settings.login).encode()).decode()}"
        elif self._credential:
            try:
                token = await self._credential.get_token(settings.scope)
            except AzureError as error:
                text = f"Entra gave no token for Prometheus ({type(error).__name__})"
                raise TelemetryError(text, GIVE_UP) from None
            headers["Authorization"] = f"Bearer {token.token}"
        return headers

    def _reason(self, body: bytearray, headers: dict[str, str]) -> str:
        """The server's own words, less any credential that it repeats."""
        try:
            error = json.loads(body)["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        except (ValueError, KeyError, TypeError, RecursionError):
            return ""
        secrets = [value.rpartition(" ")[2] for value in headers.values()]
        for secret in filter(None, [*secrets, *(self._settings.login or ())[1:]]):
            text = text.replace(secret, "…")
        return f": {shorten(text, 200)}"


def _answer(body: bytearray) -> Answer:
    try:
        said = json.loads(body)
        series = [
            Series(
                dict(one["metric"]),
                {round(at): n for at, text in one.get("values", ()) if math.isfinite(n := float(text))},
            )
            for one in said["data"]["result"] or ()
        ]
        return Answer(series, next(map(str, said.get("warnings") or ()), None))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise TelemetryError("the answer is not from Prometheus's query API", GIVE_UP) from None
