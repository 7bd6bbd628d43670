import pytest
from pydantic import ValidationError

from handlers.alerts.settings import AlertSettings
from tests.support.alertmanager import Sender

EXPECTED = {"heartbeats": {"production": {"labels": {"environment": "production"}, "missing_minutes": 5}}}


async def incidents(pawl, *fields):
    return [tuple(one[field] for field in fields) for one in (await pawl.get("/v1/incidents"))["items"]]


async def beat(pawl, environment="production", **more):
    sender = Sender(pawl)
    assert await sender.send(sender.entry("Watchdog", severity="none", env=environment, **more)) == []


async def test_the_first_rule_that_selects_an_alert_decides(start):
    rules = [
        {"match": ["payments"], "downgrade_to": 0},
        {"labels": {"alertname": "Noisy*"}, "drop": True},
        {"labels": {"environment": "dev*"}, "downgrade_to": 3},
    ]
    pawl = await start(alerts={"rules": rules})
    sender = Sender(pawl)
    assert await sender.send(sender.entry("NoisyDisk")) == []
    await sender.fire("NoisyDisk", service="payments", env="dev")
    lowered = await sender.fire("Down", env="Development")
    await sender.fire("Down", service="search", env="dev", severity="info")
    assert await incidents(pawl, "service", "severity") == [("search", 4), ("checkout", 3), ("payments", 1)]
    assert "from Sev1, by a rule" in pawl.shown(lowered)
    assert await sender.clear("Down", env="Development") == [lowered]


async def test_an_incident_older_than_the_rule_that_drops_its_alert_still_resolves(start):
    before = await start()
    entry = Sender(before).entry("Noisy")
    await Sender(before).send(entry)
    await before.stop()
    pawl = await start(alerts={"rules": [{"labels": {"alertname": "Noisy"}, "drop": True}]})
    await Sender(pawl).send(entry | {"status": "resolved"})
    assert await incidents(pawl, "state") == [("resolved",)]


@pytest.mark.parametrize(
    "rule", [{"drop": True}, {"match": ["a"]}, {"match": ["a"], "drop": True, "downgrade_to": 3}]
)
def test_a_rule_that_drops_everything_or_is_unclear_is_refused(rule):
    with pytest.raises(ValidationError, match="drop"):
        AlertSettings(rules=[rule])


async def test_heartbeats_open_nothing_and_their_names_are_settings(start):
    pawl = await start()
    sender = Sender(pawl)
    assert await sender.send(sender.entry("Watchdog"), sender.entry("InfoInhibitor")) == []
    assert await sender.clear("Watchdog") == []
    await pawl.skip(days=1)
    assert pawl.cards() == []
    sender = Sender(await start(alerts={"heartbeat_names": ["Alive"]}))
    assert [await sender.send(sender.entry(name)) for name in ("alive", "Watchdog")] == [[], ["INC-1"]]


async def test_a_heartbeat_that_stops_is_an_incident_until_it_is_back(start):
    pawl = await start(alerts=EXPECTED | {"rules": [{"severities": [4], "drop": True}]})
    for _ in range(3):
        await beat(pawl)
        await pawl.skip(minutes=4)
    assert pawl.cards() == []
    await beat(pawl, "staging")
    await beat(pawl, resolved=True)
    await pawl.skip(minutes=1)
    assert await incidents(pawl, "state", "severity") == [("open", 1)]
    assert "Heartbeat production is missing" in pawl.shown("INC-1")
    assert "mention" in str(pawl.card("INC-1"))
    await beat(pawl)
    assert await incidents(pawl, "state") == [("resolved",)]
    await pawl.skip(minutes=5)
    assert await incidents(pawl, "state", "flaps") == [("open", 1)]


async def test_one_that_never_arrives_is_missed_however_often_pawl_restarts(start):
    for _ in range(3):
        pawl = await start(alerts=EXPECTED)
        assert await incidents(pawl, "id") == []
        await pawl.skip(seconds=105)
        await pawl.stop()
    pawl = await start(alerts=EXPECTED)
    assert await incidents(pawl, "state") == [("open",)]
    assert "never" in pawl.shown("INC-1")
    await beat(pawl)
    assert await incidents(pawl, "state") == [("resolved",)]


@pytest.mark.parametrize("comes_back", [True, False])
async def test_after_its_own_downtime_pawl_gives_the_sender_two_minutes(start, clock, comes_back):
    await (await start(alerts=EXPECTED)).stop()
    clock.advance(hours=1)
    pawl = await start(alerts=EXPECTED)
    await pawl.skip(minutes=1)
    if comes_back:
        await beat(pawl)
    await pawl.skip(minutes=1)
    assert len(pawl.cards()) == (0 if comes_back else 1)


async def test_two_replicas_share_one_watch(start, either_store):
    quick = {"heartbeats": {"production": {"missing_minutes": 0.1}}}
    one, other = [await start(alerts=quick, store=either_store) for _ in range(2)]

    async def reads(state):
        return await incidents(other, "state", "alert_count") == [(state, 1)]

    await one.until(lambda: reads("open"))
    await beat(other)
    await one.until(lambda: reads("resolved"))


async def test_a_heartbeat_that_is_no_longer_expected_resolves(start):
    before = await start(alerts=EXPECTED)
    await before.skip(minutes=5)
    await before.stop()
    pawl = await start()
    await pawl.skip(minutes=30)
    assert await incidents(pawl, "state") == [("resolved",)]
