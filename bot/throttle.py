"""Holds every write to Teams to the shared budget."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from clients.teams import TeamsError, Throttled, Unacceptable
from domain.send_budget import Posting, SendBudget, Share
from store.jobs import GiveUp, Later
from store.records import Records

ONLY = "teams"


def _put_off(wait: float) -> None:
    """Looks again before a long wait ends, since the record may have become urgent."""
    if wait:
        raise Later(min(wait, 1.5 + max(wait - 30, 0) / 5))


class Throttle:
    def __init__(self, records: Records) -> None:
        self._records = records

    @asynccontextmanager
    async def slot(self, channel: str, share: Share, posting: Posting | None = None) -> AsyncIterator[None]:
        """Wraps one call to Teams in a job. Where the budget or Teams says wait, the job is put off."""
        _, wait = await self._records.update(
            SendBudget,
            ONLY,
            lambda change: change.record.take(channel, share, change.now.timestamp(), posting),
            create=self._empty,
            quiet=True,
        )
        _put_off(wait)
        try:
            async with self._released_on_failure(posting):
                yield
        except Throttled as throttled:
            until = self._records.clock().timestamp() + throttled.seconds
            await self._records.update(
                SendBudget, ONLY, lambda change: change.record.pause(channel, until), quiet=True
            )
            raise Later(throttled.seconds) from throttled
        except Unacceptable as error:
            raise GiveUp(str(error)) from error

    @asynccontextmanager
    async def _released_on_failure(self, posting: Posting | None) -> AsyncIterator[None]:
        try:
            yield
        except TeamsError:
            if posting:
                await self._records.update(
                    SendBudget, ONLY, lambda change: change.record.release(posting), quiet=True
                )
            raise

    async def shortage(self, channel: str, share: Share) -> float:
        budget = await self._records.get(SendBudget, ONLY)
        return budget.shortage(channel, share, self._records.clock().timestamp()) if budget else 0

    async def wait_for_room(self, channel: str, share: Share) -> None:
        """Puts a job off before it prepares what could not be sent anyway."""
        _put_off(await self.shortage(channel, share))

    def _empty(self) -> SendBudget:
        return SendBudget(id=ONLY, created_at=self._records.clock())
