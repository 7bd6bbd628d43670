"""Signs in as a GitHub App, and renews its installation token, which lasts an hour."""

import asyncio
from collections.abc import Mapping
from datetime import datetime, timedelta

import jwt
from pydantic import SecretStr

from clients.git.api import Api
from domain.clock import Clock

EARLY = timedelta(minutes=5)


def app_token(app_id: str, key: SecretStr, now: datetime) -> str:
    """Backdated by a minute, as GitHub advises, in case the clocks differ."""
    claims = {"iss": app_id, "iat": now - timedelta(minutes=1), "exp": now + timedelta(minutes=5)}
    return jwt.encode(claims, key.get_secret_value(), "RS256")


class Installation:
    def __init__(
        self, api: Api, owner: str, name: str, permissions: Mapping[str, str] | None, clock: Clock
    ) -> None:
        """`api` is GitHub's root, signed as the App. With no `permissions`, a token has all of the App's."""
        self._api, self._clock = api, clock
        self._path = f"/repos/{owner}/{name}/installation"
        self._asked = {"repositories": [name]} | ({"permissions": permissions} if permissions else {})
        self._held: tuple[str, datetime] | None = None
        self._renewing = asyncio.Lock()

    async def token(self) -> str:
        async with self._renewing:
            if self._held is None or self._held[1] - self._clock() < EARLY:
                number = int((await self._api.get(self._path))["id"])
                given = await self._api.post(f"/app/installations/{number}/access_tokens", self._asked)
                self._held = given["token"], datetime.fromisoformat(given["expires_at"])
            return self._held[0]

    def forget(self) -> None:
        """Drops a token that GitHub refused before its time."""
        self._held = None
