"""The audit trail of every record for a time range, in order of time."""

import csv
import json
import sqlite3
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import closing
from datetime import datetime
from operator import itemgetter
from typing import Any, Literal, TextIO

from pydantic import ValidationError

from domain.checkpoint import Checkpoint, Signed
from domain.record import Event, Record
from store.change import EVENTS, partition_of
from store.checkpoints import CHECKPOINTS, SIGNED
from store.contract import Row
from store.records import Records, every_row
from store.register import Register

Format = Literal["jsonl", "csv"]
COLUMNS = ("at", "kind", "record", "number", "type", "by_id", "by_name", "text", "data")
CHECKPOINT, PERIOD = "checkpoint", "period"
"""The kinds of the lines that `--checkpoints` adds."""
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


async def _events(
    records: Records, kind: type[Record], named: Collection[str], since: datetime, until: datetime
) -> AsyncIterator[dict[str, Any]]:
    """`named` adds the records that checkpoints name: one is listed only by a job, a moment later."""
    ids = [entry.id async for entry in Register(records).entries(kind) if entry.at < until]
    ids += [name.partition(":")[2] for name in named if name.startswith(f"{kind.kind}:")]
    for record_id in dict.fromkeys(ids):
        try:
            if (record := await records.get(kind, record_id)) is None:
                continue
            recent = record.updated_at is None or record.updated_at >= since
            if (
                recent
                or partition_of(kind, record_id) in named
                or await records.has_events_since(record, since)
            ):
                async for row in _rows_of(records, record, since, until):
                    yield row
        except ValidationError:
            raise ValueError(
                f"a row of the {kind.kind} {record_id} cannot be read. Run `pawl verify`"
            ) from None


async def _rows_of(
    records: Records, record: Record, since: datetime, until: datetime
) -> AsyncIterator[dict[str, Any]]:
    """From its first event of the period to its last, with no gap where replicas' clocks differ."""
    previous, begun, held = None, False, []
    async for event in records.side_rows(record, EVENTS, Event):
        within = since <= event.at < until
        if begun := begun or within:
            proof = {"decided": event.decided, "previous": previous, "hash": event.hash}
            held.append(_row(record.kind, record.id, event) | proof)
        if within:
            for row in held:
                yield row
            held.clear()
        previous = event.hash or previous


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


async def export_with_checkpoints(
    records: Records, kinds: Iterable[type[Record]], since: datetime, until: datetime, out: TextIO
) -> int:
    """The checkpoints are read first, so that every event which they name is in the export."""
    period = {"since": since.isoformat(), "until": until.isoformat()}
    out.write(json.dumps({"kind": PERIOD, "record": "", "data": period}) + "\n")
    named: dict[str, None] = {}
    read_to = ""
    async for row in every_row(records.store, CHECKPOINTS, SIGNED):
        signed, checkpoint = _checkpoint_in(row)
        line = {"kind": CHECKPOINT, "record": str(checkpoint.number), "data": signed.model_dump()}
        out.write(json.dumps(line) + "\n")
        named |= {one.record: None for one in checkpoint.spans if one.ends_within(since, until)}
        read_to = row.key
    count = await export_trail(records, kinds, since, until, "jsonl", out, named)
    async for row in every_row(records.store, CHECKPOINTS, SIGNED, read_to):
        if not named.keys().isdisjoint(_checkpoint_in(row)[1].removed):
            raise ValueError("retention deleted records of the period meanwhile. Export it again")
    return count


def _checkpoint_in(row: Row) -> tuple[Signed, Checkpoint]:
    try:
        signed = Signed.model_validate_json(row.value)
        return signed, Checkpoint.model_validate_json(signed.text)
    except ValidationError:
        raise ValueError("a checkpoint cannot be read. `pawl verify` names it") from None


async def export_trail(
    records: Records,
    kinds: Iterable[type[Record]],
    since: datetime,
    until: datetime,
    style: Format,
    out: TextIO,
    named: Collection[str] = (),
) -> int:
    """Returns the number of events. They are sorted in a temporary file, so any number fits in memory."""
    with closing(sqlite3.connect("")) as sorter:
        sorter.execute("CREATE TABLE events (at REAL, row TEXT)")
        for kind in kinds:
            async for found in _events(records, kind, named, since, until):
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
