"""Writes a checkpoint of what this process has added to the audit trail, every few seconds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import islice

import structlog

from domain.checkpoint import Checkpoint, Head, Signed, TrailSettings
from domain.record import Event
from store.contract import ABSENT, Conflict, Unavailable, Write
from store.records import Records

log = structlog.get_logger()

CHECKPOINTS = "checkpoints"
SIGNED, LATEST = "signed/", "latest"
MOST_HEADS = 1000
TRIES = 8
LAST_TRY_SECONDS = 5


def row_of(number: int) -> str:
    return f"{SIGNED}{number:012}"


class Checkpoints:
    """It signs only what it committed itself, and never what it reads from the store."""

    def __init__(self, records: Records, settings: TrailSettings) -> None:
        self._records = records
        self._settings = settings
        self._signer = settings.signer
        self._heads: dict[str, Head] = {}
        self._last = 0, ""
        """The number and hash of the last one known. It only moves on, so a deleted one leaves a gap."""
        self._writing = asyncio.Lock()

    def note(self, name: str, event: Event) -> None:
        self._heads[name] = Head(event.number, event.hash, event.at)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """With a key, one is written at the start, so that a store with none has lost them."""
        if self._signer:
            await self._write({}, {})
        writing = asyncio.create_task(self._keep_writing())
        try:
            yield
        finally:
            writing.cancel()
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self.flush(), LAST_TRY_SECONDS)

    async def flush(self) -> None:
        while heads := dict(islice(self._heads.items(), MOST_HEADS)):
            await self._write(heads, {})
            self._heads = {name: head for name, head in self._heads.items() if heads.get(name) != head}
            if len(heads) < MOST_HEADS:
                return

    async def mark_removed(self, name: str, events: int) -> None:
        await self._write({}, {name: events})

    async def _keep_writing(self) -> None:
        while True:
            await asyncio.sleep(self._settings.checkpoint_seconds)
            try:
                await self.flush()
            except Exception as error:  # the heads are kept for the next one
                log.warning("a checkpoint could not be written", error=str(error))

    async def _write(self, heads: dict[str, Head], removed: dict[str, int]) -> None:
        async with self._writing:
            for attempt in range(TRIES):
                await self._catch_up(hinted=attempt < TRIES - 1)
                number, now = self._last[0] + 1, self._records.clock()
                checkpoint = Checkpoint(
                    number=number, at=now, previous=self._last[1], heads=heads, removed=removed
                )
                signed = Signed.of(checkpoint, self._signer)
                writes = [
                    Write(row_of(number), signed.model_dump_json().encode(), ABSENT),
                    Write(LATEST, b"%d" % number),
                ]
                with suppress(Conflict):
                    await self._records.store.commit(CHECKPOINTS, writes)
                    self._last = number, signed.hash
                    log.info("checkpoint", checkpoint=f"{number}:{signed.hash[:16]}")
                    return
            raise Unavailable("the checkpoints are too busy")

    async def _catch_up(self, hinted: bool) -> None:
        """Finds what other replicas have written. The row `latest` only saves reading all before it."""
        store = self._records.store
        hint = await store.get(CHECKPOINTS, LATEST) if hinted else None
        after = max(self._last[0], int(hint.value) - 1 if hint and hint.value.isdigit() else 0)
        while rows := await store.rows(CHECKPOINTS, SIGNED, row_of(after), 20):
            after = int(rows[-1].key.removeprefix(SIGNED))
            self._last = after, _hash_in(rows[-1].value)


def _hash_in(row: bytes) -> str:
    """A damaged checkpoint is for `pawl verify` to report, and must not stop the bot."""
    try:
        return Signed.model_validate_json(row).hash
    except ValueError:
        return ""
