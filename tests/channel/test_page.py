import pytest
from playwright.async_api import expect

from bot.demo.channel import CHANNEL_ID, USERS
from tests.support.browser import open_page
from tests.support.sample_card import block, card, carrying, incident_card, run


@pytest.fixture
async def page(bot, channel):
    async with open_page(f"{channel.bot_url}/demo", height=700) as page:
        yield page


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def test_a_person_posts_replies_and_clicks_as_the_chosen_user(bot, page):
    await button(page, "Fire a checkout alert").click()
    await expect(page.get_by_text("Alert sent.")).to_be_visible()
    await page.get_by_label("Acting as").select_option("approver-1")
    await page.get_by_role("textbox", name="Reply").fill("/ack")
    await page.keyboard.press("Enter")
    await expect(page.locator("[data-thread] [data-message]").nth(1)).to_contain_text("Pawl /ack")
    await page.get_by_role("textbox", name="Message").fill("/help")
    await button(page, "Send").click()
    await expect(page.locator("[data-thread]")).to_have_count(2)

    await bot.post(carrying(incident_card()))
    await expect(page.get_by_text("Fired Wed, Mar 4, 2026 at 3:07")).to_be_visible()
    await button(page, "Mark hypothesis wrong").click()
    await button(page, "Save").click()
    await expect(page.get_by_text("Say what it was.")).to_be_visible()
    await page.get_by_label("Actual cause").fill("DNS")
    await page.get_by_role("combobox", name="Service").select_option("cart")
    await button(page, "Save").click()
    await expect(page.get_by_text("Noted.")).to_be_visible()
    assert [each["from"]["name"] for each in bot.heard] == ["Approver 1"] * 3
    sent = bot.heard[-1]["value"]["action"]["data"]
    assert sent == {"record": "INC-1", "rank": 1, "actual_cause": "DNS", "service": "cart"}

    bot.reply = {"type": "application/vnd.microsoft.error", "value": {"message": "Not allowed."}}
    await button(page, "This was it").click()
    await expect(page.get_by_role("alert")).to_contain_text("Not allowed.")
    private = {"type": "message", "text": "Just for you", "recipient": {"id": USERS["member"].id}}
    await bot.call("POST", f"/{CHANNEL_ID}/activities?isTargetedActivity=true", private)
    await page.get_by_label("Acting as").select_option("member")
    await expect(page.locator("[data-message]").last).to_contain_text("Only you can see thisJust for you")
    await expect(page.get_by_text("Not allowed.")).to_have_count(0)
    await page.get_by_label("Acting as").select_option("commander")
    await expect(page.get_by_text("Just for you")).to_have_count(0)


async def test_an_edit_keeps_what_is_typed_focused_and_unfolded_in_place(bot, page):
    posts = [await bot.post(carrying(incident_card())) for _ in range(3)]
    message = page.locator(f"[data-message='{posts[1].body['activityId']}']")
    await button(message, "Show query").click()
    await button(message, "Mark hypothesis wrong").click()
    cause = message.get_by_label("Actual cause")
    await cause.fill("bad cert")
    await cause.press("Home")
    top = (await cause.bounding_box())["y"]
    for posted in posts:
        await bot.edit(posted, carrying(incident_card("Reading traces", "Running queries")))
    await expect(page.get_by_text("Running queries")).to_have_count(3)
    assert (await cause.bounding_box())["y"] == pytest.approx(top, abs=1)
    await page.keyboard.type("A ")
    await expect(cause).to_have_value("A bad cert")
    await expect(page.get_by_text("AppRequests").filter(visible=True)).to_have_count(1)


async def test_text_stays_text_and_fits_a_phone(bot, page):
    markup = "<img src=x onerror=alert(1)>"
    split = {"type": "RichTextBlock", "inlines": ["{", "{TIME(2026-03-04T03:07:00Z)}}"]}
    script = {"type": "Action.OpenUrl", "title": "Open", "url": "javascript:alert(1)"}
    await page.set_viewport_size({"width": 360, "height": 700})
    await bot.post(carrying(incident_card()))
    await bot.post(carrying(card(block(markup), run(markup), run("x" * 300), split, actions=[script])))
    await expect(page.get_by_text(markup)).to_have_count(2)
    await expect(page.get_by_text("{{TIME(")).to_be_visible()
    await expect(page.locator("main").get_by_role("link")).to_have_text(["Runbook"])
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert await page.locator("html, #scroller, .card").evaluate_all(overflowing) == 0


async def test_what_is_half_typed_stays_with_the_user_who_typed_it(bot, page):
    await bot.post(carrying(incident_card()))
    boxes = [page.get_by_role("textbox", name=name) for name in ("Actual cause", "Reply", "Message")]
    await button(page, "Mark hypothesis wrong").click()
    for box in boxes:
        await box.fill("half a tho")
    await page.get_by_label("Acting as").select_option("approver-1")
    await button(page, "Mark hypothesis wrong").click()
    for box in boxes:
        await expect(box).to_have_value("")
    await page.get_by_label("Acting as").select_option("commander")
    for box in boxes:
        await expect(box).to_have_value("half a tho")


async def test_a_toggle_says_whether_it_is_open(bot, page):
    await bot.post(carrying(incident_card()))
    for expanded in ("false", "true", "false"):
        await expect(button(page, "Show query")).to_have_attribute("aria-expanded", expanded)
        await expect(page.get_by_text("AppRequests")).to_be_visible(visible=expanded == "true")
        await button(page, "Show query").click()


async def test_on_a_phone_the_strip_shows_that_it_goes_on(page):
    more, scenario = button(page, "Scroll to more"), button(page, "Fire a checkout alert")
    await expect(scenario).to_be_visible()
    await expect(more).to_be_hidden()
    await page.set_viewport_size({"width": 390, "height": 700})
    await more.click()
    await expect(scenario).to_be_in_viewport(ratio=1)
    await expect(more).to_be_hidden()


async def test_a_network_cut_is_put_in_plain_words_and_loses_nothing(bot, page):
    await bot.post(carrying(incident_card()))
    right, box = button(page, "This was it"), page.get_by_role("textbox", name="Message")
    place = await right.bounding_box()
    await page.context.set_offline(True)
    await expect(page.get_by_text("Trying again")).to_be_visible()
    assert await right.bounding_box() == place
    await right.click()
    await box.fill("/help")
    await box.press("Enter")
    await expect(page.get_by_text("Check that it is still running")).to_have_count(2)
    await expect(box).to_have_value("/help")
    await page.context.set_offline(False)
    await expect(page.get_by_text("Trying again")).to_be_hidden()
    await right.click()
    await expect(page.get_by_text("Noted.")).to_be_visible()


async def test_a_card_in_another_channel_is_counted_there(bot, channel, page):
    await channel.install("19:payments@thread.tacv2")
    await bot.post(carrying(incident_card()), "19:payments@thread.tacv2")
    await button(page, "Payments 1 new").click()
    await expect(page.get_by_text("Checkout is slow")).to_be_in_viewport()
    await button(page, "Incidents").click()
    await expect(button(page, "Payments")).to_be_visible()


@pytest.mark.parametrize("width", [390, 1280])
async def test_a_time_in_an_auto_column_stays_on_one_line_beside_long_text(bot, page, width):
    when = block("{{DATE(2026-03-04T03:07:00Z, COMPACT)}} {{TIME(2026-03-04T03:07:00Z)}}")
    columns = [{"width": "auto", "items": [when]}, {"width": "stretch", "items": [run("word " * 80)]}]
    await page.set_viewport_size({"width": width, "height": 700})
    await bot.post(carrying(card({"type": "ColumnSet", "columns": columns})))
    time, text = [await page.get_by_text(words).bounding_box() for words in ("3/4/2026 3:07", "word word")]
    assert time["y"] == pytest.approx(text["y"], abs=4)
    assert time["height"] < 25
    assert time["x"] + time["width"] < text["x"] < text["x"] + 150 < text["x"] + text["width"] < width
