"""Reads a request's JSON within the stated limits, and describes what is wrong with it."""

import re
from typing import Any

from aiohttp import web
from pydantic_core import from_json

MAX_BODY_BYTES = 1_000_000
MAX_DEPTH = 32

# An escaped backslash and a whole pair are matched so that nothing inside them is mistaken.
_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")


class Problem(Exception):
    """Becomes an `application/problem+json` reply."""

    def __init__(self, status: int, detail: str, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.retry_after = retry_after


class BodyTooLarge(Problem):
    def __init__(self, most: int) -> None:
        super().__init__(413, f"body: too large; the size limit is {most // 10**6} MB ({most:,} bytes)")


async def read_body(request: web.Request, most: int = MAX_BODY_BYTES) -> bytes:
    """Can be called once for a request."""
    if (request.content_length or 0) > most:
        raise BodyTooLarge(most)
    body = bytearray()
    try:
        while chunk := await request.content.readany():
            body += chunk
            if len(body) > most:
                raise BodyTooLarge(most)
    except web.RequestPayloadError as error:
        raise Problem(400, "body: cannot be read; check Content-Encoding and Content-Length") from error
    return bytes(body)


def mended(raw: bytes) -> bytes:
    """The body with U+FFFD for each byte that is not UTF-8, and for each half of a surrogate pair."""
    return _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", raw.decode(errors="replace")).encode()


def parse_json(raw: bytes) -> Any:
    too_deep = Problem(400, f"body: nested too deep; the limit is {MAX_DEPTH} levels of nesting")
    try:
        value = from_json(raw.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise too_deep from error
        raise Problem(400, f"body: not valid JSON in UTF-8: {error}") from error
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH and _is_too_deep(value):
        raise too_deep
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(child, dict | list) for child in level)
