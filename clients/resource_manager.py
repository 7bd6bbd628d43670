"""Sends one request to Azure Resource Manager, as an Entra identity."""

from contextlib import suppress
from typing import Any

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError

from clients.failures import CallFailed, Failure, of_error, of_status
from domain.base import shorten
from domain.redaction import redact


class ResourceManager:
    """It follows no redirect and repeats no call."""

    def __init__(
        self, endpoint: str, session: aiohttp.ClientSession, credential: AsyncTokenCredential, seconds: float
    ) -> None:
        self.endpoint = endpoint
        self._session, self._credential = session, credential
        self._timeout = aiohttp.ClientTimeout(total=seconds)

    async def request(self, method: str, path: str, body: object = None) -> Any:
        """`path` includes its query. Returns a GET's JSON. Raises CallFailed."""
        try:
            token = await self._credential.get_token(f"{self.endpoint}/.default")
        except AzureError:
            failure = Failure("retry", may_have_acted=False, cause="sign-in")
            raise CallFailed("Entra gave no token for Azure", failure) from None
        try:
            async with self._session.request(
                method,
                self.endpoint + path,
                json=body,
                headers={"Authorization": f"Bearer {token.token}"},
                timeout=self._timeout,
                allow_redirects=False,
            ) as response:
                if response.status >= 300:
                    raise CallFailed(await _refusal(response), of_status(response.status, response.headers))
                return await response.json() if method == "GET" else None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise CallFailed("Azure did not answer", of_error(error)) from None


async def _refusal(response: aiohttp.ClientResponse) -> str:
    said = f"Azure answered {response.status}"
    with suppress(aiohttp.ClientError, ValueError, KeyError, TypeError):
        return f"{said}: {shorten(redact((await response.json())['error']['message'][:2000]), 240)}"
    return said
