"""`pawl demo --config`: a user's own settings in the local channel."""

import json
import re
import shlex
import socket
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import aiohttp
import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.cli.demo import introduction
from bot.demo.channel import CHANNEL_ID
from bot.demo.own_settings import read_own_settings
from bot.demo.run import start_own_demo
from bot.identities import Identities
from tests.support.azurite import free_port, running
from tests.support.running import buttons_of, text_of
from tests.support.tools import program
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
ANA, BO, CY, DI = (f"1111111{n}-0000-4000-8000-000000000000" for n in range(4))
PAYMENTS = "19:0123456789abcdef0123456789abcdef@thread.tacv2"
SECRET = "a-real-secret-of-the-user"
OWN = f"""
tokens.monitor = {{ secret = "{SECRET}" }}
[[teams.routes]]
match = ["payments"]
channel = "{PAYMENTS}"
commanders = "payments-oncall"
[roles]
approver = ["{BO}", "{CY}"]
commander = [{{ id = "{ANA}", name = "Ana Díaz" }}]
payments-oncall = ["{DI}", "{ANA}"]
"""


class Demo:
    def __init__(self, url, session, said):
        self.url, self.session, self.said = url, session, said

    async def call(self, path, body=None, token=SECRET):
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {token}"}
        async with self.session.request(method, self.url + path, json=body, headers=headers) as reply:
            return reply.status, await reply.json(content_type=None)

    async def alert(self, service, token=SECRET):
        labels = {"alertname": "Down", "service": service, "severity": "critical"}
        alerts = [{"status": "firing", "labels": labels, "startsAt": "2026-01-01T00:00:00Z"}]
        return (await self.call("/v1/alerts/alertmanager", {"alerts": alerts}, token))[0]

    async def message(self, words):
        async def found():
            return next((m for m in (await self.call("/demo/messages"))[1] if words in text_of(m)), None)

        return await eventually(found)


@pytest.fixture
async def own(tmp_path, monkeypatch):
    """Starts the demo on a file. Looking up a host, or making an Azure credential, fails the test."""
    reached = []

    def refuse(*arguments, **options):
        reached.append(arguments)
        raise OSError("not on loopback")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(Identities, "of", refuse)
    monkeypatch.setattr(Identities, "bot", refuse)
    async with AsyncExitStack() as stack:

        async def start(text):
            (tmp_path / "own.toml").write_text(text, encoding="utf-8")
            settings = read_own_settings(tmp_path / "own.toml")
            bot = await stack.enter_async_context(start_own_demo(tmp_path / "data", settings, 0))
            session = await stack.enter_async_context(aiohttp.ClientSession())
            return Demo(bot.url, session, "\n".join(introduction(settings, bot.url)))

        yield start
    assert not reached


async def test_members_are_the_users_and_routes_the_channels(own):
    demo = await own(OWN)
    _, setup = await demo.call("/demo/setup")
    assert [(user["key"], user["roles"]) for user in setup["users"]] == [
        ("ana-díaz", "commander, payments-oncall"),
        ("approver-1", "approver"),
        ("approver-2", "approver"),
        ("payments-oncall-1", "payments-oncall"),
        ("member", "No special role"),
    ]
    assert [channel["name"] for channel in setup["channels"]] == ["Incidents", "payments"]
    assert (setup["scenarios"], await demo.call("/demo/messages")) == ([], (200, []))

    assert [await demo.alert("cart", "demo"), await demo.alert("payments"), await demo.alert("cart")] == [
        401,
        202,
        202,
    ]
    routed, other = await demo.message("INC-1"), await demo.message("INC-2")
    assert (routed["channel"], other["channel"]) == (PAYMENTS, CHANNEL_ID)
    assert (DI in json.dumps(routed), DI in json.dumps(other)) == (True, False)
    await demo.call("/demo/say", {"user": "commander", "text": "/resolve", "thread": other["id"]})
    await demo.message("Resolved")
    assert SECRET not in demo.said


async def test_members_given_by_id_alone_approve_through_a_real_webhook(own, receiver):
    hook = receiver.settings
    demo = await own(
        f'approvals.outcome_webhook = {{ url = "{hook["url"]}", secret = "{hook["secret"]}" }}{OWN}'
    )
    assert "approvals.outcome_webhook: posts to 127.0.0.1" in demo.said.partition("Real")[2]
    status, _ = await demo.call("/v1/escalations", {"title": "Drop it", "action_class": "irreversible"})
    assert status == 202
    card = await demo.message("Drop it")
    for user in ("member", "approver-1", CY):
        assert not receiver.done
        click = {
            "user": user,
            "message": card["id"],
            "verb": "approve",
            "data": buttons_of(card, "approve")[0],
        }
        assert (await demo.call("/demo/click", click))[0] == 200
    await eventually(lambda: receiver.done)


async def test_a_production_file_touches_nothing_of_production(own, tmp_path):
    demo = await own(f"""
        teams.app_id = "{ANA}"
        teams.tenant_id = "{BO}"
        teams.client_secret = "{SECRET}"
        teams.default_channel = "19:ops@thread.tacv2"
        teams.openid_url = "https://keys.invalid/"
        server = {{ host = "192.0.2.1", port = 443 }}
        store = {{ account = "state", path = "production.db" }}
        alerts.entra_audiences = ["api://pawl"]
        telemetry.workspace_id = "{CY}"
        prompts.endpoint = "https://prompts.invalid"
        model = {{ url = "https://model.invalid/v1/", name = "analyst", client_id = "{CY}" }}
        risks.eventhouse = {{ url = "https://events.invalid", database = "risks" }}
        workflows.pay.auditor = {{ url = "https://model.invalid/v1/", name = "auditor", client_id = "{CY}" }}
        workflows.pay.action_webhook.url = "https://ledger.invalid/"
        {OWN}""")
    assert demo.url.startswith("http://127.0.0.1:")
    assert await demo.alert("cart") == 202
    assert (await demo.message("INC-1"))["channel"] == "19:ops@thread.tacv2"
    proposal = {"decision": "Pay it", "rationale": "Due", "confidence": 0.9}
    status, reply = await demo.call(
        "/v1/runs",
        {"workflow": "pay", "task": "An invoice", "action_class": "reversible", "proposal": proposal},
    )
    assert status == 202, reply
    assert buttons_of(await demo.message("Pay it"), "approve")
    replaced, _, real = demo.said.partition("Real")
    for key in ("entra_audiences", "workspace_id", "prompts.endpoint", "model:", "eventhouse", "pay.auditor"):
        assert key in replaced
    assert "PAWL_WORKFLOWS__PAY__ACTION_WEBHOOK__SECRET is not set" in replaced
    assert "no outside source or webhook" in real
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "own.toml"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        (ROOT / "deploy/settings/pawl.toml").read_text(encoding="utf-8"),
        'teams = { app_id = "TODO", tenant_id = "" }\ntokens.am.scopes = ["alerts"]\n'
        'roles.commander = ["ana@example.com", { name = "Bo" }]',
    ],
    ids=["empty", "deploy", "placeholders"],
)
async def test_before_a_tenant_the_printed_command_opens_an_incident(own, text):
    demo = await own(text)
    _, url, _, header, _, body = shlex.split(demo.said[demo.said.index("  curl") :].replace("\\\n", ""))
    assert (await demo.call(url.removeprefix(demo.url), json.loads(body), header.split()[-1]))[0] == 202
    await demo.message("TryingPawl")


async def test_the_manuals_two_files_carry_a_real_alertmanagers_alert(own, tmp_path, monkeypatch):
    files = dict(re.findall(r"(?s)```(toml|yaml)\n(.*?)```", (ROOT / "docs/demo.md").read_text("utf-8")))
    monkeypatch.setenv("PAWL_TOKENS__ALERTMANAGER__SECRET", "choose-a-secret")
    demo, port = await own(files["toml"]), free_port()
    config = files["yaml"].replace("http://127.0.0.1:3978", demo.url).replace("wait: 5s", "wait: 0s")
    (tmp_path / "alertmanager.yml").write_text(config)
    alertmanager = program("prometheus-alertmanager", "alertmanager")
    options = [f"--config.file={tmp_path}/alertmanager.yml", f"--storage.path={tmp_path}"]
    alerts = [{"labels": {"alertname": "PaymentsDown", "service": "payments"}}]

    async def fired():
        with suppress(aiohttp.ClientConnectorError):
            async with demo.session.post(f"http://127.0.0.1:{port}/api/v2/alerts", json=alerts) as reply:
                return reply.ok

    with running(
        [alertmanager, *options, f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]
    ):
        await eventually(fired)
        assert (await demo.message("PaymentsDown"))["channel"] == "19:payments@thread.tacv2"


async def test_a_store_that_no_demo_made_is_not_opened(own, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/pawl.db").write_bytes(b"production")
    with pytest.raises(ValueError, match="no demo made"):
        await own(OWN)
    assert [file.read_bytes() for file in (tmp_path / "data").iterdir()] == [b"production"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "own.toml: No such file"),
        ("[teams\n", "line 1"),
        ("[store]\nacount = 'x'", "store.acount"),
        ("roles = 3", "roles:"),
        ("roles.commander = [3]", "roles.commander.0"),
        ("[[teams.routes]]\ncommanders = 'dba'", "no role 'dba'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, words):
    if text:
        (tmp_path / "own.toml").write_text(text, encoding="utf-8")
    done = CliRunner().invoke(app, ["demo", "--no-browser", "--config", str(tmp_path / "own.toml")])
    assert (done.exit_code, words in done.output) == (2, True), done.output
