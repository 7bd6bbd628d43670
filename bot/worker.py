"""Runs jobs: leases, retries with back-off, due times and dead letters."""

import asyncio
import random
import time
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from datetime import timedelta

import structlog
from opentelemetry.trace import SpanKind, StatusCode
from pydantic import Field

from bot.tracing import Tracing, TracingSettings
from clients import metrics
from clients.failures import CallFailed
from domain.base import Section, shorten
from domain.clock import Clock
from domain.redaction import redact
from store.contract import Lease, Store, Unavailable
from store.dead_letters import DeadJob, DeadLetters
from store.jobs import LANES, GiveUp, Job, JobHandler, Lane, Later

log = structlog.get_logger()

LOOKS_PER_SECOND = 40
"""For each kind and priority of job, and each kind of record."""
UNKNOWN_KIND_SECONDS = 60
LONGEST_WAIT_SECONDS = 900
"""However long a `Retry-After` asks for."""


class WorkerSettings(Section):
    concurrency: int = Field(16, ge=1, description="Jobs at once in each lane but the models'.")
    model_concurrency: int = Field(8, ge=1, description="Investigations and model calls at once.")
    poll_seconds: float = Field(0.5, gt=0, description="How often an idle lane looks for due jobs.")
    first_retry_seconds: float = Field(1, gt=0, description="The first back-off; it doubles each time.")
    longest_retry_seconds: float = Field(300, gt=0, description="The longest back-off.")
    max_backlog: int = Field(
        20_000, ge=1, description="Past this many waiting jobs, new work gets 503, but for urgent alerts."
    )
    drain_seconds: float = Field(20, ge=0, description="How long running jobs may take at shut-down.")


class Worker:
    def __init__(
        self,
        store: Store,
        handlers: Iterable[JobHandler],
        settings: WorkerSettings,
        clock: Clock,
        tracing: Tracing | None = None,
        jitter: random.Random | None = None,
    ) -> None:
        self._store = store
        self.handlers = tuple(handlers)
        self._handlers = {handler.kind.name: handler for handler in self.handlers}
        self._settings = settings
        self._clock = clock
        self._tracing = tracing or Tracing(TracingSettings(), AsyncExitStack())
        self._jitter = jitter or random.Random()
        self._running: dict[Lane, set[asyncio.Task[None]]] = {lane: set() for lane in LANES}
        self._wake = {lane: asyncio.Event() for lane in LANES}
        self._claiming = {lane: asyncio.Lock() for lane in LANES}
        self._pollers: list[asyncio.Task[None]] = []
        self._stopping = False
        self._turns: dict[tuple[str, int, str], float] = {}
        self._last_turn_at = 0.0

    def start(self) -> None:
        self._pollers = [asyncio.create_task(self._poll(lane)) for lane in LANES]

    async def stop(self) -> None:
        """Takes no more jobs, lets running ones end, and hands back those that take too long."""
        self._stopping = True
        for wake in self._wake.values():
            wake.set()
        await asyncio.gather(*self._pollers)
        if running := self._all_running():
            _, slow = await asyncio.wait(running, timeout=self._settings.drain_seconds)
            for task in slow:
                task.cancel()
            await asyncio.gather(*slow, return_exceptions=True)

    async def drain(self) -> None:
        """Returns when no job is running or due."""
        while True:
            running = self._all_running()
            started = sum([await self._fill(lane) for lane in LANES])
            if not (started or running or self._all_running()):
                return
            if running := self._all_running():
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    def _all_running(self) -> set[asyncio.Task[None]]:
        return {task for lane in self._running.values() for task in lane if not task.done()}

    def wake_for(self, jobs: Sequence[Job]) -> None:
        """Starts these newly stored jobs when they are due, without waiting for the next poll."""
        for job in jobs:
            wait = (job.due - self._clock()).total_seconds()
            if wait < self._settings.poll_seconds:
                asyncio.get_running_loop().call_later(max(wait, 0), self._wake[job.lane].set)

    async def _poll(self, lane: Lane) -> None:
        while not self._stopping:
            self._wake[lane].clear()
            try:
                if await self._fill(lane):
                    continue
            except Exception as error:
                log.warning("cannot claim jobs", lane=lane, error=str(error))
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.poll_seconds):
                    await self._wake[lane].wait()

    async def _fill(self, lane: Lane) -> int:
        running = self._running[lane]
        most = self._settings.model_concurrency if lane == "models" else self._settings.concurrency

        def ended(task: asyncio.Task[None]) -> None:
            if len(running) >= most:
                self._wake[lane].set()
            running.discard(task)

        async with self._claiming[lane]:
            leases = await self._store.claim(lane, most - len(running)) if len(running) < most else []
            for lease in leases:
                task = asyncio.create_task(self._attempt(lease))
                running.add(task)
                task.add_done_callback(ended)
        return len(leases)

    async def _attempt(self, lease: Lease) -> None:
        job = lease.job
        job.retried = lease.attempt > 1
        structlog.contextvars.bind_contextvars(job=job.kind, record=job.record_id, attempt=lease.attempt)
        started = time.perf_counter()
        with self._tracing.span(job.kind, SpanKind.CONSUMER, job.trace) as span:
            try:
                outcome = await self._run_and_settle(lease)
            except Exception as error:
                outcome = "lost"
                log.warning("job left to its lease's time-out", error=str(error))
            span.set_attributes({"pawl.record": job.record_id, "pawl.outcome": outcome})
            span.set_status(StatusCode.ERROR if outcome in ("failed", "dead") else StatusCode.UNSET)
        metrics.JOBS.labels(job.kind, outcome).observe(time.perf_counter() - started)
        if outcome == "done":
            metrics.JOB_DELAY.labels(job.lane).observe((self._clock() - job.due).total_seconds())

    async def _run_and_settle(self, lease: Lease) -> str:
        try:
            if not await self._run_while_leased(lease):
                return "lost"
        except Later as later:
            await self._postpone(lease, max(later.seconds, self._turn(lease.job)), lease.attempt - 1)
            return "later"
        except asyncio.CancelledError:
            await self._postpone(lease, 0, lease.attempt - 1)
            raise
        except Exception as error:
            return await self._failed(lease, error)
        await self._store.finish(lease)
        return "done"

    def _turn(self, job: Job) -> float:
        """Seconds until a waiting job may look again, so that thousands of them cannot eat the processor."""
        now, line = self._clock().timestamp(), (job.kind, job.priority, job.record_kind)
        if now < self._last_turn_at:  # the clock has stepped back
            self._turns.clear()
        self._last_turn_at = now
        self._turns[line] = max(self._turns.get(line, 0), now) + 1 / LOOKS_PER_SECOND
        return self._turns[line] - now

    async def _run_while_leased(self, lease: Lease) -> bool:
        """False if the lease was lost, in which case the job was stopped and is someone else's."""
        handler = self._handlers.get(lease.job.kind)
        if handler is None:
            log.warning("this release has no such job, so it waits for one that has")
            raise Later(UNKNOWN_KIND_SECONDS)
        if lease.attempt > handler.kind.attempts:
            raise GiveUp("its workers kept stopping while it ran")
        work = asyncio.ensure_future(handler.run(lease.job))
        try:
            while not (await asyncio.wait([work], timeout=self._store.lease_seconds / 3))[0]:
                with suppress(Unavailable):
                    if not await self._store.extend(lease):
                        log.warning("lease lost")
                        return False
            work.result()
            return True
        finally:
            work.cancel()

    async def _failed(self, lease: Lease, error: Exception) -> str:
        handler = self._handlers.get(lease.job.kind)
        reason = shorten(redact(str(error) or type(error).__name__), 500)
        failure = error.failure if isinstance(error, CallFailed) else None
        hopeless = isinstance(error, GiveUp) or (failure is not None and failure.advice == "give up")
        used = lease.attempt
        if handler and isinstance(error, Unavailable) and used > handler.kind.attempts // 2:
            used -= 1  # An outage is no fault of the job's. Its first attempts count only so that waits grow.
        if handler and used < handler.kind.attempts and not hopeless:
            ceiling = self._settings.first_retry_seconds * 2 ** (lease.attempt - 1)
            wait = min(ceiling, self._settings.longest_retry_seconds) * self._jitter.uniform(0.75, 1)
            wait = max(wait, min(failure.wait_seconds if failure else 0, LONGEST_WAIT_SECONDS))
            log.warning("job failed", error=reason, type=type(error).__name__, retry_in=round(wait, 1))
            await self._postpone(lease, wait, used)
            return "failed"
        log.error("job is dead", error=reason, id=lease.job.id, exc_info=error)
        dead = DeadJob(job=lease.job, attempts=lease.attempt, error=reason, died_at=self._clock())
        await DeadLetters(self._store).add(dead)
        if handler and handler.on_dead:
            try:
                await handler.on_dead(lease.job, reason)
            except Unavailable:
                raise
            except Exception:
                log.exception("the record could not be told of its dead job")
        await self._store.finish(lease)
        return "dead"

    async def _postpone(self, lease: Lease, seconds: float, attempts_used: int) -> None:
        await self._store.postpone(lease, self._clock() + timedelta(seconds=seconds), attempts_used)
