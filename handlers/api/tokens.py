"""Who may call the API, and for what."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, SecretStr

from domain.base import Section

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


@dataclass(frozen=True)
class Caller:
    name: str
    scopes: tuple[str, ...]

    def may(self, scope: str) -> bool:
        return any(held in ("*", scope, scope.partition(":")[0]) for held in self.scopes)


class Tokens:
    def __init__(self, tokens: Mapping[str, TokenSettings]) -> None:
        self._callers = [
            (secret.get_secret_value().encode(), Caller(name, token.scopes))
            for name, token in tokens.items()
            for secret in (token.secret, token.previous_secret)
            if secret
        ]

    def caller(self, offered: str) -> Caller | None:
        given = offered.encode(errors="replace")
        return next((caller for secret, caller in self._callers if hmac.compare_digest(secret, given)), None)
