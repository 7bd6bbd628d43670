import asyncio

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.demo import DEMO_KEY
from store.change import event_key
from tests.support.trail import FIRST, KEY, OTHER_PUBLIC, PUBLIC, SECOND


async def pawl(*arguments):
    result = await asyncio.to_thread(CliRunner().invoke, app, list(map(str, arguments)))
    assert isinstance(result.exception, SystemExit | None), result.exception
    return result.exit_code, result.output


@pytest.fixture
def data(trail, tmp_path):
    (tmp_path / DEMO_KEY).write_text(KEY)
    return "--data", tmp_path


async def test_a_whole_store_exits_with_0_and_names_its_last_checkpoint(trail, data):
    last = (await trail.verify()).last
    await trail.note(FIRST)
    code, said = await pawl("verify", *data, "--checkpoint", last)
    assert (code, said.splitlines()[0]) == (0, "The trail is whole: 10 events of 3 records.")
    for words in (f"3 checkpoints is {last}", "signed since", "1 event, of follow-up TODO-1."):
        assert words in said


async def test_a_broken_store_exits_with_1_and_names_the_record_first(trail, data):
    await trail.edit(SECOND, event_key(2), text="Other.")
    code, said = await pawl("verify", *data)
    assert (code, said.splitlines()[0]) == (1, "BROKEN: follow-up TODO-2: event 2 does not match its hash.")
    assert "whole" not in said


async def test_a_missing_checkpoint_or_another_key_exits_with_1(data):
    code, said = await pawl("verify", *data, "--checkpoint", "9:" + "0" * 16)
    assert (code, "checkpoint 9:0000000000000000: it is not among" in said) == (1, True)
    code, said = await pawl("verify", *data, "--public-key", OTHER_PUBLIC)
    assert (code, said.count("BROKEN")) == (1, 1)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
async def test_an_export_verifies_with_the_public_key_however_it_was_saved(
    trail, data, tmp_path, encoding, newline
):
    await trail.note(FIRST, "Zoë\u2028🙂\r\n")
    file = tmp_path / "trail.jsonl"
    assert await pawl("export", *data, "--checkpoints", "-o", file) == (0, "10 events written\n")
    file.write_text(file.read_text("utf-8"), encoding, newline=newline)
    code, said = await pawl("verify", file, "--public-key", PUBLIC)
    assert (code, "whole: 10 events" in said, "signed since" in said) == (0, True, True)
    assert "No signature was checked" in (await pawl("verify", file))[1]


async def test_an_export_without_checkpoints_says_what_it_cannot_show(data, tmp_path):
    await pawl("export", *data, "-o", file := tmp_path / "trail.jsonl")
    code, said = await pawl("verify", file)
    assert (code, "There is no checkpoint" in said) == (0, True)
    code, said = await pawl("verify", file, "--public-key", PUBLIC)
    assert (code, said.startswith("NOT PROVED"), "BROKEN" in said) == (1, True, False)


async def test_what_cannot_be_checked_exits_with_2_and_says_why(data, tmp_path):
    await pawl("export", *data, "-o", tmp_path / "trail.csv")
    (tmp_path / "empty.jsonl").touch()
    for arguments, words in (
        (["verify", tmp_path / "trail.csv"], "A CSV export cannot be verified"),
        (["verify", tmp_path / "pawl.db"], "no export in JSON Lines"),
        (["verify", tmp_path / "empty.jsonl"], "holds no event"),
        (["verify", tmp_path / "absent.jsonl"], "there is no file"),
        (["verify", "--data", tmp_path / "absent"], "there is no store"),
        (["verify", *data, "--public-key", "short"], "44 characters"),
        (["verify", *data, "--checkpoint", "3"], "as the log does"),
        (["export", *data, "--checkpoints", "--format", "csv"], "only with the audit trail as JSON Lines"),
    ):
        code, said = await pawl(*arguments)
        assert (code, words in said) == (2, True), said
