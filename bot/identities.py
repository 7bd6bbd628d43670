"""Entra identities. None is created, and so none is probed for, until a setting needs it."""

from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from azure.core.credentials_async import AsyncTokenCredential

from bot.settings import TeamsSettings
from clients.model import ModelSettings

AZURE_HOSTS = tuple(
    f".{service}.azure.{cloud}"
    for service in ("openai", "cognitiveservices", "services.ai", "models.ai", "inference.ai")
    for cloud in ("com", "us", "cn")
)
"""Azure OpenAI and AI Foundry. Other names under azure.com, such as cloudapp, are anyone's machines."""


def uses_entra(model: ModelSettings) -> bool:
    """An Entra token goes only to Azure's model hosts, over TLS, or to one that is given an identity."""
    url = urlsplit(model.url)
    on_azure = url.scheme == "https" and (url.hostname or "").endswith(AZURE_HOSTS)
    return model.api_key is None and bool(model.client_id or on_azure)


class Identities:
    def __init__(self, stack: AsyncExitStack) -> None:
        self._stack = stack
        self._made: dict[str | None, AsyncTokenCredential] = {}

    def of(self, client_id: str | None) -> AsyncTokenCredential:
        """A managed identity; without an id, whatever the environment offers, such as `az login`."""
        from azure.identity.aio import DefaultAzureCredential, ManagedIdentityCredential

        if client_id not in self._made:
            made = ManagedIdentityCredential(client_id=client_id) if client_id else DefaultAzureCredential()
            self._made[client_id] = self._kept(made)
        return self._made[client_id]

    def bot(self, teams: TeamsSettings) -> AsyncTokenCredential:
        from azure.identity.aio import ClientSecretCredential

        if teams.client_secret is None:
            return self.of(str(teams.app_id))
        secret = teams.client_secret.get_secret_value()
        return self._kept(ClientSecretCredential(str(teams.tenant_id), str(teams.app_id), secret))

    def for_model(self, settings: ModelSettings) -> AsyncTokenCredential | None:
        return self.of(settings.client_id) if uses_entra(settings) else None

    def _kept(self, credential: AsyncTokenCredential) -> AsyncTokenCredential:
        self._stack.push_async_callback(credential.close)
        return credential
