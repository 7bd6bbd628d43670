"""A bot with runbooks, and a simulated shop that breaks and mends when the test says so."""

from dataclasses import replace
from datetime import timedelta

from bot.demo.shop import Fault
from bot.demo.shop.telemetry import write_later_telemetry
from bot.settings import merged
from tests.support.remembering import on_the, write_telemetry
from tests.support.running import buttons_of, text_of

LOOP = Fault()
ANYWHERE = {"services": ["checkout"], "environments": ["none"], "answers": ["*"], "class": "reversible"}


def flag(receiver, **changes):
    """A runbook that calls this webhook."""
    webhook = receiver.settings | {"changes": "flag per-line on → off", "target": "The flags of {service}"}
    return merged(ANYWHERE | {"title": "Switch off per-line", "webhook": webhook}, changes)


class Scene:
    def __init__(self, start, clock, folder):
        self._start, self._clock, self._folder = start, clock, folder
        self.pawl = self.id = None
        self._alerted = on_the(clock, hours=1)
        folder.mkdir()

    async def start(self, **sections):
        """A second call is a restart."""
        if self.pawl:
            await self.pawl.stop()
        self.pawl = await self._start(telemetry={"folder": self._folder}, **sections)
        return self

    async def breaks(self, fault=LOOP, **options):
        """Opens an incident, in which checkout is the verified cause."""
        self._fault = fault
        if self.id or self._clock() - self._alerted > timedelta(minutes=1):
            self._alerted = on_the(self._clock, minutes=1)
        for file in self._folder.iterdir():
            file.unlink()
        alert = write_telemetry(self._folder, self._alerted, fault, **options)
        self.traffic(mended=False, minutes=1, now=self._alerted)
        [self.id] = (await self.pawl.post("/v1/alerts/azure-monitor", alert)).json["incidents"]
        await self.pawl.settle()
        return self

    def traffic(self, mended, minutes=6, now=None):
        """Writes what the shop serves in the next minutes. `mended` may be a time."""
        now = now or self._clock()
        fault = replace(self._fault, turns={True: (now,), False: ()}.get(mended, (mended,)))
        write_later_telemetry(self._folder, self._alerted, now + timedelta(minutes=minutes), fault)

    async def judged(self, mended):
        """The last action, once the shop has run for long enough."""
        self.traffic(mended)
        await self.pawl.skip(minutes=4)
        return (await self.actions())[-1]

    async def ends(self, hours=3):
        await self.say(f"/resolve {self.id}")
        await self.pawl.skip(hours=hours)

    async def click(self, verb, user="commander"):
        """Returns the words of the reply."""
        return await self.press(self.card, verb, user)

    async def press(self, message, verb, user="commander"):
        """Presses the button as that copy of a message had it."""
        data = buttons_of(message, verb)[0]
        reply = await self.pawl.channel.click(user, message["id"], verb, data, bot_url=self.pawl.bot.url)
        await self.pawl.settle()
        return text_of(reply)

    async def say(self, text, user="commander"):
        return await self.pawl.say(user, text)

    async def run(self, words, user="commander"):
        return await self.pawl.answer(user, f"/run {self.id} {words}")

    async def actions(self):
        return (await self.pawl.get(f"/v1/incidents/{self.id}"))["actions"]

    async def states(self):
        return [one["state"] for one in await self.actions()]

    @property
    def card(self):
        """An approval's banner names the incident too."""
        return self.pawl.cards(self.id)[0]

    @property
    def shown(self):
        return text_of(self.card)

    @property
    def thread(self):
        return "\n".join([text_of(one) for one in self.pawl.sent() if one["thread"] == self.card["id"]][1:])
