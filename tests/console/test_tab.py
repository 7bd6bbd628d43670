"""The tab, with the real TeamsJS, inside a stand-in for Teams' own page."""

import json
from contextlib import asynccontextmanager

from playwright.async_api import expect

from bot.console.entra import TEAMS_CDN, TEAMS_JS
from tests.support.browser import open_page
from tests.support.tools import npm_package

HOST = """<!doctype html><iframe src="%s/console/tab" width="1000" height="800"></iframe><script>
window.answers = {
  initialize: ["content", "web", JSON.stringify({ apiVersion: 4, supports: {} }), "2.0.0"],
  ...%s,
};
addEventListener("message", ({ source, data }) => {
  const { id, uuidAsString, func } = data;
  if (func in answers) source.postMessage({ id, uuidAsString, args: answers[func] }, "*");
});
</script>"""


@asynccontextmanager
async def tab(site, token, host="https://teams.microsoft.com/", **context):
    """No request leaves the machine: the browser is handed the host's page and the script."""
    answers = {
        "getContext": [{"entityId": "console", "locale": "en-us", **context}],
        "authentication.getAuthToken": token,
    }
    script = npm_package("@microsoft/teams-js") / "dist" / "umd" / "MicrosoftTeams.min.js"
    async with open_page(permissions=["local-network-access"]) as page:
        body, shared = HOST % (site.url, json.dumps(answers)), {"Access-Control-Allow-Origin": "*"}
        await page.route(host, lambda route: route.fulfill(body=body, content_type="text/html"))
        await page.route(f"{TEAMS_CDN}/**", lambda route: route.fulfill(status=404, headers=shared))
        await page.route(TEAMS_JS, lambda route: route.fulfill(path=script, headers=shared))
        await page.goto(host)
        yield page, page.frame_locator("iframe")


async def test_an_operator_finds_an_incident_and_decides_an_approval_without_a_cookie(site):
    pawl = await site.start(console={"client_secret": None}, incidents={"investigate_up_to": -1})
    await pawl.alert("cart", rule="Basket errors")
    await pawl.alert("search")
    id = await site.ask()
    await pawl.settle()
    token = [True, site.entra.token("approver-1")]
    async with tab(site, token, theme="dark", subEntityId=f"approvals/{id}") as (page, frame):
        await frame.get_by_role("button", name="Approve", exact=True).click()
        await expect(frame.locator("main")).to_contain_text("Approved by Approver 1")
        await expect(frame.locator("html")).to_have_css("color-scheme", "dark")
        await frame.get_by_role("link", name="Incidents").click()
        await frame.get_by_label("Words or an id").fill("basket")
        await page.keyboard.press("Enter")
        await expect(frame.locator(".rows li")).to_have_count(1)
        await frame.locator(".rows a").click()
        await frame.get_by_role("link", name="Timeline").click()
        await expect(frame.locator("#timeline")).to_be_focused()
        await page.evaluate("history.back()")
        await expect(frame.get_by_label("Words or an id")).to_have_value("basket")
        await page.evaluate("frames[0].postMessage({ func: 'themeChange', args: ['default'] }, '*')")
        await expect(frame.locator("html")).to_have_css("color-scheme", "light")
        assert await page.context.cookies() == []


async def test_the_tab_says_why_it_cannot_sign_in(site):
    await site.start()
    async with tab(site, [False, "resourceDisabled"]) as (page, frame):
        await expect(frame.locator("main")).to_contain_text("Teams did not sign you in (resourceDisabled)")
        for_another_app = [True, site.entra.token("member", aud="another")]
        await page.evaluate("(token) => { answers['authentication.getAuthToken'] = token }", for_another_app)
        await page.frames[1].evaluate("location.reload()")
        await expect(frame.locator("main")).to_contain_text("Audience doesn't match")


async def test_only_teams_may_frame_the_tab_which_holds_no_data(site):
    await site.start()
    reply = await site.get("tab", None)
    ancestors = reply.headers["Content-Security-Policy"].partition("frame-ancestors")[2].split()
    assert ancestors == [
        "https://teams.microsoft.com",
        "https://*.teams.microsoft.com",
        "https://*.cloud.microsoft",
    ]
    assert "Overview" not in reply.text
