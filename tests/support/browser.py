"""The system's Chromium under Playwright, kept on loopback."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support.tools import program

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@asynccontextmanager
async def chromium():
    """The headless shell comes first: the whole browser takes twice as long to open a page."""
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=OFFLINE)
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def open_page(url=None, *, width=1280, height=900, **options):
    """A page in UTC and US English. An uncaught script error or a breach of the CSP fails the test."""
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    async with chromium() as browser:
        options = {"locale": "en-US", "timezone_id": "UTC"} | options
        page = await browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", note_breach)
        if url:
            await page.goto(url)
        yield page
    assert not faults, faults
