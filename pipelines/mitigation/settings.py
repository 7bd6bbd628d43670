"""The runbooks, and the rules that they share."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from clients.kubernetes import ConnectionSettings
from clients.kubernetes.settings import NAMESPACE, server_address
from clients.webhook import WebhookSettings
from domain.base import Section, fingerprint
from domain.people import COMMANDER
from pipelines.mitigation.parameters import Parameter

DEPLOYMENT, ANY = "deployment", "*"
"""What `answers` takes besides the ids of queries."""
PLACEHOLDER = re.compile(r"\{(\w*)\}")
TITLES = {"restart": "Restart {service}", "scale": "Scale {service}", "roll-back": "Roll back {service}"}

Names = Annotated[list[Annotated[str, StringConstraints(min_length=1)]], Field(min_length=1)]


def filled(template: str, values: Mapping[str, object]) -> str:
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


class KubernetesAction(ConnectionSettings):
    do: Literal["restart", "scale", "roll-back"] = Field(description="`restart`, `scale` or `roll-back`.")
    namespaces: list[Annotated[str, StringConstraints(pattern=NAMESPACE)]] = Field(
        min_length=1, description="Where it may act. With several, the alert must name one of them."
    )
    deployment: str = Field("{service}", description="The Deployment's name.")


class ContainerAppAction(Section):
    do: Literal["restart", "roll-back"] = Field(description="`restart` or `roll-back`.")
    resource_group: str = Field(
        pattern=r"(?i)^/subscriptions/[0-9a-f-]{36}/resourceGroups/[\w.()-]{0,89}[\w()-]$",
        description="Its id: `/subscriptions/ID/resourceGroups/NAME`.",
    )
    app: str = Field("{service}", description="The container app's name.")
    client_id: str = Field(min_length=1, description="The managed identity that acts.")
    endpoint: Annotated[str, AfterValidator(server_address)] = Field(
        "https://management.azure.com", description="Azure Resource Manager, in your cloud."
    )
    timeout_seconds: float = Field(60, gt=0, le=110, description="The longest that one attempt may take.")


class WebhookAction(WebhookSettings):
    changes: str = Field("", max_length=200, description="What a call changes, from what to what.")
    preview: bool = Field(False, description="Whether to ask the webhook what would change, instead.")
    target: str = Field(
        "{service}", max_length=100, description="What it acts on. One incident at a time may."
    )
    undo: bool = Field(True, description="Whether it takes `runbook.undo`, if the runbook is reversible.")

    @model_validator(mode="after")
    def _says_what_changes(self) -> Self:
        if bool(self.changes) == self.preview:
            raise ValueError("give either changes or preview = true, so that the card can say what it does")
        return self


class AutonomySettings(Section):
    after_runs: int = Field(10, ge=1, le=100, description="The good runs in a row that earn it.")
    veto_minutes: float = Field(3, gt=0, le=60, description="How long it waits after announcing itself.")
    cool_down_minutes: float = Field(
        60, ge=0, description="It does not act unattended this soon after any action on the same target."
    )


class Runbook(Section):
    title: str = Field("", max_length=60, description="Its button. By default, as in `Roll back {service}`.")
    services: Names = Field(description="Those that it may touch. `*` is a wildcard.")
    environments: Names = Field(description="Where it may. `none` is for alerts that name no environment.")
    answers: list[str] = Field(
        [], description="The ids of queries, `deployment`, or `*`. With none, only `/run` offers it."
    )
    action_class: Literal["reversible", "irreversible", "blocked"] = Field(
        alias="class", description="`reversible`, `irreversible` or `blocked`."
    )
    settle_minutes: float | None = Field(None, ge=0, le=240, description="In place of the shared setting.")
    parameters: dict[Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")], Parameter] = Field(
        {}, max_length=10, description="What `/run` may set."
    )
    kubernetes: KubernetesAction | None = Field(None, description="Acts on a Deployment.")
    container_app: ContainerAppAction | None = Field(None, description="Acts on an Azure container app.")
    webhook: WebhookAction | None = Field(None, description="Calls a signed webhook.")
    autonomy: AutonomySettings | None = Field(None, description="Lets a reversible runbook earn autonomy.")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if sum(map(bool, (self.kubernetes, self.container_app, self.webhook))) != 1:
            raise ValueError("give exactly one of kubernetes, container_app and webhook")
        if self.autonomy and self.action_class != "reversible":
            raise ValueError("only a reversible runbook may have autonomy")
        if self.autonomy and not self.answers:
            raise ValueError("autonomy needs answers, since it acts only on a hypothesis")
        if taken := self.parameters.keys() & {"service", "environment"}:
            raise ValueError(f"parameters.{min(taken)}: every runbook is given this already")
        if self.webhook is None:
            self._check_built_in_parameters()
        return self

    def _check_built_in_parameters(self) -> None:
        do = self.kubernetes.do if self.kubernetes else ""
        takes = {"scale": "replicas", "roll-back": "revision"}.get(do)
        for name, one in self.parameters.items():
            if name != takes or one.minimum is None or one.minimum < 0:
                allowed = f"only {takes}, an integer that is not negative" if takes else "none"
                raise ValueError(f"parameters.{name}: this action takes {allowed}")
        if do == "scale" and not self.parameters:
            raise ValueError("parameters.replicas: scaling needs it, with a minimum and a maximum")

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        texts = {
            "title": self.title,
            "kubernetes.deployment": self.kubernetes and self.kubernetes.deployment,
            "container_app.app": self.container_app and self.container_app.app,
            "webhook.changes": self.webhook and self.webhook.changes,
            "webhook.target": self.webhook and self.webhook.target,
        }
        known = ["service", "environment", *(self.parameters if self.webhook else ())]
        for key, text in texts.items():
            if unknown := set(PLACEHOLDER.findall(text or "")) - set(known):
                raise ValueError(f"{key}: {{{min(unknown)}}} is not one of {', '.join(known)}")
        return self

    @cached_property
    def fingerprint(self) -> str:
        """A new secret, or another address for Azure, leaves it the same runbook."""
        left_out = {"webhook": {"secret"}, "container_app": {"endpoint"}}
        return fingerprint(
            self.model_dump_json(exclude=left_out, exclude_defaults=True), str(bool(self.autonomy))
        )

    def title_for(self, name: str, values: Mapping[str, object]) -> str:
        built_in = self.kubernetes or self.container_app
        return filled(
            self.title or (TITLES[built_in.do] if built_in else f"Run {name} on {{service}}"), values
        )


class ClassRules(Section):
    role: str = Field(COMMANDER, description="The role that may confirm it.")
    approval: str | None = Field(None, description="The class in `[approvals]` that must then approve.")


class IrreversibleRules(ClassRules):
    approval: str = Field("irreversible", description="The class in `[approvals]` that must then approve.")


class MitigationSettings(Section):
    settle_minutes: float = Field(1, ge=0, le=240, description="How long an action has to take effect.")
    watch_minutes: float = Field(
        3, gt=0, le=240, description="The least data after that to judge recovery by."
    )
    unattended_per_hour: int = Field(3, ge=0, le=100, description="For the whole bot.")
    reversible: ClassRules = Field(ClassRules(), description="Who starts a reversible runbook.")
    irreversible: IrreversibleRules = Field(
        IrreversibleRules(), description="Who starts an irreversible one."
    )

    def rules(self, reversible: bool) -> ClassRules:
        return self.reversible if reversible else self.irreversible

    def settle(self, runbook: Runbook | None) -> timedelta:
        own = runbook.settle_minutes if runbook else None
        return timedelta(minutes=self.settle_minutes if own is None else own)

    @property
    def watch(self) -> timedelta:
        return timedelta(minutes=self.watch_minutes)
