"""Finds where a series was highest in the window, and measures that against its own earlier spread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import pstdev
from typing import Literal, NamedTuple

FEWEST_BEFORE = 2
BEGUN = 0.25
"""A period with this much of the rise is already part of it."""
STEADIEST = 0.02
"""No series is taken to be steadier than this part of its level."""
MOST_SPREADS = 999

Kind = Literal["level", "rate", "mean", "share"]


class Period(NamedTuple):
    start: int
    end: int
    amount: float
    weight: float
    """What the amount is divided by: requests, minutes, or 1 for a gauge."""


@dataclass(frozen=True)
class Change:
    before: float
    now: float
    last: float
    spread: float
    spreads: float
    """The rise, in units of what the series' own variation, or chance, would give."""
    weight_before: float
    weight_now: float
    since: int
    """The earliest that it may have begun."""
    clear_at: int
    """By when it had surely begun."""
    until: int


class _Sums:
    def __init__(self, periods: Sequence[Period]) -> None:
        self._amounts = [0, *accumulate(one.amount for one in periods)]
        self._weights = [0, *accumulate(one.weight for one in periods)]

    def weight(self, start: int, end: int) -> float:
        return self._weights[end] - self._weights[start]

    def mean(self, start: int, end: int) -> float:
        return (self._amounts[end] - self._amounts[start]) / self.weight(start, end)


def change_in(periods: Sequence[Period], kind: Kind, baseline_end: int, window_start: int) -> Change | None:
    """None if there is too little to compare.

    The stretch ends in the window, and may begin up to a window's length before it. What precedes both it
    and the window is normal; with a history shorter than the window, all that precedes it.
    """
    periods = [p for p in periods if p.weight > 1e-6 and not baseline_end < p.end <= window_start]
    count, opening = len(periods), sum(one.end <= window_start for one in periods)
    if opening == count or count <= FEWEST_BEFORE:
        return None
    sums, inside = _Sums(periods), count - opening
    normal = opening if opening >= max(FEWEST_BEFORE, inside // 4) else count
    earliest = max(FEWEST_BEFORE, count // 10, opening - inside if baseline_end == window_start else opening)
    shortest = max(1, inside // 5)

    def fit(stretch: tuple[int, int]) -> float:
        cut = min(stretch[0], normal)
        rise = sums.mean(*stretch) - sums.mean(0, cut)
        return rise / math.sqrt(1 / sums.weight(*stretch) + 1 / sums.weight(0, cut))

    ends = range(opening + 1, count + 1)
    stretches = [(start, end) for end in ends for start in range(earliest, end - shortest + 1)]
    if not stretches:
        return None
    clear, end = max(stretches, key=fit)
    start, peak = clear, sums.mean(clear, end)
    while start > earliest:
        usual = sums.mean(0, min(start - 1, normal))
        if sums.mean(start - 1, start) <= usual + BEGUN * (peak - usual):
            break
        start -= 1
    cut = min(start, normal)
    before, now = sums.mean(0, cut), sums.mean(start, end)
    length = max(1, min(end - start, cut // 4))
    spread = pstdev(sums.mean(at, at + length) for at in range(cut - length + 1))
    weights = sums.weight(0, cut), sums.weight(start, end)
    noise = max(spread, STEADIEST * abs(before), _chance(kind, before, now, *weights), 1e-12)
    return Change(
        before=before,
        now=now,
        last=sums.mean(count - 1, count),
        spread=spread,
        spreads=max(-MOST_SPREADS, min((now - before) / noise, MOST_SPREADS)),
        weight_before=weights[0],
        weight_now=weights[1],
        since=periods[start].start,
        clear_at=periods[clear].end,
        until=periods[end - 1].end,
    )


def _chance(kind: Kind, before: float, now: float, weight_before: float, weight_now: float) -> float:
    """How far apart two figures from so few events would lie by chance alone."""
    if kind == "mean":  # durations are taken to vary by as much as their mean
        return abs(before) * math.sqrt(1 / weight_before + 1 / weight_now)
    if kind == "level" or min(before, now) < 0:
        return 0
    # Counts: the root of Poisson's likelihood ratio, which holds for a handful of events too.
    pooled = (before * weight_before + now * weight_now) / (weight_before + weight_now)
    sides = ((before, weight_before), (now, weight_now))
    ratio = 2 * sum(rate * weight * math.log(rate / pooled) for rate, weight in sides if rate)
    return abs(now - before) / math.sqrt(ratio) if ratio > 1e-9 else 0
