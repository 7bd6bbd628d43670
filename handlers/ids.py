"""Finds a record by an id of any kind."""

import re
from collections.abc import Sequence

from domain.approval import Approval
from domain.base import shorten
from domain.errors import NotFound
from domain.incident import Incident
from domain.record import Record
from domain.risk import Risk
from domain.run import Run
from store.records import Records
from store.register import read_id

ACTING: Sequence[type[Record]] = (Approval, Run, Risk, Incident)
"""The kinds that can hold an action."""


async def find_by_id(records: Records, typed: str, kinds: Sequence[type[Record]]) -> Record:
    """A bare number is refused, since it could be any kind's."""
    for kind in kinds:
        if re.search("[a-zA-Z]", typed) and (record_id := read_id(kind, typed)):
            return await records.require(kind, record_id)
    examples = ", ".join(f"{kind.prefix}-42" for kind in kinds)
    raise NotFound(f"{shorten(typed, 40)} is not a whole id. Ids look like {examples}.")
