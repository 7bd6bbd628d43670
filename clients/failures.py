"""Decides what a failed outbound HTTP call means: retry, wait or give up, and whether it may have acted."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Literal, TypeVar

import aiohttp

from domain.clock import system_clock

T = TypeVar("T")
Sleep = Callable[[float], Awaitable[object]]
Advice = Literal["retry", "wait", "give up"]
Cause = Literal[
    "no answer",
    "down",
    "throttled",
    "conflict",
    "sign-in",
    "forbidden",
    "missing",
    "moved",
    "invalid",
    "other",
]
"""What a client words its message by."""

FIRST_RETRY_SECONDS = 0.5
_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_CAUSES: dict[int, Cause] = {
    400: "invalid",
    401: "sign-in",
    403: "forbidden",
    404: "missing",
    408: "down",
    409: "conflict",
    413: "invalid",
    425: "down",
    429: "throttled",
}


@dataclass(frozen=True)
class Failure:
    advice: Advice
    may_have_acted: bool
    """False only if the call never left, or the other side refused it."""
    wait_seconds: float = 0
    """How long the other side asked to be left alone."""
    cause: Cause = "other"
    status: int | None = None

    @property
    def transient(self) -> bool:
        return self.advice != "give up"

    def retried(self) -> "Failure":
        """The same failure, from a host whose refusals can pass."""
        return self if self.transient else replace(self, advice="retry")


RETRY = Failure("retry", may_have_acted=True)
GIVE_UP = Failure("give up", may_have_acted=False)


class CallFailed(Exception):
    """A failed call, whose advice the worker follows. Its text holds no URL and no secret."""

    def __init__(self, text: str, failure: Failure = RETRY) -> None:
        super().__init__(text)
        self.failure = failure


def retry_after(headers: Mapping[str, str] | None) -> float | None:
    """The seconds that an answer asks for. A date counts from the answer's own `Date`, if it has one."""
    said = {name.lower(): value.strip() for name, value in (headers or {}).items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if _NUMBER.fullmatch(said.get(name, "")):
            return float(said[name]) / per_second
    if (until := _timestamp(said.get("retry-after", ""))) is None:
        return None
    return max(until - (_timestamp(said.get("date", "")) or system_clock().timestamp()), 0)


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def of_status(status: int, headers: Mapping[str, str] | None = None) -> Failure:
    """Classifies an answer.

    Any 5xx may have acted: a proxy also answers 502, 503 or 504 after it has passed the call on.
    409 is how a receiver says that it is still working on the same idempotency key.
    """
    cause = _CAUSES.get(status, "down" if status >= 500 else "moved" if 300 <= status < 400 else "other")
    may_have_acted = status >= 500 or cause == "conflict"
    if cause not in ("down", "throttled", "conflict"):
        return Failure("give up", may_have_acted, 0, cause, status)
    asked = retry_after(headers)
    advice: Advice = "wait" if cause == "throttled" or asked is not None else "retry"
    return Failure(advice, may_have_acted, asked or 0, cause, status)


def of_error(error: BaseException) -> Failure:
    """Classifies a call that got no answer."""
    never_left = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
    return Failure("retry", not never_left, cause="no answer")


def of_sdk_error(error: BaseException) -> Failure:
    """Classifies an error of Azure's or OpenAI's SDK, or aiohttp's `raise_for_status`, by its answer."""
    if isinstance(error, aiohttp.ClientResponseError):
        return of_status(error.status, error.headers)
    if status := getattr(error, "status_code", None):
        return of_status(status, getattr(getattr(error, "response", None), "headers", None))
    return of_error(error)


async def with_retries(
    call: Callable[[], Awaitable[T]], retries: int, seconds: float, sleep: Sleep = asyncio.sleep
) -> T:
    """Repeats a call that changes nothing, as its `CallFailed` advises. Raises TimeoutError after `seconds`.

    A wait that would outlast the time is not begun, so that throttling does not read as a time-out.
    """
    now = asyncio.get_running_loop().time
    deadline = now() + seconds
    async with asyncio.timeout_at(deadline):
        for attempt in range(retries):
            try:
                return await call()
            except CallFailed as error:
                wait = error.failure.wait_seconds or FIRST_RETRY_SECONDS * 2 ** min(attempt, 4)
                if not error.failure.transient or now() + wait >= deadline:
                    raise
            await sleep(wait)
        return await call()
