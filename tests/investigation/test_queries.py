import json
import re
import subprocess
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.shop import Fault
from clients.telemetry import Kql, Table
from clients.telemetry.folder import FolderTelemetry
from clients.telemetry.schema import TABLES
from pipelines.incident.investigation import Catalog, MemoryJournal, bundle, stacks
from pipelines.incident.investigation.window import Window
from tests.support.investigation import NOW, investigate, investigator, shop
from tests.support.tools import ROOT, npm_package, program

CATALOG = Catalog()
IN_KQL = [query for query in CATALOG if query.kql]
WINDOW = Window(baseline_start=NOW - timedelta(hours=1), start=NOW - timedelta(minutes=10), end=NOW)
OWN_QUERY = """
id = "busy"
description = "Requests."
kql = "AppRequests | where isempty(service) or AppRoleName == service | summarize N = count() by Service = AppRoleName"
test = {confirm = ["N >= 1"], figures = "{N} requests"}
rule = {claim = "{Service} is busy", action = "ScaleOut", weight = 99, size = "N"}
"""  # noqa: E501


def test_every_query_binds_under_microsofts_parser_and_has_the_columns_that_its_test_reads():
    npm_package("@kusto/language-service-next")
    queries = {query.id: query.bind({}, WINDOW, (), 'a"b\\').text for query in IN_KQL}
    output = subprocess.run(
        [program("node"), ROOT / "tests/tools/bind_kql.js"],
        input=json.dumps({"tables": TABLES, "queries": queries | {"bad": "AppRequests | project Nope"}}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    bound = json.loads(output.stdout)
    assert bound.pop("bad")["faults"]
    assert {name: result["faults"] for name, result in bound.items() if result["faults"]} == {}
    for query in IN_KQL:
        templates = query.test.figures + (f"{query.rule.claim}{{{query.rule.size}}}" if query.rule else "")
        used = re.findall(r"\{(\w+)\}", templates)
        used += re.findall(r"[A-Z]\w*", " ".join(query.test.confirm + query.test.enough))
        assert {"Service", *used} <= set(bound[query.id]["columns"]), query.id


async def test_every_query_runs_on_absent_tables_and_is_inconclusive(tmp_path):
    source = FolderTelemetry(tmp_path)
    for query in IN_KQL:
        assert query.test.verdict(await source.query(query.bind({}, WINDOW, ())))[0] == "inconclusive"


@pytest.mark.parametrize("name", ['a"; AppTraces //', "back\\", "two\nlines", "é'`"])
async def test_a_service_name_stays_one_value(tmp_path, name):
    text = Kql("print Name = service", {"service": name}).text
    assert (await FolderTelemetry(tmp_path).query(Kql(text))).rows == [[name]]


async def test_a_sampled_row_counts_for_its_item_count(tmp_path):
    (tmp_path / "AppRequests.csv").write_text(
        "TimeGenerated,AppRoleName,Success,ItemCount\n2026-03-04T11:30:00Z,a,true,\n"
        "2026-03-04T11:55:00Z,a,true,9\n2026-03-04T11:55:00Z,a,false,1\n"
    )
    table = await FolderTelemetry(tmp_path).query(CATALOG.get("failed-requests").bind({}, WINDOW, ()))
    assert table.records()[0]["FailedPctNow"] == 10


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ("project N = tolong(ItemCount) / 2", 4),
        ("extend ItemCount = 2.7 | project N = tolong(ItemCount)", 2),
        ('project N = "tolong(ItemCount)"', "tolong(ItemCount)"),
    ],
)
async def test_a_cast_of_the_item_count_means_what_it_says(tmp_path, steps, value):
    (tmp_path / "AppRequests.csv").write_text(
        "TimeGenerated,AppRoleName,ItemCount\n2026-03-04T11:30:00Z,a,9\n"
    )
    assert (await FolderTelemetry(tmp_path).query(Kql(f"AppRequests | {steps}"))).rows == [[value]]


@pytest.mark.parametrize(
    ("rise", "partial", "verdict"),
    [(60, None, "verified"), (2, None, "refuted"), (None, None, "inconclusive"), (60, "cut", "inconclusive")],
)
def test_the_querys_own_test_gives_the_verdict(rise, partial, verdict):
    table = Table(columns=["Rise"], rows=[[rise]], partial=partial)
    assert CATALOG.get("cpu").test.verdict(table)[0] == verdict


@pytest.mark.parametrize(
    ("given_values", "message"),
    [
        ({"service": "chekout"}, "did you mean checkout"),
        ({"minimumMs": "1; drop"}, "whole number"),
        ({"windowStart": "yesterday"}, "must be a time"),
        ({"windowEnd": "2020-01-01"}, "in that order"),
        ({"baselineStart": "2020-01-01"}, "within 2 days"),
        ({"colour": "red"}, "no parameter colour"),
    ],
)
def test_a_bad_parameter_is_named(given_values, message):
    with pytest.raises(ValueError, match=message):
        CATALOG.get("worst-traces").bind(given_values, WINDOW, ["checkout"])


def test_a_bad_query_file_is_named_with_its_field(tmp_path):
    (tmp_path / "busy.toml").write_text(OWN_QUERY.replace("N >= 1", "N is big"))
    with pytest.raises(ValueError, match=r"busy\.toml: test\.confirm"):
        Catalog([tmp_path])


def test_a_query_file_counts_whatever_the_case_of_its_suffix_unless_it_is_hidden(tmp_path):
    (tmp_path / "BUSY.TOML").write_text(OWN_QUERY, "utf-8-sig", newline="\r\n")
    (tmp_path / "._busy.toml").write_bytes(b"\0\5\26\7\xff")
    assert "busy" in Catalog([tmp_path])


async def test_a_teams_own_query_joins_the_rules_and_people_can_run_any(tmp_path):
    (tmp_path / "busy.toml").write_text(OWN_QUERY)
    alert, source = shop(tmp_path, Fault("cpu"))
    engine = investigator(source, query_folders=[tmp_path])
    queued = (await investigate(alert, None)).model_copy(update={"stage": "queued"})
    result = await engine.run(alert, queued, MemoryJournal())
    assert (result.hypotheses[0].query, result.hypotheses[0].verdict) == ("busy", "verified")
    for name in ("versions", "CPU"):
        run = await engine.query(name, {}, alert, MemoryJournal())
        assert (run.status, run.parameters["service"]) == ("ok", alert.service)
    with pytest.raises(ValueError, match="did you mean latency"):
        await engine.query("latncy", {}, alert, MemoryJournal())


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 900), st.integers(0, 99)), max_size=40))
def test_the_bundle_keeps_its_budget_by_dropping_the_least_useful(parts):
    items = [bundle.Item(name, f"<{i}>" + "é" * size, worth) for i, (name, size, worth) in enumerate(parts)]
    text, dropped = bundle.pack(items, 1000)
    lost = [item.worth for item in items if item.text not in text]
    assert bundle.tokens(text) <= 1000
    assert sum(dropped.values()) == len(lost)
    assert all(item.worth >= max(lost, default=0) for item in items if item.text in text)


def test_a_stack_keeps_the_teams_frames():
    frames = [{"method": "System.Linq.First"}, {"method": "Shop.Cart.Add", "fileName": "Cart.cs", "line": 7}]
    details = json.dumps([{"parsedStack": [*frames, {"method": "Polly.Retry"}]}])
    assert stacks.trim(details, ["Shop."]) == "Shop.Cart.Add (Cart.cs:7)"
