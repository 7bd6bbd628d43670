"""Where a Prometheus is, how to sign in to it, and how much may be asked of it."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator
from yarl import URL

from clients.prometheus.conventions import Convention, Label
from domain.base import Section

AZURE_HOSTS = tuple(f".prometheus.monitor.azure.{cloud}" for cloud in ("com", "us", "cn"))
_PAGE = re.compile(r"(/api/v1(/query|/query_range)?|/graph|/query)?/*$")


class PrometheusSettings(Section):
    url: str = Field(repr=False, description="Its address, without `/api/v1`.")
    token: SecretStr | None = Field(None, description="A bearer token.")
    username: str | None = Field(None, pattern=r"^[^:]+$", description="For basic authentication.")
    password: SecretStr | None = Field(None, description="For basic authentication.")
    client_id: str | None = Field(None, description="The managed identity whose Entra token is sent.")
    headers: dict[str, SecretStr] = Field({}, description="More headers, such as `X-Scope-OrgID`.")
    timeout_seconds: float = Field(30, gt=0, le=300, description="For one query, with waits and retries.")
    concurrency: int = Field(4, ge=1, le=32, description="How many queries run at once.")
    max_megabytes: int = Field(16, ge=1, le=256, description="A larger answer is refused.")
    cluster_labels: tuple[Label, ...] = Field(
        ("cluster", "k8s_cluster_name"), description="The labels that name a series' cluster."
    )
    environment_labels: tuple[Label, ...] = Field(
        ("environment", "env", "deployment_environment", "deployment_environment_name"),
        description="The labels that name a series' environment.",
    )
    namespace_labels: tuple[Label, ...] = Field(
        (
            "namespace",
            "exported_namespace",
            "k8s_namespace_name",
            "service_namespace",
            "destination_workload_namespace",
        ),
        min_length=1,
        description="The labels that name a series' namespace.",
    )
    conventions: list[Convention] = Field([], description="Your own request metrics, which are tried first.")

    @field_validator("url")
    @classmethod
    def _is_address(cls, text: str) -> str:
        try:
            url = URL(text.strip())
            if url.scheme in ("http", "https") and url.host and not re.search(r"\s", text.strip()):
                return text.strip()
        except ValueError:
            pass  # its message may quote a password
        raise ValueError("must be an address such as http://prometheus:9090")

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.password and not self.username:
            raise ValueError("password needs a username")
        if self._ways_in() + bool(self.client_id) > 1:
            raise ValueError("give only one of token, username, client_id and an Authorization header")
        if not all(re.fullmatch(r"[A-Za-z0-9_-]+", name) for name in self.headers):
            raise ValueError("headers: a name has only letters, digits, - and _")
        values = [secret.get_secret_value() for secret in (self.token, *self.headers.values()) if secret]
        if not all(value.strip().isprintable() for value in values):
            raise ValueError("a token or a header must be one line")
        return self

    def _ways_in(self) -> int:
        own = any(name.lower() == "authorization" for name in self.headers)
        return sum(map(bool, (self.token, self.login, own)))

    @property
    def base(self) -> URL:
        """Without credentials, and without the page whose address may have been pasted."""
        url = URL(self.url).with_user(None)
        return url.with_path(_PAGE.sub("", url.raw_path, count=1), encoded=True)

    @property
    def login(self) -> tuple[str, str] | None:
        if self.username:
            return self.username, self.password.get_secret_value() if self.password else ""
        url = URL(self.url)
        return (url.user or "", url.password or "") if url.user or url.password else None

    @property
    def uses_entra(self) -> bool:
        """An Entra token goes only to Azure's Prometheus hosts, over TLS, or to one given an identity."""
        on_azure = self.base.scheme == "https" and (self.base.host or "").endswith(AZURE_HOSTS)
        return not self._ways_in() and bool(self.client_id or on_azure)

    @property
    def scope(self) -> str:
        host = next((one for one in AZURE_HOSTS if (self.base.host or "").endswith(one)), AZURE_HOSTS[0])
        return f"https://{host[1:]}/.default"
