"""The rows of the three tables, and the history read from them. A column is its field in PascalCase."""

from datetime import timedelta
from typing import ClassVar, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_pascal

RISK_EVENTS = "RiskEvents"
RECOMMENDATIONS = "RecommendationRecords"
ACTION_OUTCOMES = "ActionOutcomes"


class Columns(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, validate_by_name=True)


class Row(Columns):
    table: ClassVar[str]

    id: str = Field(min_length=1)
    """The same each time this row is sent. Streaming ingest keeps repeats, so readers tell them apart."""
    timestamp: AwareDatetime
    pack: str
    risk_id: str
    risk_type: str
    risk_level: str
    work_item_id: str
    correlation_id: str | None = None


class RiskEventRow(Row):
    table = RISK_EVENTS

    event: Literal["opened", "revised", "cleared"]
    observed_fact: str = ""
    approval_requirement: str = ""
    query_id: str | None = None


class RecommendationRow(Row):
    """The whole decision chain: what was known, who advised what and why, and where each action was sent."""

    table = RECOMMENDATIONS

    role: str
    analyst: str
    """The model's name, or the playbook."""
    summary: str
    facts: JsonValue = None
    history: JsonValue = None
    classification: JsonValue = None
    drivers: JsonValue = None
    actions: JsonValue = None
    """Each with its class and the explanation of it."""
    still_live: JsonValue = None
    stages: JsonValue = None
    deadline: AwareDatetime | None = None
    table_fingerprint: str = ""


class ActionOutcomeRow(Row):
    """One for each state that an action ends in, and one more each time a person says whether it helped."""

    table = ACTION_OUTCOMES

    action: str
    action_class: str
    state: str
    """History counts `executed`."""
    reason: str = ""
    approval_id: str | None = None
    decided_by: list[str] = []
    seconds_to_decision: float | None = None
    """From the risk opening to people approving or rejecting this action."""
    helped: bool | None = None
    """What people say now. The latest row for a risk and action stands."""


TABLES: dict[str, type[Row]] = {row.table: row for row in (RiskEventRow, RecommendationRow, ActionOutcomeRow)}


class ActionHistory(Columns):
    """Each figure counts risks, not rows."""

    action: str
    executed: int
    followed_by_clearing: int
    still_open: int = 0
    helped: int
    did_not_help: int


class History(BaseModel):
    occurrences: int = 0
    usual_time_to_decision: timedelta | None = None
    """The median, over risks, of the time to the first decision."""
    actions: list[ActionHistory] = []
