import asyncio

import pytest

from bot.demo.invoices.stand_in import AUDITOR, respond
from bot.demo.model_server import HttpError
from pipelines.audit import unaudited
from pipelines.audit.autonomy import Autonomy
from tests.runs.test_runs import Draws, asked, body, promoted, reread, run, standing
from tests.support.running import text_of
from tests.support.waiting import eventually


async def unsampled(pawl, draws, count, **fields):
    draws.value = 0.99
    ids = [(await run(pawl, **fields))["id"] for _ in range(count)]
    draws.value = 0
    return ids


async def card_with(pawl, words):
    await pawl.settle()
    [text] = [text for text in map(text_of, pawl.cards()) if words in text]
    return text


async def test_a_demotion_names_and_audits_the_misread_invoices(start, workflow, receiver):
    pawl = await promoted(start, workflow(), draws := Draws())
    [earlier] = await unsampled(pawl, draws, 1)
    await run(pawl)
    good = await unsampled(pawl, draws, 1)
    misread = await unsampled(pawl, draws, 10, new_format=True)
    for new_format in (True, False, True, True):
        await run(pawl, new_format=new_format)

    demotion = await card_with(pawl, "lost its autonomy")
    assert "11 runs since" in demotion
    assert f"follows: {', '.join(good + misread)}." in demotion
    report = await card_with(pawl, "10 of 11 unaudited runs were wrong")
    assert f"Wrong: {', '.join(misread)}\n" in report
    assert f"{misread[0]}: The lines add up to" in report
    assert "Audit: fail, given after it executed" in await pawl.say("member", f"/status {misread[0]}")
    late = [(await pawl.get(f"/v1/runs/{one}"))["late_audit"] for one in (earlier, *good, misread[0])]
    assert [one and one["verdict"] for one in late] == [None, "pass", "fail"]
    now = await standing(pawl)
    assert (now["runs"], now["audits"], now["failed_audits"], now["ratchet"]["audits"]) == (19, 7, 3, 0)
    assert len(receiver.calls) == 16


async def test_the_window_policy_covers_runs_on_both_sides_of_a_pass_between_failures(start, workflow):
    settings = workflow(ratchet={"policy": "window", "min_audits": 3, "window_audits": 3})
    pawl = await start(random=(draws := Draws()), **settings)
    for _ in range(3):
        await run(pawl)
    misread = []
    for new_format in (True, False, True):
        misread += await unsampled(pawl, draws, 1, new_format=True)
        await run(pawl, new_format=new_format)
    assert f"Wrong: {', '.join(misread)}\n" in await card_with(pawl, "3 of 3 unaudited runs were wrong")


async def test_late_audits_that_pass_promote_nobody_and_are_not_repeated(start, workflow, models):
    pawl = await promoted(start, workflow(), draws := Draws())
    await unsampled(pawl, draws, 3)
    for _ in range(2):
        await pawl.say("commander", "/demote invoices")
        await card_with(pawl, "3 unaudited runs passed a late audit")
    assert ((await standing(pawl))["mode"], asked(models).count(AUDITOR)) == ("gated", 5)


async def test_only_the_newest_are_kept_and_the_cards_say_how_many_were_not(start, workflow, monkeypatch):
    monkeypatch.setattr(unaudited, "MOST_KEPT", 3)
    monkeypatch.setattr(unaudited, "MOST_NAMED", 2)
    pawl = await promoted(start, workflow(), draws := Draws())
    misread = await unsampled(pawl, draws, 5, new_format=True)
    await pawl.say("commander", "/demote invoices")
    assert "5 runs since its audits last passed. The newest 3" in await card_with(pawl, "lost its autonomy")
    report = await card_with(pawl, "3 of 3 unaudited runs were wrong")
    assert f"Wrong: {misread[2]}, {misread[3]} and 1 more" in report
    assert "Not audited: 2 older runs" in report
    assert (await standing(pawl))["events"][-1]["data"]["wrong"] == misread[2:]


@pytest.mark.parametrize(("recovers", "words"), [(True, "were wrong"), (False, "could not be audited")])
async def test_late_audits_outlast_a_restart_and_report_an_auditor_that_stays_down(
    start, workflow, models, recovers, words
):
    pawl = await promoted(start, workflow(), draws := Draws())
    misread = await unsampled(pawl, draws, 2, new_format=True)
    models.respond = lambda request: HttpError(503)
    await pawl.say("commander", "/demote invoices")
    await pawl.settle()
    await pawl.stop()
    if recovers:
        models.respond = respond
    pawl = await start(**workflow())
    for _ in range(8):
        await pawl.skip(minutes=30)
    assert ", ".join(misread) in await card_with(pawl, f"2 of 2 unaudited runs {words}")


async def test_a_run_that_slips_past_the_demotion_is_audited_too(start, workflow, monkeypatch):
    pawl = await promoted(start, workflow(), draws := Draws())
    count, reached, go_on = Autonomy.count, asyncio.Event(), asyncio.Event()

    async def slowly(autonomy, run):
        reached.set()
        await go_on.wait()
        return await count(autonomy, run)

    monkeypatch.setattr(Autonomy, "count", slowly)
    draws.value = 0.99
    slipping = (await pawl.post("/v1/runs", body(new_format=True))).json
    await eventually(reached.is_set)
    await pawl.channel.say("commander", "/demote invoices")
    await eventually(lambda: any("is gated" in text_of(message) for message in pawl.sent()))
    go_on.set()
    assert (await reread(pawl, slipping))["outcome"] == "executed"
    assert slipping["id"] in await card_with(pawl, "1 of 1 unaudited run was wrong")


async def test_the_report_says_which_run_the_receiver_refused(start, workflow, receiver):
    pawl = await promoted(start, workflow(), draws := Draws())
    receiver.failures = [400]
    refused, _ = await unsampled(pawl, draws, 2, new_format=True)
    await pawl.say("commander", "/demote invoices")
    assert f"Did not execute after all: {refused}\n" in await card_with(pawl, "were wrong")
