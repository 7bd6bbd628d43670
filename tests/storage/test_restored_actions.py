"""Actions that were open at a backup, ran after it, and are open again in the restored store."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.cli import app
from tests.support.mitigation import Scene, flag
from tests.support.risks import GATED, SAFE, Ward, change
from tests.support.running import text_of

RUN = {
    "workflow": "pay",
    "task": "t",
    "action_class": "irreversible",
    "proposal": {"decision": "d", "confidence": 1},
}


class Backup:
    def __init__(self, folder):
        self._folder, self.file = folder, folder / "backup.db"

    async def _command(self, data, *words):
        done = await asyncio.to_thread(CliRunner().invoke, app, [*map(str, words), "--data", str(data)])
        assert done.exit_code == 0, done.output

    async def make(self):
        await self._command(self._folder, "backup", self.file)

    async def restore(self, *options):
        """Returns the `[store]` settings."""
        await self._command(self._folder / "new", "restore", self.file, *options)
        return {"path": self._folder / "new" / "pawl.db"}

    async def verify(self):
        await self._command(self._folder / "new", "verify")


@pytest.fixture
def backup(tmp_path):
    return Backup(tmp_path)


async def approve(pawl):
    for user in ("approver-1", "approver-2"):
        await pawl.click(user, "APR-1", "approve")
    await pawl.settle()


@pytest.mark.parametrize("ending", ["cancelled", "rejected", "expired"])
@pytest.mark.parametrize("kind", ["escalation", "run"])
async def test_however_it_ends_the_card_asks_what_happened(start, backup, receiver, kind, ending):
    auditor = {"url": receiver.settings["url"] + "/absent", "name": "absent", "retries": 0}
    webhook = "action_webhook" if kind == "run" else "outcome_webhook"
    workflows = {"pay": {"auditor": auditor, webhook: receiver.settings}}
    pawl = await start(workflows=workflows)
    body = RUN if kind == "run" else {"title": "Pay", "workflow": "pay", "action_class": "irreversible"}
    await pawl.post(f"/v1/{kind}s", body)
    await pawl.until(lambda: pawl.cards("APR-1"))
    await backup.make()
    await approve(pawl)
    assert len(receiver.done) == 1
    await pawl.stop()

    pawl = await start(install=False, workflows=workflows, store=await backup.restore())
    await pawl.settle()
    assert "may have taken effect" in pawl.shown("APR-1")
    if ending == "cancelled":
        assert "may have taken effect" in await pawl.say("commander", "/cancel APR-1 it ran")
    elif ending == "rejected":
        await pawl.click("approver-1", "APR-1", "reject", reason="It ran")
    await pawl.skip(days=3)
    assert "Outcome unknown" in pawl.shown("APR-1")
    assert not re.search("Nothing was executed|was approved", "".join(map(text_of, pawl.sent())))
    assert "APR-1" in await pawl.say("commander", "/autonomy")

    await pawl.click("commander", "APR-1", "outcome-happened")
    await pawl.say("commander", "/resume all")
    await pawl.settle(8)
    assert (await pawl.get("/v1/approvals/APR-1"))["progress"]["state"] == "executed"
    assert len(receiver.done) == 1
    assert "Nothing is held" in await pawl.say("commander", "/autonomy")
    await pawl.stop()
    await backup.verify()


async def test_only_a_risks_open_action_is_doubted_and_it_is_not_proposed_again_once_it_is_recorded(
    start, backup, receiver
):
    risks = {"packs": {"healthcare": {"action_webhook": receiver.settings}}}
    ward = Ward(await start(risks=risks), receiver)
    await ward.send(change("ADD", 1))
    await backup.make()
    await ward.press("approve")
    await ward.pawl.settle()
    await ward.pawl.stop()

    ward = Ward(await start(install=False, risks=risks, store=await backup.restore()), receiver)
    assert [one["progress"]["unconfirmed"] for one in (await ward.risk())["actions"]] == [0, 1, 0]
    await ward.press("approve")
    await ward.pawl.settle()
    assert "Outcome unknown" in await ward.shown()
    await ward.press("outcome-happened", user="commander")
    await ward.pawl.say("commander", "/resume all")
    await ward.pawl.skip(minutes=1)
    assert ((await ward.states())[GATED], ward.executed) == ("executed", [SAFE, GATED])


async def test_a_runbook_that_was_held_is_not_said_to_have_done_nothing(
    start, clock, tmp_path, backup, receiver
):
    runbooks = {"flag": flag(receiver)}
    scene = await Scene(start, clock, tmp_path / "telemetry").start(runbooks=runbooks)
    await scene.breaks()
    await scene.say("/kill flag not yet")
    await scene.click("mitigate")
    await backup.make()
    await scene.say("/resume flag")
    await scene.pawl.until(lambda: receiver.done)

    await scene.start(install=False, runbooks=runbooks, store=await backup.restore())
    assert "may have taken effect" in await scene.say(f"/cancel {scene.id} it ran")
    assert await scene.states() == ["unknown"]
    assert "Restored from a backup" in await scene.say(f"/timeline {scene.id}")


@pytest.mark.parametrize(("options", "doubted"), [([], 1), (["--no-hold"], 0)])
async def test_a_damaged_record_is_passed_over_and_without_the_hold_nothing_is_doubted(
    start, backup, receiver, options, doubted
):
    pawl = await start(approvals={"outcome_webhook": receiver.settings})
    for title in ("Fail over", "Fail back"):
        await pawl.post("/v1/escalations", {"title": title})
    await pawl.settle()
    await backup.make()
    await pawl.stop()
    with closing(sqlite3.connect(backup.file, isolation_level=None)) as db:
        db.execute("UPDATE rows SET value = x'7b' WHERE partition = 'approval:APR-2'")

    pawl = await start(install=False, store=await backup.restore(*options))
    assert (await pawl.get("/v1/approvals/APR-1"))["progress"]["unconfirmed"] == doubted
