"""The demo as a person meets it: the real command, and its page in Chromium."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import aiohttp
from playwright.async_api import expect

from tests.support.azurite import running
from tests.support.browser import open_page
from tests.support.running import text_of


@contextmanager
def demo(*options):
    command = [sys.executable, "-m", "bot", "demo", "--port", "0", "--no-browser", *map(str, options)]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        yield next(word for word in process.stdout.readline().split() if word.startswith("http://"))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


async def test_a_wrong_hypothesis_is_marked_in_the_page_and_outlives_a_restart(tmp_path):
    with demo("--data", tmp_path, "--empty") as url:
        async with open_page(url) as page:
            await page.get_by_role("button", name="Slow the checkout").click()
            await page.get_by_role("button", name="Mark hypothesis wrong").click(timeout=60_000)
            await expect(page.get_by_text("Verified", exact=True).first).to_be_visible()
            await page.get_by_label("What was the actual cause?").fill("A <b>cold</b> cache")
            await page.get_by_role("button", name="Hypothesis 1 is wrong").click()
            everyone = await page.context.browser.new_page()
            await everyone.goto(url)
            await expect(everyone.get_by_text("Actual cause: A <b>cold</b> cache")).to_be_visible(
                timeout=30_000
            )

    with demo("--data", tmp_path) as url:
        async with aiohttp.ClientSession() as session, session.get(f"{url}/messages") as reply:
            [message] = [one for one in await reply.json() if not one["private_to"]]
    assert "Marked wrong" in text_of(message)


async def test_alerts_fired_before_a_restart_can_be_resolved_after_it(tmp_path):
    with demo("--data", tmp_path, "--empty") as url:
        async with aiohttp.ClientSession() as session, session.post(f"{url}/scenarios/false-alarm") as reply:
            assert "INC-1" in await reply.text()

    with demo("--data", tmp_path, "--empty") as url:
        async with open_page(url) as page:
            for said in ("Azure Monitor sent Resolved.", "The shop has no alert firing."):
                await page.get_by_role("button", name="Resolve the alerts").click()
                await expect(page.get_by_text(said)).to_be_visible()
            await expect(page.locator(".card").first).to_contain_text("Resolved", timeout=30_000)
