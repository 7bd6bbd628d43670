"""Reads the records that a search names, until a page is full."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from store.change import R
from store.records import Records
from store.register import number_of
from store.search import Exhausted, Walk

SPARE_READS = 200
"""How many records a search may read that it does not return."""


@dataclass
class Found(Generic[R]):
    records: list[R]
    more: bool = False
    below: int | None = None
    """The number under which a list that is newest first goes on."""
    cut_short: bool = False
    """The search reached its limit, so there may be more."""


async def find(
    records: Records,
    kind: type[R],
    alternatives: Sequence[set[str]],
    numbers: tuple[int, int],
    limit: int,
    visible: Callable[[R], bool] = lambda _: True,
    in_turn: bool = False,
) -> Found[R]:
    """Those within `numbers` that have every term of one alternative. No record may fit two.

    They come newest first, or with `in_turn` one alternative after the other.
    """
    (lowest, highest), walk = numbers, Walk(records.store, kind)
    found: list[R] = []
    stopped_at = 0
    for terms in alternatives:
        ids, own, read = aiter(walk.having(terms, highest, lowest)), 0, 0
        while (room := limit + 1 - (len(found) if in_turn else own)) > 0:
            batch: list[str] = []
            try:
                while len(batch) < room and (id := await anext(ids, None)):
                    if (read := read + 1) > limit + SPARE_READS:
                        raise Exhausted(number_of(id))
                    batch.append(id)
            except Exhausted as end:
                stopped_at = max(stopped_at, end.number)
            # The search follows its records by a moment, so each is asked again.
            fitting = [one for one in await records.get_many(kind, batch) if terms <= one.search_terms]
            found += (shown := list(filter(visible, fitting)))
            own += len(shown)
            if len(batch) < room:
                break
        walk.renew()
    if in_turn:
        return Found(found[:limit], len(found) > limit, None, bool(stopped_at))
    found = sorted(
        (one for one in found if number_of(one.id) > stopped_at), key=lambda one: -number_of(one.id)
    )
    if len(found) > limit:
        return Found(found[:limit], True, number_of(found[limit - 1].id))
    return Found(found, False, stopped_at + 1 if stopped_at else None, bool(stopped_at))
