"""`pawl doctor --send` beside a bot with a local channel, and packages that shadow Pawl's."""

import asyncio
import json
import os
import subprocess
import sys
import tomllib

import pytest
import typer
from typer.testing import CliRunner

from bot import shadowing
from bot.cli import app
from bot.demo.channel import APP_ID, TENANT_ID
from bot.demo.channel.issuer import FixedCredential
from bot.demo.local import NoIdentities
from bot.doctor import diagnose_offline
from bot.wiring import Edges
from domain.notice import Notice
from store.register import Register
from tests.support.running import buttons_of, text_of
from tests.support.tools import ROOT


@pytest.fixture
def send(teams, tmp_path, monkeypatch):
    """Returns each check's status and detail, and what was said meanwhile. It makes no Azure credential."""
    edges = Edges(bot_credential=FixedCredential("token"), identities=NoIdentities)
    monkeypatch.setattr("bot.doctor.Edges", lambda: edges)

    async def run(store, seconds):
        lines = [
            f'teams = {{ app_id = "{APP_ID}", tenant_id = "{TENANT_ID}", openid_url = "{teams.openid_url}" }}'
        ]
        lines += [f"store.{key} = {json.dumps(value, default=str)}" for key, value in store.items()]
        (config := tmp_path / "own.toml").write_text("\n".join(lines), encoding="utf-8")
        words = ["doctor", "--send", "--json", "--wait", str(seconds), "--config", str(config)]
        done = await asyncio.to_thread(CliRunner().invoke, app, words, catch_exceptions=False)
        checks = json.loads(done.stdout)["checks"]
        return {one["check"]: f"{one['status']}: {one['detail']}" for one in checks}, done.stderr

    return run


async def test_a_click_on_the_card_proves_the_path(start, either_store, send):
    pawl = await start(store=either_store)
    await pawl.settle()
    sending = asyncio.create_task(send(either_store, 40))
    [card] = await pawl.until(pawl.cards)
    [data] = buttons_of(card, "doctor")
    for user in ("member", "commander"):
        answer = await pawl.channel.click(user, card["id"], "doctor", data)
        assert ("Member" in text_of(answer), buttons_of(answer, "doctor")) == (True, [])
    found, _ = await sending
    assert (found["send"], found["click"]) == ("ok: Teams took the card.", "ok: Member pressed its button.")


async def test_a_card_that_nobody_clicks_fails_only_the_click(pawl, send, tmp_path, monkeypatch):
    await pawl.settle()
    timeout, limits = asyncio.timeout, []

    def noted(seconds):
        limit = timeout(seconds)
        if seconds == 123:
            limits.append(limit)
        return limit

    def give_up_once_told(said, err=False):
        echo(said, err=err)
        if err:
            limits[0].reschedule(0)

    echo = typer.echo
    monkeypatch.setattr(asyncio, "timeout", noted)
    monkeypatch.setattr(typer, "echo", give_up_once_told)
    sending = asyncio.create_task(send({"path": tmp_path / "pawl.db"}, 123))
    await pawl.until(pawl.cards)
    found, said = await sending
    assert (found["send"][:2], found["click"]) == ("ok", "fail: No click came in 123 s.")
    assert "Press its button" in said


async def test_with_no_bot_running_no_card_is_posted(pawl, send, tmp_path):
    await pawl.stop()
    found, _ = await send({"path": tmp_path / "pawl.db"}, 0.3)
    assert (found["send"], "click" in found, pawl.cards()) == (
        "fail: No card was posted in 0.3 s.",
        False,
        [],
    )


async def test_with_no_store_the_other_findings_are_still_shown(send, tmp_path):
    found, _ = await send({"path": tmp_path / "gone.db"}, 0.3)
    assert (found["send"], found["store"][:4]) == ("fail: Not tried without the store.", "warn")
    assert not (tmp_path / "gone.db").exists()


def test_sending_does_not_go_with_offline():
    done = CliRunner().invoke(app, ["doctor", "--send", "--offline"])
    assert (done.exit_code, "does not go with --offline" in done.stderr) == (2, True)


async def test_another_notice_takes_no_click(pawl):
    await pawl.say("commander", "/kill all trying")
    [card] = await pawl.until(pawl.cards)
    [entry] = [one async for one in Register(pawl.records).entries(Notice)]
    assert "asks for no click" in text_of(
        await pawl.channel.click("member", card["id"], "doctor", {"record": entry.id})
    )


def test_every_package_of_the_wheel_is_watched():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert list(shadowing.PACKAGES) == project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


async def test_a_package_that_comes_first_or_shares_a_name_is_a_warning(tmp_path, monkeypatch):
    async def packages():
        found = await diagnose_offline(ROOT / "pawl.example.toml")
        return next(one for one in found if one.check == "packages")

    assert (await packages()).status == "ok"
    (tmp_path / "manifest.py").touch()
    (record := tmp_path / "poker-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: poker\nVersion: 1\n")
    (record / "top_level.txt").write_text("cards\n")
    monkeypatch.syspath_prepend(tmp_path)
    found = await packages()
    assert (found.status, found.detail) == (
        "warn",
        f"cards is also installed by poker; manifest is shadowed by {tmp_path / 'manifest.py'}.",
    )


@pytest.mark.parametrize("name", ["store", "handlers"])
def test_a_package_that_breaks_the_command_is_named_in_one_line(tmp_path, name):
    (tmp_path / f"{name}.py").touch()
    done = subprocess.run(
        [sys.executable, "-m", "bot", "doctor", "--offline"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, f"{name} is shadowed by {tmp_path}" in line) == (1, True)
