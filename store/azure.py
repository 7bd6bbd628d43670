"""The store for several replicas: rows in Table Storage, jobs handed out by Storage Queues.

A job is a row, committed with its record. Its ticket is queued, hidden, *before* that commit and
shown after it. A crash in between loses nothing, because the ticket shows itself when its time-out
ends, so nobody has to scan the table for jobs that were never relayed.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, HttpResponseError, ResourceExistsError, ResourceNotFoundError
from azure.data.tables import TableEntity, UpdateMode
from azure.data.tables.aio import TableClient

from domain.clock import Clock
from store.azure_queue import Receipt, Ticket, Tickets
from store.azure_rows import PAST_EVERY_KEY, decode_key, encode_key, read_value, value_properties
from store.contract import ABSENT, Conflict, Lease, Row, Unavailable, Write, check_format, check_limits
from store.jobs import LANES, Job, Lane

ROW, JOB = "r", "j"
LARGEST_PAGE = 1000
SCAN: dict[str, Any] = {"read_timeout": 35, "retry_total": 3}
"""Azure may take 30 s over one page of a scan. Unlike a commit, a page is safe to ask for again."""
CONFLICTS = ("EntityAlreadyExists", "UpdateConditionNotSatisfied", "ResourceNotFound", "EntityNotFound")
ORPHAN_AFTER = timedelta(minutes=10)
"""A ticket with no row is kept this long, in case its commit is still on the way."""


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (AzureError, TimeoutError) as error:
        cause = getattr(error, "error_code", None) or type(error).__name__
        raise Unavailable(f"Azure Storage: {getattr(cause, 'value', cause)}") from error


def _row(entity: TableEntity) -> Row:
    return Row(
        decode_key(entity["RowKey"].removeprefix(ROW)), read_value(entity), str(entity.metadata["etag"])
    )


def _operations(partition: str, write: Write) -> tuple[Any, ...]:
    keys = {"PartitionKey": encode_key(partition), "RowKey": ROW + encode_key(write.key)}
    unchanged = {"etag": write.expect, "match_condition": MatchConditions.IfNotModified}
    if write.value is None:
        return ("delete", keys, unchanged)
    entity = keys | value_properties(write.value)
    if write.expect is None:
        return ("upsert", entity, {"mode": UpdateMode.REPLACE})
    if write.expect == ABSENT:
        return ("create", entity)
    return ("update", entity, {"mode": UpdateMode.REPLACE, **unchanged})


def _job_keys(partition: str, job_id: str) -> tuple[str, str]:
    return encode_key(partition), JOB + encode_key(job_id)


def _job_entity(job: Job) -> dict[str, Any]:
    partition, key = _job_keys(job.partition, job.id)
    return {"PartitionKey": partition, "RowKey": key, **value_properties(job.model_dump_json().encode())}


class AzureStore:
    def __init__(
        self,
        table: TableClient,
        tickets: Tickets,
        clock: Clock,
        lease_seconds: float = 15,
        longest_hide_seconds: float = 24 * 3600,
    ) -> None:
        self.lease_seconds = lease_seconds
        self.on_jobs: Callable[[Sequence[Job]], None] = lambda jobs: None
        self._table = table
        self._tickets = tickets
        self._clock = clock
        self._longest_hide = longest_hide_seconds

    async def create(self) -> None:
        with _outages():
            with suppress(ResourceExistsError):
                await self._table.create_table()
            await self._tickets.create()

    async def get(self, partition: str, key: str) -> Row | None:
        entity = await self._entity(encode_key(partition), ROW + encode_key(key))
        return None if entity is None else _row(entity)

    async def rows(self, partition: str, prefix: str = "", after: str = "", limit: int = 100) -> list[Row]:
        start = ROW + encode_key(prefix)
        bounds = {"after": ROW + encode_key(after), "start": start, "end": start + PAST_EVERY_KEY}
        found: list[Row] = []
        with _outages():
            async for entity in self._table.query_entities(
                "PartitionKey eq @partition and RowKey gt @after and RowKey ge @start and RowKey lt @end",
                parameters={"partition": encode_key(partition), **bounds},
                results_per_page=min(limit, LARGEST_PAGE),
            ):
                found.append(_row(entity))
                if len(found) == limit:
                    break
        return found

    async def commit(self, partition: str, writes: Sequence[Write], jobs: Sequence[Job] = ()) -> None:
        check_limits(partition, writes, jobs)
        now = self._clock()
        with _outages():
            receipts = await asyncio.gather(
                *(self._tickets.send(job.lane, Ticket.of(job, now), self._guarded(job)) for job in jobs)
            )
            held = list(zip(jobs, receipts, strict=True))
            try:
                await self._transact(partition, writes, jobs)
            except Conflict:
                with suppress(AzureError):
                    await asyncio.gather(*(self._tickets.delete(job.lane, receipt) for job, receipt in held))
                raise
        # The commit stands even if this fails: the tickets then show themselves a little later.
        await asyncio.gather(*(self._show(job, receipt) for job, receipt in held), return_exceptions=True)
        if jobs:
            self.on_jobs(jobs)

    async def claim(self, lane: Lane, limit: int) -> list[Lease]:
        with _outages():
            received = await self._tickets.receive(lane, limit, self.lease_seconds)
        # One row that cannot be read must not cost the others an attempt and a lease's wait.
        found = await asyncio.gather(*(self._redeem(lane, *one) for one in received), return_exceptions=True)
        leases = [one for one in found if isinstance(one, Lease)]
        if not leases and (errors := [one for one in found if isinstance(one, BaseException)]):
            with _outages():
                raise errors[0]
        return sorted(leases, key=lambda lease: lease.job.priority)

    async def extend(self, lease: Lease) -> bool:
        with _outages():
            receipt = await self._tickets.hide(lease.job.lane, lease.receipt, self.lease_seconds)
        lease.receipt = receipt or lease.receipt
        return receipt is not None

    async def finish(self, lease: Lease) -> None:
        with _outages():
            await self._table.delete_entity(*_job_keys(lease.job.partition, lease.job.id))
            await self._tickets.delete(lease.job.lane, lease.receipt)

    async def postpone(self, lease: Lease, due: datetime, attempts_used: int) -> None:
        ticket = Ticket.of(lease.job, self._clock(), due, attempts_used)
        with _outages():
            await self._replace(lease.job.lane, lease.receipt, ticket)

    async def backlog(self, lanes: Sequence[Lane] = LANES) -> int:
        """Storage Queues count hidden messages too, so this includes timers. It is never too low."""
        with _outages():
            return await self._tickets.count(lanes)

    async def queued(self, lane: Lane) -> int:
        return await self.backlog([lane])

    async def close(self) -> None:
        await self._table.close()
        await self._tickets.close()

    async def contents(self, jobs_only: bool = False) -> AsyncIterator[tuple[str, Row | Job]]:
        """Every row and job, with its partition. It scans the table, which the bot itself never does."""
        with _outages():
            async for entity in self._table.query_entities(f"RowKey lt '{ROW}'" if jobs_only else "", **SCAN):
                is_job = entity["RowKey"].startswith(JOB)
                item = Job.model_validate_json(read_value(entity)) if is_job else _row(entity)
                yield decode_key(entity["PartitionKey"]), item

    async def adopt(self, job: Job, due: datetime, attempts_used: int) -> None:
        """Takes a job over from another store, as it stood there. No worker may be running."""
        with _outages():
            await self._transact(job.partition, [], [job])
            await self._tickets.send(
                job.lane, Ticket.of(job, self._clock(), due, attempts_used), self._wait(due)
            )

    async def clear_queues(self) -> None:
        with _outages():
            await self._tickets.clear()

    async def _entity(self, partition: str, key: str) -> TableEntity | None:
        with _outages():
            try:
                return await self._table.get_entity(partition, key)
            except ResourceNotFoundError as error:
                if getattr(error, "error_code", None) == "TableNotFound":
                    raise
                return None

    async def _transact(self, partition: str, writes: Sequence[Write], jobs: Sequence[Job]) -> None:
        operations = [_operations(partition, write) for write in await self._pin_deletes(partition, writes)]
        operations += [("upsert", _job_entity(job), {"mode": UpdateMode.REPLACE}) for job in jobs]
        try:
            if operations:
                await self._table.submit_transaction(operations)
        except HttpResponseError as error:
            if getattr(error, "error_code", None) in CONFLICTS:
                raise Conflict(partition) from error
            raise

    async def _pin_deletes(self, partition: str, writes: Sequence[Write]) -> list[Write]:
        """A transaction fails on deleting a missing row, so a delete without a version looks first."""
        loose = [write for write in writes if write.value is None and not write.expect]
        pinned = [write for write in writes if write not in loose]
        found = await asyncio.gather(*(self.get(partition, write.key) for write in loose))
        for write, row in zip(loose, found, strict=True):
            if row and write.expect == ABSENT:
                raise Conflict(partition)
            if row:
                pinned.append(Write(write.key, None, row.version))
        return pinned

    def _wait(self, due: datetime) -> float:
        return min(max((due - self._clock()).total_seconds(), 0), self._longest_hide)

    def _guarded(self, job: Job) -> float:
        return max(self._wait(job.due), self.lease_seconds)

    async def _show(self, job: Job, receipt: Receipt) -> None:
        wait = self._wait(job.due)
        if wait < self.lease_seconds:
            await self._tickets.hide(job.lane, receipt, wait)

    async def _replace(self, lane: Lane, receipt: Receipt, ticket: Ticket) -> None:
        """A new ticket starts a new dequeue count, which then counts only attempts that crashed."""
        await self._tickets.send(lane, ticket, self._wait(ticket.due))
        await self._tickets.delete(lane, receipt)

    async def _redeem(self, lane: Lane, ticket: Ticket, dequeues: int, receipt: Receipt) -> Lease | None:
        check_format(ticket.format)
        # A ticket from the future means that the clock has stepped back. The queue's own has not.
        if ticket.due > self._clock() and not (lane == "cards" and ticket.issued_at > self._clock()):
            await self._replace(lane, receipt, ticket)
            return None
        entity = await self._entity(*_job_keys(ticket.partition, ticket.job))
        if entity is not None:
            return Lease(
                Job.model_validate_json(read_value(entity)), ticket.attempts_used + dequeues, receipt
            )
        if self._clock() - ticket.issued_at > ORPHAN_AFTER:
            await self._tickets.delete(lane, receipt)
        return None
