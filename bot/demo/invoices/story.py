"""An invoice agent earns autonomy, loses it to a new format, and has a payment wait for two people."""

import asyncio
from random import Random
from typing import Any

from bot.demo.channel import Scenario
from bot.demo.invoices.documents import invoice
from bot.demo.invoices.stand_in import ACTOR, AUDITOR, respond
from bot.demo.model_server import ModelServer
from bot.demo.receiver import Receiver
from bot.demo.story import Stage, Story
from domain.ratchet import percent
from domain.text import counted

WORKFLOW, AUDIT_ONLY = "invoice-triage", "invoice-check"
MOST_INVOICES = 120


class Invoices:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._random = Random()

    async def earn(self) -> str:
        return await self._until_the_ratchet_moves(new_format=False)

    async def drift(self) -> str:
        return await self._until_the_ratchet_moves(new_format=True)

    async def payment(self) -> str:
        return (
            await self._send("irreversible") or "The payment is irreversible, so it waits for two approvers."
        )

    async def kill(self) -> str:
        await self._stage.channel.say("commander", f"/kill {WORKFLOW} checking the carrier's new format")
        return await self._send("reversible") or "The run was accepted."

    async def resume(self) -> None:
        await self._stage.channel.say("commander", f"/resume {WORKFLOW}")

    async def opening(self) -> None:
        for scene in (self.earn, self.drift, self.payment):
            await asyncio.sleep(8)
            await scene()

    async def _standing(self) -> Any:
        return (await self._stage.call(f"/v1/workflows/{WORKFLOW}"))[1]

    async def _send(self, action_class: str, new_format: bool = False) -> str | None:
        """Returns the refusal, if there is one, after the run has been counted."""
        body = {"workflow": WORKFLOW, "task": invoice(self._random, new_format), "action_class": action_class}
        status, reply = await self._stage.call("/v1/runs", body)
        if status != 202:
            return f"The next invoice got {status}: {reply['detail']}."
        for _ in range(100):
            if (await self._stage.call(f"/v1/runs/{reply['id']}"))[1]["ratchet"]:
                break
            await asyncio.sleep(0.05)
        return None

    async def _until_the_ratchet_moves(self, new_format: bool) -> str:
        before, caught = await self._standing(), ""
        for sent in range(1, MOST_INVOICES + 1):
            if refusal := await self._send("reversible", new_format):
                return refusal
            now = await self._standing()
            if new_format and sent == 1 and now["failed_audits"] > before["failed_audits"]:
                caught = "The first was unfamiliar, so it was audited and caught. "
            if now["sample_rate"] != before["sample_rate"]:
                return f"{caught}After {counted(sent, 'invoice')}, {percent(now['sample_rate'])} are audited."
            if new_format and now["mode"] == "gated":
                return "The workflow is gated, so the auditor caught the misread invoice."
        return f"After {MOST_INVOICES} invoices, the audit rate is still {percent(before['sample_rate'])}."


async def invoice_story(stage: Stage) -> Story:
    models = await stage.stack.enter_async_context(ModelServer(respond))
    ledger = await stage.stack.enter_async_context(Receiver())
    invoices = Invoices(stage)
    workflow = {
        "instructions": "Book what each freight invoice charges, which is the sum of its lines.",
        "actor": {"url": models.url, "name": ACTOR, "api_key": "actor"},
        "auditor": {"url": models.url, "name": AUDITOR, "api_key": "auditor"},
        "action_webhook": ledger.settings,
        "classes": {"irreversible": {"escalate_to": "commander"}},
        "spot_check_share": 0,
        "ratchet": {"min_audits": 4, "window_audits": 8},
        "unfamiliar": {"audit": True, "passes": 8},
    }
    audit_only = {name: value for name, value in workflow.items() if name not in ("actor", "action_webhook")}
    return Story(
        settings={"workflows": {WORKFLOW: workflow, AUDIT_ONLY: audit_only}},
        scenarios=[
            Scenario(
                "good-invoices", "Send good invoices", "The agent earns a lower audit rate.", invoices.earn
            ),
            Scenario("new-format", "Change the invoice format", "The agent misreads it.", invoices.drift),
            Scenario("payment", "Request a payment", "It needs two approvers.", invoices.payment),
            Scenario("kill", "Pull the kill switch", "The commander types /kill.", invoices.kill),
            Scenario("resume", "Release the kill switch", "The commander types /resume.", invoices.resume),
        ],
        opening=invoices.opening,
    )
