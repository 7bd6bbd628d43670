"""The settings: a TOML file, overridden by PAWL_* variables."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from bot.console.settings import ConsoleSettings
from bot.tracing import TracingSettings
from bot.worker import WorkerSettings
from clients.files import read_toml
from clients.git import RepositorySettings, check_repositories
from clients.graph import GraphSettings
from clients.model import ModelSettings
from clients.pagerduty import PagerDutySettings
from clients.prometheus import PrometheusSettings
from clients.prompts import PromptSettings
from clients.telemetry import TelemetrySettings
from clients.webhook import FallbackWebhook
from domain.approval import ApprovalPolicy
from domain.base import Section, describe
from domain.checkpoint import TrailSettings
from domain.clock import Clock, system_clock
from domain.mitigation import BY_HAND, REVERT
from domain.people import COMMANDER, Person
from domain.roles import Roles
from domain.routing import Route
from domain.workflow import ALL
from handlers.alerts.settings import AlertSettings
from handlers.api.tokens import TokenSettings
from pipelines.approvals.settings import ApprovalSettings, unstaffed
from pipelines.audit.settings import WorkflowSettings
from pipelines.incident.cluster import KubernetesSettings
from pipelines.incident.investigation import InvestigationSettings
from pipelines.incident.settings import IncidentSettings
from pipelines.mitigation.settings import MitigationSettings, Runbook
from pipelines.on_call.settings import Member, RotationSettings
from pipelines.risk.settings import RiskSettings
from store.settings import StoreSettings

PREFIX = "PAWL_"
CONFIG_VARIABLE = "PAWL_CONFIG"
CLIENT_VARIABLES = ("PAWL_URL", "PAWL_TOKEN")
"""Read by pawl-client, perhaps in the same shell."""
DEFAULT_FILE = Path("pawl.toml")


class BadSettings(Exception):
    """One line for each fault, naming its key."""


class ServerSettings(Section):
    host: str = Field("127.0.0.1", description="The address to listen on; 0.0.0.0 in a container.")
    port: int = Field(3978, ge=0, le=65535, description="The port to listen on.")
    public_metrics: bool = Field(True, description="If false, /metrics needs a token with the `read` scope.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least to log.")
    log_format: Literal["json", "console"] = Field("json", description="JSON lines, or text for people.")


class TeamsSettings(Section):
    app_id: UUID = Field(description="The bot's Microsoft app id.")
    tenant_id: UUID = Field(description="The only tenant that the bot answers.")
    client_secret: SecretStr | None = Field(
        None, description="For a single-tenant app. Without it, `app_id` is a managed identity."
    )
    default_channel: str | None = Field(
        None, description="Where cards go if no route says; by default, where the bot was first installed."
    )
    routes: tuple[Route, ...] = Field((), description="The first that matches picks the channel.")
    stakeholders_channel: str | None = Field(None, description="Where `/update` posts, if no route says.")
    fallback_webhook: FallbackWebhook | None = Field(
        None, description="Told of a Sev0 or Sev1 that Teams does not take in time."
    )
    openid_url: str = Field(
        "https://login.botframework.com/v1/.well-known/openidconfiguration",
        description="Where the Bot Framework publishes its signing keys.",
    )


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


class EnvironmentSettings(Section):
    telemetry: TelemetrySettings = Field(TelemetrySettings(), description="Its workspace or folder.")
    prometheus: PrometheusSettings | None = Field(None, description="Its Prometheus.")
    kubernetes: KubernetesSettings | None = Field(None, description="Its cluster.")


class Settings(Section):
    teams: TeamsSettings
    server: ServerSettings = ServerSettings()
    tokens: dict[str, TokenSettings] = Field({}, description="The API's callers, by a name of your choice.")
    roles: dict[str, list[Member]] = Field(
        {}, description="`ROLE = [...]` lists object ids, or `{id, name}`."
    )
    graph: GraphSettings = GraphSettings()
    rotations: dict[Name, RotationSettings] = Field({}, description="Who is on call, by the team's name.")
    pagerduty: dict[Name, PagerDutySettings] = Field(
        {}, description="A service in PagerDuty, by a name of your choice."
    )
    store: StoreSettings = StoreSettings()
    trail: TrailSettings = TrailSettings()
    console: ConsoleSettings | None = Field(None, description="The web console. Without it, there is none.")
    worker: WorkerSettings = WorkerSettings()
    tracing: TracingSettings = TracingSettings()
    alerts: AlertSettings = AlertSettings()
    incidents: IncidentSettings = IncidentSettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    prometheus: PrometheusSettings | None = Field(None, description="Metrics as evidence.")
    kubernetes: KubernetesSettings | None = Field(None, description="A cluster's state as evidence.")
    environments: dict[str, EnvironmentSettings] = Field(
        {}, description="All the sources of one environment or cluster. Its incidents read no other."
    )
    investigation: InvestigationSettings = InvestigationSettings()
    model: ModelSettings | None = Field(None, description="The incident analyst. Without it, rules alone.")
    prompts: PromptSettings = PromptSettings()
    repositories: dict[str, RepositorySettings] = Field({}, description="Where services' code is.")
    approvals: ApprovalSettings = ApprovalSettings()
    workflows: dict[Name, WorkflowSettings] = Field({}, description="Each workflow, by its name.")
    risks: RiskSettings = RiskSettings()
    runbooks: dict[Name, Runbook] = Field({}, description="What Pawl may do about an incident, by name.")
    mitigations: MitigationSettings = MitigationSettings()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        check_repositories(self.repositories)
        if shared := self.workflows.keys() & self.risks.packs.keys():
            raise ValueError(
                f"workflows.{min(shared)}: a pack has this name, and they would share a kill switch"
            )
        taken = Counter(name.casefold() for name in (*self.switches(), ALL, BY_HAND, REVERT))
        if shared_name := next((name for name in self.runbooks if taken[name.casefold()] > 1), None):
            raise ValueError(f"runbooks.{shared_name}: a workflow, a pack or Pawl itself has this name")
        return self

    @model_validator(mode="after")
    def _runbooks_have_people(self) -> Self:
        policies, people = self.approvals.policies(), self.people()
        for name in {one.action_class for one in self.runbooks.values()} - {"blocked"}:
            rules = self.mitigations.rules(name == "reversible")
            if not people.most_members(rules.role):
                raise ValueError(f"mitigations.{name}.role: {rules.role!r} has no members in [roles]")
            if rules.approval and rules.approval not in policies:
                raise ValueError(f"mitigations.{name}.approval: there is no class {rules.approval!r}")
            if rules.approval and (fault := next(unstaffed(policies[rules.approval], people), None)):
                raise ValueError(f"mitigations.{name}.approval: {fault}")
        return self

    @model_validator(mode="after")
    def _acting_has_its_own_credential(self) -> Self:
        sources = self.sources().values()
        clusters = [one.kubernetes for one in sources if one.kubernetes]
        readers = [*clusters, *(one.telemetry for one in sources), *(one.prometheus for one in sources)]
        reading = {one.credential for one in clusters} | {one.client_id for one in readers if one}
        for name, runbook in self.runbooks.items():
            own = runbook.kubernetes.credential if runbook.kubernetes else None
            own = runbook.container_app.client_id if runbook.container_app else own
            if own and own in reading:
                raise ValueError(
                    f"runbooks.{name}: evidence is read with this credential; acting needs another"
                )
        return self

    @model_validator(mode="after")
    def _policies_have_people(self) -> Self:
        for workflow, policies in self.policies().items():
            section = f"workflows.{workflow}" if workflow else "approvals"
            for action, name in (self.workflows[workflow] if workflow else self.approvals).actions.items():
                if name not in policies:
                    raise ValueError(f"{section}.actions.{action}: there is no class {name!r}")
            # The built-in classes need no approvers until something can ask for them.
            for name in policies if workflow else self.approvals.classes:
                if fault := next(unstaffed(policies[name], self.people()), None):
                    raise ValueError(f"{section}.classes.{name}: {fault}")
        return self

    @model_validator(mode="after")
    def _routes_name_roles(self) -> Self:
        people = self.people()
        if shared := self.rotations.keys() & {COMMANDER, *self.roles, *self.graph.groups}:
            raise ValueError(f"rotations.{min(shared)}: a role has this name")
        for number, route in enumerate(self.teams.routes):
            if route.commanders != COMMANDER and route.commanders not in people:
                raise ValueError(f"teams.routes.{number}.commanders: there is no role {route.commanders!r}")
            for place, step in enumerate(route.chain):
                key = f"teams.routes.{number}.chain.{place}.who"
                if step.how == "pagerduty" and step.who not in self.pagerduty:
                    raise ValueError(f"{key}: there is no [pagerduty.{step.who}]")
                if step.how != "pagerduty" and step.who not in people:
                    hint = '; for PagerDuty, add how = "pagerduty"' * (step.who in self.pagerduty)
                    raise ValueError(f"{key}: there is no role or rotation {step.who!r}{hint}")
        return self

    @model_validator(mode="after")
    def _console_names_a_role(self) -> Self:
        if self.console and self.console.role and self.console.role not in self.people():
            raise ValueError(f"console.role: there is no role {self.console.role!r}")
        return self

    def switches(self) -> list[str]:
        """The names of all that has a kill switch."""
        return [*self.workflows, *self.risks.packs, *self.runbooks]

    def sources(self) -> dict[str | None, EnvironmentSettings]:
        """By environment. Under None are those of every other."""
        usual = EnvironmentSettings(
            telemetry=self.telemetry, prometheus=self.prometheus, kubernetes=self.kubernetes
        )
        return dict([(None, usual), *self.environments.items()])

    def policies(self) -> dict[str | None, dict[str, ApprovalPolicy]]:
        shared = self.approvals.policies()
        return {None: shared, **{name: one.policies(shared) for name, one in self.workflows.items()}}

    def members(self) -> dict[str, Sequence[Member]]:
        """The people listed for each role and each rotation."""
        return {**self.roles, **{name: one.people for name, one in self.rotations.items()}}

    def people(self, clock: Clock = system_clock) -> Roles:
        """A member with no name in any role is shown as `commander 2` until Teams gives one."""
        listed = self.members()
        everyone = [member for members in listed.values() for member in members]
        names = {member.id: member.name for member in everyone if member.name}

        def people(role: str) -> list[Person]:
            several = len(listed[role]) > 1
            return [
                Person(
                    id=str(one.id),
                    name=one.name or names.get(one.id, f"{role} {number}" if several else role),
                )
                for number, one in enumerate(listed[role], 1)
            ]

        return Roles(
            {role: people(role) for role in self.roles},
            by_id_alone=[str(member.id) for member in everyone if member.id not in names],
            groups=self.graph.groups,
            rotations={name: one.rotation(name, people(name)) for name, one in self.rotations.items()},
            clock=clock,
        )


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = base | over
    for key in base.keys() & over.keys():
        if isinstance(base[key], dict) and isinstance(over[key], dict):
            both[key] = merged(base[key], over[key])
    return both


def read_settings(file: Path | None = None) -> dict[str, Any]:
    """The file's contents with the variables laid over them, not yet checked."""
    named = file or os.environ.get(CONFIG_VARIABLE)
    path = Path(named) if named else DEFAULT_FILE
    try:
        written = read_toml(path) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise BadSettings(f"{path}: {error}") from error
    return merged(written, _variables())


def load_settings(file: Path | None = None) -> Settings:
    try:
        return Settings.model_validate(merged({"teams": {}}, read_settings(file)))
    except ValidationError as error:
        raise BadSettings("\n".join(describe(error))) from error


def _variables() -> dict[str, Any]:
    class Variables(BaseSettings, Settings):  # type: ignore[misc]
        pass

    sections = {name.upper() for name in Settings.model_fields}
    for name in os.environ:
        section = name.removeprefix(PREFIX).partition("__")[0]
        # Kubernetes describes a service named pawl in variables of its own.
        foreign = name in (CONFIG_VARIABLE, *CLIENT_VARIABLES) or section.startswith(("PORT", "SERVICE_"))
        if name.startswith(PREFIX) and section not in sections and not foreign:
            raise BadSettings(f"{name}: no such setting. Write {PREFIX}SECTION__KEY, with two underscores.")
    try:
        return EnvSettingsSource(Variables, env_prefix=PREFIX, env_nested_delimiter="__")()
    except SettingsError as error:
        raise BadSettings(f"{error}: a list or table in a {PREFIX} variable is written as JSON") from error
