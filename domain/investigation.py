"""One pass over an incident's telemetry: its progress, hypotheses and queries."""

import zlib
from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter

from domain.base import Value
from domain.chart import Chart
from domain.deployment import Blame, Shipped
from domain.model_call import ModelCall

Stage = Literal["queued", "evidence", "analysis", "verification", "done", "failed"]
Action = Literal["Revert", "ConfigChange", "CodeFix", "ScaleOut", "AskHuman"]
Verdict = Literal["pending", "verified", "refuted", "inconclusive", "rejected"]
"""`rejected` failed a guard (invented quote, unknown query, bad parameter), so no query ran."""

RULES = "rules"
BRIEF_ROWS = 2
PASSES = "pass/"


class QueryRun(Value):
    """An allow-listed query as it ran. The preview is redacted and small enough for a card."""

    query: str
    description: str
    parameters: dict[str, str]
    kql: str
    """The query and its values, in whatever language it is."""
    sent: str = ""
    """What the source really ran, if that is another text."""
    status: Literal["ok", "partial", "failed"]
    error: str | None = None
    columns: list[str] = []
    preview: list[list[str]] = []
    row_count: int = 0
    result: str | None = None
    """A reference to the whole result, which is stored apart from the record."""


QUERY_RUNS = TypeAdapter(list[QueryRun])


class Shelf(Value):
    """Stores finished evidence queries compressed, to keep an investigation's row small."""

    whole: str
    """A reference to them, as they are stored apart from the record."""
    brief: str
    """What a card shows of them, compressed."""

    @classmethod
    def of(cls, runs: list[QueryRun], whole: str) -> Self:
        brief = [
            run.model_copy(
                update={"kql": "", "sent": "", "result": None, "preview": run.preview[:BRIEF_ROWS]}
            )
            for run in runs
        ]
        return cls(whole=whole, brief=b64encode(zlib.compress(QUERY_RUNS.dump_json(brief))).decode())


def unpack_queries(brief: str) -> list[QueryRun]:
    return QUERY_RUNS.validate_json(zlib.decompress(b64decode(brief)))


class Hypothesis(Value):
    rank: int
    service: str
    cause: str
    confidence: float
    evidence: str
    query: str
    parameters: dict[str, str] = {}
    action: Action
    verdict: Verdict = "pending"
    reason: str = ""
    """One sentence on why the verdict is what it is, with the figures."""
    check: QueryRun | None = None
    blame: Blame | None = None
    deployment: str | None = None
    """The id of a deployment near the alert, if this asks whether it was the cause."""
    lead: bool = False
    """The change is real, but falls short of a cause. It is `inconclusive`, and `reason` says why."""
    by_rules: bool = False
    """True if the rules wrote it, even among a model's hypotheses."""
    withdrawn: bool = False
    """True if the model took it back on seeing its query's result."""


class PastIncident(Value):
    """An earlier incident like this one, and what people made of it."""

    id: str
    at: datetime
    title: str
    confirmed: list[str] = []
    """Causes that a person confirmed or wrote down."""
    wrong: list[str] = []
    """Hypotheses that a person marked wrong."""
    tried: list[str] = []
    """What was done, and whether the service recovered."""


class Investigation(Value):
    number: int = 1
    """Counts the passes over one incident. A label names the pass that it judged."""
    stage: Stage = "queued"
    started_at: datetime
    finished_at: datetime | None = None
    service: str | None = None
    """Start from this service instead of the alert's."""
    hint: str | None = None
    until: datetime | None = None
    """Read up to this time, instead of the alert's own period."""
    period: tuple[datetime, datetime] | None = None
    """What was read as "now"."""
    analyst: str = RULES
    """`rules`, or the name of the model whose hypotheses stand."""
    summary: str = ""
    """Said when there is no hypothesis: nothing abnormal, or no data."""
    notes: list[str] = []
    """What the reader must know: a source that failed, a model that was not used."""
    hypotheses: list[Hypothesis] = []
    chart: Chart | None = None
    deployments: list[Shipped] = []
    """The latest of the alerting service and the suspects, newest first."""
    queries: list[QueryRun] = []
    """The queries that gathered the evidence, unless they are on `shelf`. A hypothesis holds its own."""
    shelf: Shelf | None = None
    bundle: str | None = None
    """A reference to the evidence bundle, which is stored apart from the record."""
    model_calls: list[ModelCall] = []
    similar: list[PastIncident] = []
    """Set before the evidence is gathered, so that the bundle can hold them."""
    recheck_at: datetime | None = None
    """When to verify again, if data was still arriving."""
    outline: bool = Field(False, exclude_if=lambda outline: not outline)
    """True in the incident's own row, which holds only `outlined()`. The whole is in the row `row`."""

    @property
    def row(self) -> str:
        return f"{PASSES}{self.number:04}"

    def outlined(self) -> Self:
        """Its progress, claims and verdicts, without the evidence behind them."""
        claims = [
            one.model_copy(
                update={"evidence": "", "reason": "", "parameters": {}, "check": None, "blame": None}
            )
            for one in self.hypotheses
        ]
        left_out: dict[str, Any] = {
            "notes": [],
            "chart": None,
            "deployments": [],
            "queries": [],
            "shelf": None,
            "model_calls": [],
            "similar": [],
        }
        return self.model_copy(update={"outline": True, "hypotheses": claims, **left_out})

    def brief_queries(self) -> list[QueryRun]:
        """The evidence queries, perhaps without their text and with only their first rows."""
        return unpack_queries(self.shelf.brief) if self.shelf else self.queries

    @property
    def finished(self) -> bool:
        return self.stage in ("done", "failed")
