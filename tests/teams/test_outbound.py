import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.channel import CHANNEL_ID
from bot.demo.channel.limits import RateLimits
from domain.record import Priority
from domain.send_budget import APPROVAL, EDIT, MARGIN, NEW, SendBudget
from tests.support.clock import MovableClock

PAYMENTS = "19:payments@thread.tacv2"


async def test_an_alert_waits_for_a_channel(start, teams):
    pawl = await start(install=False)
    incident = await pawl.alert()
    await pawl.skip(days=2)
    assert pawl.sent() == []
    await teams.install()
    await pawl.settle()
    assert pawl.card(incident)["channel"] == CHANNEL_ID


async def test_routes_pick_the_channel_and_one_may_allow_the_default_instead(start, teams):
    routes = [
        {"match": ["pay*"], "channel": PAYMENTS},
        {"match": ["search"], "channel": "19:gone@thread.tacv2", "fallback": True},
    ]
    pawl = await start(teams={"routes": routes})
    await teams.install(PAYMENTS)
    ids = [await pawl.alert(service, severity=3) for service in ("Payments", "checkout", "search")]
    await pawl.settle()
    assert [pawl.card(one)["channel"] for one in ids] == [PAYMENTS, CHANNEL_ID, CHANNEL_ID]


@pytest.mark.parametrize("status", [412, 502, 503, 504])
async def test_passing_failures_are_retried(pawl, teams, status):
    teams.fail_next(status, times=2)
    incident = await pawl.alert(severity=3)
    await pawl.settle(6)
    assert len(pawl.cards(incident)) == 1


async def test_retry_after_pauses_the_whole_channel(pawl, teams):
    teams.fail_next(429, retry_after=20)
    await pawl.alert("a", severity=3)
    await pawl.settle(1)
    await pawl.alert("b", severity=3)
    await pawl.settle(10)
    assert pawl.sent() == []
    await pawl.settle(12)
    assert (len(pawl.sent()), teams.throttled) == (2, 1)


async def test_a_deleted_card_is_posted_again_while_the_incident_is_open(pawl, teams):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    teams.delete(pawl.card(incident)["id"])
    await pawl.alert(severity=3)
    await pawl.settle()
    assert "2 alerts" in pawl.shown(incident)


async def test_a_burst_is_spaced_out_and_never_throttled(pawl, teams):
    for n in range(20):
        await pawl.alert(f"service-{n}", severity=1)
    await pawl.settle(30)
    assert (len(pawl.cards()), teams.throttled) == (20, 0)


@given(st.integers(0, 10**6))
def test_what_the_budget_allows_teams_accepts(seed):
    draw, clock = random.Random(seed), MovableClock()
    start = now = clock()
    budget, teams = SendBudget(id="t", created_at=start), RateLimits(lambda: now)
    arrivals, offset = [], 0
    for _ in range(300):
        offset += draw.choice([0, 0, 0.05, 0.4])
        channel = draw.choice("aaaaaaaabcdefghijk")
        if not budget.take(channel, draw.choice([EDIT, *NEW.values()]), start.timestamp() + offset):
            arrivals.append((offset + draw.uniform(0, MARGIN * 0.99), channel))
    for offset, channel in sorted(arrivals):
        now = start.fromtimestamp(start.timestamp() + offset, start.tzinfo)
        assert teams.admit(channel) == 0


def test_hours_of_edits_never_freeze_a_channel_nor_crowd_out_an_urgent_card(clock):
    budget, sent = SendBudget(id="t", created_at=clock()), []
    for second in range(2 * 3600):
        while not budget.take("c", EDIT, second):
            sent.append(second)
        if second % 600 == 599:
            assert budget.take("c", NEW[Priority.URGENT], second) == 0
    assert max(later - earlier for earlier, later in zip(sent, [*sent[1:], 7200], strict=True)) <= 70


def test_a_burst_of_low_severities_leaves_room_at_once_for_a_sev0_and_an_approval(clock):
    budget = SendBudget(id="t", created_at=clock())
    while not budget.take("c", NEW[Priority.LOW], 0):
        pass
    assert [budget.take("c", share, 0) for share in (NEW[Priority.URGENT], APPROVAL)] == [0, 0]
