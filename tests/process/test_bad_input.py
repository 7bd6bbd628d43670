import io
import json
import sqlite3

import pytest

from bot.demo.alerts import azure_alert
from bot.logs import configure_logs

ALERTS = "/v1/alerts/azure-monitor"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"data": ', 400, "not valid JSON"),
        (b"", 400, "not valid JSON"),
        (b"\xff\xfe{\x00", 400, "UTF-8"),
        (b'{"a": "\\ud800"}', 422, "common alert schema"),
        (b'{"schemaId": "AzureMonitorMetricAlert", "data": {}}', 422, "common alert schema"),
        (b'{"schemaId": "azureMonitorCommonAlertSchema", "data": {}}', 422, "data.essentials"),
        (b"[" * 100 + b"]" * 100, 400, "nested too deep"),
        (b'{"a":' * 100 + b"1" + b"}" * 100, 400, "nested too deep"),
        (b"[" * 100_000, 400, "nested too deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_bodies_get_a_4xx_that_names_the_cause(pawl, body, status, cause):
    reply = await pawl.request("POST", ALERTS, data=io.BytesIO(body))
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/problem+json")
    assert cause in reply.json["detail"]
    assert (await pawl.get("/v1/incidents"))["items"] == []


@pytest.mark.parametrize(("path", "megabytes"), [("/v1/escalations", 1), ("/api/messages", 1), (ALERTS, 16)])
async def test_a_large_body_is_refused_with_or_without_a_length(pawl, path, megabytes):
    async def chunks():
        for _ in range(megabytes + 1):
            yield b" " * 1_000_000

    for body in (chunks(), io.BytesIO(b" " * 1_100_000 * megabytes)):
        reply = await pawl.request("POST", path, data=body)
        assert (reply.status, f"{megabytes} MB" in reply.json["detail"]) == (413, True)


async def test_a_file_saved_by_notepad_is_accepted(pawl):
    body = json.dumps(azure_alert("checkout"), indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert (await pawl.request("POST", ALERTS, data=body)).status == 202


async def test_a_store_outage_gets_503_and_the_retry_lands(pawl, tmp_path):
    alert = azure_alert("checkout", severity=3)
    other = sqlite3.connect(tmp_path / "pawl.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    reply = await pawl.post(ALERTS, alert)
    other.close()
    assert (reply.status, "Retry-After" in reply.headers) == (503, True)
    assert (await pawl.post(ALERTS, alert)).json == {"incidents": ["INC-1"]}


async def test_tokens_are_needed_scoped_and_can_rotate(start):
    monitor = {"secret": "new-secret", "previous_secret": "old-secret", "scopes": ["alerts:azure-monitor"]}
    pawl = await start(tokens={"monitor": monitor, "reader": {"secret": "reads", "scopes": ["read"]}})
    tokens = {None: 401, "wrong": 401, "é": 401, "reads": 403, "new-secret": 202, "old-secret": 202}
    assert {t: (await pawl.post(ALERTS, azure_alert("a"), token=t)).status for t in tokens} == tokens
    assert (await pawl.request("GET", "/v1/incidents", token="new-secret")).status == 403
    assert (await pawl.request("GET", "/v1/incidents?token=reads", token=None)).status == 401


async def test_a_url_secret_works_and_is_never_logged(start, capsys):
    configure_logs("debug", "json")
    pawl = await start(tokens={"monitor": {"secret": "plainword"}})
    assert (await pawl.post(f"{ALERTS}?token=plainword", azure_alert("a"), token=None)).status == 202
    assert (await pawl.post(f"{ALERTS}?token=plainword", {}, token=None)).status == 422
    logged = capsys.readouterr().err
    assert "plainword" not in logged
    assert ALERTS in [json.loads(line).get("path") for line in logged.splitlines()]


@pytest.mark.parametrize("path", ["/v1/incidents/INC-9", "/v1/incidents/" + "x" * 500, "/v1/nothing"])
async def test_what_does_not_exist_is_a_404_problem(pawl, path):
    reply = await pawl.request("GET", path)
    assert (reply.status, reply.json["status"]) == (404, 404)
