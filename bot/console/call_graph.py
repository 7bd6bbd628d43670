"""Lays out who calls whom, left to right, with the way from the alerting service to the culprit."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from domain.base import shorten

MOST_NODES = 60
HEIGHT, ROW, GAP, MARGIN = 44, 56, 44, 4
LETTER, LONGEST_LABEL = 7.6, 32

Calls = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Node:
    name: str
    label: str
    x: int
    y: int
    width: int
    look: str
    """`culprit`, `alerting`, `abnormal` or nothing."""


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[str, bool]]
    """Each one's SVG path, and whether it leads to the culprit."""
    path: list[str]
    """From the alerting service to the culprit. Empty if no calls lead there."""
    width: int
    height: int
    left_out: int


def _paths(calls: Calls, start: str) -> dict[str, list[str]]:
    """The shortest way to each service that `start` reaches."""
    paths, waiting = {start: [start]}, deque([start])
    while waiting:
        caller = waiting.popleft()
        for callee in sorted(set(calls.get(caller, ())) - paths.keys()):
            paths[callee] = [*paths[caller], callee]
            waiting.append(callee)
    return paths


def lay_out(
    calls: Calls, alerting: str | None, culprit: str | None, abnormal: Collection[str]
) -> Graph | None:
    """What the alerting service reaches, and its callers. Without one, everything. None without a call."""
    called = {one for callees in calls.values() for one in callees}
    starts = [alerting] if alerting else sorted(calls.keys() - called) or sorted(calls)[:1]
    paths = {name: path for start in reversed(starts) for name, path in _paths(calls, start).items()}
    path = paths.get(culprit or "", [])
    depths = {name: 0 for name in sorted(calls) if alerting in calls[name]}
    depths |= {name: len(paths[name]) for name in sorted(paths, key=paths.__getitem__)}
    if len(depths) < 2:
        return None
    kept = set(
        sorted(depths, key=lambda one: (one not in path, one not in abnormal, depths[one]))[:MOST_NODES]
    )
    columns = [
        sorted(
            (one for one in depths if one in kept and depths[one] == depth), key=lambda one: one not in path
        )
        for depth in sorted({depths[one] for one in kept})
    ]
    nodes: dict[str, Node] = {}
    x, rows = MARGIN, max(map(len, columns))
    for column in columns:
        width = round(LETTER * max(len(shorten(one, LONGEST_LABEL)) for one in [*column, "no finding"])) + 20
        for row, name in enumerate(column):
            looks = {"culprit": name == culprit, "alerting": name == alerting, "abnormal": name in abnormal}
            look = next((word for word, holds in looks.items() if holds), "")
            y = MARGIN + ROW * row + ROW * (rows - len(column)) // 2
            nodes[name] = Node(name, shorten(name, LONGEST_LABEL), x, y, width, look)
        x += width + GAP
    hops = set(pairwise(path))
    edges = [
        (_curve(nodes[caller], nodes[callee]), (caller, callee) in hops)
        for caller in nodes
        for callee in calls.get(caller, ())
        if callee in nodes and callee != caller
    ]
    size = x - GAP + MARGIN + 30, ROW * (rows - 1) + HEIGHT + 2 * MARGIN
    return Graph(
        list(nodes.values()), sorted(edges, key=lambda one: one[1]), path, *size, len(depths) - len(kept)
    )


def _curve(caller: Node, callee: Node) -> str:
    """A call that does not lead rightwards comes to the callee's right side, a little lower."""
    x, y, to_y = caller.x + caller.width, caller.y + HEIGHT // 2, callee.y + HEIGHT // 2
    if callee.x > caller.x:
        return f"M{x} {y}C{x + GAP // 2} {y} {callee.x - GAP // 2} {to_y} {callee.x} {to_y}"
    x, bend = (x, 30) if callee.x == caller.x else (caller.x, -GAP // 2)
    to_x, y, to_y = callee.x + callee.width, y + 12, to_y + 12
    return f"M{x} {y}C{x + bend} {y} {to_x + 30} {to_y} {to_x} {to_y}"
