"""Rules that drop or downgrade alerts, and the heartbeats that must keep coming."""

from typing import Self

from pydantic import Field, model_validator

from domain.alert import Alert
from domain.base import Section
from domain.routing import Selector


class Rule(Selector):
    drop: bool = Field(False, description="The alert opens nothing, and is not stored.")
    downgrade_to: int | None = Field(
        None, ge=0, le=4, description="A worse alert gets this severity. `0` leaves every alert as it is."
    )

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.drop == (self.downgrade_to is not None):
            raise ValueError("set either `drop = true` or `downgrade_to`")
        if self.drop and "*" in self.match and not (self.labels or self.severities):
            raise ValueError("this would drop every alert; add `match`, `labels` or `severities`")
        return self


class ExpectedHeartbeat(Section):
    rule: str = Field("Watchdog", min_length=1, description="The name of the alert that always fires.")
    labels: dict[str, str] = Field(
        {}, description="Labels that it must have. Its incident has them too, so routes can match them."
    )
    missing_minutes: float = Field(
        15, gt=0, le=7 * 24 * 60, description="This long without it opens an incident."
    )
    severity: int = Field(1, ge=0, le=4, description="The severity of that incident.")

    def is_met_by(self, alert: Alert) -> bool:
        return alert.rule.casefold() == self.rule.casefold() and Selector(labels={**self.labels}).selects(
            alert.service, alert.labels, alert.severity
        )
