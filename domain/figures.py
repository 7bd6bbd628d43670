"""Statistics kept as a small histogram for each day, so that reading them costs the same at any scale."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from domain.record import Record

PAGES, NIGHT_PAGES = "pages", "night_pages"
"""Each is followed by a person's id, and the first by their name too."""


def _bucket(value: float) -> str:
    """Two significant digits, which keeps counts below 100 exact."""
    return f"{value:.2g}"


class DayFigures(Record):
    kind = "figures"
    histograms: dict[str, dict[str, int]] = {}

    def add(self, figures: Mapping[str, float], times: int) -> None:
        for name, value in figures.items():
            histogram = self.histograms.setdefault(name, {})
            histogram[_bucket(value)] = count = histogram.get(_bucket(value), 0) + times
            if count == 0:
                del histogram[_bucket(value)]


class Sample:
    """Every value of one figure over some days."""

    def __init__(self, name: str, days: Iterable[DayFigures]) -> None:
        merged: Counter[str] = Counter()
        for day in days:
            merged.update(day.histograms.get(name, {}))
        self._counts = sorted((float(value), count) for value, count in merged.items())
        self.cases = merged.total()
        self.total = sum(value * count for value, count in self._counts)

    @property
    def median(self) -> float:
        return (self._at((self.cases - 1) // 2) + self._at(self.cases // 2)) / 2

    def _at(self, place: int) -> float:
        for value, count in self._counts:
            if (place := place - count) < 0:
                return value
        raise ValueError("an empty sample has no median")


class Load(NamedTuple):
    name: str
    pages: int
    at_night: int


def loads(days: Sequence[DayFigures]) -> list[Load]:
    """How often each person was called, most first, under their latest name."""
    names: dict[str, str] = {}
    totals: dict[str, Counter[str]] = {PAGES: Counter(), NIGHT_PAGES: Counter()}
    for day in days:
        for figure, histogram in day.histograms.items():
            kind, _, person = figure.partition(" ")
            if kind in totals and histogram:
                id, _, name = person.partition(" ")
                names[id] = name or names.get(id, "")
                totals[kind][id] += round(sum(float(value) * cases for value, cases in histogram.items()))
    return [Load(names[id], pages, totals[NIGHT_PAGES][id]) for id, pages in totals[PAGES].most_common()]
