"""What an endpoint is, and what its handler is given."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from pydantic import BaseModel

from domain.base import Value, fingerprint
from handlers.alerts.vouching import Senders
from handlers.api.body import MAX_BODY_BYTES, Problem, parse_json
from handlers.api.tokens import Caller
from handlers.services import Services
from store.links import Links

Json = dict[str, Any]


Vouch = Callable[[Senders, Mapping[str, str], bytes, Caller | None], Awaitable[Caller | None]]
"""Given the headers, the body and whomever a token named, says who the caller is."""


class Receipt(Value):
    """What an Idempotency-Key was first used for, and the reply once there is one."""

    body: str
    reply: Json | None = None


@dataclass(frozen=True)
class Call:
    pawl: Services
    request: web.Request
    caller: Caller
    raw: bytes
    admit: Callable[[int], Awaitable[None]]
    """Refuses alerts of this severity if the backlog is too full for them."""

    @property
    def key(self) -> str | None:
        """The Idempotency-Key, made particular to this caller and path."""
        key = self.request.headers.get("Idempotency-Key")
        return fingerprint(self.caller.name, self.request.path, key) if key else None

    def json(self) -> Any:
        return parse_json(self.raw)

    def require(self, *scopes: str) -> None:
        """Passes if the caller holds any one of these."""
        if not any(self.caller.may(scope) for scope in scopes):
            raise Problem(403, f"Authorization: this token lacks the scope {' or '.join(scopes)}")

    def number(self, name: str, default: float, least: float, most: float) -> float:
        """A number from the query string."""
        try:
            if least <= (value := float(self.request.query.get(name, default))) <= most:
                return value
        except ValueError:
            pass
        raise Problem(400, f"{name}: must be a number from {least:g} to {most:g}")

    async def once(self, work: Callable[[], Awaitable[Json]]) -> Json:
        """Honours Idempotency-Key. `work` can still run twice, so it takes its ids with `key`."""
        if self.key is None:
            return await work()
        receipts = Links(self.pawl.records.store, "request", Receipt)
        sent = self.json() if self.raw else None
        if isinstance(
            sent, dict
        ):  # a caller that comes back has less time left, and the first deadline stands
            sent.pop("deadline_seconds", None)
        body = fingerprint(json.dumps(sent, sort_keys=True))
        receipt = await receipts.claim(self.key, Receipt(body=body))
        if receipt.body != body:
            raise Problem(422, "Idempotency-Key: already used with a different body")
        if receipt.reply is None:
            receipt.reply = await work()
            await receipts.set(self.key, receipt)
        return receipt.reply


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handle: Callable[[Call], Awaitable[Json | web.Response]]
    """Checks the caller's scope itself. A dict is sent as JSON: 202 for a POST, 200 otherwise."""
    summary: str
    body: type[BaseModel] | None = None
    reply: type[BaseModel] | None = None
    waited_reply: type[BaseModel] | None = None
    """What it answers instead with `?wait=`."""
    media_type: str = "application/json"
    url_secret: bool = False
    """Also takes the token as `?token=`, for senders that cannot set a header."""
    vouch: Vouch | None = None
    query: Mapping[str, str] = field(default_factory=dict)
    """What each parameter of the query string means."""
    most_bytes: int = MAX_BODY_BYTES
    too_large: Callable[[Call], Awaitable[Problem]] | None = None
    """Makes the refusal of a larger body. Its caller may be nobody, with no scopes."""
    admits_itself: bool = False
    """The handler calls `admit`, where any other POST is refused whenever the backlog is full."""
