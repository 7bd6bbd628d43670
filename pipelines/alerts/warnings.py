"""Tells the channel that alerts are not getting through, at most once an hour for each cause."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from domain.people import Person
from domain.record import Record
from pipelines.notices import post_notice
from store.change import Change
from store.records import Records

EVERY = timedelta(hours=1)
ONLY = "alerts"


class Warned(Record):
    kind = "warned"
    at: dict[str, datetime] = {}
    """When each title was last posted."""


async def warn(records: Records, title: str, facts: dict[str, str], mention: Sequence[Person] = ()) -> None:
    """The title names the cause, so it holds nothing that a sender wrote."""

    def post(change: Change[Warned]) -> None:
        last = change.record.at.get(title)
        if last is None or abs(change.now - last) >= EVERY:
            change.record.at[title] = change.now
            post_notice(
                change, "alerts", "attention", title, facts | {"Repeats": "At most once an hour."}, mention
            )

    new = partial(Warned, id=ONLY, created_at=records.clock())
    await records.update(Warned, ONLY, post, create=new, quiet=True)
