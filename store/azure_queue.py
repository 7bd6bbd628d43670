"""Tickets on Storage Queues. A ticket points at a job's row, and its visibility time-out is the lease."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Self

from azure.core.exceptions import HttpResponseError, ResourceExistsError
from azure.storage.queue.aio import QueueServiceClient

from domain.base import Value
from store.contract import FORMAT
from store.jobs import LANES, Job, Lane

Receipt = tuple[str, ...]
NEVER_EXPIRES = -1
MOST_AT_ONCE = 32
TAKEN = ("MessageNotFound", "PopReceiptMismatch")


class Ticket(Value):
    format: int = FORMAT
    partition: str
    job: str
    due: datetime
    issued_at: datetime
    attempts_used: int = 0

    @classmethod
    def of(cls, job: Job, now: datetime, due: datetime | None = None, attempts_used: int = 0) -> Self:
        return cls(
            partition=job.partition,
            job=job.id,
            due=due or job.due,
            issued_at=now,
            attempts_used=attempts_used,
        )


class Tickets:
    def __init__(self, service: QueueServiceClient, name: str) -> None:
        self._service = service
        self._queues = {lane: service.get_queue_client(f"{name.lower()}-{lane}") for lane in LANES}

    async def create(self) -> None:
        for queue in self._queues.values():
            with suppress(ResourceExistsError):
                await queue.create_queue()

    async def send(self, lane: Lane, ticket: Ticket, hidden_for: float) -> Receipt:
        sent = await self._queues[lane].send_message(
            ticket.model_dump_json(), visibility_timeout=math.ceil(hidden_for), time_to_live=NEVER_EXPIRES
        )
        return (sent.id, str(sent.pop_receipt))

    async def receive(self, lane: Lane, limit: int, lease: float) -> list[tuple[Ticket, int, Receipt]]:
        """One request's worth of tickets, each with its dequeue count."""
        count = min(limit, MOST_AT_ONCE)
        messages = self._queues[lane].receive_messages(
            messages_per_page=count, max_messages=count, visibility_timeout=math.ceil(lease)
        )
        async for page in messages.by_page():
            return [
                (Ticket.model_validate_json(m.content), m.dequeue_count or 1, (m.id, str(m.pop_receipt)))
                async for m in page
            ]
        return []

    async def hide(self, lane: Lane, receipt: Receipt, seconds: float) -> Receipt | None:
        """The next receipt, or None if the ticket has passed to someone else."""
        try:
            updated = await self._queues[lane].update_message(
                receipt[0], receipt[1], visibility_timeout=math.ceil(seconds)
            )
        except HttpResponseError as error:
            if getattr(error, "error_code", None) in TAKEN:
                return None
            raise
        return (receipt[0], str(updated.pop_receipt))

    async def delete(self, lane: Lane, receipt: Receipt) -> None:
        try:
            await self._queues[lane].delete_message(receipt[0], receipt[1])
        except HttpResponseError as error:
            if getattr(error, "error_code", None) not in TAKEN:
                raise

    async def count(self, lanes: Sequence[Lane] = LANES) -> int:
        return sum(
            [
                (await self._queues[lane].get_queue_properties()).approximate_message_count or 0
                for lane in lanes
            ]
        )

    async def clear(self) -> None:
        for queue in self._queues.values():
            await queue.clear_messages()

    async def close(self) -> None:
        await self._service.close()
