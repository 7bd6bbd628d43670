"""Decides what a failed outbound HTTP call means: retry, wait or give up, and whether it may have acted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import aiohttp

Advice = Literal["retry", "wait", "give up"]


@dataclass(frozen=True)
class Failure:
    advice: Advice
    may_have_acted: bool
    """False only if the call never left, or the other side refused it."""
    wait_seconds: float = 0
    """How long the other side asked to be left alone."""


def of_status(status: int, headers: Mapping[str, str] | None = None) -> Failure:
    """Any 5xx may have acted: a proxy also answers 502, 503 or 504 after it has passed the call on.

    409 is how a receiver says that it is still working on the same idempotency key.
    """
    asked = (headers or {}).get("Retry-After", "").strip()
    may_have_acted = status >= 500 or status == 409
    if status == 429 or (status == 503 and asked):
        return Failure("wait", may_have_acted, int(asked) if asked.isdecimal() and len(asked) < 10 else 0)
    return Failure("retry" if may_have_acted or status in (408, 425) else "give up", may_have_acted)


def of_error(error: BaseException) -> Failure:
    """For a call that got no answer."""
    never_left = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
    return Failure("retry", not never_left)


class CallFailed(Exception):
    """The worker follows its advice. Its text is fit for a card: it holds neither a URL nor a reply."""

    def __init__(self, text: str, failure: Failure) -> None:
        super().__init__(text)
        self.failure = failure
