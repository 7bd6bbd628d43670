import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.monitor.query.aio import LogsQueryClient

from bot.demo.shop import Fault
from clients.telemetry import Kql, TelemetryError
from clients.telemetry.folder import FolderTelemetry
from clients.telemetry.log_analytics import LogAnalytics
from tests.support.investigation import investigate, shop

ROWS = Kql("AppRequests | project TimeGenerated, AppRoleName, DurationMs, Success, Name")
HEADER = "TimeGenerated,AppRoleName,DurationMs,Success\n"
COUNTED = "TimeGenerated;AppRoleName;DurationMs;ItemCount\n"
TABLES = [{"name": "PrimaryResult", "columns": [{"name": "Z", "type": "real"}], "rows": [[1.5], ["NaN"]]}]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "2026-03-04T14:00:05+01:00,web,1234.5,true\n",
        '\ufeff"TimeGenerated [UTC]",AppRoleName,DurationMs,Success\r\n'
        '"3/4/2026, 1:00:05.000 PM",web,"1,234.5",True\r\n',
        "Export;;;\ntimegenerated;AppRoleName;DurationMs;Success\n04.03.2026 13:00:05; web ;1.234,5;TRUE\n",
        HEADER.replace(",", ";") + "2026-03-04 13:00:05;web;1\u00a0234,5;true\n",
        HEADER + "  \n2026-03-04 13:00:05,web,1234.5,true\n,,,\n,,,\n",
    ],
)
async def test_csv_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "AppRequests.csv").write_bytes(text.encode())
    table = await FolderTelemetry(tmp_path).query(ROWS)
    assert table.rows == [["2026-03-04T13:00:05Z", "web", 1234.5, True, ""]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "04/03/2026 13:00,web,1,true\n", "either way round"),
        (HEADER + "00:05.0,web,1,true\n", "not a time"),
        (HEADER + "2026-03-04,web,slow,true\n", 'DurationMs holds "slow"'),
        ("TimeGenerated [Local Time],AppRoleName\n2026-03-04,web\n", "not in UTC"),
        (HEADER + "2026-03-04,web,1,true\n2026-03-04,web,1\n", "number of columns"),
        (HEADER + "2026-03-04,web,1,true\n2026-03-04,web,1,5,true\n", "number of columns"),
        (COUNTED + "2026-03-04;web;1,5;1\n2026-03-04;web;12.5;1\n", '"12.5".*decimal commas'),
        (COUNTED + "2026-03-04;web;15;1.200\n", '"1.200", which is not a whole number'),
        ("timestamp,cloud_RoleName\n", "no TimeGenerated column"),
    ],
)
async def test_a_bad_csv_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "AppRequests.csv").write_text(text)
    with pytest.raises(TelemetryError, match=f"AppRequests.csv: .*{message}"):
        await FolderTelemetry(tmp_path).load()


async def test_a_decimal_comma_holds_for_every_column_and_nan_is_no_value(tmp_path):
    (tmp_path / "AppRequests.csv").write_text(COUNTED + "2026-03-04;web;1,5;1.200\n2026-03-04;web;NaN;1\n")
    totals = Kql("AppRequests | summarize avg(DurationMs), sum(ItemCount)")
    assert (await FolderTelemetry(tmp_path).query(totals)).rows == [[1.5, 1201]]


async def test_a_changed_file_is_picked_up(tmp_path):
    source = FolderTelemetry(tmp_path)
    for count in (1, 2):
        (tmp_path / "AppRequests.csv").write_text(HEADER + "2026-03-04,web,1,true\n" * count)
        assert len((await source.query(ROWS)).rows) == count


@asynccontextmanager
async def workspace(answer, timeout=30):
    app = web.Application()
    app.router.add_post("/v1/workspaces/w/query", answer)
    async with TestServer(app, host="127.0.0.1") as server:
        endpoint = str(server.make_url("")).rstrip("/")
        client = LogsQueryClient(object(), endpoint=endpoint, authentication_policy=SansIOHTTPPolicy())
        source = LogAnalytics(client, "w", 2, timeout)
        try:
            yield source
        finally:
            await source.close()


async def test_the_workspace_gets_text_that_gives_the_same_hypotheses(tmp_path):
    alert, folder = shop(tmp_path, Fault("network"))
    active = []
    most = 0

    async def answer(request):
        nonlocal most
        active.append(request)
        most = max(most, len(active))
        table = await folder.query(Kql((await request.json())["query"]))
        active.pop()
        columns = [{"name": name, "type": "dynamic"} for name in table.columns]
        return web.json_response({"tables": [{"name": "t", "columns": columns, "rows": table.rows}]})

    async with workspace(answer) as source:
        remote = await investigate(alert, source)
    local = await investigate(alert, folder)
    assert [(h.cause, h.verdict) for h in remote.hypotheses] == [
        (h.cause, h.verdict) for h in local.hypotheses
    ]
    assert (remote.notes, most) == ([], 2)


async def test_a_partial_result_keeps_its_rows_and_says_why():
    async def answer(request):
        error = {"code": "PartialError", "message": "Too much data", "details": []}
        return web.json_response({"tables": TABLES, "error": error})

    async with workspace(answer) as source:
        table = await source.query(ROWS)
    assert (table.rows, table.partial) == ([[1.5], [None]], "Too much data")


async def test_a_refusal_and_a_silence_are_explained():
    async def refuse(request):
        return web.json_response({"error": {"code": "Forbidden", "message": "No"}}, status=403)

    async def stall(request):
        await asyncio.sleep(0.3)
        return web.json_response({"tables": TABLES})

    for answer, timeout, message in ((refuse, 30, "Reader role"), (stall, 0.05, "no answer")):
        async with workspace(answer, timeout) as source:
            with pytest.raises(TelemetryError, match=message):
                await source.query(ROWS)


@pytest.mark.parametrize(
    ("status", "says"), [(429, "429: it is throttling"), (503, "answered 503"), (400, "could not be read")]
)
async def test_a_gateways_refusal_reads_as_neither_a_time_out_nor_a_bug(status, says):
    async def answer(request):
        return web.Response(status=status, headers={"Retry-After": "60"})

    async with workspace(answer) as source:
        with pytest.raises(TelemetryError, match=says):
            await source.query(ROWS)
