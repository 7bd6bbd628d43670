"""Builds the client for a repository's host, and gives it one credential."""

from base64 import b64encode
from typing import Literal

import aiohttp
from azure.core.exceptions import AzureError, ClientAuthenticationError
from pydantic import SecretStr

from clients.git import azure_devops, github
from clients.git.api import Api
from clients.git.azure_devops_revert import AzureRemote
from clients.git.base import GitError, Identity, Reader, Sleep, Writer
from clients.git.github_app import Installation, app_token
from clients.git.github_revert import GitHubRemote
from clients.git.local import LocalReader
from clients.git.local_revert import LocalWriter
from clients.git.remote_revert import Remote, RemoteWriter
from clients.git.settings import RepositorySettings
from domain.clock import Clock

Session = aiohttp.ClientSession | None
Role = Literal["read", "write"]


def reader(
    settings: RepositorySettings, session: Session, identity: Identity | None, sleep: Sleep, clock: Clock
) -> Reader:
    if settings.host == "local":
        return LocalReader(settings)
    if settings.host == "github":
        return github.GitHubReader(settings, _github(settings, session, sleep, clock, "read"), clock)
    return azure_devops.AzureReader(settings, _azure(settings, session, identity, sleep, "read"))


def writer(
    settings: RepositorySettings, session: Session, identity: Identity | None, sleep: Sleep, clock: Clock
) -> Writer:
    if settings.host == "local":
        return LocalWriter(settings)
    remote: Remote = (
        GitHubRemote(settings, _github(settings, session, sleep, clock, "write"))
        if settings.host == "github"
        else AzureRemote(settings, _azure(settings, session, identity, sleep, "write"))
    )
    return RemoteWriter(remote, settings.branch)


def _open(settings: RepositorySettings, session: Session) -> aiohttp.ClientSession:
    if session is None:
        raise ValueError(f"{settings.url} needs an HTTP session")
    return session


def _secret(token: SecretStr | None) -> str:
    return token.get_secret_value() if token else ""


def _github(settings: RepositorySettings, session: Session, sleep: Sleep, clock: Clock, role: Role) -> Api:
    token, app_id, key = (
        (settings.token, settings.app_id, settings.private_key)
        if role == "read"
        else (settings.write_token, settings.write_app_id, settings.write_private_key)
    )
    session, installation = _open(settings, session), None

    def signed(secret: str) -> dict[str, str]:
        return {"X-GitHub-Api-Version": "2022-11-28"} | (
            {"Authorization": f"Bearer {secret}"} if secret else {}
        )

    if app_id and key:

        async def as_app() -> dict[str, str]:
            return signed(app_token(app_id, key, clock()))

        _, owner, name = settings.address()
        app = Api(session, github.api_server(settings), as_app, sleep, role, {})
        installation = Installation(app, owner, name, _permissions(settings, role), clock)

    async def headers() -> dict[str, str]:
        return signed(await installation.token() if installation else _secret(token))

    renew = installation.forget if installation else None
    return Api(session, github.api_root(settings), headers, sleep, role, {}, renew)


def _permissions(settings: RepositorySettings, role: Role) -> dict[str, str] | None:
    """A token for reading can only read, whatever its App may do."""
    if role == "write":
        return None
    return {"contents": "read"} | ({"deployments": "read"} if settings.lists else {})


def _azure(
    settings: RepositorySettings, session: Session, identity: Identity | None, sleep: Sleep, role: Role
) -> Api:
    token, client_id = (
        (settings.token, settings.client_id)
        if role == "read"
        else (settings.write_token, settings.write_client_id)
    )
    if client_id and identity is None:
        raise ValueError(f"{settings.url} needs an Entra identity")
    credential = identity(client_id) if client_id and identity else None

    async def headers() -> dict[str, str]:
        if credential is None:
            return {"Authorization": "Basic " + b64encode(f":{_secret(token)}".encode()).decode()}
        try:
            return {"Authorization": f"Bearer {(await credential.get_token(azure_devops.SCOPE)).token}"}
        except AzureError as error:
            transient = not isinstance(error, ClientAuthenticationError)
            raise GitError(f"Entra gave no token for the identity {client_id}", transient=transient) from None

    root = f"{azure_devops.project_url(settings)}/_apis"
    return Api(_open(settings, session), root, headers, sleep, role, {"api-version": "7.1"})
