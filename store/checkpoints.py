"""Writes a checkpoint of what this process has added to the audit trail, every few seconds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from itertools import islice

import structlog

from domain.checkpoint import Checkpoint, Signed, Span, TrailSettings
from domain.record import Event
from store.contract import ABSENT, Conflict, Unavailable, Write
from store.records import Records, every_row

log = structlog.get_logger()

CHECKPOINTS = "checkpoints"
SIGNED, LATEST = "signed/", "latest"
MOST_SPANS = 1000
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
        self._spans: dict[tuple[str, int], Span] = {}
        """Those in no checkpoint yet, by their record and last event."""
        self._number = 0
        """That of the last checkpoint known. It only moves on, so a deleted one leaves a gap."""
        self._last: Signed | None = None
        self._writing = asyncio.Lock()

    def note(self, name: str, events: list[Event]) -> None:
        first, last = events[0], events[-1]
        begun = self._spans.pop((name, first.number - 1), None)
        number, at = (begun.first, begun.first_at) if begun else (first.number, first.at)
        self._spans[name, last.number] = Span(name, number, at, last.number, last.at, last.hash)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """With a key, one is written at the start, so that a store with none has lost them."""
        if self._signer:
            await self._write([], {})
        writing = asyncio.create_task(self._keep_writing())
        try:
            yield
        finally:
            writing.cancel()
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self.flush(), LAST_TRY_SECONDS)

    async def flush(self) -> None:
        while spans := list(islice(self._spans.values(), MOST_SPANS)):
            await self._write(spans, {})
            for span in spans:
                self._spans.pop((span.record, span.last), None)
            if len(spans) < MOST_SPANS:
                return

    async def mark_removed(self, name: str, cutoff: datetime) -> None:
        if not await self._write([], {name: cutoff}):
            raise Unavailable("retention needs trail.key, since the checkpoints are signed")

    async def _keep_writing(self) -> None:
        while True:
            await asyncio.sleep(self._settings.checkpoint_seconds)
            try:
                await self.flush()
            except Exception as error:  # the spans are kept for the next one
                log.warning("a checkpoint could not be written", error=str(error))

    async def _write(self, spans: list[Span], removed: dict[str, datetime]) -> bool:
        """False in a replica that lacks the key, once another has signed: its own would look forged."""
        async with self._writing:
            for attempt in range(TRIES):
                await self._catch_up(hinted=attempt < TRIES - 1)
                if self._last and self._last.signature and not self._signer:
                    log.warning("no checkpoint is written: they are signed, and trail.key is not set")
                    return False
                number, previous = self._number + 1, self._last.hash if self._last else ""
                checkpoint = Checkpoint(
                    number=number, at=self._records.clock(), previous=previous, spans=spans, removed=removed
                )
                signed = Signed.of(checkpoint, self._signer)
                writes = [
                    Write(row_of(number), signed.model_dump_json().encode(), ABSENT),
                    Write(LATEST, b"%d" % number),
                ]
                with suppress(Conflict):
                    await self._records.store.commit(CHECKPOINTS, writes)
                    self._number, self._last = number, signed
                    log.info("checkpoint", checkpoint=f"{number}:{signed.hash[:16]}")
                    return True
            raise Unavailable("the checkpoints are too busy")

    async def _catch_up(self, hinted: bool) -> None:
        """Finds what other replicas have written. The row `latest` only saves reading all before it.

        A damaged row is for `pawl verify` to report, and must not stop the bot.
        """
        store = self._records.store
        hint = await store.get(CHECKPOINTS, LATEST) if hinted else None
        after = max(self._number, int(hint.value) - 1 if hint and hint.value.isdigit() else 0)
        async for row in every_row(store, CHECKPOINTS, SIGNED, row_of(after)):
            with suppress(ValueError):
                self._number = int(row.key.removeprefix(SIGNED))
                self._last = Signed.model_validate_json(row.value)
