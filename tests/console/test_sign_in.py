"""Who gets in, and which requests may change something."""

import time
from urllib.parse import quote

import aiohttp
import pytest
from pydantic import ValidationError
from yarl import URL

from bot.console import entra as sign_in
from bot.console.pages import PAGES
from bot.console.settings import ConsoleSettings
from bot.demo.channel import TENANT_ID
from bot.demo.channel.content import nodes
from tests.support.console import words
from tests.support.entra import CLIENT_ID, SECRET

OTHER_TENANT = "99999999-0000-4000-8000-000000000000"


@pytest.fixture
async def browser():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


async def visit(browser, url, **options):
    async with browser.get(url, **options) as reply:
        return reply, words(await reply.text())


def urls_on(message):
    return [one["url"] for one in nodes(message) if one.get("type") == "Action.OpenUrl"]


async def test_there_is_no_console_until_it_is_set_up(pawl):
    await pawl.alert()
    await pawl.settle()
    assert {(await pawl.request("GET", f"/console/{page}")).status for page in ("", "tab", "incidents")} == {
        404
    }
    assert "console" not in pawl.shown("INC-1")


async def test_no_page_shows_anything_to_someone_signed_out_or_to_an_api_token(site):
    pawl = await site.start()
    await pawl.alert(rule="secret outage")
    for page in PAGES:
        path = "/console/" + page.format(id="1", name="all", result="x")
        for token in (None, "demo"):
            reply = await pawl.request("GET", path, token=token)
            assert (reply.status, "outage" in reply.text) == (401, False), path
            assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


async def test_a_browser_signs_in_lands_where_it_was_going_and_signs_out(site, browser):
    await site.start()
    site.entra.user = "approver-1"
    reply, text = await visit(
        browser, f"{site.url}/console/sign-in?next={quote('/console/approvals?whose=all')}"
    )
    assert (reply.status, reply.url.path_qs) == (200, "/console/approvals?whose=all")
    assert "Approver 1 Sign out" in text
    [cookie] = browser.cookie_jar
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    await site.start()
    assert (await visit(browser, f"{site.url}/console"))[0].status == 200, "another replica knows the session"
    await browser.post(f"{site.url}/console/sign-out", json={}, headers={"Origin": site.url})
    assert "You are signed out" in (await visit(browser, f"{site.url}/console/"))[1]


async def test_over_https_cookies_are_bound_to_the_host(site):
    await site.start(console={"url": "https://Pawl.Example.com:443/console/"})
    reply = await site.get("sign-in", None, allow_redirects=False)
    assert (
        URL(reply.headers["Location"]).query["redirect_uri"] == "https://pawl.example.com/console/signed-in"
    )
    assert reply.headers["Set-Cookie"].startswith("__Host-")
    assert "Secure" in reply.headers["Set-Cookie"]
    assert SECRET not in str(reply.headers)


async def test_a_session_ends_with_its_time_and_with_a_new_secret(site, browser, clock):
    await site.start(console={"session_hours": 1})
    await visit(browser, f"{site.url}/console/sign-in")
    clock.advance(minutes=59)
    assert (await visit(browser, f"{site.url}/console/"))[0].status == 200
    clock.advance(minutes=2)
    assert "Your session has expired" in (await visit(browser, f"{site.url}/console/"))[1]
    await visit(browser, f"{site.url}/console/sign-in")
    await site.start(console={"client_secret": "another secret, as long"})
    assert (await visit(browser, f"{site.url}/console/"))[0].status == 401


async def test_sign_in_leads_only_to_the_console(site, browser):
    await site.start()
    for elsewhere in (
        "//localhost/console/",
        "http://localhost/console/",
        "/v1/incidents",
        "/console/\r\nX: 1",
    ):
        reply, _ = await visit(browser, f"{site.url}/console/sign-in", params={"next": elsewhere})
        assert str(reply.url) == f"{site.url}/console/"


async def test_an_answer_counts_only_once_and_in_the_browser_that_asked(site, browser, clock):
    await site.start()

    async def answer():
        asking, _ = await visit(browser, f"{site.url}/console/sign-in", allow_redirects=False)
        return (await visit(browser, asking.headers["Location"], allow_redirects=False))[0].headers[
            "Location"
        ]

    first, second, late = await answer(), await answer(), await answer()
    assert "did not begin in this browser" in (await site.get(URL(first).path_qs, None)).text
    assert [(await visit(browser, url))[0].status for url in (first, second, first)] == [200, 200, 401]
    clock.advance(minutes=11)
    assert "took too long" in (await visit(browser, late))[1]


async def test_a_cookie_of_an_unfinished_sign_in_is_no_session(site):
    await site.start()
    begun = (await site.get("sign-in", None, allow_redirects=False)).headers["Set-Cookie"]
    value = begun.partition("=")[2].partition(";")[0]
    assert (await site.get("", None, headers={"Cookie": f"pawl-session={value}"})).status == 401


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({"fault": "denied"}, 401, "AADSTS50105: <b>Not assigned</b>"),
        ({"secret": "rotated"}, 401, "AADSTS7000215"),
        ({"fault": "fails"}, 503, "no usable answer"),
        ({"fault": "garbled"}, 503, "no usable answer"),
        ({"fault": "hangs"}, 503, "no usable answer"),
        ({"fault": "no keys"}, 503, "cannot fetch signing keys"),
        ({"claims": {"nonce": "another"}}, 401, "another sign-in"),
        ({"claims": {"signed_by": "stranger"}}, 401, "was refused"),
        ({"claims": {"tid": OTHER_TENANT}}, 401, "nobody of this tenant"),
    ],
)
async def test_a_sign_in_that_goes_wrong_says_why_and_admits_nobody(
    site, browser, monkeypatch, change, status, said
):
    monkeypatch.setattr(sign_in, "TOKEN_SECONDS", 0.3 if change == {"fault": "hangs"} else 10)
    await site.start()
    vars(site.entra).update(change)
    reply, text = await visit(browser, f"{site.url}/console/sign-in")
    assert (reply.status, said in text, SECRET in text) == (status, True, False), text
    assert (await visit(browser, f"{site.url}/console/"))[0].status == 401


async def test_teams_token_must_be_for_this_app_tenant_and_scope(site):
    pawl = await site.start()

    async def status(**claims):
        return (await pawl.request("GET", "/console/", token=site.entra.token("member", **claims))).status

    first_version = {
        "iss": f"https://sts.windows.net/{TENANT_ID}/",
        "aud": f"api://{site.url[7:]}/{CLIENT_ID}",
    }
    assert [await status(), await status(**first_version)] == [200, 200]
    for claims in (
        {"aud": "https://graph.microsoft.com"},
        {"iss": f"https://sts.windows.net/{OTHER_TENANT}/"},
        {"tid": OTHER_TENANT},
        {"scp": None},
        {"scp": "not_access_as_user"},
        {"oid": None},
        {"exp": time.time() - 600},
        {"exp": None},
        {"signed_by": "stranger"},
    ):
        assert await status(**claims) == 401, claims


async def test_a_role_can_be_asked_of_every_reader(site):
    await site.start(console={"role": "approver"})
    assert [(await site.get("", user)).status for user in ("approver-1", "member")] == [200, 403]
    assert (await site.press("member", "acknowledge", record="INC-1")).status == 403
    with pytest.raises(ValidationError, match="there is no role 'aprover'"):
        await site.start(console={"role": "aprover"})


async def test_another_site_cannot_press_a_button_with_someones_cookie(site, browser):
    pawl = await site.start()
    press = {"verb": "acknowledge", "data": {"record": await pawl.alert()}}
    await visit(browser, f"{site.url}/console/sign-in")
    own, url = {"Origin": site.url}, f"{site.url}/console/press"
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        own | {"Content-Type": "text/plain"},
    ):
        assert (await browser.post(url, json=press, headers=headers)).status == 403, headers
    assert (await browser.post(f"{site.url}/console/sign-out", json={})).status == 403
    assert "Access-Control-Allow-Origin" not in (await browser.options(url, headers=own)).headers
    assert (await pawl.post("/console/press", press, token=None, headers=own)).status == 401
    assert (await pawl.get("/v1/incidents/INC-1"))["state"] == "open"
    assert (await browser.post(url, json=press, headers=own)).status == 200
    assert (await pawl.get("/v1/incidents/INC-1"))["state"] == "acknowledged"


async def test_cards_and_answers_link_to_their_pages(site):
    pawl = await site.start()
    await pawl.alert()
    await pawl.settle()
    assert f"{site.url}/console/incidents/INC-1" in urls_on(pawl.card("INC-1"))
    pages = {
        "incidents": "incidents",
        "approvals": "approvals",
        "risks": "risks",
        "autonomy": "autonomy",
        "stats": "",
    }
    for command, page in (
        pages | dict.fromkeys(("review 1", "timeline 1", "status 1"), "incidents/INC-1")
    ).items():
        assert f"{site.url}/console/{page}" in urls_on(await pawl.answer("member", f"/{command}")), command


async def test_without_a_secret_there_is_only_the_tab(site):
    pawl = await site.start(console={"client_secret": None})
    await pawl.alert()
    await pawl.settle()
    [link] = [URL(one) for one in urls_on(pawl.card("INC-1")) if "/l/entity/" in one]
    assert (link.name, link.query["context"]) == ("console", '{"subEntityId":"incidents/INC-1"}')
    assert "opens only in Teams" in (await site.get("", None)).text
    assert [(await site.get(page)).status for page in ("", "sign-in")] == [200, 404]


@pytest.mark.parametrize("url", ["pawl.example.com", "http://pawl.example.com", "https://example.com/pawl"])
def test_an_address_that_would_not_work_is_refused(url):
    with pytest.raises(ValidationError, match="https://"):
        ConsoleSettings(url=url, client_id=CLIENT_ID)
