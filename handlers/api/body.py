"""Reads a request's JSON within the stated limits, and describes what is wrong with it."""

import math
import re
from collections.abc import Iterator
from typing import Any

from aiohttp import web
from pydantic_core import from_json, to_json

from domain.base import field_path, shorten
from domain.redaction import hide_secrets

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
    """The body with U+FFFD for each byte that is not UTF-8, and for each half of a surrogate pair.

    A number that is not finite becomes text, such as "NaN".
    """
    text = _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", raw.decode(errors="replace"))
    return to_json(_parse(text.encode()), inf_nan_mode="strings")


def parse_json(raw: bytes) -> Any:
    """Refuses NaN, Infinity and a number such as 1e999, which would be stored and shown as null."""
    value = _parse(raw)
    written = to_json(value)
    if (b"NaN" in written or b"Infinity" in written) and (path := next(_not_finite(value), None)) is not None:
        field = shorten(hide_secrets(field_path(path)), 200) or "body"
        raise Problem(422, f"{field}: must be a finite number, less than 1.8e308 in size")
    return value


def _not_finite(value: Any, *path: str | int) -> Iterator[tuple[str | int, ...]]:
    if isinstance(value, float) and not math.isfinite(value):
        yield path
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_finite(child, *path, key)


def _parse(raw: bytes) -> Any:
    too_deep = Problem(400, f"body: nested too deep; the limit is {MAX_DEPTH} levels of nesting")
    try:
        value = from_json(raw.decode("utf-8-sig"))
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
