"""A workflow: its models, its webhooks, who approves its actions, and its ratchet."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, field_validator, model_validator

from clients.model import ModelSettings
from clients.prompts import read_prompt
from clients.webhook import WebhookSettings
from domain.familiarity import UnfamiliarSettings
from domain.ratchet import RatchetSettings
from pipelines.approvals.settings import ApprovalSettings


class WorkflowSettings(ApprovalSettings):
    instructions: str = Field(
        "", description="What the job is and what a good decision is. Both models get it."
    )
    actor: ModelSettings | None = Field(None, description="Without it, every run must bring a `proposal`.")
    actor_prompt: FilePath | None = Field(
        None, description="A prompt file to use instead of the built-in one."
    )
    agent_version: str = Field(
        "", description="Change it when the caller's own agent changes, to gate the workflow."
    )
    auditor: ModelSettings | None = Field(None, description="Needed for runs; escalations do without.")
    auditor_prompt: FilePath | None = Field(
        None, description="A prompt file to use instead of the built-in one."
    )
    auditor_sees_rationale: bool = Field(False, description="Show the auditor the actor's rationale.")
    allow_same_auditor: bool = Field(
        False, description="Let actor and auditor share a deployment or an identity."
    )
    action_webhook: WebhookSettings | None = Field(
        None, description="Executes a run's decision. Without it, runs are audit-only: the caller acts."
    )
    min_confidence: float = Field(
        0.7, ge=0, le=1, description="Below this, a run is audited and goes to a person."
    )
    audit_afterwards: bool = Field(
        False, description="Execute a sampled reversible run first, then audit it."
    )
    spot_check_share: float = Field(
        0.02, ge=0, le=1, description="The share of passed audits that a person checks."
    )
    ratchet: RatchetSettings = RatchetSettings()
    unfamiliar: UnfamiliarSettings = UnfamiliarSettings()

    @field_validator("actor_prompt", "auditor_prompt")
    @classmethod
    def _readable(cls, file: Path | None) -> Path | None:
        if file:
            read_prompt(file)
        return file

    @model_validator(mode="after")
    def _complete_and_independent(self) -> Self:
        if (self.actor or self.action_webhook) and not self.auditor:
            raise ValueError("a workflow that takes runs needs an auditor")
        if self.actor and self.auditor and not self.allow_same_auditor:
            for what, same in (("deployment", _deployment), ("identity (client_id or api_key)", _identity)):
                if same(self.actor) == same(self.auditor):
                    raise ValueError(
                        f"actor and auditor have the same {what}; "
                        "give the auditor its own, or set allow_same_auditor"
                    )
        return self


def _deployment(model: ModelSettings) -> tuple[str, str]:
    return urlsplit(model.url).netloc.casefold(), model.name.casefold()


def _identity(model: ModelSettings) -> object:
    return model.api_key or (model.client_id or "").casefold()
