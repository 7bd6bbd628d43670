import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.monitor.query.aio import LogsQueryClient

from bot.demo.shop import Fault
from bot.settings import EnvironmentSettings
from bot.wiring.sources import open_sources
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
        "Time Generated (UTC),app_role_name,Duration (ms),Success\n2026-03-04 13:00:05,web,1234.5,true\n",
        HEADER + "\r\n2026-03-04 13:00:05,web,1234.5,true\r,,,\n",
        HEADER + "2026-03-04 13:00:05,web,1234.5,true\nTotal,,1234.5,\n,Grand total,1234.5\n,,1234.5,\n",
        HEADER.replace("\n", ",Name,ItemCount\n") + "2026-03-04 13:00:05,web,1234.5,true,n/a,N/A\n",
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
        (HEADER + '"04/03/2026, 1:00:01.000 pm",web,1,true\n', "either way round"),
        ("TimeGenerated,AppRoleName,Duration (s)\n2026-03-04,web,1\n", "may not be in milliseconds"),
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


@pytest.mark.parametrize(
    "time", ["04/03/2026, 1:00:01.000 pm", "4/3/2026, 1:00:01.000 PM", "04/03/2026 13:00:01"]
)
async def test_the_alerts_date_settles_whether_the_day_comes_first(tmp_path, time):
    (tmp_path / "AppRequests.csv").write_text(f'{HEADER}"{time}",web,1,true\n')
    source = FolderTelemetry(tmp_path)
    for month, day in ((3, 4), (4, 3)):
        table = await source.query(Kql(ROWS.body, {"windowEnd": datetime(2026, month, day, 14, tzinfo=UTC)}))
        assert table.rows[0][0] == f"2026-0{month}-0{day}T13:00:01Z"


async def test_days_that_run_past_midnight_are_not_read_as_months(tmp_path):
    (tmp_path / "AppRequests.csv").write_text(
        HEADER + "03/04/2026 23:59,a,1,true\n04/04/2026 00:01,a,1,true\n"
    )
    source = FolderTelemetry(tmp_path)
    await source.load(datetime(2026, 4, 4, tzinfo=UTC))
    assert (await source.query(ROWS)).rows[0][0] == "2026-04-03T23:59:00Z"


async def test_no_value_is_not_zero_and_a_service_may_be_named_total(tmp_path):
    rows = "total,2026-03-04,n/a\ntotal,2026-03-04,4\nTotal,,4\n"
    (tmp_path / "AppRequests.csv").write_text("AppRoleName,TimeGenerated,DurationMs\n" + rows)
    totals = Kql("AppRequests | summarize count(), avg(DurationMs)")
    assert (await FolderTelemetry(tmp_path).query(totals)).rows == [[2, 4]]


async def test_a_result_code_that_was_saved_as_a_real_is_still_the_code(tmp_path):
    (tmp_path / "AppRequests.csv").write_text("TimeGenerated,AppRoleName,ResultCode\n2026-03-04,web,500.0\n")
    assert (await FolderTelemetry(tmp_path).query(Kql("AppRequests | project ResultCode"))).rows == [["500"]]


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


async def test_two_replicas_with_two_workspaces_stay_within_an_identitys_five_queries(monkeypatch):
    active, counts = [], []

    async def send(self, kql):
        active.append(kql)
        counts.append(len(active))
        await asyncio.sleep(0)
        active.pop()
        return SimpleNamespace(tables=[])

    monkeypatch.setattr(LogAnalytics, "_send", send)
    identities = SimpleNamespace(of=lambda client_id: SimpleNamespace(get_token=None))
    async with AsyncExitStack() as stack:
        sources = [
            open_sources(
                EnvironmentSettings(telemetry={"workspace_id": name}), None, identities, stack, None, replica
            )
            for replica in ({}, {})
            for name in ("staging", "production")
        ]
        alert = SimpleNamespace(resource_id="", environment=None)
        await asyncio.gather(*(one["kql"].about(alert).query(ROWS) for one in sources * 8))
    assert max(counts) == 4


async def test_a_wait_in_azures_queue_does_not_count_against_the_time_out():
    async def queued(request):
        assert request.headers["Prefer"] == "wait=1"
        await asyncio.sleep(1.05)
        return web.json_response({"tables": TABLES})

    async with workspace(queued, timeout=1) as source:
        assert (await source.query(ROWS)).rows == [[1.5], [None]]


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
