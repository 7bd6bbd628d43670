"""Processes that write a trail, the means to alter it, and its verification."""

import io
import json
from contextlib import asynccontextmanager

from domain.checkpoint import TrailSettings
from domain.follow_up import FollowUp
from domain.hash_chain import digest_of, seal
from domain.people import Person
from domain.record import Event
from handlers.registry import KINDS
from pipelines.retention import Retention
from pipelines.trail import export_with_checkpoints
from pipelines.verifying import ALL_TIME, Witness, verify_export, verify_store
from store.change import event_key
from store.checkpoints import CHECKPOINTS, Checkpoints, row_of
from store.contract import Write
from store.records import RECORD, Records
from store.register import Register
from store.sqlite import SqliteStore

KEY, OTHER_KEY = "k" * 32, "o" * 32
[PUBLIC], [OTHER_PUBLIC] = (TrailSettings(key=key).public_keys for key in (KEY, OTHER_KEY))
ANA, MALLORY = Person(id="1", name="Ana"), Person(id="666", name="Mallory")
FIRST, SECOND, THIRD = (f"follow-up:TODO-{number}" for number in (1, 2, 3))


class Writer:
    """One process. Dropping it without `flush` is a crash."""

    def __init__(self, store, clock, key=KEY):
        self.store, self.clock = store, clock
        self.records = Records(store, clock)
        self.checkpoints = Checkpoints(self.records, TrailSettings(key=key))
        self.records.on_events = self.checkpoints.note
        self.flush = self.checkpoints.flush

    async def open(self):
        todo = FollowUp(
            id=await Register(self.records).issue(FollowUp),
            created_at=self.clock(),
            text="Add an alert",
            owner=ANA,
            by=ANA,
        )
        await self.records.add(todo, lambda change: change.event("opened", "Opened.", ANA))
        return f"follow-up:{todo.id}"

    async def change(self, name, apply, quiet=False):
        await self.records.update(FollowUp, name.partition(":")[2], apply, quiet=quiet)

    async def note(self, name, text="Noted.", quiet=False, **data):
        await self.change(name, lambda change: change.event("note", text, ANA, **data), quiet)

    async def finish(self, name):
        def apply(change):
            change.record.done_by, change.record.done_at = ANA, change.now
            change.record.syncing = []
            change.event("done", "Done.", ANA)

        await self.change(name, apply)

    async def history(self):
        """Three follow-ups of three events each, and a checkpoint after each."""
        for _ in range(3):
            name = await self.open()
            await self.note(name, tries=2)
            await self.finish(name)
            await self.flush()

    async def sweep(self, name, days=7):
        """Runs retention, once this record's index job is done."""
        await self.change(name, lambda change: change.record.syncing.clear(), quiet=True)
        await Retention(self.records, KINDS, days, {}, self.checkpoints).sweep(None)

    async def read(self, name, key):
        return json.loads((await self.store.get(name, key)).value)

    async def put(self, name, key, value):
        await self.store.commit(name, [Write(key, None if value is None else json.dumps(value).encode())])

    async def edit(self, name, key, **fields):
        await self.put(name, key, await self.read(name, key) | fields)

    async def erase(self, name):
        await self.store.commit(name, [Write(row.key, None) for row in await self.store.rows(name)])

    async def forge(self, name, texts, **decisions):
        """Adds events with valid hashes, as anyone who can write the store could."""
        record = FollowUp.model_validate(await self.read(name, RECORD))
        before, record = digest_of(record), record.model_copy(update=decisions)
        numbered = enumerate(texts, record.event_count + 1)
        events = [Event(number=number, at=self.clock(), type="note", text=text) for number, text in numbered]
        record.event_count += len(events)
        seal(name, record, events, before, digest_of(record))
        for event in events:
            await self.put(name, event_key(event.number), event.model_dump(mode="json"))
        await self.put(name, RECORD, record.model_dump(mode="json"))

    async def put_checkpoint(self, number, signed):
        await self.put(CHECKPOINTS, row_of(number), signed)

    async def verify(self, keys=(PUBLIC,), expected=None):
        return await verify_store(self.records, KINDS, Witness(keys, expected))

    async def broken(self, **options):
        return [name for name, _ in (await self.verify(**options)).broken]

    async def export(self, since=ALL_TIME[0], until=ALL_TIME[1]):
        await export_with_checkpoints(self.records, KINDS, since, until, out := io.StringIO())
        return out.getvalue().removesuffix("\n").split("\n")


def verified(lines):
    return verify_export(lines, Witness([PUBLIC]))


@asynccontextmanager
async def writing(folder, clock):
    store = SqliteStore(folder / "pawl.db", clock)
    try:
        yield Writer(store, clock)
    finally:
        await store.close()
