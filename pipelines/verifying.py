"""Checks the audit trail of a store, or of an export, against its hashes and checkpoints."""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import dropwhile

from pydantic import AwareDatetime, BaseModel, ValidationError

from domain.checkpoint import Checkpoint, Signed, Span, public_key
from domain.hash_chain import Broken, check_record, follow
from domain.record import Event, Record
from pipelines.trail import CHECKPOINT, PERIOD
from store.change import EVENTS, event_key, partition_of
from store.checkpoints import CHECKPOINTS, SIGNED
from store.records import RECORD, Records, every_row
from store.register import Register

AT_ONCE = 50
NO_EXPORT = (
    "that is no export in JSON Lines. A CSV export cannot be verified, and a backup only once restored"
)
ALL_TIME = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass
class Report:
    records: int = 0
    events: int = 0
    unchained: int = 0
    """Events that an earlier release stored, before a record's first chained one."""
    unchained_later: Counter[str] = field(default_factory=Counter)
    """Events with no hash that follow a chained one, by record."""
    uncovered: Counter[str] = field(default_factory=Counter)
    """Chained events that no checkpoint names, by record."""
    removed: int = 0
    checkpoints: int = 0
    last: str = ""
    """The last checkpoint, as the log names it."""
    last_at: datetime | None = None
    signed_since: datetime | None = None
    """None if no signature was checked."""
    lacks_signature: bool = False
    """Keys were given, and no checkpoint is signed with any."""
    period: tuple[datetime, datetime] = ALL_TIME
    broken: list[tuple[str, str]] = field(default_factory=list)
    """Each record's name and its fault, oldest first within a kind."""


class Witness:
    """What the checkpoints say, once they have been checked themselves."""

    def __init__(self, public_keys: Sequence[str], expected: str | None = None) -> None:
        self.report = Report()
        self.spans: dict[str, list[Span]] = defaultdict(list)
        self.removed: dict[str, datetime] = {}
        self._keys = list(map(public_key, public_keys))
        self._expected = expected
        self._number, self._hash = 0, ""
        self._trusted = True

    def take(self, row: bytes | str) -> None:
        report, name = self.report, f"checkpoint {self._number + 1}"
        try:
            signed = Signed.model_validate_json(row)
            checkpoint = Checkpoint.model_validate_json(signed.text)
        except ValidationError:
            report.broken.append((name, "it cannot be read"))
            self._number, self._trusted = self._number + 1, False
            return
        is_signed = signed.is_by(self._keys)
        trusted = is_signed or not (self._keys and (signed.signature or report.signed_since))
        if not trusted:
            if self._trusted:  # only the first of a run, so that a missing key does not bury the records
                report.broken.append((name, "it is not signed by any of the keys"))
        elif checkpoint.number != self._number + 1:
            report.broken.append((name, "it is missing, or out of place"))
        elif checkpoint.previous != self._hash and self._trusted:
            report.broken.append((name, "it does not follow from the one before"))
        self._number = checkpoint.number if trusted else self._number + 1
        self._hash, self._trusted = signed.hash, trusted
        report.checkpoints += 1
        report.last, report.last_at = f"{checkpoint.number}:{signed.hash[:16]}", checkpoint.at
        if not trusted:
            return
        report.signed_since = report.signed_since or (checkpoint.at if is_signed else None)
        self._expected = None if self._expected == report.last else self._expected
        self.removed |= checkpoint.removed
        for span in checkpoint.spans:
            self.spans[span.record].append(span)

    def was_removed(self, name: str) -> bool:
        """A marker does not excuse a record that went on after its time."""
        return name in self.removed and all(one.last_at < self.removed[name] for one in self.spans[name])

    def compare(self, name: str, events: Sequence[Event]) -> None:
        """Counts these events. Raises Broken unless they include all that the checkpoints saw."""
        report, hashes, covered = self.report, {one.number: one.hash for one in events}, set[int]()
        for span in self.spans.get(name, ()):
            is_there = hashes.get(span.last, "") == span.hash
            if name in self.removed and span.last_at < self.removed[name] and not is_there:
                continue  # the name may have been used again since
            for number in span.ends_within(*report.period):
                if not events:
                    raise Broken("a checkpoint names it, and it is gone")
                if number not in hashes:
                    raise Broken(f"a checkpoint names event {number}, and it is gone")
                if number == span.last and not is_there:
                    raise Broken(f"it was rewritten: event {number} is not the one that a checkpoint names")
            if is_there:
                covered.update(range(max(span.first, events[0].number), span.last + 1))
        chained = list(dropwhile(lambda one: one.hash is None, events))
        report.records += bool(events)
        report.events += len(events)
        report.unchained += len(events) - len(chained)
        report.unchained_later.update(name for one in chained if one.hash is None)
        report.uncovered.update(name for one in chained if one.hash and one.number not in covered)

    def close(self) -> Report:
        report = self.report
        if self._expected:
            report.broken.append((f"checkpoint {self._expected}", "it is not among the checkpoints"))
        report.lacks_signature = bool(self._keys) and not report.signed_since
        report.removed = len(self.removed)
        return report


async def verify_store(records: Records, kinds: Iterable[type[Record]], witness: Witness) -> Report:
    """Safe beside a running bot: checkpoints are read first, so each record is at least as new."""
    by_name, faults = {kind.kind: kind for kind in kinds}, dict[str, str]()
    read_to = await _read_checkpoints(records, witness, "")
    names: list[str] = []
    for kind in by_name.values():
        try:
            names += reversed([partition_of(kind, one.id) async for one in Register(records).entries(kind)])
        except ValidationError:
            witness.report.broken.append((f"the list of {kind.kind} records", "a row cannot be read"))
    names = list(dict.fromkeys([*names, *(one for one in witness.spans if one.partition(":")[0] in by_name)]))

    async def check(name: str) -> None:
        try:
            witness.compare(name, await _checked_events(records, by_name[name.partition(":")[0]], name))
        except Broken as fault:
            faults[name] = str(fault)

    for start in range(0, len(names), AT_ONCE):
        await asyncio.gather(*map(check, names[start : start + AT_ONCE]))
    report = deepcopy(witness.close())  # it names only the checkpoints that the records were compared with
    await _read_checkpoints(records, witness, read_to)  # retention may have run meanwhile
    for name in [one for one in names if one in faults]:
        if not witness.was_removed(name) or await records.store.get(name, RECORD):
            report.broken.append((name, faults[name]))
    return report


async def _read_checkpoints(records: Records, witness: Witness, after: str) -> str:
    async for row in every_row(records.store, CHECKPOINTS, SIGNED, after):
        witness.take(row.value)
        after = row.key
    return after


async def _checked_events(records: Records, kind: type[Record], name: str) -> list[Event]:
    """Empty if there is no such record."""
    row = await records.store.get(name, RECORD)
    rows = [one async for one in every_row(records.store, name, EVENTS)]
    if row is None:
        if rows and await records.store.get(name, RECORD) is None:
            raise Broken("it is gone, and its events are left")
        return []
    try:
        record = kind.model_validate_json(row.value)
        events = [Event.model_validate_json(one.value) for one in rows]
    except ValidationError:
        raise Broken("one of its rows cannot be read") from None
    for event, stored in zip(events, rows, strict=True):
        if stored.key != event_key(event.number):
            raise Broken(f"event {event.number} is out of place")
    if len(events) > record.event_count and await records.store.get(name, RECORD) != row:
        events = events[: record.event_count]  # it has changed since it was read
    check_record(name, record, events)
    return events


class _Period(BaseModel):
    since: AwareDatetime
    until: AwareDatetime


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
                raise ValueError(NO_EXPORT) from None
            witness.report.broken.append((f"line {number}", "it cannot be read"))
    if not (chains or witness.report.checkpoints or witness.report.broken):
        raise ValueError("that export holds no event and no checkpoint")
    is_whole = witness.report.checkpoints and witness.report.period[0] == ALL_TIME[0]
    for name in dict.fromkeys([*chains, *witness.spans]):
        chain = sorted(chains.get(name, ()), key=lambda one: one[0].number)
        try:
            follow(name, events := [event for event, _ in chain], chain[0][1] if chain else None)
            if is_whole and events and events[0].number != 1:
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
        period = _Period.model_validate(fields["data"])
        witness.report.period = period.since, period.until
    else:
        by = None if line.by_id is None and line.by_name is None else {"id": line.by_id, "name": line.by_name}
        event = Event.model_validate(
            {name: fields[name] for name in Event.model_fields if name in fields} | {"by": by}
        )
        chains[f"{line.kind}:{line.record}"].append((event, line.previous))
