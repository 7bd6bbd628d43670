"""Signed cookies that expire. They hold all of a session, so any replica can read it."""

import hmac
from datetime import timedelta
from typing import Any

import jwt
from aiohttp import web

from domain.clock import Clock


class Expired(Exception):
    pass


class Cookies:
    def __init__(self, secret: str, secure: bool, clock: Clock) -> None:
        self._key = hmac.digest(secret.encode(), b"pawl console cookies", "sha256")
        self._secure = secure
        self._prefix = "__Host-pawl-" if secure else "pawl-"
        self._clock = clock

    def put(self, response: web.StreamResponse, name: str, values: dict[str, str], lasts: timedelta) -> None:
        signed = jwt.encode({**values, "aud": name, "until": (self._clock() + lasts).timestamp()}, self._key)
        self._set(
            response, name, signed, round(2 * lasts.total_seconds())
        )  # long enough to say that it expired

    def read(self, request: web.Request, name: str) -> dict[str, Any] | None:
        """None unless Pawl signed it under this name. Raises Expired."""
        try:
            values = jwt.decode(
                request.cookies.get(self._prefix + name, ""), self._key, ["HS256"], audience=name
            )
        except (jwt.PyJWTError, UnicodeError):
            return None
        if values["until"] <= self._clock().timestamp():
            raise Expired
        return values

    def drop(self, response: web.StreamResponse, name: str) -> None:
        self._set(response, name, "", 0)

    def _set(self, response: web.StreamResponse, name: str, value: str, seconds: int) -> None:
        response.set_cookie(
            self._prefix + name, value, max_age=seconds, httponly=True, secure=self._secure, samesite="Lax"
        )
