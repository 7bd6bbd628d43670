"""Actions that were open at a backup, ran after it, and are open again in the restored store."""

import asyncio
import re
import sqlite3
from collections import Counter
from contextlib import closing
from copy import deepcopy

import pytest
from typer.testing import CliRunner

from bot.cli import app
from tests.support.mitigation import Scene, flag
from tests.support.risks import GATED, SAFE, Ward, change
from tests.support.running import buttons_of, text_of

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
        self.printed = done.stdout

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
    await pawl.approve("APR-1")
    await pawl.settle()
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
    after = await pawl.get("/v1/approvals/APR-1")
    assert (after["progress"]["state"], after["advice"]) == ("executed", "done")
    assert len(receiver.done) == 1
    assert "Nothing is held" in await pawl.say("commander", "/autonomy")
    await pawl.stop()
    await backup.verify()


@pytest.fixture
async def ward(start, backup, receiver):
    """Restored, with its gated action approved once more under the hold."""
    risks = {"packs": {"healthcare": {"action_webhook": receiver.settings}}}
    ward = Ward(await start(risks=risks), receiver)
    await ward.send(change("ADD", 1))
    await backup.make()
    await ward.press("approve")
    await ward.pawl.settle()
    await ward.pawl.stop()
    ward = Ward(await start(install=False, risks=risks, store=await backup.restore()), receiver)
    await ward.press("approve")
    await ward.pawl.settle()
    return ward


async def resume(ward):
    await ward.pawl.say("commander", "/resume all")
    await ward.pawl.skip(minutes=1)


async def test_only_a_risks_open_action_is_doubted_and_once_recorded_it_is_not_proposed_again(ward, backup):
    assert "check each: APR-1, RSK-1." in backup.printed
    assert [one["progress"]["unconfirmed"] for one in (await ward.risk())["actions"]] == [0, 1, 0]
    assert "Outcome unknown" in await ward.shown()
    await ward.press("outcome-happened", user="commander")
    await resume(ward)
    assert ((await ward.states())[GATED], ward.executed) == ("executed", [SAFE, GATED])


async def test_a_new_approval_of_a_doubted_action_warns_and_denies_nothing(ward):
    await resume(ward)
    assert "may have taken effect" in ward.pawl.shown("APR-10002")
    assert "Outcome unknown" in await ward.press("reject", "APR-10002", reason="It ran")


@pytest.mark.parametrize(
    ("verb", "states"),
    [("outcome-happened", ["executed", "executed"]), ("outcome-did-not-happen", ["stale", "waiting"])],
)
async def test_the_old_card_still_takes_the_outcome_once_there_is_a_new_one(ward, backup, verb, states):
    await resume(ward)
    await ward.press(verb, user="commander")
    await ward.pawl.settle()
    assert [(await ward.approval(id))["progress"]["state"] for id in ("APR-1", "APR-10002")] == states
    assert "Outcome unknown" not in ward.pawl.shown("APR-1")
    assert bool(buttons_of(ward.pawl.card("APR-10002"), "approve")) == ("waiting" in states)
    await ward.pawl.stop()
    await backup.verify()


async def test_a_run_that_was_being_audited_warns_on_its_approval(start, backup, receiver):
    workflows = {"pay": {"auditor": {"url": receiver.settings["url"] + "/absent", "name": "a", "retries": 0}}}
    pawl = await start(workflows=workflows)
    await pawl.bot.worker.stop()
    await pawl.post("/v1/runs", RUN)
    await backup.make()
    await pawl.stop()

    pawl = await start(install=False, workflows=workflows, store=await backup.restore())
    await pawl.say("commander", "/resume all")
    await pawl.until(lambda: pawl.cards("APR-10001"))
    assert "may have taken effect" in pawl.shown("APR-10001")


async def test_what_is_new_in_a_restored_incident_takes_no_key_that_was_lost(
    start, clock, tmp_path, backup, receiver
):
    sections = {"runbooks": {"flag": flag(receiver)}, "incidents": {"webhooks": {"all": receiver.settings}}}
    scene = await (await Scene(start, clock, tmp_path / "telemetry").start(**sections)).breaks()
    offered = deepcopy(scene.card)
    await backup.make()
    for restore in (True, False):
        await scene.press(offered, "mitigate")
        await scene.say(f"/resolve {scene.id}")
        await scene.pawl.settle()
        if restore:
            await scene.start(install=False, store=await backup.restore("--no-hold"), **sections)
    kinds = Counter(body["type"] for body in receiver.done.values())
    assert (kinds["runbook.execute"], kinds["incident.resolved"]) == (2, 2)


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
    assert "may have run this on the target already" in text_of(await scene.run("flag"))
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
