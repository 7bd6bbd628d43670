"""A running bot and its local channel, as the tests use them."""

import json
from dataclasses import dataclass

import aiohttp

from bot.demo.alerts import azure_alert
from bot.demo.channel import LocalChannel
from bot.demo.channel.content import cards_in, nodes
from bot.demo.local import TOKEN
from bot.wiring import Bot
from tests.support.card_checks import assert_valid
from tests.support.clock import MovableClock
from tests.support.waiting import eventually


def text_of(content):
    """All the text of a card, an activity or a click's reply, folded parts included."""
    if isinstance(content.get("value"), str):
        return content["value"]
    lines = []
    for node in nodes(content):
        if node.get("type") == "RichTextBlock":
            lines.append("".join(inline["text"] for inline in node["inlines"]))
        elif node.get("type") == "TextBlock" or str(node.get("type")).startswith("Action."):
            lines.append(node.get("text") or node.get("title"))
    return "\n".join(lines)


def buttons_of(content, verb):
    """The data of each button with this verb."""
    return [n["data"] for n in nodes(content) if n.get("type") == "Action.Execute" and n["verb"] == verb]


def _banner_words(message):
    return text_of(cards_in(message["activity"])[0]["body"][0]).split("Merged into")[0].split()


@dataclass
class Reply:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Running:
    bot: Bot
    channel: LocalChannel
    clock: MovableClock
    session: aiohttp.ClientSession
    stop: object

    @property
    def records(self):
        return self.bot.services.records

    async def request(self, method, path, *, token=TOKEN, headers=None, **options):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        async with self.session.request(method, self.bot.url + path, headers=headers, **options) as response:
            return Reply(response.status, response.headers, await response.text())

    async def post(self, path, body=None, **options):
        return await self.request("POST", path, json=body, **options)

    async def get(self, path):
        reply = await self.request("GET", path)
        assert reply.status == 200, reply.text
        return reply.json

    async def alert(self, service="checkout", **fields):
        """Sends an Azure Monitor alert and returns its incident's id, if it has one."""
        reply = await self.post(
            "/v1/alerts/azure-monitor", azure_alert(service, **{"fired_at": self.clock(), **fields})
        )
        assert reply.status == 202, reply.text
        return next(iter(reply.json["incidents"]), None)

    async def settle(self, seconds=4):
        """Lets this much time pass on the bot's clock, running every job as it falls due."""
        for _ in range(int(seconds * 2)):
            await self.bot.worker.drain()
            self.clock.advance(seconds=0.5)
        await self.bot.worker.drain()

    async def skip(self, **time):
        """Jumps ahead, then settles. On Azure, an edit or timer not waited for with `until` runs after it."""
        await self.bot.worker.drain()
        self.clock.advance(**time)
        await self.settle()

    async def until(self, probe):
        """Settles until the probe gives something true. Azure's timers need this: they take real time."""

        async def step():
            await self.settle(0.5)
            found = probe()
            return await found if hasattr(found, "__await__") else found

        return await eventually(step)

    def sent(self):
        """The bot's messages."""
        return [message for message in self.channel.messages() if message["from_bot"]]

    def cards(self, record_id=""):
        """The messages that start a thread, or those among them whose banner names this record."""
        roots = [
            message
            for message in self.sent()
            if message["id"] == message["thread"] and not message["private_to"]
        ]
        return [m for m in roots if not record_id or record_id in _banner_words(m)]

    def card(self, record_id):
        """The one message of a record."""
        [message] = self.cards(record_id)
        return message

    def shown(self, record_id):
        return text_of(self.card(record_id))

    def replies(self, record_id):
        root = self.card(record_id)["id"]
        return [text_of(m) for m in self.sent() if m["thread"] == root and m["id"] != root]

    async def click(self, user, record_id, verb, nth=0, **inputs):
        """Presses a button that is on the record's card now."""
        message = self.card(record_id)
        data = buttons_of(message, verb)[nth] | inputs
        return await self.channel.click(user, message["id"], verb, data, bot_url=self.bot.url)

    async def approve(self, approval):
        """Both approvers press Approve."""
        for user in ("approver-1", "approver-2"):
            await self.click(user, approval, "approve")

    async def say(self, user, text, thread=None, **options):
        """Sends a command and returns the text of the bot's answer."""
        await self.settle(0)
        before = {message["id"] for message in self.sent()}
        said = await self.channel.say(user, text, thread, bot_url=self.bot.url, **options)

        def answers():
            new = [m for m in self.sent() if m["id"] not in before]
            return [m for m in new if m["thread"] == (thread or said) or options.get("personal")]

        return "\n".join(map(text_of, await self.until(answers)))

    async def answer(self, user, text, **options):
        """Sends a command and returns the bot's answer as a message."""
        await self.say(user, text, **options)
        return [m for m in self.sent() if m["id"] != m["thread"] or m["private_to"]][-1]

    def check_cards(self):
        for message in self.sent():
            for card in cards_in(message["activity"]):
                assert_valid(card)
