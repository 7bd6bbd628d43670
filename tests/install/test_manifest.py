"""The Teams package, built by the command and checked against Microsoft's schema."""

import json
import struct
import subprocess
import sys
import zipfile
from uuid import uuid4

import jsonschema
import pytest
from typer.testing import CliRunner

from bot.cli import app
from handlers.commands.table import COMMANDS
from tests.support.tools import ROOT, npm_package

APP_ID = str(uuid4())


@pytest.fixture
def pawl_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["manifest", *arguments])


@pytest.fixture
def package(pawl_manifest, tmp_path):
    assert pawl_manifest("--app-id", APP_ID).exit_code == 0
    with zipfile.ZipFile(tmp_path / "pawl-teams.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def validator_of(built):
    schemas = npm_package("@microsoft/app-manifest") / "build" / "json-schemas" / "teams"
    file = schemas / f"v{built['manifestVersion']}" / "MicrosoftTeams.schema.json"
    return jsonschema.Draft4Validator(json.loads(file.read_bytes()))


def test_the_manifest_meets_microsofts_schema(package):
    built = json.loads(package["manifest.json"])
    validator = validator_of(built)
    validator.validate(built)
    built["bots"][0]["commandLists"][0]["triggers"] = ["slush"]
    assert not validator.is_valid(built)


def test_the_menu_is_the_command_tables_by_slash_and_by_mention(package):
    built = json.loads(package["manifest.json"])
    [bot] = built["bots"]
    team, personal = bot["commandLists"]
    assert built["id"] == bot["botId"] == APP_ID
    assert bot["supportsTargetedMessages"]
    assert (team["scopes"], team["triggers"]) == (["team"], ["slash", "mention"])
    assert personal == {"scopes": ["personal"], "commands": team["commands"]}
    assert [one["title"] for one in team["commands"]] == [one.name for one in COMMANDS if one.in_menu]


def test_the_icons_have_the_sizes_that_teams_asks_for(package):
    assert sorted(package) == ["color.png", "manifest.json", "outline.png"]
    with_alpha = 6
    assert struct.unpack(">II", package["color.png"][16:24]) == (192, 192)
    assert struct.unpack(">IIxB", package["outline.png"][16:26]) == (32, 32, with_alpha)


def test_one_app_id_gives_the_same_bytes_however_it_is_given(pawl_manifest, tmp_path):
    (tmp_path / "my.toml").write_text(f'[teams]\napp_id = "{APP_ID}"\ntenant_id = "{uuid4()}"\n')
    pawl_manifest("--config", "my.toml", "--output", "a.zip")
    pawl_manifest("--app-id", f' "{{{APP_ID.upper()}}}"\r\n', "--output", "b.zip")
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "there is no app id: pass --app-id"),
        (("--app-id", ""), "there is no app id"),
        (("--app-id", "pawl"), "not a GUID"),
        (("--app-id", "0" * 32), "row of zeros"),
        (("--app-id", APP_ID, "--config", "a.toml"), "a.toml: No such file"),
        (("--config", "gone.toml"), "gone.toml: No such file"),
        (("--app-id", APP_ID, "--website", "wiki/pawl"), "https://"),
        (("--app-id", APP_ID, "--output", "gone/a.zip"), "No such file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(pawl_manifest, tmp_path, arguments, message):
    result = pawl_manifest(*arguments)
    assert result.exit_code != 0
    assert message in result.output
    assert not list(tmp_path.iterdir())


def test_the_package_builds_from_a_zipped_copy_of_itself(tmp_path):
    """So it reads nothing from the checkout that a wheel would lack."""
    with zipfile.ZipFile(tmp_path / "only.zip", "w") as archive:
        for file in (ROOT / "manifest").glob("*.*"):
            archive.write(file, f"manifest/{file.name}")
    script = (
        "import sys, uuid; sys.path.insert(0, 'only.zip'); import manifest as m;"
        "sys.stdout.buffer.write(m.build_package(m.build_manifest(uuid.uuid4(), {})))"
    )
    built = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    assert (ROOT / "manifest" / "color.png").read_bytes() in built.stdout


def test_a_console_adds_its_tab_with_single_sign_on(pawl_manifest, tmp_path):
    console = f'[console]\nurl = "https://Pawl.example.com/"\nclient_id = "{(client := uuid4())}"'
    (tmp_path / "pawl.toml").write_text(console)
    assert "with the console's tab" in pawl_manifest("--app-id", APP_ID).output
    with zipfile.ZipFile(tmp_path / "pawl-teams.zip") as archive:
        built = json.loads(archive.read("manifest.json"))
    validator_of(built).validate(built)
    assert built["staticTabs"][-1]["contentUrl"] == "https://pawl.example.com/console/tab"
    assert built["validDomains"] == ["pawl.example.com"]
    assert built["webApplicationInfo"] == {"id": str(client), "resource": f"api://pawl.example.com/{client}"}
