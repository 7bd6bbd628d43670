"""Calls a host's REST API: a few requests at a time, of bounded size, and slower when it says so."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import aiohttp

from clients.failures import Cause, Failure, of_error, of_status, retry_after
from clients.git.base import AT_ONCE, GitError, Sleep

Query = Mapping[str, str | int]
Headers = Callable[[], Awaitable[dict[str, str]]]

TRIES = 4
LONGEST_WAIT = 20
MAX_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    data: bytes | None
    """None if it is over the limit."""

    @property
    def json(self) -> Any:
        if self.data is None:
            raise GitError("its answer is too large to read")
        return json.loads(self.data)

    @property
    def wait(self) -> float | None:
        return retry_after(self.headers)

    @property
    def spent(self) -> bool:
        return self.headers.get("X-RateLimit-Remaining") == "0"

    @property
    def throttled(self) -> bool:
        return self.failure.cause == "throttled"

    @property
    def failure(self) -> Failure:
        """What the answer means, if it is not a success."""
        failure = of_status(self.status, self.headers)
        limited = self.wait is not None or self.spent or b"rate limit" in (self.data or b"")
        if failure.cause == "forbidden" and limited:  # GitHub's other way to throttle
            return replace(failure, advice="wait", cause="throttled", wait_seconds=self.wait or 0)
        if failure.cause == "conflict":  # with the repository's contents, so it lasts
            return replace(failure, advice="give up", may_have_acted=False)
        if self.status in (203, 302):  # Azure DevOps answers a bad token with its sign-in page
            return replace(failure, cause="sign-in")
        return failure


class Api:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        root: str,
        headers: Headers,
        sleep: Sleep,
        role: str,
        query: Query,
        renew: Callable[[], None] | None = None,
    ) -> None:
        """`role` is read or write, for messages. `query` goes with every request.

        `renew` makes `headers` fetch another token. A refused request is then sent once more.
        """
        self._session, self._root, self._headers = session, root, headers
        self._role, self._query, self._renew = role, query, renew
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._owed = 0.0
        self.sleep = sleep

    async def get(self, path: str, query: Query | None = None) -> Any:
        return (await self.send("GET", path, query)).json

    async def post(self, path: str, body: object) -> Any:
        return (await self.send("POST", path, body=body)).json

    async def send(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        body: object = None,
        allow: Collection[int] = (),
        accept: str = "application/json",
        limit: int = MAX_BYTES,
    ) -> Reply:
        """Sends a request. A failure that may pass is retried, unless a write may have acted."""
        renew = self._renew
        async with self._slots:
            for attempt in range(TRIES):
                if self._owed:
                    await self.sleep(self._owed)
                    self._owed = 0
                reply = await self._once(method, path, {**self._query, **(query or {})}, body, accept, limit)
                failure = reply if isinstance(reply, Failure) else reply.failure
                if renew and isinstance(reply, Reply) and reply.status == 401:
                    renew()
                    renew = None
                    continue
                wait = failure.wait_seconds or 2**attempt
                again = failure.transient and (method == "GET" or not failure.may_have_acted)
                if isinstance(reply, Reply) and reply.throttled and reply.spent and reply.wait is None:
                    again = False  # the hour's allowance is gone
                if not again or wait > LONGEST_WAIT or attempt == TRIES - 1:
                    break
                await self.sleep(wait)
        if isinstance(reply, Failure):
            raise GitError("it could not be reached", failure=reply)
        if reply.status in (200, 201, 202, 204):
            # Azure DevOps warns with Retry-After on an answer that succeeded.
            self._owed = max(self._owed, min(reply.wait or 0, LONGEST_WAIT))
        elif reply.throttled or reply.status not in allow:
            raise self.refusal(reply)
        return reply

    def refusal(self, reply: Reply) -> GitError:
        """Words a failed answer, quoting nothing that the host wrote."""
        failure, credential = reply.failure, f"the {self._role} credential"
        if reply.throttled:
            return GitError("Pawl is over its rate limit", failure=failure)
        reasons: dict[Cause, str] = {
            "down": "it is not working",
            "sign-in": f"it refused {credential}",
            "moved": "it has moved; update `url`",
            "forbidden": f"{credential} lacks a permission",
            "missing": f"the repository or a commit was not found, or {credential} may not use it",
        }
        reason = reasons.get(failure.cause, "it refused a request")
        return GitError(f"{reason} (HTTP {reply.status})", failure=failure)

    async def _once(
        self, method: str, path: str, query: Query, body: object, accept: str, limit: int
    ) -> Reply | Failure:
        headers = {"Accept": accept, "User-Agent": "pawl", **await self._headers()}
        try:
            async with self._session.request(
                method, self._root + path, params=query, json=body, headers=headers, allow_redirects=False
            ) as response:
                data = bytearray()
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > limit:
                        return Reply(response.status, response.headers, None)
                return Reply(response.status, response.headers, bytes(data))
        except (aiohttp.ClientError, TimeoutError) as error:
            return of_error(error)
