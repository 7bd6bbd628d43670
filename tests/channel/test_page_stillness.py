"""The view never moves under a reader, and neither focus nor pointer is handed to another action."""

import pytest
from playwright.async_api import expect

from tests.support.browser import open_page
from tests.support.sample_card import block, card, carrying, execute, incident_card

UNDER = "([x, y]) => document.elementFromPoint(x, y).closest('button')?.dataset.key ?? null"


@pytest.fixture
async def page(bot, channel):
    async with open_page(f"{channel.bot_url}/demo", height=700) as page:
        await expect(page.get_by_text("All quiet")).to_be_visible()
        yield page


def lines(name, count):
    return [block(f"{name} line {number}") for number in range(count)]


def approval(record, length=12):
    return carrying(card(*lines(record, length), actions=[execute("Approve", "approve", record=record)]))


def rows(*actions):
    return carrying(card(*({"type": "ActionSet", "actions": [action]} for action in actions)))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def point_at(page, target):
    await target.hover()
    box = await target.bounding_box()
    return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]


async def top(target):
    return pytest.approx((await target.bounding_box())["y"], abs=1)


def clicked(bot):
    return [each["value"]["action"]["data"] for each in bot.heard if each["type"] == "invoke"]


async def test_a_new_card_never_takes_the_place_of_the_one_being_read(bot, page):
    for record in ("APR-1", "APR-2"):
        await bot.post(approval(record))
    approve = button(page, "Approve")
    spot = await point_at(page, approve.nth(1))
    await bot.post(approval("APR-3"))
    await expect(approve).to_have_count(3)
    await page.mouse.click(*spot)
    await expect(page.get_by_text("Noted.")).to_be_in_viewport()
    assert clicked(bot) == [{"record": "APR-2"}]

    await bot.post(approval("APR-4"))
    await page.locator("#unseen").click()
    await expect(approve.nth(3)).to_be_in_viewport()
    await expect(page.locator("[data-message]").last).to_be_focused()


async def test_edits_above_and_below_leave_the_line_being_read_in_place(bot, page):
    first, second, last = [await bot.post(approval(f"APR-{n}", 30)) for n in (1, 2, 3)]
    line = page.get_by_text("APR-2 line 20")
    await line.evaluate("line => line.scrollIntoView()")
    before = await top(line)
    await bot.edit(first, approval("APR-1", 3))
    await bot.edit(second, carrying(card(*lines("News", 5), *lines("APR-2", 22))))
    await bot.edit(last, approval("Shrunk", 1))
    await expect(page.get_by_text("Shrunk")).to_be_attached()
    assert (await line.bounding_box())["y"] == before


async def test_a_page_opens_on_the_first_card_and_offers_the_rest(bot, channel):
    await bot.post(carrying(incident_card()))
    await bot.post(approval("APR-1", 40))
    async with open_page(f"{channel.bot_url}/demo", height=700) as page:
        for record in ("APR-2", "APR-3"):
            await bot.post(approval(record, 40))
        await expect(button(page, "Show the latest of 2 new messages")).to_be_visible()
        await expect(page.get_by_text("Sev1 · Checkout is slow")).to_be_in_viewport()


async def test_a_scenario_shows_its_card_unless_a_pointer_is_on_the_feed(bot, page):
    await bot.post(approval("APR-1", 40))
    scenario, cards = button(page, "Fire a checkout alert"), page.get_by_text("Checkout is slow")
    await expect(button(page, "Approve")).to_be_attached()
    await scenario.click()
    await expect(cards).to_be_in_viewport()

    await bot.post(approval("APR-2", 40))
    await point_at(page, page.get_by_text("APR-1 line 0"))
    await scenario.press("Enter")
    await expect(cards).to_have_count(2)
    await expect(page.get_by_text("APR-1 line 0")).to_be_in_viewport()


async def test_ones_own_message_is_shown_and_a_strangers_is_not(bot, page):
    await bot.post(approval("APR-1", 40))
    await expect(button(page, "Approve")).to_be_attached()
    await page.get_by_role("textbox", name="Message").fill("/incidents")
    await page.keyboard.press("Enter")
    mine = page.get_by_text("/incidents")
    await expect(mine).to_be_in_viewport()
    before = await top(mine)
    await bot.post(approval("APR-2", 40))
    await expect(button(page, "Approve")).to_have_count(2)
    assert (await mine.bounding_box())["y"] == before


async def test_tab_after_a_scenario_does_not_land_on_approve(bot, page):
    await bot.post(approval("APR-1"))
    scenario = button(page, "Fire a checkout alert")
    await scenario.press("Enter")
    await expect(page.get_by_text("Alert sent.")).to_be_visible()
    await expect(scenario).to_be_focused()
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("region", name="Conversation")).to_be_focused()


async def test_focus_and_pointer_stay_with_the_action_that_was_rated(bot, page):
    def rating(action, title="It helped"):
        return execute(title, "action-helped", record="RSK-1", action=action)

    posted = await bot.post(rows(rating("page"), rating("divert")))
    spot = await point_at(page, button(page, "It helped").first)
    await page.mouse.click(*spot)
    await bot.edit(posted, rows(rating("page", "It helped (1)"), rating("divert")))
    await expect(button(page, "It helped (1)")).to_be_focused()
    assert '"page"' in await page.evaluate(UNDER, spot)


async def test_when_a_pressed_button_goes_no_other_gets_its_focus_or_its_pointer(bot, page):
    first, second = (execute("Approve", "approve", record=record) for record in ("APR-1", "APR-2"))
    posted = await bot.post(rows(first, second))
    spot = await point_at(page, button(page, "Approve").first)
    await page.mouse.click(*spot)
    await expect(page.get_by_text("Noted.")).to_be_visible()
    await bot.edit(posted, rows(second))
    await expect(button(page, "Approve")).to_have_count(1)
    await expect(page.locator("[data-message]")).to_be_focused()
    await bot.post(approval("APR-3"))
    await expect(button(page, "Approve")).to_have_count(2)
    assert await page.evaluate(UNDER, spot) is None
    await page.keyboard.press("Enter")
    await page.mouse.click(*spot)
    assert clicked(bot) == [{"record": "APR-1"}]
