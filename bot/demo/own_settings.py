"""Fits a user's settings file to the demo, which must not reach their Teams, Entra or store."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import NAMESPACE_OID, UUID, uuid5

from bot.demo.channel import APP_ID, CHANNEL_ID, TENANT_ID
from bot.demo.local import TOKEN, kept_in
from bot.doctor.check import within
from bot.draft_settings import Draft, check_draft, made_up_secret, put, variable_for
from bot.identities import uses_entra
from bot.settings import Settings, merged, read_settings
from clients.calendar import CalendarSettings
from clients.model import ModelSettings
from clients.pagerduty import PagerDutySettings
from clients.prometheus import PrometheusSettings
from clients.webhook import WebhookSettings
from domain.people import COMMANDER
from pipelines.incident.cluster import KubernetesSettings
from pipelines.mitigation.settings import ContainerAppAction, KubernetesAction, WebhookAction

NEEDS_ENTRA = {
    "alerts.entra_audiences": "senders need a token",
    "telemetry.workspace_id": "set telemetry.folder to exported tables for evidence",
    "prompts.endpoint": "the prompt files are used",
    "risks.eventhouse": "nothing is exported",
}
REALLY_RUNS = ", so an action approved on the page really runs"
OPTIONAL_MODELS = {"model": "rules rank the suspects", "risks.model": "the playbooks recommend"}


@dataclass(frozen=True)
class OwnSettings:
    """The file's settings without what needs Entra. `at` replaces Teams, the store and the address."""

    written: dict[str, Any]
    draft: Draft
    replaced: list[str]
    """What the demo does otherwise than the file says, for the user to read."""

    def at(
        self, data: Path, port: int, openid_url: str, receiver: dict[str, Any], pagerduty: dict[str, str]
    ) -> Settings:
        """`receiver` and `pagerduty` stand in for each webhook and service whose secret is not set."""
        written = merged(
            deepcopy(self.written),
            {
                "teams": {
                    "app_id": APP_ID,
                    "tenant_id": TENANT_ID,
                    "client_secret": None,
                    "openid_url": openid_url,
                    "default_channel": self.draft.settings.teams.default_channel or CHANNEL_ID,
                },
                "server": {"host": "127.0.0.1", "port": port},
                "worker": {"drain_seconds": 2},
            },
        )
        written |= kept_in(data)
        written["store"]["retention_days"] = self.draft.settings.store.retention_days
        for key, value in within(self.draft.settings):
            if isinstance(value, WebhookSettings) and f"{key}.secret" in self.draft.unset:
                for name, given in receiver.items():
                    put(written, [*self.draft.unset[f"{key}.secret"][:-1], name], given)
            elif f"{key}.routing_key" in self.draft.unset:
                put(written, self.draft.unset[f"{key}.routing_key"][:-1], pagerduty)
        return check_draft(written).settings

    def outside(self) -> Iterator[str]:
        """The real systems and files that the demo uses. A URL may hold a secret, so only its host shows."""
        settings = self.draft.settings
        if settings.telemetry.folder:
            yield f"telemetry.folder: reads {settings.telemetry.folder}"
        for key, value in within(settings):
            if isinstance(value, PrometheusSettings):
                yield f"{key}: reads {_host(value.url)}"
            elif isinstance(value, KubernetesSettings):
                yield f"{key}: reads the cluster that it names"
            elif isinstance(value, ModelSettings) and not uses_entra(value):
                yield f"{key}: asks {value.name} at {_host(value.url)}"
            elif isinstance(value, WebhookSettings) and f"{key}.secret" not in self.draft.unset:
                acts = key.endswith("action_webhook") or isinstance(value, WebhookAction)
                yield f"{key}: posts to {_host(value.url)}{REALLY_RUNS * acts}"
            elif isinstance(value, PagerDutySettings) and f"{key}.routing_key" not in self.draft.unset:
                yield f"{key}: sends events to {_host(value.url)}, so an alert really pages someone"
            elif isinstance(value, CalendarSettings):
                yield f"{key}: reads {_host(value.url.get_secret_value())}"
            elif isinstance(value, KubernetesAction) and not value.entra:
                yield f"{key}: acts on the cluster that it names{REALLY_RUNS}"
        for name, repository in settings.repositories.items():
            if not repository.client_id:
                writes = repository.reverts and not repository.write_client_id
                reverts = ", and a revert clicked on the page is really made" * writes
                yield f"repositories.{name}: reads {repository.url or repository.folder}{reverts}"
        if settings.tracing.endpoint:
            yield f"tracing.endpoint: sends traces to {_host(settings.tracing.endpoint)}"

    def alert_token(self) -> str | None:
        """A token that may send Alertmanager's alerts. A real secret is never shown."""
        for name, token in self.draft.settings.tokens.items():
            if {"*", "alerts", "alerts:alertmanager"} & set(token.scopes):
                secret = token.secret.get_secret_value()
                made_up = secret == TOKEN or f"tokens.{name}.secret" in self.draft.unset
                return secret if made_up else f"<the secret of tokens.{name}>"
        return None


def read_own_settings(file: Path, model: dict[str, Any] | None = None) -> OwnSettings:
    """Raises `BadSettings`. `model` replaces the file's analyst."""
    written = read_settings(file) | ({"model": model} if model else {})
    replaced = [
        "teams: the local channel stands in for Teams; your app and tenant are not used",
        "store: a SQLite file in the demo's folder; your store is not opened",
        "server: 127.0.0.1 and --port",
        *(["console: signed in as the user chosen on the page"] if written.pop("console", None) else []),
        *_make_up_group_members(written),
        *_make_up_member_ids(written),
    ]
    if not written.get("tokens"):
        written["tokens"] = {"demo": {"secret": TOKEN}}
        replaced.append(f"tokens: there are none, so the token `{TOKEN}` may do everything")
    values = dict(within(check_draft(written).settings))
    models = {key: then for key, then in OPTIONAL_MODELS.items() if _entra_model(values[key])}
    for key, then in (NEEDS_ENTRA | models).items():
        if values[key]:
            put(written, key.split("."), () if isinstance(values[key], tuple) else None)
            replaced.append(f"{key}: left out, since it needs Entra; {then}")
    draft = check_draft(written)
    return OwnSettings(written, draft, [*replaced, *_stand_ins(draft)])


def _stand_ins(draft: Draft) -> Iterator[str]:
    for key, value in within(draft.settings):
        secret = f"{key}.secret"
        if secret in draft.unset:
            then = (
                "a local stand-in takes its calls"
                if isinstance(value, WebhookSettings)
                else f"its secret is `{made_up_secret(draft.unset[secret])}`"
            )
            yield f"{key}: {variable_for(secret)} is not set, so {then}"
        elif f"{key}.routing_key" in draft.unset:
            yield f"{key}: {variable_for(key + '.routing_key')} is not set, so a stand-in takes its events"
        elif _entra_model(value):
            yield f"{key}: never answers, since it needs Entra; give it an api_key"
        elif isinstance(value, ContainerAppAction) or (isinstance(value, KubernetesAction) and value.entra):
            yield f"{key}: is never offered, since it needs Entra"
    for name, repository in draft.settings.repositories.items():
        if repository.client_id or repository.write_client_id:
            yield f"repositories.{name}: its managed identity is refused; give it a token"
    if not draft.settings.roles.get(COMMANDER):
        yield f"roles.{COMMANDER}: has no members, so nobody on the page is a commander"


def _make_up_member_ids(written: dict[str, Any]) -> Iterator[str]:
    """Before there is a tenant, people have no object ids, so any text may stand for one."""
    roles, rotations = _table(written, "roles"), _table(written, "rotations")
    lists = {f"roles.{role}": members for role, members in roles.items()}
    lists |= {f"rotations.{name}.people": _table(rotations, name).get("people") for name in rotations}
    for key, members in lists.items():
        for number, member in enumerate(members if isinstance(members, list) else ()):
            member = {"id": member} if isinstance(member, str) else member
            text = isinstance(member, dict) and (member.get("id") or member.get("name"))
            if isinstance(text, str) and not _is_guid(text):
                members[number] = {"name": text[:80], **member, "id": str(uuid5(NAMESPACE_OID, text))}
                yield f"{key}.{number}: has no object id, so one is made up"


def _make_up_group_members(written: dict[str, Any]) -> Iterator[str]:
    for role in _table(_table(written, "graph"), "groups"):
        roles = written["roles"] = _table(written, "roles")
        made_up = [{"id": str(uuid5(NAMESPACE_OID, f"{role} {n}")), "name": f"{role} {n}"} for n in (1, 2)]
        roles[role] = [*roles.get(role, []), *made_up]
        yield f"graph.groups.{role}: left out, since it needs Entra; two made-up people hold the role"
    _table(written, "graph").pop("groups", None)


def _table(written: dict[str, Any], name: str) -> dict[str, Any]:
    """Empty if it is missing or no table, which the settings' own check then reports."""
    return found if isinstance(found := written.get(name), dict) else {}


def _is_guid(text: str) -> bool:
    with suppress(ValueError):
        return bool(UUID(text))
    return False


def _entra_model(value: object) -> bool:
    return isinstance(value, ModelSettings) and uses_entra(value)


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]
