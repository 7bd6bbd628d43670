import json
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from pydantic import ValidationError

from bot.demo.channel.issuer import FixedCredential
from clients.eventhouse import (
    ACTION_OUTCOMES,
    RECOMMENDATIONS,
    RISK_EVENTS,
    TABLES,
    ActionOutcomeRow,
    Eventhouse,
    EventhouseError,
    EventhouseSettings,
    History,
    RecommendationRow,
    RiskEventRow,
)
from clients.eventhouse.client import MAPPING, kql
from tests.support.eventhouse import MAPPINGS, SCHEMA, TOKEN, EventhouseServer
from tests.support.tools import ROOT, missing, npm_package, program

START = datetime.now(UTC) - timedelta(days=1)
BEDS = "bed-capacity-risk"


def about(risk, minute, what, **changes):
    return {
        "id": f"{risk}-{what}-{minute}",
        "timestamp": START + timedelta(minutes=minute),
        "pack": "healthcare",
        "risk_id": risk,
        "risk_type": BEDS,
        "risk_level": "high",
        "work_item_id": "ward-4",
    } | changes


def event(risk, minute, kind, **changes):
    return RiskEventRow(**about(risk, minute, kind, **changes), event=kind)


def outcome(risk, minute, action, state="executed", **changes):
    return ActionOutcomeRow(
        **about(risk, minute, action, **changes), action=action, action_class="safe", state=state
    )


def advice(risk, minute, summary, **changes):
    return RecommendationRow(
        **about(risk, minute, "advice", **changes), role="Bed Manager", analyst="playbook", summary=summary
    )


@pytest.fixture
async def server():
    async with EventhouseServer() as running:
        yield running


@pytest.fixture
async def connect(server):
    made = []

    def connected(credential=server.credential, **changes):
        try:
            made.append(Eventhouse(EventhouseSettings(**server.settings | changes), credential))
        except EventhouseError:
            missing("azure-kusto-data")
        return made[-1]

    yield connected
    for one in made:
        await one.close()


@pytest.fixture
async def house(connect):
    return connect()


async def test_a_row_arrives_whole_with_its_text_and_structure(server, house):
    chain = [{"name": "overtime-approval", "class": "approval-required"}]
    row = advice("RSK-1", 0, 'Two "beds"\nshort, é\u2028🛏', actions=chain)
    await house.ingest(RECOMMENDATIONS, [row])
    assert [RecommendationRow.model_validate(one) for one in server.rows[RECOMMENDATIONS]] == [row]


async def test_rows_are_split_to_fit_streaming_ingests_limit(server, house):
    rows = [event(f"RSK-{n}", 0, "opened", observed_fact="x" * 1_500_000) for n in range(3)]
    await house.ingest(RISK_EVENTS, rows)
    await house.ingest(RISK_EVENTS, [])
    assert [row["Id"] for row in server.rows[RISK_EVENTS]] == [row.id for row in rows]
    assert len(server.requests) == 2
    with pytest.raises(EventhouseError, match="4 MB"):
        await house.ingest(RISK_EVENTS, [event("RSK-9", 0, "opened", observed_fact="x" * 4_000_000)])


async def test_a_row_goes_to_no_table_but_its_own(server, house):
    with pytest.raises(ValueError, match=ACTION_OUTCOMES):
        await house.ingest(ACTION_OUTCOMES, [event("RSK-1", 0, "opened")])
    assert server.requests == []


async def test_history_counts_risks_so_a_repeated_export_changes_nothing(house):
    events = [event(f"RSK-{n}", 0, "opened") for n in (1, 2, 3)]
    events += [event("RSK-1", 5, "revised"), event("RSK-1", 30, "cleared"), event("RSK-2", 3, "cleared")]
    events += [event("RSK-4", 0, "opened", risk_type="other"), event("RSK-5", 0, "opened", pack="other")]
    outcomes = [
        outcome("RSK-1", 2, "move", seconds_to_decision=120),
        outcome("RSK-1", 20, "overtime", "rejected", seconds_to_decision=1200),
        outcome("RSK-1", 40, "move", helped=False),
        outcome("RSK-1", 41, "move", helped=True),
        outcome("RSK-2", 5, "move", seconds_to_decision=300),
        outcome("RSK-2", 6, "move", helped=False),
        outcome("RSK-3", 0, "notify", helped=True),
        outcome("RSK-3", 1, "notify", helped=None),
        outcome("RSK-3", 60, "move", "stale", seconds_to_decision=3600),
        outcome("RSK-4", 1, "move", risk_type="other", seconds_to_decision=1),
    ]
    for _ in range(2):
        await house.ingest(RISK_EVENTS, events)
        await house.ingest(ACTION_OUTCOMES, outcomes)
        assert (await house.history("healthcare", BEDS)).model_dump() == {
            "occurrences": 3,
            "usual_time_to_decision": timedelta(minutes=5),
            "actions": [
                {
                    "action": "move",
                    "executed": 2,
                    "followed_by_clearing": 1,
                    "still_open": 0,
                    "helped": 1,
                    "did_not_help": 1,
                },
                {
                    "action": "notify",
                    "executed": 1,
                    "followed_by_clearing": 0,
                    "still_open": 1,
                    "helped": 0,
                    "did_not_help": 0,
                },
            ],
        }
    others = await house.history("healthcare", BEDS, except_risk="RSK-3")
    assert (others.occurrences, [one.action for one in others.actions]) == (2, ["move"])
    assert await house.history("healthcare", BEDS, since=START + timedelta(hours=2)) == History()


async def test_a_risk_type_travels_as_a_parameter_and_never_as_query_text(server, house):
    odd = 'x" or 1 == 1 //\n\\'
    await house.ingest(RISK_EVENTS, [event("RSK-1", 0, "opened"), event("RSK-2", 0, "opened", risk_type=odd)])
    assert (await house.history("healthcare", odd)).occurrences == 1
    assert [query["csl"] for query in server.queries] == [kql("history")]


async def test_the_lifecycle_query_gives_one_row_for_each_risk_of_the_last_seven_days(server, house):
    events = [event("RSK-1", 0, "opened"), event("RSK-1", 45, "cleared"), event("RSK-2", 10, "opened")]
    await house.ingest(RISK_EVENTS, [*events, *events, event("RSK-0", -7 * 24 * 60, "opened")])
    await house.ingest(RECOMMENDATIONS, [advice("RSK-1", 1, "first"), advice("RSK-1", 9, "revised")])
    outcomes = [outcome("RSK-1", 1, "notify"), outcome("RSK-1", 50, "move", "stale", seconds_to_decision=60)]
    await house.ingest(ACTION_OUTCOMES, outcomes * 2)
    columns, rows = server.run(kql("lifecycle"))
    still_open, cleared = (dict(zip(dict(columns), row, strict=True)) for row in rows)
    assert (still_open["RiskId"], still_open["ClearedAt"]) == ("RSK-2", None)
    shown = [cleared[key] for key in ("Summary", "Executed", "Stale", "SecondsToDecision", "MinutesOpen")]
    assert shown == ["revised", 1, 1, 60, 45]


async def test_the_sdk_connects_to_the_configured_server_alone(server, connect, monkeypatch):
    reached, real = set(), socket.socket.connect

    def only_the_server(self, address):
        reached.add(address)
        assert address == ("127.0.0.1", server.port)
        return real(self, address)

    def no_look_up(host, *_, **__):
        reached.add(host)
        raise AssertionError(host)

    monkeypatch.setattr(socket.socket, "connect", only_the_server)
    monkeypatch.setattr(socket, "getaddrinfo", no_look_up)
    house = connect()
    await house.check()
    await house.ingest(RISK_EVENTS, [event("RSK-1", 0, "opened")])
    await house.history("healthcare", BEDS)
    assert reached == {("127.0.0.1", server.port)}
    assert {path.split("/")[3] for _, path in server.requests} == {"query", "ingest"}


async def test_check_names_the_table_that_is_missing(server, house):
    del server.rows[RECOMMENDATIONS]
    with pytest.raises(EventhouseError, match=rf"{RECOMMENDATIONS}.*run tables\.kql"):
        await house.check()


@pytest.mark.parametrize(
    ("failure", "said"),
    [(403, "viewer and ingestor"), (404, "database's name"), (429, "throttling"), (503, "answered 503")],
)
async def test_a_failure_is_one_line_with_its_cause_and_no_address(server, house, failure, said):
    server.failures = [failure, failure]
    for call in (house.ingest(RISK_EVENTS, [event("RSK-1", 0, "opened")]), house.history("healthcare", BEDS)):
        with pytest.raises(EventhouseError, match=said) as caught:
            await call
        assert not any(secret in str(caught.value) for secret in ("127.0.0.1", TOKEN, "on purpose", "\n"))
    assert await house.history("healthcare", BEDS) == History()


async def test_a_page_from_a_proxy_is_not_an_answer(server, house):
    server.failures = [web.Response(text="<html>Sign in</html>", content_type="text/html")]
    with pytest.raises(EventhouseError, match="could not be read"):
        await house.ingest(RISK_EVENTS, [event("RSK-1", 0, "opened")])


async def test_a_wrong_token_no_token_silence_and_an_outage_are_told_apart(server, connect):
    class NoToken:
        async def get_token(self, *_):
            raise RuntimeError("no identity")

    with pytest.raises(EventhouseError, match="refused Pawl's identity"):
        await connect(FixedCredential("wrong")).check()
    with pytest.raises(EventhouseError, match="got no token"):
        await connect(NoToken()).check()
    server.answering.clear()
    with pytest.raises(EventhouseError, match=r"no answer in 0\.05 s"):
        await connect(timeout_seconds=0.05).check()
    await server.__aexit__()
    with pytest.raises(EventhouseError, match="could not be reached"):
        await connect().check()


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.kusto.data", None)
    with pytest.raises(EventhouseError, match=r"pip install .*\[eventhouse\]"):
        Eventhouse(EventhouseSettings(url="https://house.example", database="risks"), FixedCredential(""))


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://house.example", "https://"),
        ("house.example", "https://"),
        ("https://ingest-house.example", "Query URI"),
        ("https://house.example/risks", "nothing after the host"),
    ],
)
def test_an_address_that_cannot_work_is_refused_at_start(url, said):
    with pytest.raises(ValidationError, match=said):
        EventhouseSettings(url=url, database="risks")


def test_the_table_definitions_and_mappings_hold_every_field_of_every_row():
    fields = {table: [field.alias for field in row.model_fields.values()] for table, row in TABLES.items()}
    assert {table: list(columns) for table, columns in SCHEMA.items()} == fields
    assert {(table, MAPPING): {name: name for name in names} for table, names in fields.items()} == MAPPINGS


def test_the_shipped_kql_binds_under_microsofts_parser():
    npm_package("@kusto/language-service-next")
    commands = dict(enumerate(kql("tables").partition("<|\n//\n")[2].split("\n//\n")))
    queries = {name: kql(name) for name in ("tables", "history", "lifecycle")} | commands
    wrong = {"bad query": "RiskEvents | project Nope", "bad command": ".create-merge table T (A: nope"}
    output = subprocess.run(
        [program("node"), ROOT / "tests/tools/bind_kql.js"],
        input=json.dumps({"tables": SCHEMA, "queries": queries | wrong}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    bound = json.loads(output.stdout)
    assert len(commands) == 3 * len(TABLES)
    assert {name: one["faults"] for name, one in bound.items() if one["faults"] and name not in wrong} == {}
    assert all(bound[name]["faults"] for name in wrong)
    assert {"Occurrences", "SecondsToDecision", "FollowedByClearing"} <= set(bound["history"]["columns"])
