"""What every driver is given, and what it must do."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import JsonValue

from domain.base import shorten
from domain.mitigation import LONGEST_CHANGE, MOST_CHANGES, Plan
from domain.redaction import redact_secrets
from pipelines.mitigation.settings import filled


class Impossible(Exception):
    """There is nothing that this runbook can do to its target. The message is a clause that says why."""


@dataclass(frozen=True)
class Subject:
    runbook: str
    incident: str
    service: str
    environment: str
    scope: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, JsonValue] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, JsonValue]:
        return {"service": self.service, "environment": self.environment, **self.parameters}

    def resource_name(self, template: str) -> str:
        """It goes into a path, and a service's name comes from telemetry."""
        name = filled(template, self.values).lower()
        if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", name):
            raise Impossible(f"{shorten(name, 80)} cannot be a resource's name")
        return name


@dataclass(frozen=True)
class Attempt:
    key: str
    """The same for every attempt at one action."""
    unconfirmed: bool
    """Whether an earlier attempt may have taken effect."""
    by: str | None = None
    undoes: str | None = None
    """The key of the action that this one undoes."""


class Driver(ABC):
    @abstractmethod
    async def plan(self, subject: Subject) -> Plan:
        """Changes nothing. Raises Impossible or CallFailed."""

    @abstractmethod
    async def apply(self, subject: Subject, plan: Plan, attempt: Attempt) -> None:
        """Takes effect once, however often tried. Raises CallFailed, or Stale if the target has changed."""

    async def close(self) -> None:  # noqa: B027
        """Only a driver with a connection of its own has anything to close."""


def listed(changes: Iterable[str]) -> list[str]:
    """Lines that fit a card, and hold no secret."""
    lines = [shorten(redact_secrets(change), LONGEST_CHANGE) for change in changes]
    if len(lines) > MOST_CHANGES:
        lines[MOST_CHANGES - 1 :] = [f"and {len(lines) - MOST_CHANGES + 1} more differences"]
    return lines
