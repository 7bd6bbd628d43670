"""Checks the audit trail of a store, or of an export, against its hashes and checkpoints."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, ValidationError

from domain.checkpoint import Checkpoint, Head, Signed, public_key
from domain.hash_chain import Broken, check_record, follow
from domain.people import Person
from domain.record import Event, Record
from pipelines.trail import CHECKPOINT, PERIOD
from store.change import EVENTS, event_key, partition_of
from store.checkpoints import CHECKPOINTS, SIGNED
from store.records import RECORD, Records, every_row
from store.register import Register

AT_ONCE = 50


@dataclass
class Report:
    records: int = 0
    events: int = 0
    unchained: int = 0
    """Events that an earlier release stored."""
    uncovered: int = 0
    """Chained events that no checkpoint covers yet."""
    removed: int = 0
    checkpoints: int = 0
    last: str = ""
    """The last checkpoint, as the log names it."""
    last_at: datetime | None = None
    signed_since: datetime | None = None
    """None if no signature was checked."""
    period: tuple[datetime, datetime] | None = None
    broken: list[tuple[str, str]] = field(default_factory=list)
    """Each record's name and its fault, oldest first within a kind."""


class Witness:
    """What the checkpoints say, once they have been checked themselves."""

    def __init__(self, public_keys: Sequence[str], expected: str | None) -> None:
        self.report = Report()
        self.heads: dict[str, list[Head]] = defaultdict(list)
        self.removed: dict[str, int] = {}
        self._keys = list(map(public_key, public_keys))
        self._expected = expected
        self._number, self._hash = 0, ""

    def take(self, row: bytes | str) -> None:
        report, name = self.report, f"checkpoint {self._number + 1}"
        try:
            signed = Signed.model_validate_json(row)
            checkpoint = Checkpoint.model_validate_json(signed.text)
        except ValidationError:
            report.broken.append((name, "it cannot be read"))
            return
        if self._keys and signed.is_by(self._keys):
            report.signed_since = report.signed_since or checkpoint.at
        elif self._keys and (signed.signature or report.signed_since):
            report.broken.append((name, "it is not signed by any of the keys"))
        if checkpoint.number != self._number + 1:
            report.broken.append((name, "it is missing"))
        elif checkpoint.previous != self._hash:
            report.broken.append((name, "it does not follow from the one before"))
        self._number, self._hash = checkpoint.number, signed.hash
        report.checkpoints += 1
        report.last, report.last_at = f"{checkpoint.number}:{signed.hash[:16]}", checkpoint.at
        self._expected = None if self._expected == report.last else self._expected
        self.removed |= checkpoint.removed
        for record, head in checkpoint.heads.items():
            self.heads[record].append(head)

    def was_removed(self, name: str) -> bool:
        """A marker does not excuse a record that went on after it."""
        return name in self.removed and all(
            one.number <= self.removed[name] for one in self.heads.get(name, ())
        )

    def compare(self, name: str, events: Sequence[Event]) -> None:
        """Counts these events. Raises Broken unless they include all that the checkpoints saw."""
        report, hashes = self.report, {one.number: one.hash for one in events}
        heads = self.heads.get(name, [])
        for head in heads:
            if report.period and not report.period[0] <= head.at < report.period[1]:
                continue
            if not events:
                raise Broken("a checkpoint names it, and it is gone")
            if hashes.get(head.number) != head.hash:
                raise Broken(f"event {head.number} is not the one that a checkpoint names")
        covered = max((one.number for one in heads), default=0)
        report.records += bool(events)
        report.events += len(events)
        report.unchained += sum(one.hash is None for one in events)
        report.uncovered += sum(one.hash is not None and one.number > covered for one in events)

    def close(self) -> Report:
        report = self.report
        if self._expected:
            report.broken.append((f"checkpoint {self._expected}", "it is not among the checkpoints"))
        if self._keys and report.events > report.unchained and not report.signed_since:
            why = "none is signed with the key. They were removed, or Pawl has not run with it yet"
            report.broken.append(("checkpoints", why))
        report.removed = len(self.removed)
        return report


async def verify_store(records: Records, kinds: Iterable[type[Record]], witness: Witness) -> Report:
    """Safe beside a running bot: checkpoints are read first, so each record is at least as new."""
    by_name, faults = {kind.kind: kind for kind in kinds}, dict[str, str]()
    read_to = await _read_checkpoints(records, witness, "")
    names: list[str] = []
    for kind in by_name.values():
        names += reversed([partition_of(kind, one.id) async for one in Register(records).entries(kind)])
    names = list(
        dict.fromkeys([*names, *(name for name in witness.heads if name.partition(":")[0] in by_name)])
    )

    async def check(name: str) -> None:
        try:
            events = await _checked_events(records, by_name[name.partition(":")[0]], name)
            if events is not None or not witness.was_removed(name):
                witness.compare(name, events or [])
        except Broken as fault:
            faults[name] = str(fault)

    for start in range(0, len(names), AT_ONCE):
        await asyncio.gather(*map(check, names[start : start + AT_ONCE]))
    await _read_checkpoints(records, witness, read_to)  # retention may have run meanwhile
    for name in [one for one in names if one in faults]:
        if not witness.was_removed(name) or await records.store.get(name, RECORD):
            witness.report.broken.append((name, faults[name]))
    return witness.close()


async def _read_checkpoints(records: Records, witness: Witness, after: str) -> str:
    async for row in every_row(records.store, CHECKPOINTS, SIGNED, after):
        witness.take(row.value)
        after = row.key
    return after


async def _checked_events(records: Records, kind: type[Record], name: str) -> list[Event] | None:
    """None if there is no such record."""
    row = await records.store.get(name, RECORD)
    rows = [one async for one in every_row(records.store, name, EVENTS)]
    if row is None:
        if rows and await records.store.get(name, RECORD) is None:
            raise Broken("it is gone, and its events are left")
        return None
    try:
        record = kind.model_validate_json(row.value)
        events = [Event.model_validate_json(one.value) for one in rows]
    except ValidationError:
        raise Broken("one of its rows cannot be read") from None
    if misplaced := next(
        (one for one, stored in zip(events, rows, strict=True) if stored.key != event_key(one.number)), None
    ):
        raise Broken(f"event {misplaced.number} is out of place")
    if len(events) > record.event_count and await records.store.get(name, RECORD) != row:
        events = events[: record.event_count]  # it has changed since it was read
    check_record(name, record, events)
    return events


class _Line(BaseModel):
    kind: str
    record: str
    by_id: str | None = None
    by_name: str | None = None
    previous: str | None = None


def verify_export(lines: Iterable[str], witness: Witness) -> Report:
    """Raises ValueError for a file that is no export in JSON Lines."""
    chains: dict[str, list[tuple[Event, str | None]]] = defaultdict(list)
    for number, text in enumerate(lines, 1):
        try:
            if text.strip():
                _take_line(text, witness, chains)
        except (ValueError, LookupError, TypeError):
            if number == 1:
                raise ValueError("that is no export in JSON Lines. A CSV export cannot be verified") from None
            witness.report.broken.append((f"line {number}", "it cannot be read"))
    for name in dict.fromkeys([*chains, *(one for one in witness.heads if not witness.was_removed(one))]):
        chain = sorted(chains.get(name, ()), key=lambda one: one[0].number)
        try:
            follow(name, events := [event for event, _ in chain], chain[0][1] if chain else None)
            period = witness.report.period
            if events and events[0].number > 1 and period and period[0].year == 1:
                raise Broken("event 1 is missing")
            witness.compare(name, events)
        except Broken as fault:
            witness.report.broken.append((name, str(fault)))
    return witness.close()


def _take_line(text: str, witness: Witness, chains: dict[str, list[tuple[Event, str | None]]]) -> None:
    line = _Line.model_validate(fields := json.loads(text))
    if line.kind == CHECKPOINT:
        witness.take(json.dumps(fields["data"]))
    elif line.kind == PERIOD:
        since, until = (datetime.fromisoformat(fields["data"][name]) for name in ("since", "until"))
        witness.report.period = since, until
    else:
        by = Person(id=line.by_id, name=line.by_name or "") if line.by_id is not None else None
        event = Event.model_validate(
            {name: fields[name] for name in Event.model_fields if name in fields} | {"by": by}
        )
        chains[f"{line.kind}:{line.record}"].append((event, line.previous))
