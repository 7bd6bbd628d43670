"""`pawl doctor` against loopback stand-ins. No test here makes an Azure credential."""

import asyncio
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from secrets import token_hex

import pytest
import typer
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.cli.doctor import show
from bot.demo.channel import CHANNEL_ID
from bot.demo.channel.issuer import FixedCredential
from bot.demo.local import NoIdentities, local_edges, local_settings
from bot.demo.model_server import Delay, HttpError, ModelServer
from bot.doctor import Finding, diagnose, examine
from pipelines.incident.investigation.catalog import BUILT_IN
from store.dead_letters import DeadJob, DeadLetters
from store.jobs import LANES, Job
from tests.support import eventhouse
from tests.support.azurite import free_port
from tests.support.git_repo import GitRepo
from tests.support.github_server import GitHubServer

SECRET = token_hex(20)


class StandInIdentities(NoIdentities):
    """Each identity's token is its client id."""

    def of(self, client_id):
        return FixedCredential(client_id)


@pytest.fixture
def doctor(teams, clock, tmp_path):
    async def findings(seconds=60, edges=None, **sections):
        base = {"store": {"path": tmp_path / "pawl.db"}}
        base["tokens"] = {"demo": {"secret": SECRET, "scopes": ["alerts"]}}
        settings = local_settings(teams, base, sections)
        found = await examine(settings, replace(local_edges(teams, clock), **edges or {}), seconds)
        assert all(one.fix for one in found if one.status != "ok")
        assert SECRET not in repr(found)
        return {one.check: one for one in found}

    return findings


def says(finding, status, words):
    assert (finding.status, words in f"{finding.detail} {finding.fix}") == (status, True), finding


async def test_a_sound_bot_passes_and_is_left_as_it_was(start, either_store, doctor, teams):
    pawl = await start(store=either_store)
    await pawl.settle()
    store, calls = pawl.records.store, teams.calls
    backlog = await store.backlog()
    found = await doctor(store=either_store)
    assert [name for name, one in found.items() if one.status != "ok"] == ["trail.key", "telemetry"]
    assert {"store", "queues", "dead jobs", "bot token", "teams.openid_url", "roles"} < found.keys()
    says(found["channel"], "ok", CHANNEL_ID)
    assert (await store.rows("doctor"), await store.backlog(), teams.calls) == ([], backlog, calls)
    assert [await store.claim(lane, 1) for lane in LANES] == [[]] * len(LANES)


async def test_a_missing_store_is_not_created(doctor, tmp_path):
    says((await doctor())["store"], "warn", "pawl serve")
    assert not list(tmp_path.iterdir())


async def test_a_store_that_cannot_be_used_fails_and_the_rest_is_still_tried(doctor, tmp_path):
    (tmp_path / "pawl.db").write_text("These are notes, and no database. " * 50)
    found = await doctor()
    says(found["store"], "fail", "store.path")
    says(found["bot token"], "ok", "token")
    endpoints = ";".join(f"{kind}Endpoint=http://127.0.0.1:{free_port()}/a" for kind in ("Table", "Queue"))
    down = {"connection_string": f"AccountName=a;AccountKey={SECRET};{endpoints}"}
    says((await doctor(store=down))["store"], "fail", "store.connection_string")


async def test_dead_jobs_are_counted(pawl, doctor, clock):
    job = Job(kind="card", lane="cards", partition="incident:INC-1", due=clock())
    await DeadLetters(pawl.records.store).add(DeadJob(job=job, attempts=3, error=SECRET, died_at=clock()))
    says((await doctor())["dead jobs"], "warn", "Given up: 1 (card)")


async def test_cards_need_somewhere_to_go(start, doctor, teams):
    await start(install=False)
    says((await doctor())["channel"], "fail", "pawl manifest")
    gone = "19:gone@thread.tacv2"
    await teams.install()
    await teams.install(gone)
    await teams.uninstall(gone)
    channels = [CHANNEL_ID, gone, "19:new@thread.tacv2", "19%3Anew%40thread.tacv2"]
    found = await doctor(teams={"routes": [{"match": ["*"], "channel": one} for one in channels]})
    assert [found[f"teams.routes.{n}"].status for n in range(4)] == ["ok", "fail", "warn", "fail"]


async def test_waiting_cards_are_counted_and_a_lost_channel_says_why(pawl, doctor, teams):
    teams.admit(CHANNEL_ID, False)
    for service in ("cart", "search"):
        await pawl.alert(service, severity=3)
    await pawl.settle()
    found = await doctor()
    says(found["waiting cards"], "warn", "does not have yet: 2.")
    says(found["channel"], "fail", "BotNotInConversationRoster")
    await teams.install()
    await pawl.settle()
    says((await doctor())["waiting cards"], "ok", "does not have yet: 0.")


async def test_a_store_that_can_be_read_but_not_written_fails(pawl, doctor, tmp_path):
    await pawl.stop()
    with closing(sqlite3.connect(tmp_path / "pawl.db")) as database:
        database.execute("CREATE TRIGGER no_room BEFORE INSERT ON rows BEGIN SELECT RAISE(FAIL, 'full'); END")
    says((await doctor())["store"], "fail", "a disk with room")


async def test_a_failed_sign_in_quotes_no_secret(doctor):
    class Refusing(FixedCredential):
        async def get_token(self, *scopes, **options):
            raise RuntimeError(f"{SECRET} has expired")

    found = await doctor(edges={"bot_credential": Refusing("")}, teams={"client_secret": SECRET})
    says(found["bot token"], "fail", "[redacted] has expired")
    says((await doctor(edges={"bot_credential": None}))["bot token"], "fail", "managed identity")


async def test_signing_keys_must_be_within_reach(doctor):
    alerts = {"entra_audiences": ["api://pawl"], "entra_openid_url": f"http://127.0.0.1:{free_port()}/"}
    says((await doctor(alerts=alerts))["alerts.entra_openid_url"], "fail", "alerts get 503")


@pytest.mark.parametrize(
    ("sections", "check", "status", "words"),
    [
        ({"roles": {"commander": []}}, "roles", "fail", "/kill"),
        ({"roles": {"approver": ["00000000-0000-0000-0000-000000000002"]}}, "roles", "fail", "example"),
        ({"roles": {"approver": []}}, "roles", "warn", "irreversible"),
        ({"tokens": {"demo": {"secret": "short"}}}, "tokens.demo", "warn", "fewer than"),
        ({"tokens": {"demo": {"scopes": ["*"]}}}, "tokens.demo", "warn", "everything"),
        ({"tokens": {"demo": {"scopes": ["workflows:typo"]}}}, "tokens.demo", "warn", "workflows:typo"),
        ({"tokens": {"demo": {"previous_secret": "older"}}}, "tokens.demo", "warn", "previous"),
        ({"risks": {"packs": {"healthcare": {}}}}, "risks.packs.healthcare", "warn", "action_webhook"),
        ({"risks": {"packs": {"nowhere": {}}}}, "risks.packs.nowhere", "fail", "docs/packs.md"),
        ({"investigation": {"query_folders": ["gone"]}}, "queries", "fail", "does not exist"),
        ({"telemetry": {"workspace_id": "w", "client_id": "r"}}, "telemetry", "fail", "Log Analytics Reader"),
    ],
)
async def test_a_fault_in_the_set_up_is_named(doctor, sections, check, status, words):
    says((await doctor(**sections))[check], status, words)


async def test_every_query_is_run_and_a_broken_one_is_named(doctor, tmp_path):
    (tmp_path / "AppRequests.csv").write_text("TimeGenerated,AppRoleName\n2026-03-04,web\n")
    says((await doctor(telemetry={"folder": tmp_path}))["telemetry"], "ok", "queries run")
    broken = (BUILT_IN / "latency.toml").read_text().replace('"latency"', '"mine"', 1)
    (tmp_path / "mine.toml").write_text(broken.replace("AppRequests", "requests"))
    found = await doctor(telemetry={"folder": tmp_path}, investigation={"query_folders": [tmp_path]})
    says(found["telemetry"], "fail", "queries failed. mine:")


async def test_each_model_is_asked_and_no_webhook_is_called(doctor, receiver):
    def respond(request):
        return HttpError(403) if request.model == "auditor" else {"ready": True}

    async with ModelServer(respond) as server:
        actor, auditor = ({"url": server.url, "name": n, "api_key": SECRET + n} for n in ("actor", "auditor"))
        workflow = {"actor": actor, "auditor": auditor, "action_webhook": receiver.settings}
        found = await doctor(model=actor, risks={"model": actor}, workflows={"pay": workflow})
    for key in ("model", "risks.model", "workflows.pay.actor", "workflows.pay.action_webhook"):
        assert found[key].status == "ok"
    says(found["workflows.pay.auditor"], "fail", "HTTP 403")
    assert receiver.calls == []


async def test_a_silent_server_fails_at_the_deadline(doctor):
    async with ModelServer(lambda request: Delay(600)) as server:
        found = await doctor(seconds=0.3, model={"url": server.url, "name": "analyst"})
    says(found["model"], "fail", "No answer came in time")


async def test_a_webhook_gets_no_byte_and_its_url_is_not_shown(doctor):
    heard = asyncio.Queue()

    async def listen(reader, writer):
        heard.put_nowait(await reader.read(100))
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        writer.close()

    async def check(scheme):
        webhook = {"url": f"{scheme}://127.0.0.1:{port}/{SECRET}", "secret": "signing"}
        return (await doctor(approvals={"outcome_webhook": webhook}))["approvals.outcome_webhook"]

    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        says(await check("http"), "ok", "Nothing was sent")
        assert await heard.get() == b""
        says(await check("https"), "fail", "TLS failed")
    says(await check("http"), "fail", "refused")


async def test_says_how_a_library_must_be_given_a_webhooks_secret(doctor, receiver):
    async def signing(**webhook):
        found = await doctor(approvals={"outcome_webhook": receiver.settings | webhook})
        return found.get("approvals.outcome_webhook.signing")

    says(await signing(secret=SECRET), "ok", "as bytes")
    says(await signing(secret=f"whsec_{SECRET}"), "warn", 'signing = "standard"')
    for chosen in ("bytes", "standard"):
        assert await signing(secret=f"whsec_{SECRET}", signing=chosen) is None


async def test_the_trace_collector_must_be_within_reach(doctor):
    found = await doctor(tracing={"endpoint": f"http://127.0.0.1:{free_port()}/v1/traces"})
    says(found["tracing.endpoint"], "fail", "refused")


async def test_a_repository_needs_a_token_that_reads(doctor, tmp_path):
    repo = GitRepo(tmp_path / "store")
    repo.deploy(repo.commit("Start", {"a.py": "a = 1\n"}))
    async with GitHubServer(repo) as server:
        good = server.settings("checkout")
        says((await doctor(repositories={"shop": good}))["repositories.shop"], "ok", "Reverts were not tried")
        found = await doctor(repositories={"shop": good | {"token": SECRET}})
        says(found["repositories.shop"], "fail", "read credential")


@pytest.mark.parametrize(("client_id", "status"), [(eventhouse.TOKEN, "ok"), ("stranger", "fail")])
async def test_the_eventhouse_is_read_and_not_written(doctor, client_id, status):
    async with eventhouse.EventhouseServer() as server:
        risks = {"eventhouse": server.settings | {"client_id": client_id}}
        found = await doctor(edges={"identities": StandInIdentities}, risks=risks)
    assert found["risks.eventhouse"].status == status
    assert {path for _, path in server.requests} == {"/v2/rest/query"}


@pytest.mark.parametrize(
    ("client_id", "status", "words"), [("reader", "ok", "auditor 7+override"), ("stranger", "fail", "(403)")]
)
async def test_prompts_are_read_from_app_configuration(doctor, client_id, status, words):
    async def read(request):
        if request.headers["Authorization"] != "Bearer reader":
            return web.Response(status=403)
        if (key := request.match_info["key"]) != "pawl:prompts:auditor":
            return web.Response(status=404)
        return web.json_response(
            {"key": key, "value": "---\nversion: 7\n---\nCheck.", "etag": "e", "tags": {}}
        )

    app = web.Application()
    app.router.add_get("/kv/{key}", read)
    async with TestServer(app, host="127.0.0.1") as server:
        prompts = {"endpoint": f"http://127.0.0.1:{server.port}", "client_id": client_id}
        found = await doctor(edges={"identities": StandInIdentities}, prompts=prompts)
    says(found["prompts"], status, words)


async def test_wrong_settings_are_findings_too(tmp_path, teams, clock):
    (tmp_path / "pawl.toml").write_text(f'[teams]\napp_id = "{SECRET}"\n')
    found = await diagnose(tmp_path / "pawl.toml", local_edges(teams, clock))
    named = [(one.status, one.detail.partition(":")[0]) for one in found]
    assert named == [("fail", "teams.app_id"), ("fail", "teams.tenant_id")]
    assert SECRET not in repr(found)


def test_a_failure_exits_with_1_and_a_warning_does_not(capsys):
    warning = Finding("roles", "warn", "Few.", "Add some.")
    show([warning], as_json=False)
    assert "warn  roles: Few.\n      Fix: Add some." in capsys.readouterr().out
    with pytest.raises(typer.Exit) as stopped:
        show([warning, replace(warning, status="fail")], as_json=True)
    printed = json.loads(capsys.readouterr().out)
    assert (stopped.value.exit_code, printed["ok"], printed["checks"][1]["status"]) == (1, False, "fail")
