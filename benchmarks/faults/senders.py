"""Sends each kind of input until it is acknowledged, and keeps the receipts."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from random import Random
from secrets import token_hex
from typing import Any

import aiohttp

from benchmarks.faults.cluster import RUNBOOKS
from benchmarks.faults.weather import NEVER_CONFIRMED
from benchmarks.faults.world import CHANNELS, PACK, SERVICES, WORKFLOWS, World
from bot.demo.alerts import azure_alert
from bot.demo.channel import DeliveryError
from bot.demo.channel.content import Json, button
from bot.demo.invoices.documents import invoice
from bot.demo.local import TOKEN
from domain.clock import system_clock
from tests.support.risks import change, row

APPROVERS = ("approver-1", "approver-2")


@dataclass
class SentAlert:
    service: str
    id: str
    severity: int
    incident: str = ""
    resolved: bool = False


@dataclass
class SentRisk:
    item: str
    observed: str
    id: str = ""
    cleared: bool = False


@dataclass
class Click:
    user: str
    verb: str
    record: str
    first_sent: float
    reply: Json | None = None


@dataclass
class Cancel:
    run: str
    acknowledged_at: float
    progress: Json
    """As the reply gave it."""


@dataclass
class SentMitigation:
    app: str
    incident: str
    runbook: str
    confirmed_at: float | None = None
    """When a commander first pressed its button."""
    overtaken: int | None = None
    """The resourceVersion of a rollout that was made after the plan was shown."""


@dataclass
class Receipts:
    mitigations: list[SentMitigation] = field(default_factory=list)
    alerts: list[SentAlert] = field(default_factory=list)
    runs: list[tuple[str, Json]] = field(default_factory=list)
    risks: list[SentRisk] = field(default_factory=list)
    clicks: list[Click] = field(default_factory=list)
    cancels: list[Cancel] = field(default_factory=list)
    recorded: set[str] = field(default_factory=set)
    """The runs whose unknown outcome a commander has recorded."""
    acknowledged: dict[str, int] = field(default_factory=dict)
    resent: int = 0


class Senders:
    """Each input draws from dice of its own, so its content does not depend on the others' timing."""

    def __init__(self, world: World, services: int = len(SERVICES)) -> None:
        self.receipts = Receipts()
        self._world = world
        self._services = SERVICES[:services]
        self._firing: list[SentAlert] = []
        self._open: list[SentRisk] = []

    async def send(self, kind: str, name: str) -> None:
        await getattr(self, kind)(name, Random(name))

    async def alert(self, name: str, dice: Random) -> None:
        resolving = dice.random() < 0.2 and bool(self._firing)
        service = dice.choice(self._services)
        sent = self._firing.pop(0) if resolving else SentAlert(service, name, 1 + SERVICES.index(service) % 3)
        body = azure_alert(
            sent.service,
            alert_id=sent.id,
            severity=sent.severity,
            resolved_at=system_clock() if resolving else None,
        )
        [incident] = (await self._post("alert", "/v1/alerts/azure-monitor", body, name))["incidents"]
        if resolving:
            sent.resolved = True
        else:
            sent.incident = incident
            self.receipts.alerts.append(sent)
            self._firing.append(sent)

    async def run(self, name: str, dice: Random, reference: str = "Reference") -> str:
        body = {
            "workflow": dice.choice(WORKFLOWS),
            "task": f"{invoice(dice, new_format=dice.random() < 0.1)}\n{reference} {name}",
            "action_class": dice.choices(["reversible", "irreversible", "hurried"], [14, 4, 2])[0],
        }
        run: str = (await self._post("run", "/v1/runs", body, name))["id"]
        self.receipts.runs.append((run, body))
        return run

    async def cancel(self, name: str, dice: Random) -> None:
        """Starts a run and cancels it, at any moment or at its first call. It may have ended by then."""
        run = await self.run(name, dice, NEVER_CONFIRMED if dice.random() < 0.6 else "Reference")
        latest = time.monotonic() + (dice.uniform(0, 1) if dice.random() < 0.3 else 12)
        while time.monotonic() < latest and all(
            one.body["id"] != run for one in self._world.webhook.heard[-20:]
        ):
            await asyncio.sleep(0.02)
        body = {"reason": "A duplicate."}
        reply = await self._post("cancel", f"/v1/runs/{run}/cancel", body, f"{name}-cancel", (202, 409))
        if "progress" in reply:
            self.receipts.cancels.append(Cancel(run, time.time(), reply["progress"]))

    async def record_outcome(self, message: Json, run: str) -> None:
        """A commander looks at the webhook's ledger, and presses the button that is true."""
        happened = any(body["id"] == run for body in self._world.webhook.done.values())
        verb = "outcome-happened" if happened else "outcome-did-not-happen"
        if "still under way" not in str(await self.press("commander", message, verb)):
            self.receipts.recorded.add(run)

    async def risk(self, name: str, dice: Random) -> None:
        operation = dice.choices(["ADD", "UPDATE", "DELETE"], [3, 1, 1])[0] if self._open else "ADD"
        sent = SentRisk(f"ward-{name}", "") if operation == "ADD" else self._open.pop()
        observed = f"The ward is short of beds, report {name}." if operation != "DELETE" else sent.observed
        facts = row(sent.item, observedFact=observed)
        body = change(operation, 1 if operation == "ADD" else 2, facts, system_clock().isoformat())
        [risk] = (await self._post("risk", f"/v1/risks/{PACK}", body, name))["risks"]
        sent.observed, sent.cleared = observed, operation == "DELETE"
        if operation == "ADD":
            sent.id = risk
            self.receipts.risks.append(sent)
            self._open.append(sent)

    async def mitigate(self, name: str, dice: Random) -> None:
        """Asks for a runbook on a new Deployment. People press twice, and it may be rolled out again."""
        cluster, teams, team = self._world.cluster, self._world.teams, dice.choice(SERVICES)
        app = f"app-{team}-{token_hex(4)}"
        assert cluster
        for version in (1, 2):
            await cluster.ship(app, version)
        body = azure_alert(app, alert_id=name, severity=3)
        [incident] = (await self._post("alert", "/v1/alerts/azure-monitor", body, name))["incidents"]
        self.receipts.alerts.append(SentAlert(app, name, 3, incident))
        sent = SentMitigation(app, incident, dice.choice(list(RUNBOOKS)))
        self.receipts.mitigations.append(sent)
        shown = await self._plan_of(sent, CHANNELS[team])
        data = button(shown["activity"], "mitigate")["data"]

        async def press(user: str) -> None:
            if user == "commander":
                sent.confirmed_at = sent.confirmed_at or time.time()
            await self._until_acknowledged(
                "mitigation", name, lambda url: teams.click(user, shown["id"], "mitigate", data, bot_url=url)
            )

        async def overtake(after: float) -> None:
            await asyncio.sleep(after)
            sent.overtaken = await cluster.ship(app, 3)

        if (chance := dice.random()) < 0.15:
            await overtake(0)
        users = ["member", *["commander"] * 2 * (dice.random() < 0.9)]
        racing = [overtake(dice.uniform(0, 2))] if chance > 0.75 else []
        await asyncio.gather(*map(press, users), *racing)

    async def _plan_of(self, sent: SentMitigation, channel: str) -> Json:
        """Asks again if the answer is that the cluster could not be read."""
        teams, text = self._world.teams, f"/run {sent.incident} {sent.runbook}"
        while True:
            said = await self._until_acknowledged(
                "command", text, lambda url: teams.say("commander", text, channel=channel, bot_url=url)
            )
            while not (answers := [one for one in teams.messages() if one["thread"] == said != one["id"]]):
                await asyncio.sleep(0.5)
            if button(answers[0]["activity"], "mitigate"):
                return answers[0]

    async def click(self, name: str, dice: Random) -> None:
        """Presses a button that some card shows now. Like a person, it may be too late, or not allowed to."""
        messages = [one for one in self._world.teams.messages() if one["id"] == one["thread"]]
        recent = [one for one in messages[-40:] if button(one["activity"], "approve")]
        if recent and dice.random() < 0.9:
            user = dice.choices([*APPROVERS, "member"], [5, 5, 1])[0]
            verb = "reject" if dice.random() < 0.2 else "approve"
            return await self.press(user, dice.choice(recent), verb)
        for message in messages[:40]:
            if button(message["activity"], "acknowledge"):
                return await self.press("commander", message, "acknowledge")
        return await self.alert(name, dice)

    async def press(self, user: str, message: Json, verb: str) -> object:
        data = button(message["activity"], verb)["data"]
        if not verb.startswith("outcome"):
            data = data | {"reason": "The total is wrong."}
        click = Click(user, verb, data["record"], time.time())
        self.receipts.clicks.append(click)

        async def attempt(url: str) -> Json:
            return await self._world.teams.click(user, message["id"], verb, data, bot_url=url)

        click.reply = await self._until_acknowledged("click", f"{user} {click.record}", attempt)
        return click.reply

    async def _post(
        self, kind: str, path: str, body: Json, key: str, answers: tuple[int, ...] = (202,)
    ) -> Any:
        headers = {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": key}

        async def attempt(url: str) -> Any:
            async with self._world.session.post(url + path, json=body, headers=headers) as response:
                if response.status not in answers:
                    raise DeliveryError(response.status, await response.text())
                return await response.json(content_type=None)

        return await self._until_acknowledged(kind, key, attempt)

    async def _until_acknowledged(
        self, kind: str, name: str, attempt: Callable[[str], Awaitable[Any]]
    ) -> Any:
        dice = Random(name)
        while True:
            if listening := [replica.url for replica in self._world.replicas if replica.url]:
                try:
                    reply = await attempt(dice.choice(listening))
                except (aiohttp.ClientError, TimeoutError, DeliveryError) as error:
                    if isinstance(error, DeliveryError) and error.status != 503:
                        raise
                    self.receipts.resent += 1
                else:
                    self.receipts.acknowledged[kind] = self.receipts.acknowledged.get(kind, 0) + 1
                    return reply
            await asyncio.sleep(0.2)
