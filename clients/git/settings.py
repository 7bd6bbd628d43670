"""The `[repositories.NAME]` tables."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import Field, SecretStr, field_validator, model_validator

from domain.base import Section
from domain.environment import stage_of

HOST_NAMES = {"github": "GitHub", "azure-devops": "Azure DevOps", "local": "Local"}
_REMOTE = {"url", "api_url", "token", "write_token"}
_FIELDS = {
    "github": _REMOTE | {"app_id", "private_key", "write_app_id", "write_private_key"},
    "azure-devops": _REMOTE - {"api_url"} | {"client_id", "write_client_id", "pipeline"},
    "local": {"folder", "deployments", "allow_revert"},
}
_ADDRESS = {
    "github": (r"()/([^/]+)/([^/]+?)(?:\.git)?/?", "https://github.com/OWNER/NAME"),
    "azure-devops": (r"(.*)/([^/]+)/_git/([^/]+)/?", "https://dev.azure.com/ORGANIZATION/PROJECT/_git/NAME"),
}


class ServiceSettings(Section):
    path: list[str] = Field(
        default=[], description="The service's folder, or a list of them. Changes elsewhere are left out."
    )
    environment: str | None = Field(default=None, description="Overrides the repository's environment.")
    environments: dict[str, str] = Field(default={}, description="Adds to the repository's `environments`.")
    pipeline: str | None = Field(default=None, description="Overrides the repository's pipeline.")

    @field_validator("path", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    def holds(self, file: str) -> bool:
        folders = [Path(folder.replace("\\", "/").strip("/")) for folder in self.path]
        return not folders or any(Path(file).is_relative_to(folder) for folder in folders)


class RepositorySettings(Section):
    host: Literal["github", "azure-devops", "local"] = Field(description="Where the repository is kept.")
    url: str | None = Field(default=None, description="The repository's address, as a browser shows it.")
    api_url: str | None = Field(default=None, description="GitHub's API, if it does not follow from `url`.")
    folder: Path | None = Field(default=None, description="The folder of a local repository.")
    deployments: Path | None = Field(
        default=None,
        description="A local repository's deployment list: JSON, JSON Lines or CSV. Optional if CI reports.",
    )
    reported_only: bool = Field(
        default=False,
        description="Take deployments only from CI's reports, and do not ask the host for them.",
    )
    services: dict[str, ServiceSettings] = Field(
        default={},
        description="The services that deploy from it: a list of names, or a table for each. "
        "A local repository with none serves every service that no other repository names.",
    )
    environment: str | None = Field(
        default=None, description="The environment that is deployed to. On GitHub, `production` if not set."
    )
    environments: dict[str, str] = Field(
        default={}, description="For an incident's environment, its name on the host or in the list."
    )
    pipeline: str | None = Field(
        default=None, description="The name of the Azure DevOps pipeline that deploys."
    )
    branch: str | None = Field(
        default=None, description="The branch that reverts are for. The default branch if not set."
    )
    token: SecretStr | None = Field(default=None, description="A token that can only read.")
    client_id: str | None = Field(
        default=None, description="Client id of a managed identity that can only read Azure DevOps."
    )
    app_id: str | None = Field(
        default=None, description="A GitHub App's id or client id, instead of `token`."
    )
    private_key: SecretStr | None = Field(default=None, description="The text of that App's PEM key.")
    write_token: SecretStr | None = Field(default=None, description="Another token, used only for reverts.")
    write_client_id: str | None = Field(
        default=None, description="Another managed identity, used only for reverts on Azure DevOps."
    )
    write_app_id: str | None = Field(default=None, description="Another GitHub App, used only for reverts.")
    write_private_key: SecretStr | None = Field(default=None, description="The text of that App's PEM key.")
    allow_revert: bool = Field(default=False, description="Whether a local repository gets revert branches.")
    timeout_seconds: float = Field(
        default=30,
        gt=0,
        description="Deadline for one look-up, retries included. A revert gets three times it.",
    )

    @field_validator("services", mode="before")
    @classmethod
    def _names_alone(cls, value: object) -> object:
        names = [value] if isinstance(value, str) else value
        return {str(name): {} for name in names} if isinstance(names, list) else value

    @field_validator("private_key", "write_private_key")
    @classmethod
    def _a_key(cls, value: SecretStr | None) -> SecretStr | None:
        """In a variable, a key's line ends often become spaces or `\\n`."""
        if not value or not (text := value.get_secret_value().replace("\\n", "\n").strip()):
            return None
        with suppress(ValueError, TypeError):
            if parts := re.search(r"(-----BEGIN [A-Z ]+-----)([^-]+)(-----END [A-Z ]+-----)", text):
                pem = "\n".join([parts[1], *parts[2].split(), parts[3]])
                if isinstance(load_pem_private_key(pem.encode(), None), RSAPrivateKey):
                    return SecretStr(pem)
        raise ValueError("must be the whole text of the App's .pem file")

    @field_validator(
        "token", "write_token", "client_id", "write_client_id", "app_id", "write_app_id", mode="before"
    )
    @classmethod
    def _as_pasted(cls, value: object) -> object:
        value = str(value) if isinstance(value, int) else value
        if isinstance(value, str) and not re.fullmatch(r"\s*[!-~]*\s*", value):
            raise ValueError("holds a space or a character that no credential has; paste it again")
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("url", "api_url")
    @classmethod
    def _safe_for_a_token(cls, value: str | None) -> str | None:
        if value is None:
            return None
        url = urlsplit(value.strip())
        if not url.hostname or url.scheme not in ("https", "http" if _loopback(url.hostname) else "https"):
            raise ValueError("must start with https://")
        if url.password:
            raise ValueError("must hold no password; set `token`")
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"

    @model_validator(mode="after")
    def _fits_its_host(self) -> Self:
        for field in sorted(set().union(*_FIELDS.values()) - _FIELDS[self.host]):
            if getattr(self, field) or any(getattr(one, field, None) for one in self.services.values()):
                raise ValueError(f'`{field}` does not apply to host = "{self.host}"')
        for field in ("folder",) if self.host == "local" else ("url", "services"):
            if not getattr(self, field):
                raise ValueError(f'host = "{self.host}" needs `{field}`')
        for role in ("", "write_"):
            token, app, key = (getattr(self, role + field) for field in ("token", "app_id", "private_key"))
            if bool(app) != bool(key) or (app and token):
                raise ValueError(f"set `{role}app_id` with `{role}private_key`, and then no `{role}token`")
        if self.deployments and self.reported_only:
            raise ValueError("set `deployments` or `reported_only`, not both")
        if self.host != "local":
            self.address()
        if self.host == "azure-devops":
            if bool(self.token) == bool(self.client_id) or (self.write_token and self.write_client_id):
                raise ValueError("set either `token` or `client_id`, and at most one of them for writing")
            for service in self.services if self.lists else ():
                if not ((where := self.where(service)).environment or where.pipeline):
                    raise ValueError(f"service {service} needs an `environment` or a `pipeline`")
        check_repositories({"": self})
        return self

    @property
    def reverts(self) -> bool:
        return bool(self.allow_revert or self.write_token or self.write_client_id or self.write_app_id)

    @property
    def lists(self) -> bool:
        """Whether the host, or a file, lists deployments."""
        return bool(self.deployments) if self.host == "local" else not self.reported_only

    def address(self) -> tuple[str, str, str]:
        """The server or organization's URL, the owner or project, and the repository's name."""
        pattern, example = _ADDRESS[self.host]
        url = urlsplit(self.url or "")
        if not (match := re.fullmatch(pattern, url.path)):
            raise ValueError(f"`url` must look like {example}")
        root, project, name = match.groups()
        if url.hostname == "dev.azure.com" and not root:
            # Azure DevOps leaves out a project that has its repository's name.
            root, project = f"/{project}", name
        return f"{url.scheme}://{url.netloc}{root}", unquote(project), unquote(name)

    def where(self, service: str, environment: str | None = None) -> ServiceSettings:
        """Where to look for a service's deployments, for an incident in this environment."""
        named = {name.casefold(): one for name, one in self.services.items()}
        own = named.get(service.casefold(), ServiceSettings())
        usual = own.environment or self.environment
        mapped = {name.casefold(): one for name, one in (self.environments | own.environments).items()}
        if self.host == "local":
            chosen = environment or usual
        elif environment and (usual or self.host == "github") and stage_of(environment) != stage_of(usual):
            chosen = environment
        else:
            chosen = usual
        return ServiceSettings(
            path=own.path,
            environment=mapped.get((environment or "").casefold(), chosen),
            pipeline=own.pipeline or self.pipeline,
        )

    def source(self, name: str) -> str:
        return f"{HOST_NAMES[self.host]} repository {name}"

    def read_only(self) -> "RepositorySettings":
        writing = dict.fromkeys(field for field in type(self).model_fields if field.startswith("write_"))
        return self.model_copy(update={**writing, "allow_revert": False})


def _loopback(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "::1")


def _credentials(token: SecretStr | None, client_id: str | None) -> set[str]:
    return {token.get_secret_value() if token else "", (client_id or "").lower()} - {""}


def check_repositories(settings: Mapping[str, RepositorySettings]) -> None:
    """Raises ValueError if a service has two repositories, or one credential both reads and writes."""
    reading = set().union(
        *(_credentials(one.token, one.client_id or one.app_id) for one in settings.values())
    )
    owners: dict[str, str] = {}
    for name, one in settings.items():
        if reading & _credentials(one.write_token, one.write_client_id or one.write_app_id):
            raise ValueError(
                f"the write credential{name and ' of ' + name} must differ from every read credential"
            )
        for service in one.services or [""]:
            if (owner := owners.setdefault(service.casefold(), name)) != name:
                claim = f"name the service {service}" if service else "leave out `services`"
                raise ValueError(f"{owner} and {name} both {claim}; a service has one repository")


def repository_of(settings: Mapping[str, RepositorySettings], service: str) -> str | None:
    """The name of the repository that names the service, or else of the one that names none."""
    owners = {named.casefold(): name for name, one in settings.items() for named in one.services or [""]}
    return owners.get(service.casefold(), owners.get(""))
