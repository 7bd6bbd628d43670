"""Seeded orders of approvals, cancels, kills, delays, failed calls and crashes, for each owner of actions.

The test keeps its own account of what people did, and of what the other system saw. It never asks Pawl
whether a call was allowed. `ACTION_ROUNDS=200` runs the long form, and `ACTION_SEED=7` other orders.
"""

import asyncio
import json
import os
import re
from contextlib import AsyncExitStack
from datetime import timedelta
from random import Random

import pytest
from aiohttp import web

from bot.demo.incident_story import SLOW_CHECKOUT, Shop
from bot.demo.invoices.stand_in import ACTOR, AUDITOR, respond
from bot.demo.model_server import ModelServer
from bot.demo.receiver import Receiver
from bot.demo.story import Stage
from clients.git import GitError, Reverter
from clients.git.base import Reverted
from domain.incident import Incident
from tests.runs.test_runs import body
from tests.support.risks import GATED, adviser, change, recommends, row
from tests.support.running import buttons_of, text_of
from tests.support.tools import program

ROUNDS, STEPS = int(os.environ.get("ACTION_ROUNDS", 20)), 7
SEED = int(os.environ.get("ACTION_SEED", 0))
IN_TIME = timedelta(minutes=61)
"""Every owner here has an hour at most."""
ANSWERS = {  # whether the other system acts, and the status that it sends
    "confirms": (True, 200),
    "is busy": (False, 429),
    "refuses": (False, 400),
    "acts and loses its reply": (True, 504),
    "times out without acting": (False, 504),
}
SAYS_NOTHING_HAPPENED = re.compile("Nothing was executed|Not executed yet")
SAYS_IT_HAPPENED = re.compile(r"\bExecuted\b|has been told|Revert made")


class Account:
    """One action, as people and the other system know it."""

    def __init__(self, clock):
        self.clock, self.answer, self.story = clock, "confirms", []
        self.approved_at, self.forbidden, self.killed = None, None, False
        self.acted, self.wrong = False, []
        self.crashing, self.hung = False, asyncio.Event()

    async def called(self):
        late = self.approved_at and self.clock() - self.approved_at > IN_TIME
        reasons = {"unapproved": not self.approved_at, "late": late, "held": self.killed}
        self.wrong += [why for why, so in (reasons | {self.forbidden: self.forbidden}).items() if so]
        acts, status = ANSWERS[self.answer]
        self.acted |= acts
        if self.crashing:
            self.hung.set()
            await asyncio.Future()
        return status


class OtherSystem(Receiver):
    account = None

    async def receive(self, request):
        if json.loads(await request.read())["type"] in ("run.execute", "risk.execute", "approval.approved"):
            return web.Response(status=await self.account.called())
        return web.Response()


class Approved:
    """An owner whose actions wait for an approval's card."""

    switch = "invoices"

    def __init__(self, pawl):
        self.pawl, self.id = pawl, None

    async def approval(self):
        return (await self.progress())["approval"]

    async def progress(self):
        return (await self.pawl.get(f"/v1/{self.path}/{self.id}"))["progress"]

    async def card(self):
        return self.pawl.card(await self.approval())

    async def shown(self):
        return text_of(await self.card())

    async def press(self, verb, user="approver-1"):
        """False if the card has no such button."""
        card = await self.card()
        for data in buttons_of(card, verb)[:1]:
            await self.pawl.channel.click(user, card["id"], verb, data | {"reason": "No"})
            return True
        return False

    async def can_approve(self):
        return bool(buttons_of(await self.card(), "approve"))

    async def approve(self):
        for user in ("approver-1", "approver-2"):
            await self.press("approve", user)


class Escalation(Approved):
    path = "approvals"

    async def propose(self, number):
        self.id = (await self.pawl.post("/v1/escalations", {"title": "Pay", "workflow": "invoices"})).json[
            "id"
        ]

    async def approval(self):
        return self.id


class Run(Approved):
    path = "runs"

    async def propose(self, number):
        self.id = (await self.pawl.post("/v1/runs", body(action_class="irreversible"))).json["id"]


class Risk(Approved):
    switch = "healthcare"

    async def propose(self, number):
        sent = change("ADD", number + 1, row(f"ward-{number}"), self.pawl.clock().isoformat())
        [self.id] = (await self.pawl.post("/v1/risks/healthcare", sent)).json["risks"]

    async def progress(self):
        [action] = (await self.pawl.get(f"/v1/risks/{self.id}"))["actions"]
        self.asked = action["progress"]["approval"] or self.asked
        return action["progress"] | {"approval": self.asked}


class Revert(Approved):
    """The commander's click is the approval."""

    switch = "all"

    async def propose(self, number):
        self.id = "INC-1"
        await self.pawl.records.update(Incident, self.id, lambda change: change.record.reverts.clear())
        await self.pawl.say("commander", f"/note INC-1 round {number}")

    async def progress(self):
        reverts = (await self.pawl.records.require(Incident, self.id)).reverts
        return next((one.progress.model_dump() for one in reverts.values()), {"state": "proposed"})

    async def approval(self):
        return self.id

    async def can_approve(self):
        return bool(buttons_of(await self.card(), "revert"))

    async def approve(self):
        await self.press("revert", "commander")


class Trial:
    def __init__(self, owner, restart, account, dice):
        self.owner, self.restart, self.account, self.dice = owner, restart, account, dice

    async def approve(self):
        if await self.owner.can_approve():
            self.account.approved_at = self.account.clock()
            if isinstance(self.owner, Revert):
                self.account.forbidden = None
            await self._perhaps_crashing(self.owner.approve())

    async def reject(self):
        if await self.owner.press("reject"):
            self.account.forbidden = "rejected"

    async def cancel(self):
        if "Cancelled by" in await self.owner.pawl.say("commander", f"/cancel {self.owner.id} enough"):
            self.account.forbidden = "cancelled"

    async def kill(self):
        await self.owner.pawl.say("commander", f"/kill {self.owner.switch} checking")
        self.account.killed = True

    async def resume(self):
        self.account.killed = False
        await self.owner.pawl.say("commander", f"/resume {self.owner.switch}")

    async def minutes_pass(self):
        await self._perhaps_crashing(self.owner.pawl.skip(minutes=3))

    async def hours_pass(self):
        await self.owner.pawl.skip(hours=2)

    async def record_the_truth(self):
        verb = "outcome-happened" if self.account.acted else "outcome-did-not-happen"
        await self.owner.press(verb, "commander")

    async def _perhaps_crashing(self, work):
        """The process ends while the other system has the call."""
        account = self.account
        account.crashing = self.dice.random() < 0.25

        async def then_settle():
            await work
            await self.owner.pawl.settle(1)

        tasks = [asyncio.create_task(then_settle()), asyncio.create_task(account.hung.wait())]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        account.crashing = False
        if not account.hung.is_set():
            tasks[0].result()
        for task in tasks:
            task.cancel()
        if account.hung.is_set():
            account.hung.clear()
            account.story.append("crash")
            await self.owner.pawl.stop()
            self.owner.pawl = await self.restart()

    async def run(self):
        steps = {self.approve: 6, self.kill: 3, self.resume: 3, self.minutes_pass: 3, self.hours_pass: 2}
        steps |= {self.cancel: 1.5, self.reject: 0.5, self.record_the_truth: 1}
        account, states = self.account, set()
        for step in [
            *self.dice.choices(list(steps), list(steps.values()), k=STEPS),
            self.cancel,
            self.resume,
        ]:
            account.answer = self.dice.choices(list(ANSWERS), [2, 3, 0.5, 3, 2])[0]
            account.story.append(f"{step.__name__} ({account.answer})")
            await step()
            await self.owner.pawl.settle(3)
            shown = await self.owner.shown()
            assert not account.wrong, account.story
            claim = SAYS_NOTHING_HAPPENED if account.acted else SAYS_IT_HAPPENED
            assert not claim.search(shown), (account.story, shown)
            states.add((await self.owner.progress())["state"])
        return states | {*account.story}


@pytest.mark.parametrize("kind", [Escalation, Run, Risk, Revert])
async def test_nothing_executes_unapproved_cancelled_held_or_late_and_no_card_claims_more(
    kind, start, teams, clock, tmp_path, monkeypatch
):
    advise = adviser(RiskRecommendation=recommends(GATED))
    async with OtherSystem() as other, ModelServer(respond) as agents, ModelServer(advise) as advisers:
        hour = {"deadline_minutes": 60}
        settings = {
            "worker": {"drain_seconds": 0.01},
            "workflows": {
                "invoices": {
                    "actor": {"url": agents.url, "name": ACTOR, "api_key": "a"},
                    "auditor": {"url": agents.url, "name": AUDITOR, "api_key": "b"},
                    "action_webhook": other.settings,
                    "outcome_webhook": other.settings if kind is Escalation else None,
                    "classes": {"reversible": hour, "irreversible": hour},
                }
            },
            "risks": {
                "packs": {"healthcare": {"action_webhook": other.settings}},
                "model": {"url": advisers.url, "name": "adviser", "api_key": "k"},
            },
        }
        if kind is Revert:
            program("git")
            shop = Shop(Stage(tmp_path, teams, None, AsyncExitStack()))
            settings |= {"repositories": await shop.open(), "telemetry": {"folder": shop.folder}}

            async def revert(self, service, shas, branch, *words):
                if (status := await other.account.called()) == 200:
                    return Reverted(branch=branch)
                raise GitError(f"the host answered {status}", transient=status != 400)

            monkeypatch.setattr(Reverter, "revert", revert)

        owner, dice, seen = kind(await start(**settings)), Random(SEED), set()
        if kind is Revert:
            await owner.pawl.post("/v1/alerts/azure-monitor", await shop._simulate(SLOW_CHECKOUT))
        for number in range(ROUNDS):
            await owner.pawl.settle()
            other.account = Account(clock)
            await owner.propose(number)
            await owner.pawl.settle()
            seen |= await Trial(owner, lambda: start(install=False, **settings), other.account, dice).run()
    assert {"executed", "unknown", "cancelled", "crash"} <= seen, sorted(seen)
