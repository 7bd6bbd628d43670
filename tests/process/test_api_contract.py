"""Filters, rate limits, and the OpenAPI document against real records."""

import asyncio
import sys
from datetime import timedelta
from urllib.parse import urlencode

from bot.demo.invoices.stand_in import respond
from bot.demo.model_server import ModelServer
from handlers.api import listing
from tests.formats import kept
from tests.formats.keep import use
from tests.support.shop import investigated


async def every(pawl, path, **query):
    found = []
    while True:
        page = await pawl.get(f"{path}?{urlencode(query)}")
        found += [int(one["id"][4:]) for one in page["items"]]
        if page["next"] is None:
            return found
        query["cursor"] = page["next"]


async def test_filters_hold_across_pages_and_past_the_newest_records(start, monkeypatch):
    monkeypatch.setattr(listing, "READ_DIRECTLY", 3)
    tokens = {"own": {"secret": "own", "scopes": ["workflows:ops"]}}
    pawl = await start(workflows={"ops": {}}, tokens=tokens)
    for number in range(1, 13):
        await pawl.post("/v1/escalations", {"title": "Go", "workflow": "ops" if number % 2 else None})
        if number % 3 == 0:
            await pawl.post(f"/v1/approvals/{number}/cancel")
        if number == 4:
            await pawl.skip(minutes=5)
    await pawl.settle()
    for limit in (1, 2, 100):
        assert await every(pawl, "/v1/approvals", state="pending", workflow="OPS", limit=limit) == [
            11,
            7,
            5,
            1,
        ]
        assert await every(pawl, "/v1/approvals", state="cancelled,expired", limit=limit) == [12, 9, 6, 3]
        since = (pawl.clock() - timedelta(minutes=2)).isoformat()
        assert await every(pawl, "/v1/approvals", since=since, limit=limit) == list(range(12, 4, -1))
    await pawl.alert("cart", severity=3)
    await pawl.alert("search", severity=3)
    assert await every(pawl, "/v1/incidents", state="open", service="Cart") == [1]
    assert len((await pawl.get("/v1/incidents?since=2020-01-01T00:00:00+01:00"))["items"]) == 2
    for query in ("state=open", "service=cart", "since=yesterday"):
        reply = await pawl.request("GET", f"/v1/approvals?{query}")
        assert (reply.status, reply.json["detail"].partition(":")[0]) == (400, query.partition("=")[0])
    statuses = [
        (await pawl.request("GET", f"/v1/approvals{query}", token="own")).status
        for query in ("", "?workflow=ops")
    ]
    assert statuses == [403, 200]


async def test_a_token_past_its_rate_is_told_when_to_come_back_and_others_go_on(start):
    pawl = await start(tokens={"busy": {"secret": "busy", "requests_per_minute": 3}})

    async def ask(token="busy"):
        return await pawl.post("/v1/escalations", {"title": "Go"}, token=token)

    replies = [await ask() for _ in range(5)]
    assert [one.status for one in replies] == [202, 202, 202, 429, 429]
    assert (await pawl.post("/v1/alerts/alertmanager", {"alerts": []}, token="busy")).status == 503
    assert (await ask("demo")).status == 202
    pawl.clock.advance(seconds=int(replies[-1].headers["Retry-After"]))
    assert [(await ask()).status for _ in range(2)] == [202, 429]


CONFIG = """
[parameters]
"query.wait" = 0
"query.cursor" = ""
"query.state" = ""
"query.since" = ""
"query.workflow" = ""
"query.service" = ""
"query.environment" = ""
"query.incident" = ""
"query.pack" = ""
"path.id" = "1"
"path.name" = "invoices"
"path.pack" = "healthcare"
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


async def test_schemathesis_finds_every_reply_as_declared(start, clock, tmp_path, receiver):
    (tmp_path / "fixed.toml").write_text(CONFIG)
    (tmp_path / "free.toml").write_text('[parameters]\n"query.wait" = 0\n')
    async with ModelServer(respond) as models:
        pawl, _ = await investigated(start, clock, tmp_path, **kept.sections(models.url, receiver.settings))
        await use(pawl)
        for config, only in (("fixed.toml", ["--include-method", "GET"]), ("free.toml", [])):
            process = await asyncio.create_subprocess_exec(
                *(
                    sys.executable,
                    "-m",
                    "schemathesis.cli",
                    "--config-file",
                    config,
                    "run",
                    f"{pawl.bot.url}/openapi.json",
                ),
                *("-H", "Authorization: Bearer demo", "--checks", CHECKS, "--phases", "fuzzing", *only),
                *(
                    "--max-examples",
                    "8",
                    "--seed",
                    "1",
                    "--generation-database",
                    "none",
                    "--suppress-health-check",
                    "all",
                ),
                cwd=tmp_path,
                stdout=asyncio.subprocess.PIPE,
            )
            said = (await process.communicate())[0].decode()
            assert process.returncode == 0, said
            assert " passed" in said
