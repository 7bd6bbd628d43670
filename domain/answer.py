"""The answer to a question about an incident."""

from datetime import datetime

from domain.base import Value
from domain.chart import Chart
from domain.deployment import Shipped
from domain.investigation import RULES, QueryRun


class Answer(Value):
    sentences: list[str] = []
    """What the queries' own tests say."""
    deployments: list[Shipped] = []
    chart: Chart | None = None
    runs: list[QueryRun] = []
    period: tuple[datetime, datetime]
    analyst: str = RULES
    """Who picked the queries."""
    opinion: str = ""
    quote: str = ""
    """A model's answer, and the part of the results that it rests on."""
    notes: list[str] = []
