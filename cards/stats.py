"""The answer to /stats. Every figure says how many cases stand behind it."""

from collections.abc import Sequence
from datetime import timedelta
from math import ceil
from typing import NamedTuple

from cards.elements import Json, aside, box, card, fact, heading, line
from domain.figures import DayFigures, Sample, loads
from domain.text import counted, duration

BARS = "▁▂▃▄▅▆▇█"
MOST_BARS = 31
MOST_PEOPLE = 15
NOTHING = "no cases yet"


class Figure(NamedTuple):
    label: str
    value: str | None
    """None without any case."""
    basis: str = ""


def figures_of(days: Sequence[DayFigures]) -> list[list[Figure]]:
    """In groups: response, diagnosis, actions and oversight."""

    def median(label: str, name: str, noun: str) -> Figure:
        sample = Sample(name, days)
        if not sample.cases:
            return Figure(label, None)
        value = (
            duration(timedelta(seconds=sample.median))
            if name.endswith("seconds")
            else f"{sample.median:,.0f}"
        )
        return Figure(label, value, counted(sample.cases, noun))

    def share(label: str, name: str, noun: str) -> Figure:
        sample = Sample(name, days)
        of = f"{sample.total:,.0f} of {counted(sample.cases, noun)}"
        return (
            Figure(label, f"{sample.total / sample.cases:.0%}", of) if sample.cases else Figure(label, None)
        )

    queries, actions = (round(Sample(f"refused_{what}", days).total) for what in ("queries", "actions"))
    return [
        [
            median("Median time to acknowledge", "acknowledge_seconds", "incident"),
            median("Median time to confirmed cause", "confirm_seconds", "incident"),
            median("Median time to resolve", "resolve_seconds", "incident"),
        ],
        [
            share("First-hypothesis accuracy", "first_right", "labelled incident"),
            share("Needed a second pass", "second_pass", "investigated incident"),
            share("Wrong hypotheses acted on", "wrong_acted_on", "mitigated incident"),
            median("Median tokens for each incident", "tokens", "investigated incident"),
        ],
        [Figure("Actions", _actions(days))],
        [
            median("Median approval time", "approval_seconds", "decided approval"),
            share("Auditor agreement", "auditor_agreed", "reviewed run"),
            Figure("Refused", f"{counted(queries, 'query', 'queries')}, {counted(actions, 'action')}"),
        ],
    ]


def stats_card(days: Sequence[DayFigures]) -> Json:
    """One entry for each day, oldest first."""

    def said(one: Figure) -> Json | None:
        return fact(one.label, (one.value or NOTHING) + (one.basis and f" ({one.basis})"))

    return card(
        [
            heading(
                f"Last {counted(len(days), 'day')}: {counted(Sample('incidents', days).cases, 'incident')}"
            ),
            *_chart(days),
            *(box(*map(said, group)) for group in figures_of(days)),
            *_pages(days),
            aside("Days are UTC. Medians are rounded to two significant digits."),
        ]
    )


def _pages(days: Sequence[DayFigures]) -> list[Json | None]:
    if not (people := loads(days)):
        return [fact("Pages", NOTHING)]
    rows = [
        fact(one.name, f"{counted(one.pages, 'page')}, {one.at_night:,} at night")
        for one in people[:MOST_PEOPLE]
    ]
    others = len(people) - len(rows)
    return [
        heading("Pages"),
        box(*rows),
        aside(f"and {counted(others, 'other')}, with no more") if others else None,
    ]


def _actions(days: Sequence[DayFigures]) -> str | None:
    helped, failed, unknown, unattended = (
        round(Sample(f"actions_{name}", days).total)
        for name in ("recovered", "not-recovered", "unknown", "unattended")
    )
    if not (helped or failed or unknown or unattended):
        return None
    return (
        f"{helped:,} recovered, {failed:,} not recovered, {unknown:,} unknown; {unattended:,} ran unattended"
    )


def _chart(days: Sequence[DayFigures]) -> list[Json | None]:
    width = ceil(len(days) / MOST_BARS)
    counts = [
        Sample("incidents", days[max(end - width, 0) : end]).cases for end in range(len(days), 0, -width)
    ][::-1]
    peak = max(counts)
    bars = "".join(BARS[ceil(count / peak * (len(BARS) - 1))] if count else BARS[0] for count in counts)
    each = "day" if width == 1 else f"{width} days"
    return [
        line(bars, fontType="Monospace", color="Accent", size="Medium"),
        aside(f"Incidents each {each}, {days[0].id} to {days[-1].id}; at most {peak:,}", spacing="None"),
    ]
