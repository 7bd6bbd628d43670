"""The whole bot behind blocking calls, on a clock that stands still between steps."""

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bot.demo.channel import USERS, LocalChannel
from bot.demo.channel.content import cards_in, nodes
from bot.demo.local import local_edges, local_settings
from bot.wiring import start_bot
from tests.support.running import Running, buttons_of, text_of

SERVICE = "checkout"


class StillClock:
    """Moves only when told to, so that the bot and the oracle see the very same moments."""

    def __init__(self):
        self._now = datetime.now(UTC).replace(microsecond=0)

    def __call__(self):
        return self._now

    def advance(self, **amount):
        self._now += timedelta(**amount)


@dataclass
class Mention:
    """A message as it was first posted. Edits notify nobody."""

    incident: str
    people: set[str]
    text: str


def mentioned(activity):
    """The keys of the users whom an activity mentions."""
    ids = {node["mentioned"]["id"] for node in nodes(activity) if node.get("type") == "mention"}
    return {key for key, user in USERS.items() if ids & {user.id, user.object_id}}


def banner_of(message):
    return text_of(cards_in(message["activity"])[0]["body"][0])


def entry(alert, start, end=None):
    """One alert of an Alertmanager webhook."""
    labels = {"alertname": alert.rule, "instance": alert.instance, "severity": f"sev{alert.severity}"}
    return {
        "status": "resolved" if end else "firing",
        "labels": labels | {"service": SERVICE},
        "startsAt": start.isoformat(),
        "endsAt": end.isoformat() if end else "0001-01-01T00:00:00Z",
        "fingerprint": f"{alert.rule}/{alert.instance}",
    }


class BlackBox:
    def __init__(self):
        self.clock = StillClock()
        self._runner = asyncio.Runner()
        self._stack = AsyncExitStack()
        self._first_posted = {}
        self._mentions = []
        self._run = self._runner.run
        self._run(self._start())

    async def _start(self):
        stack, self._channel = self._stack, LocalChannel(self.clock)
        folder = Path(stack.enter_context(TemporaryDirectory()))
        await self._channel.start()
        stack.push_async_callback(self._channel.close)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        settings = local_settings(self._channel, {"store": {"path": folder / "pawl.db"}})
        bot = await stack.enter_async_context(start_bot(settings, local_edges(self._channel, self.clock)))
        self._pawl = Running(bot, self._channel, self.clock, session, stack.aclose)
        self._channel.bot_url, self._channel.interceptor = bot.url, self._watch
        await self._channel.install()

    def close(self):
        with self._runner:
            self._run(self._stack.aclose())

    async def _watch(self, request, proceed):
        response = await proceed()
        for message in self._pawl.sent():
            if message["id"] not in self._first_posted:
                self._first_posted[message["id"]] = message
                if people := mentioned(message["activity"]):
                    incident = re.search(r"INC-\d+", banner_of(self._first_posted[message["thread"]]))[0]
                    self._mentions.append(Mention(incident, people, text_of(message)))
        return response

    def notify(self, entries):
        """Posts a webhook, and returns the incidents that its answer names."""
        reply = self._run(self._pawl.post("/v1/alerts/alertmanager", {"alerts": entries}))
        assert reply.status == 202, reply.text
        return reply.json["incidents"]

    def say(self, user, text):
        self._run(self._channel.say(user, text))

    def acknowledge(self, user, incident):
        """Presses the button if there is one, and otherwise types the command."""
        if any(buttons_of(card, "acknowledge") for card in self.cards(incident)):
            self._run(self._pawl.click(user, incident, "acknowledge"))
        else:
            self.say(user, f"/ack {incident}")

    def work(self):
        """Runs every job that is due, and returns how many writes to Teams there have been in all."""
        self._run(self._pawl.bot.worker.drain())
        return self._channel.calls

    def new_mentions(self):
        found, self._mentions = self._mentions, []
        return found

    def cards(self, incident):
        return self._pawl.cards(incident)

    def get(self, path):
        return self._run(self._pawl.get(path))
