"""What /readyz and /metrics say when Teams or the store is in trouble."""

from prometheus_client.parser import text_string_to_metric_families

from bot.demo.channel import CHANNEL_ID

GAUGES = ("pawl_waiting_cards", "pawl_backlog_jobs", "pawl_lost_channels", "pawl_store_writable")


async def gauges(pawl):
    families = text_string_to_metric_families((await pawl.request("GET", "/metrics")).text)
    found = {one.name: one.value for family in families for one in family.samples}
    return [found[name] for name in GAUGES]


async def test_a_teams_outage_shows_as_waiting_cards_and_intake_goes_on(start, either_store, teams):
    pawl = await start(store=either_store, worker={"max_backlog": 4})
    teams.admit(CHANNEL_ID, False)
    for n in range(8):
        await pawl.alert(f"service-{n}", severity=3)
        await pawl.settle(2)
    assert await gauges(pawl) == [8, 8, 1, 1]
    assert await pawl.get("/readyz") == {
        "status": "ok",
        "channel_known": False,
        "waiting_cards": 8,
        "lost_channels": 1,
    }
    await teams.install()

    async def caught_up():
        return await gauges(pawl) == [0, 0, 0, 1]

    await pawl.until(caught_up)
    assert len(pawl.cards()) == 8


async def test_a_full_store_is_not_ready_until_it_has_room(pawl):
    await pawl.settle()
    database = pawl.records.store._writer
    database.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full", at the present size
    reply = await pawl.request("GET", "/readyz")
    assert (reply.status, "disk is full" in reply.json["detail"]) == (503, True)
    assert (await gauges(pawl))[-1] == 0
    assert await pawl.get("/healthz") == {"status": "ok"}
    database.execute("PRAGMA max_page_count = 100000")
    assert (await pawl.get("/readyz"))["status"] == "ok"
    assert (await gauges(pawl))[-1] == 1
