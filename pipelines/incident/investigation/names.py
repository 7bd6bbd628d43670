"""Gives a service one name, however each source spells it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from clients.telemetry.base import Language, Table

NAME_COLUMNS = ("Service", "Callee", "Caller", "ExplainedBy")

Spellings = dict[Language, dict[str, str]]
"""For each language, a source's own spelling of each name that it spells differently."""


def bare(name: str) -> str:
    """Drops the namespace from `shop/cart`, `shop.cart` or `[shop]/cart`."""
    return name.rpartition("/")[2] if "/" in name else re.sub(r"^[^.]+\.", "", name)


def spellings_of(names: Mapping[Language, Collection[str]]) -> Spellings:
    """Names meet if they differ only in case or by a namespace, and no other could be meant."""
    spellings: Spellings = {}
    for language, own in names.items():
        others = [name for other, theirs in names.items() if other != language for name in theirs]
        shortest = {name.casefold(): name for name in sorted(others)}
        meant = {
            name: max(name, shortest[name.casefold()])
            if name.casefold() in shortest
            else shortest.get(bare(name).casefold(), name)
            for name in own
        }
        takers = Counter(meant.values())
        if renamed := {new: old for old, new in meant.items() if new != old and takers[new] == 1}:
            spellings[language] = renamed
    return spellings


def respelt(table: Table, spellings: Mapping[str, str]) -> Table:
    shared = {own: name for name, own in spellings.items()}
    places = [place for place, column in enumerate(table.columns) if column in NAME_COLUMNS]
    for row in table.rows if shared else ():
        for place in places:
            row[place] = shared.get(str(row[place]), row[place])
    return table
