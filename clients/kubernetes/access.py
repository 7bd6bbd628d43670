"""Works out the server's address, the TLS settings and the credential from the settings or a kubeconfig."""

import base64
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from azure.core.credentials_async import AsyncTokenCredential
from pydantic import BaseModel, ConfigDict, Field
from yarl import URL

from clients.failures import GIVE_UP, CallFailed
from clients.files import read_text, reading
from clients.kubernetes.settings import ConnectionSettings, server_address

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

Identity = Callable[[str | None], AsyncTokenCredential]


class KubernetesError(CallFailed):
    """A call to the cluster failed. The message is fit to show to a person."""


@dataclass(frozen=True)
class Access:
    server: str
    tls: ssl.SSLContext
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    namespace: str | None = None
    """The credential's own."""


class _Entry(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True)


class _Cluster(_Entry):
    server: str
    certificate_authority: str | None = None
    certificate_authority_data: str | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    proxy_url: str | None = None


class _User(_Entry):
    token: str | None = None
    token_file: str | None = Field(None, alias="tokenFile")
    client_certificate: str | None = None
    client_certificate_data: str | None = None
    client_key: str | None = None
    client_key_data: str | None = None
    exec: Any = None
    auth_provider: Any = None
    impersonates: str | None = Field(None, alias="as")


class _Context(_Entry):
    cluster: str
    user: str | None = None
    namespace: str | None = None


class _Named(_Entry):
    name: str
    cluster: Any = None
    user: Any = None
    context: Any = None


class _Kubeconfig(_Entry):
    current_context: str | None = None
    clusters: list[_Named] | None = None
    users: list[_Named] | None = None
    contexts: list[_Named] | None = None


def access_of(settings: ConnectionSettings) -> Access:
    """Reads files, and makes no call."""
    try:
        if settings.kubeconfig:
            with reading(settings.kubeconfig):
                return _from_kubeconfig(settings.kubeconfig, settings)
        if settings.url:
            return Access(settings.url, _trusting(settings.ca_file), token_file=settings.token_file)
        return _in_cluster(settings)
    except ValueError as error:
        raise KubernetesError(str(error), GIVE_UP) from None


def _in_cluster(settings: ConnectionSettings) -> Access:
    if not (host := os.environ.get("KUBERNETES_SERVICE_HOST")):
        raise ValueError("in_cluster is set, but Pawl is not in a pod: KUBERNETES_SERVICE_HOST is empty")
    port = int(os.environ.get("KUBERNETES_SERVICE_PORT", "443"))
    token_file = settings.token_file or SERVICE_ACCOUNT / "token"
    namespace = token_file.with_name("namespace")
    return Access(
        str(URL.build(scheme="https", host=host, port=port)),
        _trusting(settings.ca_file or SERVICE_ACCOUNT / "ca.crt"),
        token_file=token_file,
        namespace=read_text(namespace).strip() if namespace.is_file() else None,
    )


def _from_kubeconfig(file: Path, settings: ConnectionSettings) -> Access:
    try:
        config = _Kubeconfig.model_validate(yaml.safe_load(file.read_bytes()) or {})
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)  # the error's own text quotes the line, token and all
        raise ValueError("not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not (name := settings.context or config.current_context):
        raise ValueError("it has no current-context, so set context")
    context = _Context.model_validate(_entry(config.contexts, "context", name))
    cluster = _Cluster.model_validate(_entry(config.clusters, "cluster", context.cluster))
    user = _User()
    if context.user and not (settings.entra or settings.token_file):
        user = _User.model_validate(_entry(config.users, "user", context.user))
    if user.exec or user.auth_provider or user.impersonates:
        raise ValueError(
            f"user {context.user} needs a plugin or impersonation, which Pawl does not support; "
            "set entra = true for AKS, or token_file"
        )

    def content(data: str | None, path: str | None) -> bytes:
        if data or not path:
            return base64.b64decode(data or "")
        with reading(path):
            return (file.parent / path).read_bytes()

    authority = content(cluster.certificate_authority_data, cluster.certificate_authority)
    tls = _trusting(settings.ca_file, authority)
    if cluster.insecure_skip_tls_verify and not (authority or settings.ca_file):
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if certificate := content(user.client_certificate_data, user.client_certificate):
        _present(tls, certificate + b"\n" + content(user.client_key_data, user.client_key))
    return Access(
        server_address(cluster.server),
        tls,
        server_name=cluster.tls_server_name,
        proxy=cluster.proxy_url,
        token=user.token,
        token_file=settings.token_file or (file.parent / user.token_file if user.token_file else None),
        namespace=context.namespace,
    )


def _entry(entries: list[_Named] | None, what: str, name: str) -> Any:
    for entry in entries or ():
        if entry.name == name:
            return getattr(entry, what) or {}
    raise ValueError(f"it has no {what} called {name}")


def _trusting(file: Path | None, authority: bytes = b"") -> ssl.SSLContext:
    if file:
        with reading(file):
            authority = read_text(file).encode()
    try:
        tls = ssl.create_default_context(cadata=authority.decode() or None)
    except (ssl.SSLError, ValueError, TypeError):
        raise ValueError("the certificate authority is not a PEM certificate") from None
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many clusters' own authorities lack what it asks for
    return tls


def _present(tls: ssl.SSLContext, pair: bytes) -> None:
    """`ssl` takes a client's key only from a file."""
    with TemporaryDirectory() as folder:
        (file := Path(folder, "client.pem")).write_bytes(pair)
        try:
            tls.load_cert_chain(file, password="")
        except ssl.SSLError:
            raise ValueError("the client certificate and key are not a PEM pair") from None
