"""/incidents finds what a plain filter over every record would."""

from datetime import timedelta
from random import Random

import pytest

from domain.incident import Incident
from handlers.commands.listing import LISTED
from pipelines.incident.finding import Filter, find_incidents
from store import search
from store.contract import Write
from store.records import Records, every_row
from store.register import Register, number_of
from store.search import Search

WORDS = ("disk", "queue", "slow", "error")


@pytest.mark.parametrize("pages", [1000, 4])
async def test_page_after_page_finds_exactly_what_fits(store, clock, monkeypatch, pages):
    monkeypatch.setattr(search, "PAGE", 4)
    monkeypatch.setattr(search, "MOST_PAGES", pages)
    random, records, stored = Random(1), Records(store, clock), []
    for _ in range(40):
        clock.advance(hours=1)
        id, title = await Register(records).issue(Incident), " ".join(random.sample(WORDS, 2))
        incident = Incident(
            id=id, created_at=clock(), title=title, severity=random.randrange(3), group="g", format=2
        )
        await Search(records).file(incident)
        incident.resolved_at = clock() if random.random() < 0.6 else None
        stored.append(await records.add(incident, lambda change: change.event("opened", "")))
        await Search(records).file(stored[-1])
    for _ in range(12):
        since = clock() - timedelta(hours=random.randrange(60) + 0.5)
        terms = set(random.sample(WORDS, random.randrange(3)))
        wanted = Filter(random.choice(["resolved", "all"]), random.choice([set(), {1}]), terms, since)
        found = []
        while wanted.below:
            page = await find_incidents(records, wanted, 3, lambda one: number_of(one.id) % 5 > 0)
            assert (page.below or 0) < wanted.below
            found, wanted.below = found + [one.id for one in page.records], page.below
        assert found == [
            one.id
            for one in reversed(stored)
            if terms <= set(one.title.split()) and one.created_at > since and number_of(one.id) % 5
            if (one.resolved_at or wanted.state == "all") and one.severity in (wanted.severities or range(5))
        ]


async def test_states_services_ages_and_words_as_people_type_them(pawl):
    await pawl.alert("cart-api", rule="KubePodCrashLooping", severity=3)
    await pawl.say("commander", "/resolve 1 expired certificates")
    await pawl.skip(days=10)
    await pawl.alert("cart", rule="Disk is full", severity=4)
    await pawl.skip(hours=3)
    await pawl.alert("search", rule="Disks are slow", severity=3)
    await pawl.settle()
    for typed, numbers in {
        "disk": "32",
        "all cart": "21",
        "all service=Cart": "2",
        "resolved crash certificate": "1",
        "all kubepodcrashlooping": "1",
        "last week": "32",
        "in the last 2 hours": "3",
        "30d cart": "21",
        "older than 2h": "2",
        "all > 1d": "1",
        "all sev3 sev4 before INC-3": "21",
        "all zebra": "",
        "all ???!": "321",
    }.items():
        lines = (await pawl.say("member", f"/incidents {typed}")).splitlines()
        assert "".join(line[4] for line in lines if line.startswith("INC-")) == numbers, typed


async def test_a_long_list_says_how_it_goes_on(pawl):
    for number in range(LISTED + 2):
        await pawl.alert(f"service-{number}", severity=4)
    await pawl.settle()
    assert "For earlier ones: /incidents all before INC-3" in await pawl.say("member", "/incidents all")
    assert "2 incidents" in await pawl.say("member", "/incidents all before INC-3")


async def test_incidents_from_before_the_search_are_added_at_the_next_start(pawl, start, monkeypatch):
    monkeypatch.setattr(search, "CATCH_UP_BY", 2)
    for number in range(5):
        await pawl.alert(f"service-{number}", severity=4)
    await pawl.settle()
    store = pawl.records.store
    for row in [row async for row in every_row(store, "search:incident")]:
        await store.commit("search:incident", [Write(row.key, None)])
    await store.commit("coverage:incident", [Write("record", None)])
    await pawl.stop()
    pawl = await start()
    assert "5 incidents matching" in await pawl.say("member", "/incidents all degraded")
