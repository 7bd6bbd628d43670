"""Which cluster to reach, with which credential, and how much of it to read."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator
from yarl import URL

from domain.base import Section

LOOPBACK = ("127.0.0.1", "localhost", "::1")
NAMESPACE = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"


def server_address(written: str) -> str:
    url = URL(written.strip())
    if not url.host or url.scheme not in (("https", "http") if url.host in LOOPBACK else ("https",)):
        raise ValueError("a credential is sent to this address, so it must start with https://")
    if url.user or url.password or url.query_string or url.fragment:
        raise ValueError("give the API server's address with no user, query or fragment")
    return str(url).rstrip("/")


Location = Annotated[Path, AfterValidator(Path.expanduser)]


class ConnectionSettings(Section):
    in_cluster: bool = Field(False, description="Use the cluster that Pawl runs in, as its service account.")
    kubeconfig: Location | None = Field(None, description="A kubeconfig file. None is read unless named.")
    context: str | None = Field(None, description="The kubeconfig's context, if not its current one.")
    url: Annotated[str, AfterValidator(server_address)] | None = Field(
        None, description="The API server's address, in place of a kubeconfig."
    )
    ca_file: Location | None = Field(None, description="The certificate that the server's is checked by.")
    token_file: Location | None = Field(None, description="A file that holds the token to sign in with.")
    entra: bool = Field(False, description="Sign in to AKS with an Entra identity.")
    client_id: str | None = Field(None, description="That identity's client id.")
    timeout_seconds: float = Field(20, gt=0, le=300, description="The longest that reading may take.")

    @property
    def credential(self) -> str:
        """Equal for two connections that sign in as the same account, as far as settings can show."""
        if self.entra:
            return self.client_id or "Pawl's own identity"
        return str(self.token_file or (self.kubeconfig, self.context, self.in_cluster, self.url))

    def _places(self) -> dict[str, object]:
        return {"in_cluster": self.in_cluster, "kubeconfig": self.kubeconfig, "url": self.url}

    @model_validator(mode="after")
    def _names_one_cluster(self) -> Self:
        if sum(map(bool, self._places().values())) != 1:
            raise ValueError(f"give exactly one of {', '.join(self._places())}")
        if self.context and not self.kubeconfig:
            raise ValueError("context needs a kubeconfig")
        if self.client_id and not self.entra:
            raise ValueError("client_id needs entra = true")
        if self.entra and self.token_file:
            raise ValueError("give entra or token_file, not both")
        return self


class KubernetesSettings(ConnectionSettings):
    snapshot: Location | None = Field(None, description="A folder with cluster.json, in place of a server.")
    namespaces: list[Annotated[str, StringConstraints(pattern=NAMESPACE)]] = Field(
        [], max_length=50, description="What to read when an alert names no namespace. Empty means all."
    )
    max_objects: int = Field(5000, ge=1, le=100_000, description="The most objects read of one kind.")
    max_logs: int = Field(60, ge=0, le=500, description="The most container logs read. 0 reads none.")

    def _places(self) -> dict[str, object]:
        return super()._places() | {"snapshot": self.snapshot}
