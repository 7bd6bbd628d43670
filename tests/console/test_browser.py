"""The pages in Chromium, signed in through the stand-in for Entra."""

import pytest
from playwright.async_api import expect

from bot.console.pages import PAGES
from domain.approval import Approval
from tests.support.browser import open_page
from tests.support.console import MARKUP, busy
from tests.support.mitigation import Scene, flag
from tests.support.tools import npm_package

UNFOLD = """() => {
  document.querySelectorAll("details").forEach((one, place) => one.open = place < 4 || one.id === "markdown");
  document.querySelectorAll("[aria-controls]").forEach((one) => one.click());
}"""
FAULTS = """async () => (await axe.run(document, { resultTypes: ["violations"] })).violations.map(
  (one) => `${one.id}: ${one.nodes[0].html.slice(0, 200)} ${one.nodes[0].failureSummary}`)"""
UNREACHED = """() => [...document.querySelectorAll("a, button, summary, input, select, textarea, .scroll")]
  .filter((one) => one.checkVisibility())
  .filter((one) => (one.focus(), document.activeElement !== one || one.tabIndex !== 0)).length"""
UPDATES = "There are updates."


async def faults_of(page):
    await page.evaluate((npm_package("axe-core") / "axe.min.js").read_text("utf-8"))
    return await page.evaluate(FAULTS)


async def refresh(page):
    """Has the page look for news now, and waits until it has dealt with them."""
    await page.evaluate("async () => (await import('/console/static/console.js')).refresh()")


async def tab_to(page, name):
    for _ in range(60):
        await page.keyboard.press("Tab")
        if await page.evaluate("document.activeElement.textContent.trim()") == name:
            return
    pytest.fail(f"Tab does not reach {name}")


async def test_every_page_is_sound_for_each_role_width_and_theme(site, clock, tmp_path, models, receiver):
    paths = await busy(site, clock, tmp_path / "shop", models, receiver, MARKUP)
    assert len({(path.split("/")[0], path.count("/"), "insights" in path) for path in paths}) == len(PAGES)
    marked = set()
    async with open_page(timezone_id="Asia/Kolkata") as page:
        for user, width, theme in [
            ("commander", 1280, "light"),
            ("approver-1", 390, "dark"),
            ("member", 390, None),
        ]:
            await page.set_viewport_size({"width": width, "height": 800})
            await page.emulate_media(color_scheme=theme or "light")
            await site.sign_in(page, user)
            for path in paths:
                assert (await page.goto(f"{site.url}/console/{path}")).status == 200
                await expect(page.locator("#zone")).to_contain_text("Asia/")
                await page.evaluate(UNFOLD)
                assert await page.evaluate("document.documentElement.scrollWidth") <= width, path
                assert await page.locator("main img, main script").count() == 0, path
                assert await page.evaluate(UNREACHED) == 0, path
                if MARKUP in await page.inner_text("main"):
                    marked.add(path)
                if theme:
                    assert await faults_of(page) == [], (path, theme)
            background = await page.evaluate("getComputedStyle(document.body).backgroundColor")
            assert (int(background[4:].split(",")[0]) < 50) == (theme == "dark")
        await page.goto(f"{site.url}/console/approvals/APR-1")
        assert await page.locator("[name=edit_note]").input_value() == f"\n{MARKUP}"
        assert await page.locator("[name=edit_mode]").input_value() == MARKUP[:80]
        for said in ("Your session has expired", "You are signed out"):
            await (page.context.clear_cookies() if "out" in said else site.pawl.skip(hours=9))
            for path in paths:
                await page.goto(f"{site.url}/console/{path}")
                await expect(page.locator("main")).to_contain_text(said)
        assert await faults_of(page) == []
    assert {path for path in set(paths) - marked if "results" not in path} == {"autonomy/invoices", "runs"}


async def test_an_approver_works_through_the_inbox_by_keyboard(site):
    pawl = await site.start()
    ids = [await site.ask(title=f"Scale {number}") for number in range(3)]
    await pawl.settle()
    async with open_page() as page:
        await site.sign_in(page, "approver-1", "approvals")
        first, second, third = (page.locator(f"#{id}") for id in ids)
        place = await second.bounding_box()
        await tab_to(page, "Approve")
        await page.keyboard.press("Enter")
        await expect(first).to_contain_text("Approved by Approver 1")
        assert (await second.bounding_box())["y"] >= place["y"], "the next Approve must not slide up"
        await tab_to(page, "Edit")
        for key in ("Enter", "Tab", "Tab", "Control+a", "9", "9", "Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(second.get_by_role("alert")).to_contain_text("20")
        for key in ("Shift+Tab", "End", "Backspace", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(second).to_contain_text("replicas 60 → 9")
        await tab_to(page, "Reject")
        for key in ("Enter", "Tab", "Tab", "Enter", "N", "o", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(third).to_contain_text("Rejected by Approver 1: No")
        await pawl.settle()
        await refresh(page)
        await expect(page.locator("#head")).to_contain_text("For you (0)")
    states = [(await pawl.get(f"/v1/approvals/{id}"))["state"] for id in ids]
    assert states == ["approved", "approved", "rejected"]


async def test_nothing_changes_its_meaning_under_an_approvers_finger(site):
    pawl = await site.start()
    id = await site.ask(action_class="irreversible")
    await pawl.settle()
    async with open_page() as page:
        await site.sign_in(page, "approver-1", "approvals")
        terms = (await pawl.records.require(Approval, id)).terms
        await site.press("approver-2", "edit", record=id, revision=terms, edit_replicas="8")
        await refresh(page)
        await expect(page.locator("#notice")).to_contain_text(UPDATES)
        await expect(page.locator("main")).to_contain_text("Replicas: 60")
        await page.get_by_role("button", name="Approve", exact=True).click()
        await expect(page.get_by_role("alert")).to_contain_text("edited after you saw it")
        await expect(page.locator("main")).to_contain_text("replicas 60 → 8")
        await page.get_by_role("button", name="Edit").click()
        await page.get_by_label("replicas").fill("5")
        await page.get_by_role("button", name="Approve", exact=True).click()
        await expect(page.get_by_role("alert")).to_contain_text("would ignore what you have typed")
        await page.get_by_role("button", name="Edit", exact=True).click()
        await page.get_by_role("button", name="Approve", exact=True).dblclick()
        await expect(page.locator("main")).to_contain_text("Approved by Approver 1")
    assert (await pawl.get(f"/v1/approvals/{id}"))["state"] == "approved"


async def test_a_live_page_takes_new_words_in_place_and_asks_before_anything_moves(site):
    pawl = await site.start(incidents={"investigate_up_to": -1})
    await pawl.alert("cart")
    await pawl.alert("search")
    await pawl.settle()
    async with open_page() as page:
        await site.sign_in(page, "commander", "incidents")
        row = page.locator(".rows li", has_text="INC-2")
        place = await row.bounding_box()
        await pawl.click("member", "INC-2", "acknowledge")
        await expect(row).to_contain_text("Acknowledged", timeout=15_000)
        await expect(page.locator("#notice")).to_be_empty()
        await pawl.alert("login")
        await pawl.settle()
        await refresh(page)
        assert await row.bounding_box() == place
        await expect(page.locator("#notice")).to_contain_text("New: INC-3, Sev1 and open")
        await page.get_by_role("button", name="Update the page").click()
        await expect(page.locator(".rows li").first).to_contain_text("INC-3")


async def test_what_was_typed_outlives_updates_an_expired_session_and_an_outage(site, clock):
    pawl = await site.start(incidents={"investigate_up_to": -1})
    await pawl.alert()
    await pawl.settle()
    async with open_page() as page:
        await site.sign_in(page, "commander", "incidents/INC-1")
        await page.get_by_role("button", name="Resolve", exact=True).click()
        cause, confirm = page.get_by_label("What was the cause?"), page.get_by_text("Confirm resolve")
        await cause.fill("The pool was too small")
        await pawl.click("member", "INC-1", "acknowledge")
        await refresh(page)
        await expect(cause).to_be_focused()
        await page.get_by_role("button", name="Update the page").click()
        await expect(page.locator("#head")).to_contain_text("Acknowledged by Member")
        clock.advance(hours=9)
        await refresh(page)
        await expect(page.locator("#notice")).to_contain_text(
            "no longer up to date. Your session has expired"
        )
        await confirm.click()
        await expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
        await pawl.stop()
        await refresh(page)
        await expect(page.locator("#notice")).to_contain_text("Pawl is not answering")
        await confirm.click()
        await expect(page.get_by_role("alert")).to_contain_text("may or may not have been done")
        await expect(cause).to_have_value("The pool was too small")


async def test_whoever_confirms_a_runbook_sees_it_judged(site, clock, tmp_path, receiver):
    scene = await Scene(site.start, clock, tmp_path / "shop").start(runbooks={"flag": flag(receiver)})
    await scene.breaks()
    async with open_page() as page:
        await site.sign_in(page, "commander", "incidents/INC-1")
        await page.get_by_role("button", name="Switch off per-line", exact=True).click()
        await page.get_by_role("button", name="Confirm: Switch off per-line").click()
        await expect(page.locator("#findings")).to_contain_text("by Commander")
        await scene.pawl.settle()
        await scene.judged(mended=True)
        await expect(page.locator("#findings")).to_contain_text("Recovered", timeout=15_000)
    assert len(receiver.done) == 1
