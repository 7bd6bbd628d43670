"""What the pages hold, and for whom."""

import re
from datetime import datetime, timedelta

import aiohttp
import pytest

from bot.console.pages import PAGES
from bot.demo.run import start_demo
from domain.approval import Approval
from store.contract import FORMAT
from tests.formats import kept
from tests.support.console import AlwaysSampled, book, busy, invoices, links, words
from tests.support.mitigation import Scene, flag
from tests.support.on_call import FIRST, on_call, rotation
from tests.support.risks import GATED, SAFE, change, row

TOKEN = "ghp_" + "a1B2" * 9


async def test_last_months_incident_is_found_with_its_whole_evidence(site, clock, tmp_path, receiver):
    scene = await Scene(site.start, clock, tmp_path / "shop").start(runbooks={"flag": flag(receiver)})
    await scene.breaks()
    then = clock().date()
    await scene.click("mitigate")
    await scene.judged(mended=True)
    await scene.say("/query INC-1 latency")
    await scene.say("/resolve INC-1 Quotes were fetched in a loop")
    await scene.pawl.skip(days=35)
    await scene.pawl.alert("storefront", severity=3)
    await scene.pawl.settle()
    period = f"since={then - timedelta(days=1)}&until={then + timedelta(days=1)}"
    for search in (
        "q=QUÖTE+loop",
        "q=checkout",
        "q=sev1+storefront",
        period,
        "state=resolved&service=+Storefront&severity=1&q=&since=",
    ):
        assert await site.listed(f"incidents?{search}") == ["INC-1"], search
    assert await site.listed("incidents?state=open") == ["INC-2"]
    page = await site.read("incidents?q=inc+1")
    for part in (
        "Path to the culprit: storefront → checkout",
        "After the action",
        "Switch off per-line by Commander",
        "Recovered",
        "latency Asked by a person",
        "Quotes were fetched in a loop",
        "# Review of INC-1",
    ):
        assert part in page
    queries = (await scene.pawl.get("/v1/incidents/INC-1"))["investigation"]["queries"]
    assert all(f"{one['query']} Evidence" in page for one in queries)
    html = await site.html("incidents/INC-1")
    results = re.findall(r'href="([^"]*/results/[^"]*)">All ([\d,]+) rows', html)
    assert len(results) >= sum(one["row_count"] > 20 for one in queries) > 0
    for link, rows in results:
        assert (await site.html(link)).count("<tr>") - 1 == int(rows.replace(",", ""))
    history = await site.read("autonomy/flag")
    assert "INC-1, on checkout: Recovered" in history
    assert "worked 1 time of 1" in history


async def test_a_culprit_that_is_marked_wrong_is_no_longer_marked_and_earlier_passes_stay(
    site, clock, tmp_path
):
    scene = await (await Scene(site.start, clock, tmp_path / "shop").start()).breaks()
    await site.press("member", "hypothesis-wrong", record="INC-1", revision=1, hypothesis=1)
    assert "No culprit is verified or confirmed" in await site.read("incidents/INC-1")
    await scene.say("/investigate INC-1")
    await scene.pawl.settle()
    assert "of pass 2" in await site.read("incidents/INC-1")
    assert "of pass 1" in await site.read("incidents/INC-1?pass=1")
    assert (await site.get("incidents/INC-1?pass=3")).status == 404


async def test_a_long_list_is_paged_without_a_gap(site):
    pawl = await site.start(incidents={"investigate_up_to": -1})
    ids = [await pawl.alert(f"service-{number}", severity=4) for number in range(53)]
    await pawl.settle(1)
    [earlier] = [one for one in links(await site.html("incidents?severity=4")) if "before=" in one]
    assert await site.listed("incidents?severity=4") + await site.listed(earlier) == ids[::-1]


async def test_deciding_while_paging_skips_no_approval(site):
    pawl = await site.start()
    ids = [await site.ask(title=f"Scale {number}") for number in range(27)]
    own = await site.ask(requested_by="Approver 1")
    await pawl.settle(1)
    first = await site.listed("approvals", "approver-1")
    [later] = [one for one in links(await site.html("approvals", "approver-1")) if "after=" in one]
    for id in first[-3:]:
        terms = (await pawl.records.require(Approval, id)).terms
        assert (await site.press("approver-1", "approve", record=id, revision=terms)).status == 200
    assert first + await site.listed(later, "approver-1") == ids
    assert own in await site.listed(later, "approver-2")
    assert await site.listed("approvals", "member") == []
    await pawl.settle(1)
    assert "22 with earlier deadlines still waiting" in await site.read(later, "approver-1")
    assert len(await site.listed("approvals?whose=all", "member")) == 25


async def test_a_button_is_held_to_the_rules_of_its_card(site):
    pawl = await site.start()
    id, incident = await site.ask(action_class="irreversible"), await pawl.alert()
    seen = {"record": id, "revision": (await pawl.records.require(Approval, id)).terms}

    async def refusal(user, verb, **data):
        reply = await site.press(user, verb, **data)
        assert reply.status in (404, 422), reply.text
        return reply.json["detail"]

    assert "approver role" in await refusal("member", "approve", **seen)
    assert "commander role" in await refusal("approver-1", "resolve", record=incident)
    assert "reason" in await refusal("approver-1", "reject", **seen, reason=" ")
    assert "does not know this button" in await refusal("approver-1", "promote", **seen)
    assert "There is no approval APR-9" in await refusal("approver-1", "approve", record="APR-9")
    assert (await site.press("approver-2", "edit", **seen, edit_replicas="8")).status == 200
    assert "edited after you saw it" in await refusal("approver-1", "approve", **seen)
    said = await site.press("commander", "resolve", record=incident, cause=f"leaked {TOKEN}")
    assert "looks like a secret" in said.json["detail"]
    await pawl.settle()
    assert "Edited by Approver 2: replicas 60 → 8" in pawl.shown(id)
    assert "Resolved by Commander" in pawl.shown(incident)


async def test_a_private_incident_shows_on_no_page_to_outsiders(site, clock, tmp_path, teams, receiver):
    route = {"private": True, "channel": "19:vault@thread.tacv2", "match": ["storefront", "checkout"]}
    sections = on_call(
        route, rotations={"payments": rotation(FIRST, days=366)}, incidents={"investigate_up_to": 2}
    )
    sections |= {
        "runbooks": {"flag": flag(receiver)},
        "mitigations": {"reversible": {"approval": "reversible"}},
    }
    scene = await Scene(site.start, clock, tmp_path / "shop").start(**sections)
    await teams.install(route["channel"])
    await scene.breaks()
    await scene.click("mitigate")
    await site.ask(title="Restart checkout", incident="INC-1")
    await scene.pawl.settle()
    [result, *_] = [one for one in links(await site.html("incidents/INC-1", FIRST)) if "/results/" in one]

    async def check():
        assert (await site.get(result, "member")).status == 403
        for page in [*PAGES, "approvals?whose=all", "incidents?q=storefront", "incidents?q=INC-1"]:
            reply = await site.get(page.format(id="1", name="flag", result="x"), "member")
            assert not re.search("storefront is|checkout", words(reply.text)), page

    await check()
    assert (await site.press("member", "acknowledge", record="INC-1")).status == 403
    terms = (await scene.pawl.records.require(Approval, "APR-1")).terms
    assert (await site.press("approver-2", "approve", record="APR-1", revision=terms)).status == 200
    await scene.pawl.settle()
    await scene.judged(mended=True)
    await check()
    assert "INC-1, on checkout" in await site.read("autonomy/flag", FIRST)


async def test_the_board_opens_on_ones_own_roles_and_insights_say_what_became_of_risks(site):
    pawl = await site.start(risks={"packs": {"healthcare": {}}})
    for sequence, facts in enumerate([row("ward-1"), row("ward-2", riskLevel="critical"), row("ward-3")], 1):
        await pawl.post("/v1/risks/healthcare", change("ADD", sequence, facts))
        await pawl.settle(1)
    terms = (await pawl.records.require(Approval, "APR-1")).terms
    await site.press("approver-1", "approve", record="APR-1", revision=terms)
    await site.press("member", "action-helped", record="RSK-1", action=SAFE)
    await pawl.post("/v1/risks/healthcare", change("DELETE", 4, row("ward-3")))
    await pawl.settle()
    assert await site.listed("risks", "approver-1") == ["RSK-2"]
    assert await site.listed("risks", "member") == ["RSK-2", "RSK-1"]
    assert await site.listed("risks?role=bed-manager", "approver-1") == ["RSK-2", "RSK-1"]
    assert f"{GATED} approval-required APR-1 None given Passed" in await site.read("risks/RSK-1")
    assert "Refused. The risk has cleared" in await site.read("risks/RSK-3")
    insights = await site.read("risks/insights")
    for figure in ("Opened 3 2 still open", "Actions executed 4 of", "Said to have helped 1 of 1"):
        assert figure in insights
    await pawl.skip(days=9)
    assert "No risk opened in this period" in await site.read("risks/insights")
    assert len(await site.listed("risks/insights?days=30")) == 3


async def test_each_figure_of_a_workflow_leads_to_the_runs_behind_it(site, models, receiver):
    pawl = await site.start(workflows={"invoices": invoices(models, receiver)}, random=AlwaysSampled())
    await book(pawl, False, False, True, True, True)
    html = await site.html("autonomy/invoices")
    assert "The actor model: from 100% to 100%" in html
    assert re.search("50% → 100%.*100% → 50%", words(html))
    figures = re.findall(r'href="(/console/runs[^"]*)">(\d+) ', html)
    assert {count for _, count in figures} == {"5", "3"}
    for link, count in figures:
        assert len(await site.listed(link.replace("&amp;", "&"))) == int(count), link
    promotion = [one for one in links(html) if "until=" in one][-1]
    assert await site.listed(promotion) == ["RUN-2", "RUN-1"]


async def test_the_overview_has_the_duty_the_figures_of_stats_and_what_is_stopped(site):
    pawl = await site.start(**on_call())
    await pawl.alert("payments")
    await pawl.skip(minutes=2)
    await pawl.click(FIRST, "INC-1", "acknowledge")
    await pawl.say("commander", "/kill all a bad model")
    await pawl.settle()
    page = await site.read("")
    median = re.search(r"Median time to acknowledge: (.*) \(", await pawl.say("member", "/stats"))[1]
    for part in (
        f"Median time to acknowledge {median} 1 incident",
        "payments Approver 1",
        "Approver 1 1 page",
        "Store Writable",
        "The kill switch is on for everything. Commander: a bad model",
    ):
        assert part in page


async def test_no_page_shows_a_secret_or_reorders_text(site, clock, tmp_path, models, receiver):
    for page in await busy(site, clock, tmp_path / "shop", models, receiver, f"\u202ekey {TOKEN}"):
        assert not re.search(f"{TOKEN}|\u202e", await site.html(page, "approver-1")), page


async def test_an_odd_address_gets_a_page_that_names_the_fault(site):
    await site.start()
    for page, status, said in [
        ("incidents/INC-7", 404, "There is no incident INC-7"),
        ("incidents/" + "9" * 400, 404, "There is no incident"),
        ("incidents?since=yesterday", 422, "since:"),
        ("incidents?until=9999-12-31", 422, "until:"),
        ("incidents?q=" + "+".join("abcdefghi"), 422, "at most 8 words"),
        ("?days=0", 422, "days:"),
        ("autonomy/nothing", 404, "There is no workflow"),
        ("static/..%2Fsite.py", 404, "no such file"),
        ("no/such/page", 404, "no such page"),
    ]:
        reply = await site.get(page)
        assert (reply.status, said in words(reply.text)) == (status, True), page


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
async def test_every_link_works_in_a_store_that_an_earlier_release_wrote(
    site, clock, tmp_path, receiver, number
):
    old = kept.read(kept.FOLDER / f"{number}.json.gz")
    await kept.load(old, {"path": tmp_path / "pawl.db"})
    clock.advance(seconds=(datetime.fromisoformat(old["written_at"]) - clock()).total_seconds())
    await (await site.start(**kept.sections(receiver.settings["url"], receiver.settings))).settle()
    seen, waiting = set(), {"/console/"}
    while waiting:
        seen.add(page := waiting.pop())
        waiting |= {one for one in links(await site.html(page)) if "before=" not in one} - seen
    assert {
        f"/console/{page}-1" for page in ("incidents/INC", "approvals/APR", "risks/RSK", "runs/RUN")
    } <= seen


async def test_the_demos_console_is_signed_in_as_the_chosen_user_and_only_on_this_machine(tmp_path):
    async with start_demo(tmp_path, {}, samples=False) as bot, aiohttp.ClientSession(bot.url) as session:
        await session.post(
            "/v1/escalations", json={"title": "Refund"}, headers={"Authorization": "Bearer demo"}
        )
        terms = (await bot.services.records.require(Approval, "APR-1")).terms
        press = {"verb": "approve", "data": {"record": "APR-1", "revision": terms}}
        for user, status in (("member", 422), ("approver-1", 200)):
            headers = {"Origin": bot.url, "Cookie": f"pawl_demo_user={user}"}
            assert (await session.post("/console/press", json=press, headers=headers)).status == status
        assert "Approved by Approver 1" in words(await (await session.get("/console/approvals/APR-1")).text())
        assert (await session.get("/console/", headers={"Host": "elsewhere.example"})).status == 403
