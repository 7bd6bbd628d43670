"""Chains a record's events by hash, ties its decisions to them, and finds where a chain is broken.

docs/audit-trail.md gives the format. Stored hashes depend on every byte of it.
"""

import json
from collections.abc import Sequence
from hashlib import sha256

from domain.record import Event, Record

AMENDED = "amended"
"""The type of the event that is added when decisions change with no event of their own."""

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


class Broken(Exception):
    """The text says what does not add up."""


def digest_of(record: Record) -> str:
    decisions = record.model_dump(mode="json", include=record.decisions_in)
    return sha256(_canonical(decisions)).hexdigest()[:32]


def hash_of(name: str, event: Event, previous: str | None) -> str:
    """`name` is the record's, as in `incident:INC-7`."""
    by = [event.by.id, event.by.name] if event.by else None
    at = event.at.isoformat()
    facts = [previous, name, event.number, at, event.type, by, event.text, event.data, event.decided]
    return sha256(_canonical(facts)).hexdigest()


def _canonical(value: object) -> bytes:
    try:
        return _encode(value).encode()
    except ValueError:  # NaN and infinity are stored as null
        return _canonical(json.loads(json.dumps(value), parse_constant=lambda _: None))


def seal(name: str, record: Record, events: Sequence[Event], before: str, after: str) -> None:
    """Chains the events of one change. The digest from before shows an alteration made before it."""
    events[-1].decided = f"{before} {after}"
    for event in events:
        record.last_hash = event.hash = hash_of(name, event, record.last_hash)


def follow(name: str, events: Sequence[Event], previous: str | None = None) -> str | None:
    """Checks consecutive events, and returns the last digest of the decisions. Raises Broken.

    The chain passes over an event with no hash: an earlier release may run beside this one, or after it.
    """
    left = None
    for number, event in enumerate(events, events[0].number if events else 1):
        if event.number != number:
            raise Broken(f"event {number} is missing, or out of place")
        if event.hash is None and event.decided is None:
            left = None
            continue
        if event.hash != hash_of(name, event, previous):
            raise Broken(f"event {number} does not match its hash")
        if event.decided:
            found, _, after = event.decided.partition(" ")
            if left not in (None, found):
                raise Broken(f"its decisions were altered before event {number}")
            left = after
        previous = event.hash
    return left


def check_record(name: str, record: Record, events: Sequence[Event]) -> None:
    """Raises Broken unless these are all its events, unaltered, and its decisions are what they left."""
    if name != f"{record.kind}:{record.id}":
        raise Broken("its id was altered")
    if events and events[0].number != 1:
        raise Broken("event 1 is missing")
    left = follow(name, events)
    if len(events) != record.event_count:
        raise Broken(f"it counts {record.event_count:,} events, and {len(events):,} are stored")
    if record.last_hash != next((one.hash for one in reversed(events) if one.hash), None):
        raise Broken("its last event is not the one that it names")
    if left not in (None, digest_of(record)):
        raise Broken("its decisions are not those that its events vouch for")
