import hmac
import json
import subprocess
from datetime import timedelta

import pytest

from bot.demo.alerts import azure_alert
from bot.demo.channel import TENANT_ID
from handlers.alerts.vouching import AZURE_MONITOR_APP, SIGNATURE
from tests.support.azurite import free_port, running, wait_for_port
from tests.support.tools import program
from tests.support.waiting import eventually


def entry(status="firing", fingerprint="f1", **labels):
    return {
        "status": status,
        "labels": {"alertname": "HighLatency", **labels},
        "annotations": {"summary": "p99 above 1s"},
        "startsAt": "2026-03-01T03:00:00.123456789+01:00",
        "endsAt": "0001-01-01T00:00:00Z" if status == "firing" else "2026-03-01T03:05:00+01:00",
        "generatorURL": "?orgId=1",
        "fingerprint": fingerprint,
    }


async def test_a_real_alertmanager_fires_and_resolves_an_incident(pawl, clock, tmp_path):
    webhook = {
        "url": f"{pawl.bot.url}/v1/alerts/alertmanager",
        "http_config": {"authorization": {"credentials": "demo"}},
    }
    route = {"receiver": "pawl", "group_wait": "0s", "group_interval": "1s"}
    (tmp_path / "am.yml").write_text(
        json.dumps({"route": route, "receivers": [{"name": "pawl", "webhook_configs": [webhook]}]})
    )
    port = free_port()
    command = [program("prometheus-alertmanager", "alertmanager"), f"--config.file={tmp_path / 'am.yml'}"]
    command += [
        f"--storage.path={tmp_path}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    alerts = [
        {
            "labels": {"alertname": "Down", "job": "orders", "severity": "critical", "instance": name},
            "startsAt": (clock() - timedelta(minutes=1)).isoformat(),
        }
        for name in "ab"
    ]

    async def send_until(state, **more):
        async with pawl.session.post(
            f"http://127.0.0.1:{port}/api/v2/alerts", json=[one | more for one in alerts]
        ) as reply:
            assert reply.status == 200

        async def reached():
            items = (await pawl.get("/v1/incidents"))["items"]
            return [(one["state"], one["alert_count"], one["service"], one["severity"]) for one in items] == [
                (state, 2, "orders", 1)
            ]

        await eventually(reached)

    with running(command, stderr=subprocess.DEVNULL) as process:
        wait_for_port(port, process)
        await send_until("open")
        await send_until("resolved", endsAt=clock().isoformat())


async def test_a_group_that_changes_hands_stays_open_without_flapping(pawl):
    for alerts in ([entry(app="a")], [entry("resolved", app="a"), entry(fingerprint="f2", app="a")]):
        assert (await pawl.post("/v1/alerts/alertmanager", {"alerts": alerts})).json == {
            "incidents": ["INC-1"]
        }
    record = await pawl.get("/v1/incidents/1")
    assert (record["state"], record["flaps"], record["firing_count"]) == ("open", 0, 1)
    assert (record["title"], record["alert"]["link"]) == ("HighLatency: p99 above 1s", None)


@pytest.mark.parametrize(
    ("label", "severity"), [("Critical", 1), ("warning", 3), ("sev0", 0), ("odd", 3), ("Wake", 0)]
)
async def test_severities_follow_the_settings(start, label, severity):
    pawl = await start(alerts={"severities": {"wake": 0}})
    await pawl.post("/v1/alerts/grafana", {"alerts": [entry(severity=label)]})
    assert (await pawl.get("/v1/incidents/1"))["severity"] == severity


async def test_grafanas_signature_is_needed_and_enough(start, clock):
    pawl = await start(alerts={"grafana_secret": "key", "grafana_timestamp_header": "X-Time"})
    body, now = json.dumps({"alerts": [entry()]}).encode(), int(clock().timestamp())

    async def send(stamp=now, secret=b"key", sent=body, token=None):
        signature = hmac.digest(secret, b"%d:%s" % (stamp, body), "sha256").hex()
        headers = {SIGNATURE: signature, "X-Time": str(stamp)}
        return (
            await pawl.request("POST", "/v1/alerts/grafana", data=sent, headers=headers, token=token)
        ).status

    assert await send() == 202
    assert [
        await send(secret=b"other", token="demo"),
        await send(sent=body + b" "),
        await send(now - 3600),
    ] == [401] * 3


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, 202),
        ({"iss": f"https://sts.windows.net/{TENANT_ID}/", "azp": None, "appid": AZURE_MONITOR_APP}, 202),
        ({"azp": "another-app"}, 403),
        ({"aud": "api://other"}, 401),
        ({"iss": "https://login.microsoftonline.com/other/v2.0"}, 401),
        ({"exp": 1}, 401),
    ],
)
async def test_a_secure_webhook_needs_azure_monitors_own_token(start, teams, changes, status):
    pawl = await start(alerts={"entra_audiences": ["api://pawl"], "entra_openid_url": teams.openid_url})
    claims = {
        "iss": f"https://login.microsoftonline.com/{TENANT_ID}/v2.0",
        "aud": "api://pawl",
        "azp": AZURE_MONITOR_APP,
    }
    token = teams.token(**claims | changes)
    assert (await pawl.post("/v1/alerts/azure-monitor", azure_alert("a"), token=token)).status == status
    assert (await pawl.request("GET", "/v1/incidents", token=token)).status == 401
