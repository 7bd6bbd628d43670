"""A risk, as callers see it."""

from datetime import datetime
from typing import Literal, Self

from domain.detection import Facts
from domain.people import Person
from domain.replies.base import RecordReply
from domain.risk import Assessment, Risk, RiskAction


class RiskReply(RecordReply):
    pack: str
    work_item: str
    risk_type: str
    label: str
    level: str
    role: str
    role_label: str
    audience: list[Person]
    state: Literal["open", "cleared"]
    facts: Facts
    reported_at: datetime
    query: str | None
    track_version: int
    exported: bool
    cleared_at: datetime | None
    assessment: Assessment
    actions: list[RiskAction]
    refused_earlier: int

    @classmethod
    def of(cls, risk: Risk) -> Self:
        return cls.copied(risk, level=risk.facts.level)
