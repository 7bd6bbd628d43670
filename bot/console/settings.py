"""`[console]`"""

from typing import Annotated
from urllib.parse import urlsplit
from uuid import UUID

from pydantic import AfterValidator, Field, SecretStr

from clients.entra import AUTHORITY
from domain.base import Section

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _origin(url: str) -> str:
    """As a browser writes it, since requests are compared with it."""
    parts = urlsplit(url.strip().lower())
    local = parts.scheme == "http" and parts.hostname in LOOPBACK
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("must begin with https://")
    if parts.path.strip("/") not in ("", "console") or parts.query or parts.username:
        raise ValueError("must be only the scheme and host, as in https://pawl.example.com")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443')}"


Origin = Annotated[str, AfterValidator(_origin)]


class ConsoleSettings(Section):
    url: Origin = Field(description="Where people reach Pawl, as in `https://pawl.example.com`.")
    client_id: UUID = Field(description="The console's app registration.")
    client_secret: SecretStr | None = Field(
        None, min_length=16, description="For sign-in in a browser. Without it, there is only the Teams tab."
    )
    role: str | None = Field(None, description="Only its members get in; by default, all whom Entra admits.")
    session_hours: float = Field(8, gt=0, le=24 * 7, description="How long a browser stays signed in.")
    authority: Origin = Field(AUTHORITY, description="Entra's sign-in host.")

    @property
    def resource(self) -> str:
        """The Application ID URI that Teams asks a token for."""
        return f"api://{urlsplit(self.url).netloc}/{self.client_id}"

    def metadata_url(self, tenant: str) -> str:
        return f"{self.authority}/{tenant}/v2.0/.well-known/openid-configuration"
