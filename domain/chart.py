"""A symptom over time, with the moments that matter marked."""

from datetime import datetime

from domain.base import Value


class Mark(Value):
    at: datetime
    label: str


class Chart(Value):
    title: str
    unit: str
    points: list[tuple[datetime, float]]
    """Oldest first. A period with no requests has no point."""
    onset: datetime | None = None
    marks: list[Mark] = []


def figure(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
    return f"{number}%" if unit == "%" else f"{number} {unit}"
