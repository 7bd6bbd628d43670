"""`pawl migrate`, from SQLite to Azurite."""

import asyncio
import re
import sqlite3
from contextlib import closing
from datetime import timedelta
from functools import partial
from random import Random

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from store.blobs import get_blob, put_blob
from store.contract import FORMAT, MAX_COMMIT_BYTES, MAX_COMMIT_ROWS, Unavailable, Write
from store.jobs import Job
from store.migrate import NotMigrated, Totals, migrate
from store.settings import StoreSettings, open_store
from store.sqlite import SqliteStore
from tests.support.command_line import command, new_azure_store
from tests.support.shop import investigated

SMALL = Totals(rows=MAX_COMMIT_ROWS + 1, jobs=2)


@pytest.fixture
def azure(azurite_connection):
    return new_azure_store(azurite_connection)


@pytest.fixture
async def target(azure, clock):
    store = await open_store(StoreSettings(**azure), clock)
    yield store
    await store.close()


@pytest.fixture
def pawl_migrate(tmp_path, azure):
    return partial(command, tmp_path, azure, "migrate", "--from")


@pytest.fixture
async def source(tmp_path, clock):
    """More rows than one commit takes, a job that has failed three times, and a timer."""
    store = SqliteStore(tmp_path / "small.db", clock)
    for number in range(SMALL.rows):
        await store.commit("a:é/#?", [Write(f"row/{number}", b"x" * 200)])
    job = partial(Job, lane="calls", partition="a:1")
    await store.commit(
        "a:1", [], [job(kind="due", due=clock()), job(kind="timer", due=clock() + timedelta(9))]
    )
    [lease] = await store.claim("calls", 5)
    await store.postpone(lease, clock(), 3)
    await store.close()
    return tmp_path / "small.db"


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


async def held(store):
    return [item async for item in store.contents()]


async def test_the_bot_carries_on_from_the_copy(start, clock, tmp_path, azure, receiver, pawl_migrate):
    classes = {"irreversible": {"deadline_minutes": 30}}
    ops = {"workflows": {"ops": {"outcome_webhook": receiver.settings, "classes": classes}}}
    pawl, incident = await investigated(start, clock, tmp_path, **ops)
    large = Random(1).randbytes(MAX_COMMIT_BYTES).hex()
    reference = await put_blob(pawl.records.store, f"incident:{incident}", large)
    ask = {"title": "Fail over", "workflow": "ops", "action_class": "irreversible"}
    once = {"headers": {"Idempotency-Key": "k"}}
    await pawl.post("/v1/escalations", ask, **once)
    await pawl.post("/v1/escalations", ask)
    await pawl.settle()
    await pawl.click("approver-1", "APR-1", "approve")
    await pawl.settle()
    paths = [f"/v1/incidents/{incident}", "/v1/incidents", "/v1/approvals/APR-1", "/v1/approvals"]
    before = [await pawl.get(path) for path in paths]
    await pawl.stop()
    original = (tmp_path / "pawl.db").read_bytes()

    done = await pawl_migrate("pawl.db")
    assert (done.returncode, "read back and compared" in done.stdout) == (0, True), done.stderr
    assert (tmp_path / "pawl.db").read_bytes() == original

    pawl = await start(install=False, store=azure, telemetry={"folder": tmp_path / "telemetry"}, **ops)
    assert [await pawl.get(path) for path in paths] == before
    assert await get_blob(pawl.records.store, f"incident:{incident}", reference) == large
    assert (await pawl.post("/v1/escalations", ask, **once)).json["id"] == "APR-1"
    assert await pawl.alert("another", severity=3) == "INC-2"

    await pawl.click("approver-2", "APR-1", "approve")
    await pawl.until(lambda: receiver.done)
    await pawl.skip(minutes=11)
    await pawl.until(lambda: any("Reminder" in text for text in pawl.replies("APR-2")))
    await pawl.skip(minutes=20)
    await pawl.until(lambda: len(receiver.done) == 2 and "Expired" in pawl.shown("APR-2"))
    assert [outcome["state"] for outcome in receiver.done.values()] == ["approved", "expired"]
    await pawl.stop()

    again = await pawl_migrate("pawl.db")
    assert (again.returncode, "holds other data, so nothing was copied" in again.stderr) == (1, True)


async def test_a_job_keeps_its_due_time_and_attempts_and_a_second_run_adds_nothing(source, target):
    assert [await migrate(source, target) for _ in range(2)] == [SMALL, SMALL]
    assert await target.backlog() == SMALL.jobs
    assert [(one.job.kind, one.attempt) for one in await target.claim("calls", 5)] == [("due", 4)]


async def test_a_target_with_other_data_is_left_alone(source, target, pawl_migrate):
    await target.commit("incident:INC-1", [Write("record", b"{}")])
    before = await held(target)
    done = await pawl_migrate(source)
    assert done.returncode == 1
    assert all(text in done.stderr for text in ("nothing was copied", "incident:INC-1", "store.name"))
    assert await held(target) == before


async def test_a_copy_that_was_damaged_later_is_reported(source, target, pawl_migrate):
    await migrate(source, target)
    await target.commit("a:é/#?", [Write("row/7", b"y")])
    done = await pawl_migrate(source)
    assert (done.returncode, "the row row/7 of a:é/#? is not as in the source" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("damage", "said"),
    [(lambda writes: writes[1:], "incomplete"), (lambda writes: [Write(writes[0].key, b"y")], "is wrong")],
    ids=["lost", "altered"],
)
async def test_a_row_damaged_on_the_way_is_reported(source, target, monkeypatch, damage, said):
    commit = target.commit
    monkeypatch.setattr(target, "commit", lambda partition, writes: commit(partition, damage(writes)))
    with pytest.raises(NotMigrated, match=said):
        await migrate(source, target)


@pytest.mark.parametrize("step", ["commit", "adopt"])
async def test_an_interrupted_copy_is_finished_by_the_next_run(source, target, monkeypatch, step):
    works, calls = getattr(target, step), []

    async def only_once(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            raise Unavailable("down")
        await works(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(target, step, only_once)
        with pytest.raises(Unavailable):
            await migrate(source, target)
    assert await migrate(source, target) == SMALL
    assert await target.backlog() == SMALL.jobs


async def test_a_source_that_changes_meanwhile_is_reported(source, target, monkeypatch):
    adopt = target.adopt

    async def while_a_bot_writes(*job):
        change(source, "UPDATE jobs SET attempts = attempts + 1")
        await adopt(*job)

    monkeypatch.setattr(target, "adopt", while_a_bot_writes)
    with pytest.raises(NotMigrated, match="Stop the bot"):
        await migrate(source, target)


def zero_the_last_page(path):
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda path: path.unlink(), "there is no file"),
        (lambda path: path.write_text("[teams]\n" * 100), "cannot be read as a Pawl store"),
        (lambda path: change(path, "DROP TABLE jobs"), "cannot be read as a Pawl store"),
        (zero_the_last_page, "cannot be read as a Pawl store"),
        (lambda path: change(path, "UPDATE jobs SET body = '{'"), "cannot be read as a Pawl store"),
        (lambda path: change(path, f"UPDATE jobs SET format = {FORMAT + 1}"), "upgrade Pawl"),
    ],
    ids=["missing", "text", "another database", "torn", "torn job", "newer"],
)
async def test_nothing_is_copied_from_a_bad_source(source, target, pawl_migrate, spoil, said):
    spoil(source)
    done = await pawl_migrate(source)
    [line] = done.stderr.splitlines()
    assert (done.returncode > 0, said in line) == (True, True), line
    assert await held(target) == []


async def test_the_settings_must_name_an_azure_store(source, tmp_path):
    done = await command(tmp_path, {"path": "other.db"}, "migrate", "--from", source)
    assert (done.returncode, "set store.account" in done.stderr) == (2, True)


async def test_a_scan_outlasts_a_page_that_fails_and_one_that_is_slow(source, target, azure, clock):
    await migrate(source, target)
    table = re.search(r"TableEndpoint=(http://[^/]+)", azure["connection_string"])[1]
    faults = ["slow", "fail"]

    async def relay(request):
        fault = faults.pop() if request.method == "GET" and faults else None
        if fault == "fail":
            return web.Response(status=500)
        await asyncio.sleep(2.5 if fault else 0)
        url, body = URL(table + request.raw_path, encoded=True), await request.read()
        async with aiohttp.request(request.method, url, headers=request.headers, data=body or None) as answer:
            kept = {name: value for name, value in answer.headers.items() if name != "Transfer-Encoding"}
            return web.Response(status=answer.status, headers=kept, body=await answer.read())

    async with RawTestServer(relay) as server:
        relayed = azure["connection_string"].replace(table, f"http://127.0.0.1:{server.port}")
        settings = StoreSettings(**azure | {"connection_string": relayed, "timeout_seconds": 2})
        store = await open_store(settings, clock)
        try:
            assert (await migrate(source, store), faults) == (SMALL, [])
        finally:
            await store.close()
