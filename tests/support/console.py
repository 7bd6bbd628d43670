"""A bot with its console on, behind a stand-in for Entra."""

import re
from html import escape, unescape
from random import Random

from bot.demo.invoices.documents import invoice
from bot.demo.invoices.stand_in import ACTOR, AUDITOR
from bot.settings import merged
from domain.text import holds_secret
from tests.support.entra import CLIENT_ID, SECRET
from tests.support.mitigation import Scene, flag
from tests.support.risks import row

MARKUP = """<img src=x onerror="window.ran=1"><script>window.ran=1</script>"'></textarea>{{7*7}}"""
SCALE = {
    "title": "Scale",
    "arguments": {"service": "cart", "replicas": 60},
    "editable": {"replicas": {"type": "integer", "minimum": 1, "maximum": 20}},
}


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(span|a|b)\b[^>]*>", "", html))).split())


def links(html):
    return [unescape(href) for href in re.findall(r'<a [^>]*href="(/console/[^"]*)"', html)]


class Site:
    def __init__(self, start, entra, port):
        self._start, self.entra, self._port = start, entra, port
        self.url = f"http://127.0.0.1:{port}"
        self.pawl = None

    async def start(self, **sections):
        """A second call is a restart."""
        if self.pawl:
            await self.pawl.stop()
        console = {
            "url": self.url,
            "client_id": CLIENT_ID,
            "client_secret": SECRET,
            "authority": self.entra.url,
        }
        self.pawl = await self._start(
            **merged({"console": console, "server": {"port": self._port}}, sections)
        )
        return self.pawl

    async def get(self, page, user="commander", **options):
        path = page if page.startswith("/") else f"/console/{page}"
        return await self.pawl.request("GET", path, token=user and self.entra.token(user), **options)

    async def html(self, page, user="commander"):
        reply = await self.get(page, user)
        assert reply.status == 200, words(reply.text)
        return reply.text

    async def read(self, page, user="commander"):
        return words(await self.html(page, user))

    async def listed(self, page, user="commander"):
        """The ids that the page links to, in order."""
        return list(
            dict.fromkeys(re.findall(r"/([A-Z]{3}-\d+)\b", " ".join(links(await self.html(page, user)))))
        )

    async def press(self, user, verb, **data):
        sent = {"token": self.entra.token(user), "headers": {"Origin": self.url}}
        return await self.pawl.post("/console/press", {"verb": verb, "data": data}, **sent)

    async def ask(self, **changes):
        reply = await self.pawl.post("/v1/escalations", SCALE | changes)
        assert reply.status == 202, reply.text
        return reply.json["id"]

    async def sign_in(self, page, user, to=""):
        """In a browser, through Entra."""
        self.entra.user = user
        await page.context.clear_cookies()
        await page.goto(f"{self.url}/console/{to}")
        await page.get_by_role("link", name="Sign in with Microsoft").click()
        await page.get_by_role("button", name="Sign out").wait_for()


def invoices(models, receiver):
    return {
        "actor": {"url": models.url, "name": ACTOR, "api_key": "a", "retries": 0},
        "auditor": {"url": models.url, "name": AUDITOR, "api_key": "b", "retries": 0},
        "action_webhook": receiver.settings,
        "spot_check_share": 0,
        "ratchet": {"min_audits": 2, "window_audits": 2},
    }


class AlwaysSampled(Random):
    def random(self):
        return 0.0


async def book(pawl, *new_formats, remark=""):
    for new_format in new_formats:
        task = invoice(Random(1), new_format) + remark
        reply = await pawl.post(
            "/v1/runs", {"workflow": "invoices", "task": task, "action_class": "reversible"}
        )
        assert reply.status == 202, reply.text
        await pawl.settle(1)


async def busy(site, clock, folder, models, receiver, text="plain"):
    """A record of each kind, with `text` in every field that an outsider fills."""
    scene = await Scene(site.start, clock, folder).start(
        runbooks={"flag": flag(receiver, autonomy={"after_runs": 2})},
        workflows={"invoices": invoices(models, receiver)},
        risks={"packs": {"healthcare": {}}},
        random=AlwaysSampled(),
    )
    await scene.breaks()
    pawl = scene.pawl
    await pawl.alert(text, rule=text, description=text, severity=3)
    await pawl.click("member", "INC-1", "hypothesis-wrong", -1, actual_cause=text, actual_service=text)
    await pawl.post("/v1/incidents/INC-1/note", {"by": text[:80], "text": text})
    editable = {"note": {"type": "string"}, "mode": {"type": "string", "choices": [text[:80], "other"]}}
    arguments = {"note": f"\n{text}", "mode": text[:80], text[:80]: text}
    editable = {} if holds_secret(text) else editable
    await site.ask(title=text, details=text, requested_by=text, arguments=arguments, editable=editable)
    await pawl.post(
        "/v1/risks/healthcare", row(text, observedFact=text, approvalRequirement=text, remark=text)
    )
    await book(pawl, False, False, True, remark=f"\n{text}")
    await pawl.say("commander", f"/kill flag {escape(text)}")
    await pawl.settle()
    [result, *_] = [one for one in links(await site.html("incidents/INC-1")) if "/results/" in one]
    return [
        *("", "incidents", "incidents/INC-1", "incidents/INC-2", result.removeprefix("/console/")),
        *("approvals", "approvals/APR-1", "risks", "risks/RSK-1", "risks/insights"),
        *("autonomy", "autonomy/invoices", "autonomy/flag", "runs", "runs/RUN-3"),
    ]
