"""`pawl backup` and `pawl restore`, each kind of store into the other."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import chdir, closing
from datetime import timedelta
from random import Random

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.demo.channel import APP_ID, TENANT_ID
from bot.demo.receiver import Receiver
from bot.demo.run import start_demo
from domain.workflow import ALL
from pipelines.switches import Switches
from store.azure import AzureStore
from store.backup import totals_in
from store.blobs import get_blob, put_blob
from store.contract import FORMAT, MAX_COMMIT_BYTES, Unavailable, Write
from store.jobs import Job
from store.migrate import Totals
from store.records import Records
from store.settings import StoreSettings, open_store
from store.sqlite import SqliteStore
from tests.support.command_line import new_azure_store
from tests.support.running import buttons_of, text_of
from tests.support.waiting import eventually

KEY = "ab" * 32
ASK = {"title": "Fail over", "workflow": "ops", "action_class": "irreversible"}


@pytest.fixture
def azure(azurite_connection):
    return new_azure_store(azurite_connection)


@pytest.fixture
def sqlite(tmp_path):
    return {"path": tmp_path / "a ?#%é" / "pawl.db"}


@pytest.fixture(params=["sqlite to azure", "azure to sqlite"])
def stores(request, tmp_path, sqlite, azure):
    return ({"path": tmp_path / "old.db"}, azure) if request.param == "sqlite to azure" else (azure, sqlite)


@pytest.fixture
def cli(tmp_path):
    async def run(store, *arguments):
        lines = [f'teams = {{ app_id = "{APP_ID}", tenant_id = "{TENANT_ID}" }}', f'trail.key = "{KEY}"']
        lines += [f"store.{key} = {json.dumps(value, default=str)}" for key, value in store.items()]
        (config := tmp_path / "own.toml").write_text("\n".join(lines), encoding="utf-8")
        words = [*map(str, arguments), "--config", str(config)]
        return await asyncio.to_thread(CliRunner().invoke, app, words, catch_exceptions=False)

    return run


@pytest.fixture
async def opened(clock):
    stores = []

    async def open_one(settings):
        stores.append(await open_store(StoreSettings(**settings), clock))
        return stores[-1]

    yield open_one
    for one in stores:
        await one.close()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup ?#%é.db"


@pytest.fixture
async def small(tmp_path, clock):
    """A backup with one row and one job."""
    store = SqliteStore(tmp_path / "small.db", clock)
    job = Job(kind="due", lane="calls", partition="a:1", due=clock())
    await store.commit("a:1", [Write("row", b"x")], [job])
    await store.close()
    return tmp_path / "small.db"


def succeeds(done):
    assert done.exit_code == 0, done.output


def refused(done, words):
    [line] = done.stderr.splitlines()
    assert (done.exit_code > 0, words in line) == (True, True), line


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


async def test_rows_blobs_jobs_and_timers_arrive_whole(stores, opened, cli, file, clock):
    old = await opened(stores[0])
    large = Random(1).randbytes(MAX_COMMIT_BYTES).hex()
    reference = await put_blob(old, "a:é/#?", large)
    due, timer = (
        Job(kind="k", lane="calls", partition="a:1", due=clock() + timedelta(days), args={"n": "é"})
        for days in (0, 9)
    )
    await old.commit("a:1", [Write("é/#?", bytes(range(256))), Write("empty", b"")], [due, timer])
    assert len(await old.claim("calls", 5)) == 1

    succeeds(await cli(stores[0], "backup", file))
    made = file.read_bytes()
    succeeds(await cli(stores[1], "restore", file, "--no-hold"))
    assert (file.read_bytes(), file.stat().st_mode & 0o77) == (made, 0)

    new = await opened(stores[1])
    rows = {one.key: one.value for one in await new.rows("a:1")}
    assert rows == {"é/#?": bytes(range(256)), "empty": b""}
    assert await get_blob(new, "a:é/#?", reference) == large
    assert not await Switches(Records(new, clock), []).is_on(ALL)
    [lease] = await new.claim("calls", 5)
    assert (lease.job, await new.queued("calls")) == (due, 2)


class Hanging(Receiver):
    """Acts, and answers only once it may."""

    def __init__(self):
        self.may_answer = asyncio.Event()
        super().__init__()

    async def receive(self, request):
        answer = await super().receive(request)
        await self.may_answer.wait()
        return answer


async def test_a_restored_bot_goes_on_and_holds_what_was_in_flight(stores, start, cli, file):
    async with Hanging() as receiver:
        ops = {"outcome_webhook": receiver.settings, "classes": {"irreversible": {"deadline_minutes": 30}}}
        settings = {"workflows": {"ops": ops}, "trail": {"key": KEY, "checkpoint_seconds": 3600}}
        pawl = await start(store=stores[0], **settings)
        for _ in range(3):
            await pawl.post("/v1/escalations", ASK)
        await pawl.until(lambda: len(pawl.cards()) == 3)
        await pawl.settle()
        await pawl.approve("APR-1")
        draining = asyncio.create_task(pawl.until(lambda: receiver.may_answer.is_set()))
        await eventually(lambda: receiver.calls)
        await cli(stores[0], "backup", file)
        receiver.may_answer.set()
        await draining
        lost = await pawl.alert("cart")
        await pawl.until(lambda: pawl.cards(lost))
        await pawl.stop()

        succeeds(await cli(stores[1], "restore", file))
        pawl = await start(install=False, store=stores[1], **settings)

        async def in_flight(state):
            return (await pawl.get("/v1/approvals/APR-1"))["progress"]["state"] == state

        await pawl.until(lambda: in_flight("held"))
        await pawl.until(lambda: "may have taken effect" in pawl.shown("APR-1"))
        assert "APR-1" in await pawl.say("commander", "/autonomy")
        await pawl.approve("APR-2")
        await pawl.settle()
        [key] = receiver.calls

        assert (lost, await pawl.alert("search")) == ("INC-1", "INC-10001")
        assert buttons_of(pawl.card(lost), "acknowledge")
        assert "There is no incident INC-1" in text_of(await pawl.click("commander", lost, "acknowledge"))

        await pawl.say("commander", "/resume all")
        await pawl.until(lambda: in_flight("executed"))
        await pawl.until(lambda: len(receiver.done) == 2)
        assert receiver.calls.count(key) == 2
        await pawl.skip(minutes=31)
        await pawl.until(lambda: "Outcome unknown" in pawl.shown("APR-3"))
        assert (await pawl.get("/v1/approvals/APR-3"))["state"] == "expired"
        await pawl.stop()
    verified = await cli(stores[1], "verify")
    assert (verified.exit_code, "They are signed" in verified.stdout) == (0, True), verified.output


async def test_a_table_that_keeps_changing_gives_a_backup_that_is_called_inexact(
    azure, opened, cli, file, monkeypatch
):
    await (await opened(azure)).commit("a:1", [Write("row", b"x")])
    contents = AzureStore.contents

    async def after_a_write(store):
        await store.commit("a:1", [Write("row", b"y")])
        async for item in contents(store):
            yield item

    monkeypatch.setattr(AzureStore, "contents", after_a_write)
    refused(await cli(azure, "backup", file), "kept changing")
    assert totals_in(file) == Totals(rows=1, jobs=0)


async def test_a_backup_overwrites_nothing_and_needs_a_store(cli, small, file, tmp_path, azure):
    (link := tmp_path / "link").symlink_to("nowhere")
    (other := tmp_path / "other.db").touch()
    for store, target, words in [
        ({"path": small}, small, "overwrites nothing"),
        ({"path": small}, link, "overwrites nothing"),
        ({"path": small}, tmp_path / "gone" / "b.db", "no folder"),
        ({"path": tmp_path / "gone.db"}, file, "no store"),
        ({"path": other}, file, "as a Pawl store"),
        (azure, file, "the store is empty"),
    ]:
        refused(await cli(store, "backup", target), words)
    assert (file.exists(), other.read_bytes(), list(tmp_path.glob(".pawl-*"))) == (False, b"", [])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.unlink(), "there is no file"),
        (lambda path: path.write_text("[teams]\n" * 100), "cannot be read as a Pawl store"),
        (lambda path: path.write_bytes(b""), "cannot be read as a Pawl store"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "cannot be read as a Pawl store"),
        (lambda path: change(path, "UPDATE jobs SET body = '{'"), "a job is damaged"),
        (lambda path: change(path, f"UPDATE rows SET format = {FORMAT + 1}"), "upgrade Pawl"),
    ],
    ids=["missing", "text", "empty", "cut short", "torn job", "newer"],
)
async def test_nothing_is_restored_from_a_bad_file(cli, small, sqlite, spoil, words):
    spoil(small)
    refused(await cli(sqlite, "restore", small), words)
    assert not sqlite["path"].parent.exists()


async def test_a_restore_overwrites_nothing(either_store, store, cli, small):
    await store.commit("a:1", [Write("row", b"mine")])
    done = await cli(either_store, "restore", small)
    refused(done, "overwrites nothing" if "path" in either_store else "nothing was copied")
    assert ((await store.get("a:1", "row")).value, await store.backlog()) == (b"mine", 0)


async def test_a_restore_that_is_cut_short_leaves_no_file(cli, small, sqlite, monkeypatch):
    async def fail(*_):
        raise Unavailable("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Switches, "turn", fail)
        refused(await cli(sqlite, "restore", small), "the disk is full")
    assert list(sqlite["path"].parent.iterdir()) == []
    succeeds(await cli(sqlite, "restore", small))
    assert list(sqlite["path"].parent.iterdir()) == [sqlite["path"]]


@pytest.mark.parametrize("lasts", [False, True])
async def test_an_outage_leaves_no_job_without_the_kill_switch(
    cli, small, azure, opened, clock, monkeypatch, lasts
):
    adopt, calls = AzureStore.adopt, []

    async def failing(*arguments):
        calls.append(arguments)
        if len(calls) == 2 or (lasts and len(calls) > 2):
            raise Unavailable("down")
        await adopt(*arguments)

    monkeypatch.setattr(AzureStore, "adopt", failing)
    done = await cli(azure, "restore", small)
    refused(done, "not complete") if lasts else succeeds(done)
    assert await Switches(Records(await opened(azure), clock), []).is_on(ALL)


async def test_a_restores_own_event_is_signed_and_needs_no_tenant(small, tmp_path):
    (config := tmp_path / "auditor.toml").write_text(f'store.path = "new.db"\ntrail.key = "{KEY}"')

    async def run(*words):
        arguments = [*map(str, words), "--config", str(config)]
        return await asyncio.to_thread(CliRunner().invoke, app, arguments)

    with chdir(tmp_path):
        succeeds(await run("restore", small))
        whole = await run("verify")
        assert (whole.exit_code, "In no checkpoint" in whole.output) == (0, False), whole.output
        forged = "CAST(replace(CAST(value AS TEXT), 'pawl restore', 'Commander') AS BLOB)"
        change(tmp_path / "new.db", f"UPDATE rows SET value = {forged} WHERE partition = 'workflow:all'")
        assert "BROKEN: workflow all" in (await run("verify")).output


async def test_a_demo_on_a_restored_store_makes_no_key_of_its_own(tmp_path, file):
    async def run(*words):
        return await asyncio.to_thread(CliRunner().invoke, app, list(map(str, words)))

    async with start_demo(old := tmp_path / "old", {}, samples=False):
        succeeds(await run("backup", file, "--data", old))
    restored = await run("restore", file, "--data", new := tmp_path / "new")
    assert "Copy its trail.key" in restored.output
    async with start_demo(new, {}, samples=False):
        assert not (new / "trail.key").exists()
    shutil.copy(old / "trail.key", new)
    succeeds(await run("verify", "--data", new))
