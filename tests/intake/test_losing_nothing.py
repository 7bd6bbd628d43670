import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from structlog.testing import capture_logs

from bot.demo.alerts import azure_alert
from handlers.alerts import alertmanager
from handlers.alerts.redacted_body import redacted_body
from handlers.alerts.settings import AlertSettings
from handlers.alerts.sources import ALERTMANAGER
from handlers.api.body import mended, parse_json
from pipelines.incident.joining import Joining
from tests.support.alertmanager import Sender
from tests.support.running import text_of

ROUTE = "/v1/alerts/alertmanager"
UNIT = "postgresql@14-main.service"


def entry(service="checkout", severity="sev0", **fields):
    labels = {"alertname": "Down", "service": service, "severity": severity}
    return {"status": "firing", "labels": labels, "fingerprint": service} | fields


async def send(pawl, *entries, **envelope):
    body = json.dumps({"alerts": entries, **envelope}).encode()
    return await pawl.request("POST", ROUTE, data=io.BytesIO(body))


async def warnings(pawl):
    await pawl.settle()
    return [text for card in pawl.cards() if "once an hour" in (text := text_of(card))]


async def kept(pawl):
    return (await pawl.get("/v1/kept-alerts"))["items"]


async def test_a_group_of_5000_is_taken(pawl):
    notes = {"description": "The pod does not answer. " * 100}
    group = [entry(severity="warning", fingerprint=f"f{n}", annotations=notes) for n in range(5000)]
    assert (await send(pawl, *group)).json == {"incidents": ["INC-1"]}
    assert (await pawl.get("/v1/incidents/1"))["firing_count"] == 5000


@pytest.mark.parametrize(
    "group", [[entry()] * 5001, [entry(valueString="x" * 2**20)] * 16], ids=["many", "large"]
)
async def test_more_is_refused_with_advice_and_one_warning_an_hour(pawl, group):
    with capture_logs() as logs:
        replies = [await send(pawl, *group) for _ in range(2)]
    assert [(one.status, "max_alerts" in one.json["detail"]) for one in replies] == [(413, True)] * 2
    assert [one["log_level"] for one in logs if one["event"] == "alerts refused"] == ["warning"] * 2
    [warning] = await warnings(pawl)
    assert "max_alerts" in warning
    assert (await pawl.get("/v1/incidents"))["items"] == []
    await pawl.skip(hours=1)
    await send(pawl, *group)
    assert len(await warnings(pawl)) == 2


async def test_a_stranger_cannot_put_a_warning_in_the_channel(pawl):
    for path, status in ((ROUTE, 401), ("/v1/alerts/grafana", 413)):
        reply = await pawl.request("POST", path, data=io.BytesIO(b" " * 17_000_000), token=None)
        assert reply.status == status
    assert await warnings(pawl) == []


async def test_alerts_that_the_sender_cut_are_made_visible(pawl):
    for _ in range(2):
        assert (await send(pawl, entry(), truncatedAlerts=7)).json == {"incidents": ["INC-1"]}
    [warning] = await warnings(pawl)
    assert "cut 7 alerts" in warning


@pytest.mark.parametrize(
    "fault",
    [
        {"annotations": {"summary": "half \ud83d a pair, and a whole \U0001f525"}},
        {"labels": {"service": "odd", "team": None, "\udc00": 5}},
        {"startsAt": "0001-01-01T00:00:00+01:00"},
        {"startsAt": "9999-12-31T23:59:59Z"},
        {"startsAt": "soon", "endsAt": []},
        {"annotations": ["a"], "generatorURL": {}, "valueString": []},
    ],
    ids=ascii,
)
async def test_an_alert_that_can_be_mended_gets_its_card_and_resolves(pawl, fault):
    odd = entry("odd", "error") | fault
    assert (await send(pawl, odd, entry())).json == {"incidents": ["INC-1", "INC-2"]}
    assert await warnings(pawl) == []
    assert "odd" in pawl.shown("INC-2")
    await send(pawl, odd | {"status": "resolved"})
    await pawl.settle()
    assert "Resolved" in pawl.shown("INC-2")


async def test_an_unreadable_alert_is_kept_redacted_and_the_rest_go_on(pawl):
    notes = {"db_password": "hunter2", "description": "Ask ops@example.com, token=abc123def456"}
    bad = entry(UNIT, status="pending", annotations=notes)
    for _ in range(2):
        reply = await send(pawl, entry(), bad, None)
        assert (reply.status, reply.json) == (202, {"incidents": ["INC-1"], "kept": ["KEPT-1", "KEPT-2"]})
    [warning] = await warnings(pawl)
    assert "alerts.1.status" in warning
    one = await pawl.get("/v1/kept-alerts/KEPT-1")
    assert (one["state"], one["deliveries"], len(await kept(pawl))) == ("unreadable", 2, 2)
    assert one["body"]["alerts"][0]["labels"]["service"] == UNIT
    assert not any(secret in json.dumps(one) for secret in ("hunter2", "ops@example.com", "abc123"))


async def test_a_request_with_no_readable_alert_is_refused_and_still_kept(pawl):
    body = azure_alert("checkout")
    body["data"]["essentials"]["monitorCondition"] = "Maybe"
    reply = await pawl.post("/v1/alerts/azure-monitor", body)
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, "data.essentials.monitorCondition")
    assert (len(await kept(pawl)), len(await warnings(pawl))) == (1, 1)


@pytest.fixture(params=[(alertmanager, "_alert"), (Joining, "apply")], ids=["in reading", "in storing"])
def mend_the_bug(request, monkeypatch):
    """Until this is called, a Fired for UNIT raises."""
    real = getattr(*request.param)

    def buggy(*args, **options):
        given = repr(options.get("alert") or args[1])
        if UNIT in given and ("resolved_at=None" in given or "'firing'" in given):
            raise KeyError("a bug")
        return real(*args, **options)

    monkeypatch.setattr(*request.param, buggy)
    return monkeypatch.undo


async def test_an_alert_that_hits_a_bug_is_stored_and_retried(pawl, mend_the_bug):
    for _ in range(2):
        reply = await send(pawl, entry(), entry(UNIT))
        assert (reply.status, reply.json) == (202, {"incidents": ["INC-1"], "kept": ["KEPT-1"]})
    [warning] = await warnings(pawl)
    assert "KEPT-1" in warning
    assert "<at>Commander</at>" in warning
    mend_the_bug()
    await pawl.skip(minutes=1)
    assert [(one["state"], one["incident"]) for one in await kept(pawl)] == [("delivered", "INC-2")]
    assert UNIT in pawl.shown("INC-2")
    assert (await send(pawl, entry(UNIT, status="resolved"))).json == {"incidents": ["INC-2"]}


async def test_a_retry_that_was_given_up_can_be_run_again(pawl, mend_the_bug):
    await send(pawl, entry(UNIT))
    for _ in range(20):
        await pawl.skip(minutes=5)
    assert [one["state"] for one in await kept(pawl)] == ["given-up"]
    mend_the_bug()
    [dead] = (await pawl.get("/v1/dead-jobs"))["items"]
    await pawl.post(f"/v1/dead-jobs/{dead['id']}/retry")
    await pawl.settle()
    assert UNIT in pawl.shown("INC-1")


async def test_a_retry_does_not_reopen_what_has_resolved_since(pawl, mend_the_bug):
    await send(pawl, entry(UNIT))
    await send(pawl, entry(UNIT, status="resolved"))
    await pawl.bot.worker.drain()
    pawl.clock.advance(minutes=10)
    mend_the_bug()
    await pawl.settle()
    assert [one["state"] for one in await kept(pawl)] == ["superseded"]
    assert all(one["state"] == "resolved" for one in (await pawl.get("/v1/incidents"))["items"])


async def test_a_full_backlog_sheds_low_severities_first(start, clock):
    pawl = await start(worker={"max_backlog": 40})
    await pawl.settle()
    await pawl.bot.worker.stop()
    refused = []
    for number in range(60):
        clock.advance(seconds=3)
        severity = 4 - len(refused)
        if severity > 1 and (await send(pawl, entry(f"s{number}", f"sev{severity}"))).status == 503:
            refused.append(await pawl.records.store.backlog())
    assert 32 < refused[0] < refused[1] < refused[2] > 40
    low = entry("low", "sev4")
    watchdog = entry(labels={"alertname": "Watchdog", "severity": "none"})
    for taken in (entry("a", "sev0"), entry("b", "sev1"), entry("s0", "sev4", status="resolved"), watchdog):
        assert (await send(pawl, low, taken)).status == 202
    assert (await send(pawl, low)).status == 503


async def test_redaction_never_merges_two_services(pawl):
    names = [UNIT, "wg-quick@wg0.service", "sk-payments-gateway-production", "a?token=one1", "a?token=two2"]
    sender = Sender(pawl)
    assert len(await sender.send(*(entry(name, "info") for name in names))) == len(names)
    services = {one["service"] for one in (await pawl.get("/v1/incidents"))["items"]}
    assert services & set(names) == set(names[:3])


TEXT = st.text(st.characters(categories=["L", "P", "Cs", "So"]) | st.sampled_from("\\ud8"), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
FIELDS = [field.alias or name for name, field in alertmanager.Entry.model_fields.items()]


@given(TEXT)
def test_mending_changes_only_lone_surrogates(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert parse_json(mended(json.dumps(text).encode())) == expected


@given(st.dictionaries(st.sampled_from(FIELDS), JSON))
def test_only_its_status_or_labels_can_make_an_alert_unreadable(fields):
    [body] = ALERTMANAGER.split(parse_json(mended(json.dumps({"alerts": [entry() | fields]}).encode())))
    assert json.dumps(redacted_body(body, AlertSettings()))
    try:
        [alert] = ALERTMANAGER.parse(body, AlertSettings())
    except ValidationError as error:
        assert {fault["loc"][2] for fault in error.errors()} <= {"status", "labels"}  # noqa: PT017
    else:
        assert alert.key == ALERTMANAGER.key_of(body)
