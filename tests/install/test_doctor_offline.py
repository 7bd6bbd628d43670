"""`pawl doctor --offline`: a settings file, before there is a tenant."""

import json
import socket
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.cli import app
from bot.doctor.routes import shadows
from bot.identities import Identities
from domain.routing import Selector

ROOT = Path(__file__).parents[2]
ANA, BO, CY = (f"1111111{n}-0000-4000-8000-000000000000" for n in range(3))
ROLES = f'[roles]\ncommander = ["{ANA}"]\napprover = ["{BO}", "{CY}"]\n'


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """Returns the exit code and each check's `status: detail fix`. Reaching for a network fails the test."""
    reached = []

    def refuse(*arguments, **options):
        reached.append(arguments)
        raise OSError("offline")

    def run(text):
        (tmp_path / "own.toml").write_text(text, encoding="utf-8")
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(socket, "getaddrinfo", refuse)
            patch.setattr(Identities, "of", refuse)
            patch.setattr(Identities, "bot", refuse)
            done = CliRunner().invoke(app, ["doctor", "--offline", "--json", "--config", "own.toml"])
        assert not reached
        checks = json.loads(done.stdout)["checks"]
        return done.exit_code, {c["check"]: f"{c['status']}: {c['detail']} {c['fix']}" for c in checks}

    return run


def test_the_example_passes_and_says_what_is_left_to_fill_in(doctor, tmp_path):
    code, found = doctor((ROOT / "pawl.example.toml").read_text(encoding="utf-8"))
    assert code == 0
    assert found["teams.app_id"].startswith("warn")
    assert "PAWL_TOKENS__MONITOR__SECRET" in found["tokens.monitor.secret"]
    assert found["tokens.monitor"].startswith("ok")
    assert found["roles"].startswith("warn: The role commander still has an id from the example.")
    assert [file.name for file in tmp_path.iterdir()] == ["own.toml"]


def test_an_empty_receiver_is_a_source_if_a_token_may_send_to_it(doctor):
    for scope, says in (("telemetry", "ok: The receiver starts empty"), ("alerts", "warn: No token")):
        token = f'tokens.otel = {{ secret = "{"x" * 32}", scopes = ["{scope}"] }}'
        code, found = doctor(f"telemetry.receiver = {{}}\n{token}\n{ROLES}")
        assert (code, found["telemetry"][: len(says)]) == (0, says)


def test_a_production_file_is_checked_without_reaching_anything(doctor):
    code, found = doctor(f"""
        teams = {{ app_id = "{ANA}", tenant_id = "{BO}" }}
        store.account = "state"
        telemetry.workspace_id = "{CY}"
        prompts.endpoint = "https://prompts.invalid"
        model = {{ url = "https://model.invalid/v1/", name = "analyst", client_id = "{CY}" }}
        approvals.outcome_webhook = {{ url = "https://hook.invalid/" }}
        tokens.monitor = {{ secret = "{"x" * 32}", scopes = ["alerts"] }}
        {ROLES}""")
    doubts = [name for name, said in found.items() if not said.startswith("ok")]
    assert (code, doubts) == (0, ["approvals.outcome_webhook.secret", "trail.key"])


@pytest.mark.parametrize(
    ("text", "check", "status", "words"),
    [
        ("[store]\npaht = 'x'", "settings", "fail", "store.paht"),
        ("[teams", "settings", "fail", "own.toml"),
        ("teams = 3", "settings", "fail", "teams"),
        ("dba = ['bob']", "settings", "fail", "roles.dba.0.id"),
        ("dba = []", "roles", "warn", "dba has no members"),
        (f"dba = ['{BO}', '{BO}']", "roles", "warn", "twice"),
        (
            "dba = []\n[[teams.routes]]\ncommanders = 'dba'",
            "teams.routes.0.commanders",
            "fail",
            "call nobody",
        ),
        ("[incidents]\nrevert_role = 'devs'", "roles", "warn", "devs"),
        ("[[teams.routes]]\n[[teams.routes]]\nmatch = ['db']", "teams.routes.1.match", "warn", "anything"),
        (
            "[[teams.routes]]\nmatch = ['Pay*']\n[[teams.routes]]\nmatch = ['cart', 'payments-*']",
            "teams.routes.1.match",
            "warn",
            "never gets payments-*: it is shadowed by teams.routes.0",
        ),
        ("[[teams.routes]]\nseverities = [0]\n[[teams.routes]]", "teams.routes", "ok", "can match"),
        ("[[teams.routes]]\nchannel = 'Payments'", "teams.routes.0.channel", "warn", "19:"),
        ("[tokens]\na.secret = 'same'\nb.secret = 'same'", "tokens.b", "warn", "same secret as tokens.a"),
        ("[telemetry]\nfolder = 'gone'", "telemetry", "fail", "gone"),
        ("[investigation]\nquery_folders = ['gone']", "queries", "fail", "gone"),
        ("[risks.packs.own]\nfolder = 'gone'", "risks.packs.own", "fail", "gone"),
        ("[workflows.w]\nactor_prompt = 'gone.md'", "settings", "fail", "workflows.w.actor_prompt"),
        ("[store]\npath = 'gone/pawl.db'", "store.path", "warn", "gone"),
        (
            "[repositories.r]\nhost = 'local'\nfolder = 'gone'\ndeployments = 'gone.json'",
            "repositories.r",
            "fail",
            "gone",
        ),
    ],
)
def test_a_mistake_is_named(doctor, text, check, status, words):
    code, found = doctor(text if text.startswith("teams") else ROLES + text)
    assert found[check].startswith(status), found[check]
    assert words in found[check]
    assert code == (status == "fail")


patterns = st.lists(
    st.sampled_from(["*", "a", "B", "a*", "*b", "ab", "?", "a?", "[ab]"]), min_size=1, max_size=2
)
selectors = st.builds(
    Selector,
    match=patterns,
    labels=st.dictionaries(st.sampled_from(["env", "Env"]), patterns, max_size=1),
    severities=st.lists(st.integers(0, 2), max_size=2),
)


@given(st.lists(selectors, max_size=3), selectors)
def test_a_route_that_can_still_get_an_alert_is_never_called_shadowed(earlier, later):
    only = later.model_copy(update={"match": later.match[:1]})
    if takers := shadows(earlier, later, later.match[0]):
        texts = ["", "a", "b", "c", "ab", "ac", "cb", "abc"]
        for alert in product(texts, [{}, *({"env": text} for text in texts)], [0, 1, 2, 3, None]):
            assert not only.selects(*alert) or any(earlier[n].selects(*alert) for n in takers)
    assert shadows([later], later, later.match[0]) == {0}


def test_the_version_is_the_installed_packages():
    done = CliRunner().invoke(app, ["--version"])
    assert (done.exit_code, done.stdout) == (0, f"pawl {version('pawl')}\n")


def test_a_saved_cluster_is_read(doctor, tmp_path):
    (tmp_path / "cluster.json").write_text('{"items": [')
    code, found = doctor(ROLES + '[kubernetes]\nsnapshot = "."\n')
    assert (code, "cluster.json: not valid JSON" in found["kubernetes"]) == (1, True)
