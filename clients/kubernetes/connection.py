"""Sends one request to the API server that the settings name."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
from azure.core.exceptions import AzureError

from clients.failures import GIVE_UP, Failure, of_error, of_status
from clients.files import read_text, reading
from clients.kubernetes.access import Access, Identity, KubernetesError, access_of
from clients.kubernetes.settings import ConnectionSettings
from domain.base import shorten
from domain.redaction import redact

AKS_SCOPE = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
MAX_ANSWER_BYTES = 32 * 2**20
CALLS_AT_ONCE = 8


class Connection:
    """Does no I/O until it is used. It follows no redirect and repeats no call."""

    def __init__(self, settings: ConnectionSettings, identity: Identity | None = None) -> None:
        self._settings, self._identity = settings, identity
        self._access: Access | None = None
        self._session: aiohttp.ClientSession | None = None
        self._loading = asyncio.Lock()

    async def access(self) -> Access:
        async with self._loading:
            self._access = self._access or await asyncio.to_thread(access_of, self._settings)
            return self._access

    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str | int] | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> bytes:
        """The body of a successful answer. `body` is sent as JSON. Raises KubernetesError."""
        if not path.startswith("/") or {".", ".."} & set(path.split("/")) or set(path) & set("?#%"):
            raise KubernetesError("that is not a path of the Kubernetes API", GIVE_UP)
        access = await self.access()
        headers = {"Accept": "application/json, */*", "User-Agent": "pawl"}
        if token := await self._token(access):
            headers["Authorization"] = f"Bearer {token}"
        if body is not None:
            headers["Content-Type"] = content_type
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=CALLS_AT_ONCE),
            timeout=aiohttp.ClientTimeout(total=self._settings.timeout_seconds),
        )
        try:
            async with self._session.request(
                method,
                access.server + path,
                params=query,
                data=None if body is None else json.dumps(body),
                headers=headers,
                ssl=access.tls,
                server_hostname=access.server_name,
                proxy=access.proxy,
                allow_redirects=False,
            ) as response:
                answer = await _bounded(response)
        except aiohttp.ClientSSLError:
            self._access = None
            raise KubernetesError("the cluster's certificate is not trusted", GIVE_UP) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise KubernetesError("the cluster did not answer", of_error(error)) from None
        if response.status == 401:
            self._access = None  # the kubeconfig may have been renewed
        if response.status >= 300:
            raise KubernetesError(
                _refusal(response.status, answer), of_status(response.status, response.headers)
            )
        return answer

    async def _token(self, access: Access) -> str | None:
        if self._settings.entra:
            if self._identity is None:
                raise KubernetesError("no Entra identity is at hand", GIVE_UP)
            try:
                return (await self._identity(self._settings.client_id).get_token(AKS_SCOPE)).token
            except AzureError:
                failure = Failure("retry", may_have_acted=False, cause="sign-in")
                raise KubernetesError("Entra gave no token for the cluster", failure) from None
        token = access.token or ""
        if access.token_file:
            try:
                with reading(access.token_file):  # each time, since the kubelet replaces it
                    token = await asyncio.to_thread(read_text, access.token_file)
            except ValueError as error:
                raise KubernetesError(str(error), GIVE_UP) from None
        if not (token := token.strip()).isprintable():
            raise KubernetesError("the token must be one line of text", GIVE_UP)
        return token

    async def close(self) -> None:
        if self._session:
            await self._session.close()


async def _bounded(response: aiohttp.ClientResponse) -> bytes:
    answer = bytearray()
    async for chunk in response.content.iter_any():
        answer += chunk
        if len(answer) > MAX_ANSWER_BYTES:
            failure = Failure("give up", may_have_acted=True)
            raise KubernetesError(f"the cluster's answer is over {MAX_ANSWER_BYTES >> 20} MB", failure)
    return bytes(answer)


def _refusal(status: int, answer: bytes) -> str:
    if status == 401:
        return "the cluster did not accept the credential (401)"
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return f"the cluster answered {status}: {shorten(redact(json.loads(answer)['message'][:2000]), 240)}"
    return f"the cluster answered {status}"
