"""An OpenID issuer's signing keys, fetched without blocking and again when one rotates."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from jwt import PyJWK, PyJWTError

from clients.failures import of_sdk_error
from domain.clock import Clock

TIMEOUT = aiohttp.ClientTimeout(total=3)
MAX_AGE = timedelta(hours=12)
QUIET_TIME = timedelta(seconds=10)
"""The least time between two fetches, so that made-up key ids cannot make Pawl flood the issuer."""
LONGEST_WAIT = timedelta(minutes=1)
"""However long the issuer asks for: meanwhile a rotated key is unknown."""


class KeysUnavailable(Exception):
    """The issuer did not answer, so a token can be neither accepted nor refused."""


@dataclass(frozen=True)
class SigningKey:
    public_key: Any
    endorsements: list[str]


class SigningKeys:
    def __init__(self, session: aiohttp.ClientSession, metadata_url: str, clock: Clock) -> None:
        self._session = session
        self._url = metadata_url
        self._clock = clock
        self._keys: dict[str, SigningKey] = {}
        self._fetched_at = self._quiet_until = datetime.min.replace(tzinfo=UTC)
        self._failure: str | None = None
        self._lock = asyncio.Lock()

    async def get(self, key_id: str | None) -> SigningKey:
        """Raises PermissionError for a key that the issuer does not publish."""
        if key_id not in self._keys or self._clock() - self._fetched_at > MAX_AGE:
            await self._refresh()
        if key_id in self._keys:
            return self._keys[key_id]
        if self._failure:
            raise KeysUnavailable(f"cannot fetch signing keys: {self._failure}")
        raise PermissionError("unknown signing key")

    async def fetch(self) -> dict[str, SigningKey]:
        published = await self._json((await self._json(self._url))["jwks_uri"])
        return {
            key["kid"]: SigningKey(PyJWK(key, "RS256").key, key.get("endorsements", []))
            for key in published["keys"]
            if key.get("kty") == "RSA"
        }

    async def _refresh(self) -> None:
        async with self._lock:
            if self._clock() < self._quiet_until:
                return
            first, quiet = not self._keys, QUIET_TIME
            try:
                self._keys, self._fetched_at, self._failure = await self.fetch(), self._clock(), None
            except (aiohttp.ClientError, TimeoutError, LookupError, ValueError, PyJWTError) as error:
                failure = of_sdk_error(error)
                self._failure = f"HTTP {failure.status}" if failure.status else type(error).__name__
                quiet = max(quiet, min(timedelta(seconds=failure.wait_seconds), LONGEST_WAIT))
            if self._failure or not first:
                self._quiet_until = self._clock() + quiet

    async def _json(self, url: str) -> Any:
        async with self._session.get(url, timeout=TIMEOUT, raise_for_status=True) as response:
            return await response.json(content_type=None)
