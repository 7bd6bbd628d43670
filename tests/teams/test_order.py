"""What goes first when cards queue, and what the clock may do meanwhile."""

import asyncio

from bot.demo.channel import CHANNEL_ID


async def test_a_sev0_goes_before_waiting_approvals(pawl, teams):
    await asyncio.gather(*(pawl.post("/v1/escalations", {"text": f"Restart {n}?"}) for n in range(70)))
    await pawl.settle(22)
    ahead = len(pawl.cards())
    urgent = await pawl.alert(severity=0)
    await pawl.settle(3)
    assert ahead < 60
    assert (pawl.cards().index(pawl.card(urgent)) <= ahead + 1, teams.throttled) == (True, 0)


async def test_a_waiting_card_that_rises_to_sev0_moves_to_the_front(start, teams):
    pawl = await start(install=False, incidents={"investigate_up_to": 0})
    await asyncio.gather(*(pawl.alert(f"service-{n}", severity=2) for n in range(40)))
    last = await pawl.alert(severity=2)
    await pawl.settle(0)
    await pawl.alert(severity=0, rule="checkout is down")
    await teams.install()
    await pawl.settle(25)
    assert pawl.cards().index(pawl.card(last)) < 8
    assert len(pawl.cards()) == 41


async def test_cards_go_on_after_the_clock_steps_back(start, either_store, teams, clock):
    pawl = await start(store=either_store)
    edited = await pawl.alert("edited", severity=3)
    await pawl.until(lambda: pawl.cards(edited))
    teams.admit(CHANNEL_ID, False)
    waiting = await pawl.alert("waiting", severity=3)
    await pawl.alert("edited", severity=3)
    await pawl.settle(1)
    teams.admit(CHANNEL_ID)
    before = clock()
    clock.advance(minutes=-10)
    new = await pawl.alert("new", severity=3)
    await pawl.until(lambda: pawl.cards(new) and pawl.cards(waiting) and "2 alerts" in pawl.shown(edited))
    assert (before - clock()).total_seconds() > 300
