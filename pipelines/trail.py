"""The audit trail of every record for a time range, in order of time."""

import csv
import json
import sqlite3
from collections.abc import AsyncIterator, Iterable
from contextlib import closing
from datetime import datetime
from operator import itemgetter
from typing import Any, Literal, TextIO

from domain.record import Event, Record
from store.change import EVENTS
from store.checkpoints import CHECKPOINTS, SIGNED
from store.records import Records, every_row
from store.register import Register

Format = Literal["jsonl", "csv"]
COLUMNS = ("at", "kind", "record", "number", "type", "by_id", "by_name", "text", "data")
CHECKPOINT, PERIOD = "checkpoint", "period"
"""The kinds of the lines that `--checkpoints` adds."""
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


async def _active_since(records: Records, record: Record, since: datetime) -> bool:
    """A quiet change adds events and leaves `updated_at`, so the last event is asked too."""
    if record.updated_at is None or record.updated_at >= since:
        return True
    last = await records.events(record, after=max(record.event_count - 1, 0))
    return any(event.at >= since for event in last)


async def _events(
    records: Records, kind: type[Record], since: datetime, until: datetime
) -> AsyncIterator[dict[str, Any]]:
    async for entry in Register(records).entries(kind):
        record = await records.get(kind, entry.id) if entry.at < until else None
        if record and await _active_since(records, record, since):
            previous = None
            async for event in records.side_rows(record, EVENTS, Event):
                if since <= event.at < until:
                    proof = {"decided": event.decided, "previous": previous, "hash": event.hash}
                    yield _row(kind.kind, record.id, event) | proof
                previous = event.hash


def _row(kind: str, record_id: str, event: Event) -> dict[str, Any]:
    by = (event.by.id, event.by.name) if event.by else (None, None)
    values = (event.at.isoformat(), kind, record_id, event.number, event.type, *by, event.text, event.data)
    return dict(zip(COLUMNS, values, strict=True))


def _cell(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict)
        else ""
        if value is None
        else str(value)
    )
    return (
        f"'{text}"
        if text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
        else text
    )


async def export_checkpoints(records: Records, since: datetime, until: datetime, out: TextIO) -> None:
    """Call it before `export_trail`, so that every event which they name is in the export."""
    period = {"since": since.isoformat(), "until": until.isoformat()}
    out.write(json.dumps({"kind": PERIOD, "record": "", "data": period}) + "\n")
    async for row in every_row(records.store, CHECKPOINTS, SIGNED):
        number = row.key.removeprefix(SIGNED).lstrip("0")
        out.write(json.dumps({"kind": CHECKPOINT, "record": number, "data": json.loads(row.value)}) + "\n")


async def export_trail(
    records: Records,
    kinds: Iterable[type[Record]],
    since: datetime,
    until: datetime,
    style: Format,
    out: TextIO,
) -> int:
    """Returns the number of events. They are sorted in a temporary file, so any number fits in memory."""
    with closing(sqlite3.connect("")) as sorter:
        sorter.execute("CREATE TABLE events (at REAL, row TEXT)")
        for kind in kinds:
            async for found in _events(records, kind, since, until):
                at = datetime.fromisoformat(found["at"]).timestamp()
                sorter.execute(
                    "INSERT INTO events VALUES (?, ?)", (at, json.dumps(found, ensure_ascii=False))
                )
        # Every cell is quoted, so that a spreadsheet which splits on semicolons cannot start a new one.
        table = csv.writer(out, quoting=csv.QUOTE_ALL)
        if style == "csv":
            table.writerow(COLUMNS)
        for (row,) in sorter.execute("SELECT row FROM events ORDER BY at, rowid"):
            if style == "csv":
                table.writerow(map(_cell, itemgetter(*COLUMNS)(json.loads(row))))
            else:
                out.write(row + "\n")
        return sorter.total_changes
