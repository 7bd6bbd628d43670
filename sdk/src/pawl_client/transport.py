"""Carries out a flow, blocking or not."""

import os
import time
from contextlib import suppress
from typing import Any

import anyio
import httpx

from pawl_client.flows import Abandoned, Flow, Request, T


class Transport:
    """It keeps no connection between flows, so there is nothing to close, and any thread may use it."""

    def __init__(self, url: str | None, token: str | None) -> None:
        url, token = (
            (url or os.environ.get("PAWL_URL", "")).strip(),
            (token or os.environ.get("PAWL_TOKEN", "")).strip(),
        )
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("url: give Pawl's address, such as https://pawl.example.com, or set PAWL_URL")
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("token: give one from Pawl's settings, or set PAWL_TOKEN")
        headers = {"Authorization": f"Bearer {token}"}
        self._options: dict[str, Any] = {
            "base_url": url,
            "headers": headers,
            "verify": httpx.create_ssl_context(),
        }

    def blocking(self, flow: Flow[T]) -> T:
        answer: httpx.Response | httpx.RequestError | None = None
        with httpx.Client(**self._options) as client:
            while True:
                try:
                    step = flow.send(answer)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                if not isinstance(step, Request):
                    time.sleep(step)
                    continue
                try:
                    answer = client.send(_built(client, step))
                except httpx.RequestError as error:
                    answer = error

    async def awaiting(self, flow: Flow[T]) -> T:
        async with httpx.AsyncClient(**self._options) as client:
            try:
                return await _drive(client, flow)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(2, shield=True), suppress(Abandoned, httpx.RequestError):
                    if isinstance(last := flow.throw(Abandoned()), Request):
                        await client.send(_built(client, last))
                raise


async def _drive(client: httpx.AsyncClient, flow: Flow[T]) -> T:
    answer: httpx.Response | httpx.RequestError | None = None
    while True:
        try:
            step = flow.send(answer)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        if not isinstance(step, Request):
            await anyio.sleep(step)
            continue
        try:
            answer = await client.send(_built(client, step))
        except httpx.RequestError as error:
            answer = error


def _built(client: httpx.Client | httpx.AsyncClient, step: Request) -> httpx.Request:
    return client.build_request(
        step.method,
        step.path,
        params=step.query,
        content=step.body,
        headers=step.headers,
        timeout=step.seconds,
    )
