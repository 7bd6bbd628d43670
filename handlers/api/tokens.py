"""Who may call the API, and for what."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Annotated

from pydantic import Field, SecretStr

from domain.base import Section
from domain.clock import Clock, system_clock
from handlers.api.body import Problem

Scope = Annotated[
    str,
    Field(pattern=r"^(\*|read|admin|telemetry|(alerts|workflows|risks|deployments|incidents)(:[\w.-]+)?)$"),
]


class TokenSettings(Section):
    secret: SecretStr = Field(min_length=1, description="What the caller sends as its bearer token.")
    previous_secret: SecretStr | None = Field(
        None, min_length=1, description="Also valid, while callers move to a new secret."
    )
    scopes: tuple[Scope, ...] = Field(
        ("*",),
        description="`*`, `read`, `admin`, `telemetry`, `alerts`, `workflows`, `risks`, `deployments` or "
        "`incidents`. The last five can name one source, workflow, pack or service, as in `alerts:grafana`.",
    )
    requests_per_minute: int | None = Field(
        None, ge=1, description="Past this, on each replica, it gets 429; on the alert routes, 503."
    )


@dataclass(frozen=True)
class Caller:
    name: str
    scopes: tuple[str, ...]

    def may(self, scope: str) -> bool:
        return any(held in ("*", scope, scope.partition(":")[0]) for held in self.scopes)


class Tokens:
    def __init__(self, tokens: Mapping[str, TokenSettings], clock: Clock = system_clock) -> None:
        self._clock = clock
        self._limits = {
            name: one.requests_per_minute for name, one in tokens.items() if one.requests_per_minute
        }
        self._paid_until: dict[str, float] = {}
        self._callers = [
            (secret.get_secret_value().encode(), Caller(name, token.scopes))
            for name, token in tokens.items()
            for secret in (token.secret, token.previous_secret)
            if secret
        ]

    def caller(self, offered: str) -> Caller | None:
        given = offered.encode(errors="replace")
        return next((caller for secret, caller in self._callers if hmac.compare_digest(secret, given)), None)

    def admit(self, caller: Caller, status: int = 429) -> None:
        """A minute's allowance may be used at once. A request that is refused uses none of it."""
        if (limit := self._limits.get(caller.name)) is None:
            return
        now = self._clock().timestamp()
        paid_until = min(max(self._paid_until.get(caller.name, now), now), now + 60) + 60 / limit
        if (wait := paid_until - now - 60) > 0.001:
            raise Problem(
                status, f"Authorization: this token is limited to {limit:,} requests a minute", ceil(wait)
            )
        self._paid_until[caller.name] = paid_until
