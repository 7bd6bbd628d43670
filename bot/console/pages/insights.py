"""What became of the risks of the last days."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from statistics import median

from pydantic import BaseModel, Field

from bot.console.charts import bar_plot
from bot.console.pages.visit import Page, Visit
from domain.risk import Risk
from store.register import Register

MOST_READ, READ_AT_ONCE = 1000, 100


class Period(BaseModel):
    days: int = Field(7, ge=1, le=90)


@dataclass(frozen=True)
class Outcomes:
    opened: int
    cleared: int
    seconds_to_clear: float | None
    seconds_to_decide: float | None
    actions: Counter[str]
    """By state."""
    votes: Counter[bool]
    """Whether people said that an action helped."""

    @classmethod
    def of(cls, risks: list[Risk]) -> "Outcomes":
        actions = [action for one in risks for action in one.actions]
        lives = [(one.cleared_at - one.created_at).total_seconds() for one in risks if one.cleared_at]
        waits = [one.decision_seconds for one in actions if one.decision_seconds is not None]
        return cls(
            len(risks),
            len(lives),
            median(lives) if lives else None,
            median(waits) if waits else None,
            Counter(one.state for one in actions),
            Counter(vote.helped for one in actions for vote in one.feedback),
        )


async def insights(visit: Visit) -> Page:
    records, count = visit.pawl.records, visit.query(Period).days
    since = datetime.combine(records.clock().astimezone(UTC), time.min, UTC) - timedelta(days=count - 1)
    risks: list[Risk] = []
    after = None
    while len(risks) < MOST_READ:
        page, after = await Register(records).page(Risk, READ_AT_ONCE, after)
        risks += [one for one in page if one.created_at >= since]
        if after is None or any(one.created_at < since for one in page):
            after = None
            break
    by_day = Counter((one.created_at - since).days for one in risks)
    kinds = Counter((one.pack, one.label) for one in risks)
    return Page(
        "insights.html",
        "What became of risks",
        days=count,
        risks=risks,
        cut_short=after is not None,
        all=Outcomes.of(risks),
        kinds={
            kind: Outcomes.of([one for one in risks if (one.pack, one.label) == kind])
            for kind, _ in kinds.most_common()
        },
        opened=bar_plot(
            "Risks each day", [(since + timedelta(days=day), by_day[day]) for day in range(count)]
        ),
    )
