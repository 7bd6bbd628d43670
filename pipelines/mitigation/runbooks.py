"""The runbooks of the settings, each with its driver, and who may start them."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from domain.approval import ApprovalPolicy
from domain.base import shorten
from domain.errors import NotFound
from domain.text import counted
from pipelines.mitigation.drivers.base import Driver
from pipelines.mitigation.settings import MitigationSettings, Runbook


@dataclass(frozen=True)
class Runbooks:
    named: Mapping[str, Runbook]
    drivers: Mapping[str, Driver]
    settings: MitigationSettings
    policies: Mapping[str, ApprovalPolicy]

    def find(self, typed: str) -> str:
        if name := next((name for name in self.named if name.casefold() == typed.casefold()), None):
            return name
        nearest = get_close_matches(typed[:80].casefold(), self.named, 1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"Known: {', '.join(self.named)}."
        raise NotFound(f"There is no runbook {shorten(typed, 80)}. {hint}")

    def role(self, reversible: bool) -> str:
        return self.settings.rules(reversible).role

    def policy(self, reversible: bool) -> ApprovalPolicy | None:
        """Who must approve, after someone has confirmed it."""
        name = self.settings.rules(reversible).approval
        return self.policies[name] if name else None

    def needs(self, reversible: bool) -> str:
        policy = self.policy(reversible)
        then = f", then {counted(policy.quorum, 'approval')} from the {policy.role} role" if policy else ""
        return f"Needs the {self.role(reversible)} role{then}."
