"""An alert, in the one shape that every sender's payload is read into."""

from datetime import datetime

from pydantic import Field

from domain.base import Value


class Alert(Value):
    """Every text field is already redacted and cut to a length that fits a card."""

    key: str
    """Names the alert by its sender and fingerprint: the same for every delivery, and each time it fires."""
    former_key: str | None = None
    """Its key in storage format 1, if that was another. An incident that was open then still knows it so."""
    source: str
    rule: str
    title: str
    description: str = ""
    service: str | None = None
    environment: str | None = None
    scope: dict[str, str] = {}
    """What else keeps services of one name apart, such as `cluster`, `namespace` and `parent`."""
    resource_id: str = ""
    """The id of the Azure resource that it is about, in lower case. Never a workspace's."""
    instance: str = ""
    """What tells it from its rule's other alerts: a host, a pod, a queue."""
    labels: dict[str, str] = {}
    """What routes match."""
    severity: int = Field(ge=0, le=4)
    """0 is the worst."""
    fired_at: datetime
    resolved_at: datetime | None = None
    window_start: datetime | None = None
    window_end: datetime | None = None
    """The period that the sender evaluated, if it named one of some length."""
    facts: dict[str, str] = {}
    link: str | None = None
    """An address for the alert in the sender's own pages."""
    runbook: str | None = None
    dashboard: str | None = None

    @property
    def firing(self) -> bool:
        return self.resolved_at is None

    @property
    def place(self) -> dict[str, str]:
        return place_of(self.service, self.environment, self.scope)


def place_of(service: str | None, environment: str | None, scope: dict[str, str]) -> dict[str, str]:
    named = {"service": service, "environment": environment}
    return {kind: name for kind, name in named.items() if name} | scope
