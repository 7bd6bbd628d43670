"""The real SDK against a loopback stand-in for App Configuration."""

import asyncio
import time

import pytest
from aiohttp import web
from azure.core.credentials import AccessToken
from pydantic import ValidationError

from clients.prompts import Prompts, PromptSettings, PromptUnavailable, open_prompts
from tests.support.waiting import eventually

KEY = ("pawl:prompts:actor", "production")


def written(version, text):
    return f"---\r\nversion: {version}\r\n---\r\n{text}\r\n"


class Credential:
    async def get_token(self, *scopes, **_):
        return AccessToken("reader", int(time.time()) + 3600)


class Store:
    def __init__(self):
        self.values, self.reads, self.fault = {KEY: written(2, "Be bold.")}, 0, None
        self.awake = asyncio.Event()
        self.awake.set()

    async def read(self, request):
        self.reads += 1
        await self.awake.wait()
        if request.headers.get("Authorization") != "Bearer reader":
            return web.Response(status=401)
        if self.fault == 429:
            return web.Response(status=429, headers={"retry-after-ms": "90000"})
        if self.fault:
            return web.Response(status=self.fault, text="<html>Sign in</html>", content_type="text/html")
        key, label = request.match_info["key"], request.query.get("label")
        if (key, label) not in self.values:
            return web.Response(status=404)
        setting = {"key": key, "label": label, "value": self.values[key, label], "etag": "e", "tags": {}}
        return web.json_response(setting, content_type="application/vnd.microsoft.appconfig.kv+json")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "actor.md").write_text("---\nversion: 1\n---\nBe brief.\nBe right.\n")
    return tmp_path / "actor.md"


@pytest.fixture
async def remote(clock):
    store, opened, app = Store(), [], web.Application()
    app.router.add_get("/kv/{key}", store.read)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()

    def open_one(**changes):
        settings = {"endpoint": f"http://127.0.0.1:{runner.addresses[0][1]}", "label": "production"}
        settings |= {"timeout_seconds": 10} | changes
        opened.append(open_prompts(PromptSettings(**settings), Credential(), clock))
        return opened[-1]

    store.open = open_one
    yield store
    for prompts in opened:
        await prompts.close()
    await runner.cleanup()


async def test_a_key_overrides_the_file_under_its_label_only(remote, file):
    prompt = await remote.open().current(file)
    assert (prompt.name, prompt.version, prompt.text) == ("actor", "2+production", "Be bold.")
    for label in ("staging", None):
        assert await remote.open(label=label).current(file) == await Prompts().get(file)


async def test_the_files_text_pasted_into_the_store_keeps_its_digest(remote, file):
    remote.values[KEY] = written(1, "Be brief.\r\nBe right.")
    assert (await remote.open().get(file)).digest == (await Prompts().get(file)).digest


async def test_a_change_or_deletion_is_seen_once_the_cache_time_is_over(remote, file, clock):
    prompts = remote.open()
    await asyncio.gather(*(prompts.get(file) for _ in range(20)))
    remote.values[KEY] = written(3, "Be kind.")
    clock.advance(seconds=200)
    assert ((await prompts.get(file)).text, remote.reads) == ("Be bold.", 1)
    clock.advance(seconds=100)
    assert (await prompts.get(file)).text == "Be kind."
    remote.values.clear()
    clock.advance(seconds=300)
    assert (await prompts.current(file)).version == "1"


@pytest.mark.parametrize(
    ("fault", "value"), [(503, ""), (429, ""), (403, ""), (200, ""), (None, "No front matter"), (None, None)]
)
async def test_the_last_good_copy_outlasts_an_outage_or_a_malformed_value(remote, file, clock, fault, value):
    prompts = remote.open()
    good = await prompts.current(file)
    remote.fault, remote.values[KEY] = fault, value
    clock.advance(days=1)
    assert [await prompts.current(file) for _ in range(3)] == [good] * 3
    assert remote.reads == 2


async def test_a_start_during_an_outage_does_not_pass_the_file_off_as_current(remote, file, clock):
    remote.fault = 403
    prompts = remote.open()
    assert (await prompts.get(file)).version == "1+unconfirmed"
    with pytest.raises(PromptUnavailable, match="Data Reader"):
        await prompts.current(file)
    remote.fault = None
    clock.advance(seconds=30)
    assert (await prompts.current(file)).text == "Be bold."


async def test_a_store_that_throttles_is_left_alone_as_long_as_it_asks(remote, file, clock):
    remote.fault, prompts = 429, remote.open()
    for reads in (1, 1, 2):
        await prompts.get(file)
        assert remote.reads == reads
        clock.advance(seconds=60)


async def test_callers_do_not_wait_out_a_slow_store_and_its_late_answer_is_used(remote, file):
    remote.awake.clear()
    prompts = remote.open(timeout_seconds=0.05)
    assert {(await prompts.get(file)).version for _ in range(5)} == {"1+unconfirmed"}
    remote.awake.set()

    async def overridden():
        return (await prompts.get(file)).text == "Be bold."

    await eventually(overridden)
    assert remote.reads == 1


async def test_without_an_endpoint_the_file_is_current(file, clock):
    prompts = open_prompts(PromptSettings(), None, clock)
    assert (await prompts.current(file)).version == "1"
    await prompts.close()


def test_a_token_is_never_sent_in_the_clear():
    with pytest.raises(ValidationError, match="endpoint"):
        PromptSettings(endpoint="http://store.example")
