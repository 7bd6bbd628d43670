"""Finding a record by its id, and getting from one card to the cards that it names."""

import pytest
from playwright.async_api import expect

from bot.demo.channel import CHANNEL_ID, TENANT_ID
from bot.demo.channel.content import nodes
from bot.demo.channel.directory import GROUP_ID
from bot.demo.invoices.stand_in import respond
from bot.demo.model_server import ModelServer
from domain.references import kind_of
from tests.formats.kept import sections
from tests.support.browser import open_page
from tests.support.risks import Ward, change
from tests.support.running import text_of

RUN = {
    "workflow": "invoices",
    "task": "Invoice 7, total 12.00",
    "action_class": "irreversible",
    "proposal": {"decision": "Pay 12.00", "confidence": 0.9},
}


@pytest.fixture
async def pawl(start, receiver):
    """Has RSK-1 waiting on APR-1, and RUN-1 on APR-2."""
    async with ModelServer(respond) as models:
        pawl = await start(**sections(models.url, receiver.settings))
        await Ward(pawl, receiver).send(change("ADD", 1), settle=8)
        await pawl.post("/v1/runs", RUN)
        await pawl.until(lambda: pawl.cards("APR-2"))
        yield pawl


def links_in(content):
    return {node["text"]: node["selectAction"] for node in nodes(content) if "selectAction" in node}


async def live(pawl, record_id):
    place = (await pawl.records.require(kind_of(record_id), record_id)).card
    return next(message for message in pawl.sent() if message["id"] == place.activity)


async def assert_links(pawl, content, *record_ids):
    for record_id in record_ids:
        message = (await live(pawl, record_id))["id"]
        assert links_in(content)[record_id]["url"] == (
            f"https://teams.microsoft.com/l/message/{CHANNEL_ID}/{message}"
            f"?tenantId={TENANT_ID}&groupId={GROUP_ID}&parentMessageId={message}"
        )


async def test_status_and_approvals_find_any_id_as_people_type_it(pawl):
    await pawl.alert()
    await pawl.settle()
    typed = {
        "APR-1": ("APR-1", "apr1", "(apr 01).", "approval #1", "**APR\u20131**"),
        "RSK-1": ("RSK-1", "risk 1?"),
        "RUN-1": ("RUN-1", "`run_1`"),
        "INC-1": ("INC-1", "inc 1"),
    }
    for record_id, forms in typed.items():
        for text in (f"{command} {form}" for command in ("/status", "/approvals") for form in forms):
            shown = await pawl.say("member", text)
            assert record_id in shown.split()[:30]
            assert "not understand" not in shown
    assert "There is no approval APR-9" in await pawl.say("member", "/status apr-9")
    assert "APR-2 · " in await pawl.say("member", "/approvals #2")
    assert "RSK-1 · " in await pawl.say("member", "/status", (await live(pawl, "RSK-1"))["id"])


async def test_approvals_risks_and_runs_link_to_each_other(pawl):
    await assert_links(pawl, await live(pawl, "RSK-1"), "APR-1")
    await assert_links(pawl, await live(pawl, "APR-1"), "RSK-1")
    for command, record_id in (("/risks", "RSK-1"), ("/approvals all", "APR-2"), ("/status APR-1", "APR-1")):
        await assert_links(pawl, await pawl.answer("member", command), record_id)

    # A run has no card in the channel, so its link opens a copy.
    approval = await live(pawl, "APR-2")
    to_run = links_in(approval)["RUN-1"]
    await pawl.channel.click("member", approval["id"], to_run["verb"], to_run["data"])
    await pawl.settle()
    assert pawl.sent()[-1]["private_to"] == "member"
    assert "Pay 12.00" in text_of(pawl.sent()[-1])
    await assert_links(pawl, pawl.sent()[-1], "APR-2")


async def test_a_link_is_added_once_the_named_card_is_posted(start, receiver, teams):
    pawl = await start(risks={"packs": {"healthcare": {"action_webhook": receiver.settings}}})
    refusing = True

    async def refuse_approvals(request, proceed):
        if refusing and "Approval needed" in await request.text():
            teams.fail_next(502)

    teams.interceptor = refuse_approvals
    await Ward(pawl, receiver).send(change("ADD", 1))
    assert links_in(await live(pawl, "RSK-1"))["APR-1"]["verb"] == "open"
    refusing = False
    await pawl.settle(30)
    await assert_links(pawl, await live(pawl, "RSK-1"), "APR-1")


async def test_incidents_link_to_those_they_follow_and_are_merged_with(start):
    pawl = await start()
    await pawl.alert("checkout")
    await pawl.say("commander", "/resolve INC-1")
    await pawl.skip(hours=2)
    await pawl.alert("checkout", alert_id="again")
    await pawl.say("commander", "/declare Like INC-1, search is down sev2 search")
    await pawl.settle()
    assert not links_in(await live(pawl, "INC-3")), "what people write stays text"
    await pawl.say("commander", "/merge INC-3 into INC-2")
    await pawl.settle()
    await assert_links(pawl, await live(pawl, "INC-2"), "INC-1", "INC-3")
    await assert_links(pawl, await live(pawl, "INC-3"), "INC-2")
    await assert_links(pawl, await pawl.click("commander", "INC-2", "acknowledge"), "INC-1", "INC-3")
    for command in ("/incidents all", "/status INC-2"):
        await assert_links(pawl, await pawl.answer("member", command), "INC-1", "INC-2", "INC-3")


async def test_a_card_that_names_nothing_costs_no_read(start, monkeypatch):
    pawl = await start()
    incident = await pawl.records.require(kind_of("INC-1"), await pawl.alert())
    await pawl.stop()
    monkeypatch.setattr(pawl.records, "store", None)
    assert await pawl.bot.services.links.of(incident) == {}


async def test_in_the_demos_page_i_open_decide_and_follow_links(pawl):
    async def appears(locator):
        await pawl.until(locator.count)
        await expect(locator.last).to_be_visible()

    async with open_page(f"{pawl.bot.url}/demo", height=600) as page:
        await page.get_by_label("Acting as").select_option("approver-1")
        await page.get_by_text("Chat with Pawl").first.click()
        await page.get_by_role("textbox", name="Message").fill("/approvals")
        await page.keyboard.press("Enter")
        await appears(page.get_by_text("2 approvals for Approver 1"))
        await page.get_by_role("button", name="Open", exact=True).first.click()
        await appears(page.get_by_text("This copy is not kept up to date"))
        await page.get_by_role("button", name="Approve", exact=True).click()
        await appears(page.get_by_text("by Approver 1"))

        await page.get_by_role("link", name="APR-2").first.click()
        approval = page.locator(f"[data-message='{(await live(pawl, 'APR-2'))['id']}']")
        await expect(approval).to_be_focused()
        await expect(approval).to_be_in_viewport()
        await approval.get_by_role("link", name="RUN-1").first.click()
        await appears(page.get_by_text("This copy is not kept up to date"))
