import asyncio
from dataclasses import replace

import pytest

from bot.worker import Worker, WorkerSettings
from store.contract import Unavailable
from store.dead_letters import DeadLetters
from store.jobs import Job, JobHandler, JobKind, Later
from tests.support.waiting import eventually

KIND = JobKind("test", "records", attempts=3)


async def add_job(store, clock, kind=KIND):
    await store.commit("p", [], [Job(kind=kind.name, lane=kind.lane, partition="p", due=clock())])


async def run_until(worker, clock, done):
    async def step():
        await worker.drain()
        clock.advance(seconds=0.5)
        return await done()

    return await eventually(step)


async def test_a_failing_job_backs_off_dies_visibly_and_can_be_retried(store, clock):
    times, told = [], []

    async def run(job):
        times.append(clock())
        if len(times) <= 3:
            raise RuntimeError("refused with password=hunter2hunter2")

    async def on_dead(job, error):
        told.append(error)

    worker = Worker(store, [JobHandler(KIND, run, on_dead)], WorkerSettings(first_retry_seconds=4), clock)
    dead_letters = DeadLetters(store)
    await add_job(store, clock)
    [dead] = await run_until(worker, clock, dead_letters.page)

    assert (times[1] - times[0]).total_seconds() >= 3
    assert (times[2] - times[1]).total_seconds() >= 6
    assert (dead.attempts, told) == (3, [dead.error])
    assert "refused" in dead.error
    assert "hunter2" not in dead.error

    await dead_letters.retry(dead.job.id, clock())
    await worker.drain()
    assert (len(times), await dead_letters.page(), await store.backlog()) == (4, [], 0)


@pytest.mark.parametrize("reason", [Later(0), Unavailable("the store is busy")])
async def test_neither_waiting_nor_a_store_outage_kills_a_job(store, clock, reason):
    calls = []

    async def run(job):
        calls.append(job)
        if len(calls) < 6:
            raise reason

    await add_job(store, clock)

    async def done():
        return len(calls) == 6

    settings = WorkerSettings(first_retry_seconds=0.1)
    await run_until(Worker(store, [JobHandler(KIND, run)], settings, clock), clock, done)
    assert await DeadLetters(store).page() == []


async def test_a_job_of_a_later_release_waits_whole_for_a_worker_that_knows_it(store, clock):
    seen = []

    async def run(job):
        seen.append(job)

    async def done():
        return seen

    job = Job(kind=KIND.name, lane=KIND.lane, partition="p", due=clock(), added_later=7)
    await store.commit("p", [], [job])
    older = Worker(store, [], WorkerSettings(), clock)
    for _ in range(KIND.attempts + 1):
        await older.drain()
        clock.advance(minutes=2)
    assert await DeadLetters(store).page() == []

    await run_until(Worker(store, [JobHandler(KIND, run)], WorkerSettings(), clock), clock, done)
    assert [one.added_later for one in seen] == [7]


async def test_a_long_job_keeps_its_lease(open_replica, clock):
    store, rival = await open_replica(lease_seconds=2), await open_replica()
    stolen = []

    async def run(job):
        for _ in range(6):
            await asyncio.sleep(0.5)
            stolen.extend(await rival.claim("records", 1))

    await add_job(store, clock)
    await Worker(store, [JobHandler(KIND, run)], WorkerSettings(), clock).drain()
    assert (stolen, await store.backlog()) == ([], 0)


async def test_a_stuck_lane_holds_up_no_other_and_stopping_hands_its_job_back(store, clock):
    slow, started, done = JobKind("slow", "models"), asyncio.Event(), asyncio.Event()

    async def hang(job):
        started.set()
        await asyncio.Event().wait()

    async def quick(job):
        done.set()

    settings = WorkerSettings(model_concurrency=1, drain_seconds=0.2)
    worker = Worker(store, [JobHandler(slow, hang), JobHandler(KIND, quick)], settings, clock)
    worker.start()
    await add_job(store, clock, slow)
    await eventually(started.is_set)
    await add_job(store, clock)
    await eventually(done.is_set)
    await worker.stop()
    [lease] = await eventually(lambda: store.claim("models", 1))
    assert lease.attempt == 1


async def test_a_store_outage_leaves_half_of_the_attempts_for_other_failures(store, clock):
    kind, calls = replace(KIND, attempts=8), []
    reasons = [Unavailable("down")] * 8 + [RuntimeError("a bug")] * 3

    async def run(job):
        calls.append(job)
        if reasons:
            raise reasons.pop(0)

    await add_job(store, clock)

    async def done():
        return len(calls) == 12

    settings = WorkerSettings(first_retry_seconds=0.01, longest_retry_seconds=0.01)
    await run_until(Worker(store, [JobHandler(kind, run)], settings, clock), clock, done)
    assert await DeadLetters(store).page() == []
