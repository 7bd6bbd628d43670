"""The store, and what only it knows: waiting cards, dead jobs and channels."""

import os
from functools import partial
from uuid import uuid4

from bot.doctor.check import Bench, Check, Doubt, Fault, Finding, identity
from bot.doctor.teams import channel_checks
from bot.wiring.core import open_records
from pipelines.channels import Channels
from store.contract import ABSENT, Conflict, Write
from store.dead_letters import DeadLetters
from store.jobs import LANES, Job
from store.probe import probe_write
from store.records import Records
from store.settings import StoreSettings

PARTITION = "doctor"
DEAD_COUNTED = 100
FEW_CARDS = 10
WAITING = "Outside a storm, see to the channels and the bot's token, and check that `pawl serve` is running."


async def storage_findings(bench: Bench) -> list[Finding]:
    settings, opened = bench.settings.store, list[Records]()

    async def open_and_write() -> str:
        on_azure = settings.account or settings.connection_string
        if not (on_azure or settings.path.exists()):
            # Made here, the file might belong to another user than the bot's.
            folder = next(parent for parent in settings.path.absolute().parents if parent.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise Fault(f"{settings.path} cannot be created.")
            raise Doubt(f"There is no store at {settings.path} yet.", "Run `pawl serve`, which creates it.")
        records = await open_records(settings, bench.edges.clock, bench.identities, bench.stack)
        await _write(records)
        opened.append(records)
        return f"Wrote, read and deleted a row in {'Azure Storage' if on_azure else settings.path}."

    first = await bench.run(Check("store", open_and_write, _fix(settings)))
    if not opened:
        return [
            first,
            Finding("channel", "warn", "Not checked without the store.", "See to the store first."),
        ]
    [records] = opened
    checks = [
        Check("queues", partial(_queue, records), _fix(settings)),
        Check("waiting cards", partial(_waiting_cards, records), WAITING),
        Check("dead jobs", partial(_dead_jobs, records), _fix(settings)),
        *channel_checks(bench.settings.teams, records),
    ]
    return [first, *[await bench.run(check) for check in checks]]


def _fix(settings: StoreSettings) -> str:
    if settings.account:
        return (
            f"Give {identity(settings.client_id)} the roles Storage Table Data Contributor and Storage Queue "
            f"Data Contributor on {settings.account}, and check its firewall. New roles take some minutes."
        )
    if settings.connection_string:
        return "Check store.connection_string, and that its table and queue services are running."
    return "Set store.path to a SQLite file of Pawl's, in a writable folder on a disk with room."


async def _write(records: Records) -> None:
    store, key = records.store, uuid4().hex
    await probe_write(store)
    await store.commit(PARTITION, [Write(key, b"probe", ABSENT)])
    row = await store.get(PARTITION, key)
    await store.commit(PARTITION, [Write(key, None)])
    if row is None or row.value != b"probe":
        raise Fault("A row that was just written could not be read back.")


async def _queue(records: Records) -> str:
    """A commit that is bound to conflict sends each queue a hidden message and takes it back.

    So no worker meets these jobs, and no real job is taken from a worker.
    """
    store, key, now = records.store, uuid4().hex, records.clock()
    jobs = [Job(kind="doctor", lane=lane, partition=PARTITION, due=now) for lane in LANES]
    await store.commit(PARTITION, [Write(key, b"probe")])
    try:
        await store.commit(PARTITION, [Write(key, b"again", ABSENT)], jobs)
    except Conflict:
        return f"Each takes jobs, and a stale write is refused. Jobs waiting: {await store.backlog():,}."
    finally:
        await store.commit(PARTITION, [Write(key, None)])
    raise Fault("The store took a stale write.", "Use SQLite or Azure Storage itself, with no proxy between.")


async def _waiting_cards(records: Records) -> str:
    waiting = await records.store.queued("cards")
    said = f"Cards, edits and replies that Teams does not have yet: {waiting:,}."
    if waiting > FEW_CARDS or (waiting and (await Channels(records).directory()).choose() is None):
        raise Doubt(said)
    return said


async def _dead_jobs(records: Records) -> str:
    if dead := await DeadLetters(records.store).page(DEAD_COUNTED):
        count = f"{len(dead)} or more" if len(dead) == DEAD_COUNTED else len(dead)
        raise Doubt(
            f"Given up: {count} ({', '.join(sorted({one.job.kind for one in dead}))}).",
            "`pawl dead-jobs` says why, and retries them once the cause is mended.",
        )
    return "None."
