import shutil

import pytest

from bot.demo.model_server import Failure, HttpError
from domain.risk import ASSESSING, Assessment, Risk, Stage
from pipelines.risk.packs.files import SHIPPED
from tests.support.risks import BLOCKED, GATED, SAFE, Ward, adviser, change, recommends, row
from tests.support.running import buttons_of, text_of

WORSE = row(riskLevel="critical", observedFact="Ward 7 has 0 free beds and 4 patients due from theatre.")


def edited_pack(tmp_path, old, new):
    folder = shutil.copytree(SHIPPED / "healthcare", tmp_path / "pack")
    text = (folder / "pack.toml").read_text()
    assert old in text
    (folder / "pack.toml").write_text(text.replace(old, new))
    return {"packs": {"healthcare": {"folder": folder}}}


async def test_one_action_runs_one_waits_and_one_is_blocked(open_ward, either_store):
    ward = await open_ward(store=either_store)
    assert await ward.send(change("ADD", 1)) == ["RSK-1"]
    risk = await ward.risk()
    assert [(a["name"], a["class"], a["state"], a["approval"]) for a in risk["actions"]] == [
        (SAFE, "safe", "executed", None),
        (GATED, "approval-required", "waiting", "APR-1"),
        (BLOCKED, "blocked", "blocked", None),
    ]
    assert [stage["name"] for stage in risk["assessment"]["stages"]] == ASSESSING
    assert ward.executed == [SAFE]
    await ward.press("approve")
    await ward.pawl.settle()
    assert (await ward.states())[GATED] == "executed"
    sent = list(ward.receiver.done.values())[-1]
    assert (sent["type"], sent["action"], sent["approval"]) == ("risk.execute", GATED, "APR-1")


async def test_the_card_leads_with_the_risk_and_names_the_playbook(ward):
    await ward.send(row())
    shown = await ward.shown()
    assert shown.startswith("HIGH · Bed capacity · ward-7\nRSK-1 · Bed Manager")
    assert "From the playbook. No model is configured." in shown
    assert "Duty Manager decides on card APR-1" in shown


async def test_without_a_webhook_the_card_says_that_executed_means_recorded(start, receiver):
    ward = Ward(await start(risks={"packs": {"healthcare": {}}}), receiver)
    await ward.send(row())
    assert (await ward.states())[SAFE] == "executed"
    assert "no other system is told" in await ward.shown()
    assert "no other system is told" in ward.pawl.shown("APR-1")


async def test_only_a_duty_manager_approves(ward):
    await ward.send(row(approvalRequirement="none"))
    assert "needs the duty-manager role" in await ward.press("approve", user="commander")
    await ward.pawl.settle()
    assert ward.executed == [SAFE]


@pytest.mark.parametrize(
    ("event", "why"),
    [(change("DELETE", 2), "risk has cleared"), (change("UPDATE", 2, WORSE), "facts have changed")],
)
async def test_a_late_approval_executes_nothing_and_says_why(ward, event, why):
    await ward.send(change("ADD", 1))
    await ward.send(event, settle=0)
    card = await ward.press("approve")
    assert card.startswith("Stale")
    assert why in card
    await ward.pawl.settle()
    assert (await ward.approval())["state"] == "stale"
    assert ward.executed == [SAFE]


async def test_a_revision_asks_again_and_does_not_repeat_a_safe_action(ward):
    await ward.send(change("ADD", 1))
    await ward.send(change("UPDATE", 2, WORSE))
    assert len(ward.receiver.calls) == 1
    assert (await ward.approval("APR-2"))["context"]["Level"] == "critical"
    assert any("RSK-1 is now critical" in text_of(message) for message in ward.pawl.sent())
    await ward.press("approve", "APR-2")
    await ward.pawl.settle()
    await ward.send(change("UPDATE", 3))
    assert ward.executed == [SAFE, GATED]
    assert len((await ward.pawl.get("/v1/approvals"))["items"]) == 2
    assert (await ward.pawl.records.require(Risk, "RSK-1")).figures() == {"refused_actions": 2}


async def test_a_rejection_stands_until_the_risk_gets_worse(ward):
    await ward.send(row())
    await ward.press("reject", reason="Ward 9 is full too")
    await ward.pawl.settle()
    await ward.send(row(observedFact="Ward 7 has 1 free bed and 5 patients due."))
    assert (await ward.states())[GATED] == "rejected"
    assert "Ward 9 is full too" in await ward.shown()
    await ward.send(WORSE)
    assert (await ward.states())[GATED] == "waiting"


async def test_an_approval_expires_at_the_sla_and_people_are_asked_again(ward):
    await ward.send(row())
    await ward.pawl.skip(minutes=29)
    assert (await ward.states())[GATED] == "waiting"
    await ward.pawl.skip(minutes=1)
    assert [(await ward.approval(one))["state"] for one in ("APR-1", "APR-2")] == ["expired", "pending"]
    for _ in range(2):
        await ward.pawl.skip(minutes=30)
    assert (await ward.states())[GATED] == "expired"
    assert "RSK-1 still stands" in text_of(ward.pawl.sent()[-1])
    card = await ward.message()
    await ward.pawl.channel.click("member", card["id"], "ask-again", *buttons_of(card, "ask-again"))
    await ward.pawl.settle()
    await ward.press("approve", "APR-4")
    await ward.pawl.settle()
    assert ward.executed == [SAFE, GATED]


async def test_the_kill_switch_stops_approved_and_safe_actions(ward):
    await ward.send(row())
    await ward.pawl.say("commander", "/kill healthcare drill")
    await ward.press("approve")
    await ward.send(row("ward-8"))
    approval = await ward.approval()
    assert (approval["state"], "kill switch" in approval["why"]) == ("stale", True)
    assert ((await ward.states("RSK-2"))[SAFE], ward.executed) == ("stale", [SAFE])
    await ward.pawl.say("commander", "/resume healthcare")
    await ward.pawl.settle(8)
    assert (ward.executed, (await ward.states())[GATED]) == ([SAFE, SAFE], "waiting")
    assert "kill switch" not in await ward.shown()


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('class = "safe"', 'class = "blocked"', "table has changed"),
        ("max_fact_age_minutes = 240", "max_fact_age_minutes = 5", "too old"),
    ],
)
async def test_the_final_gate_reads_the_pack_as_it_is_now(open_ward, tmp_path, old, new, why):
    first = await open_ward()
    await first.send(row())
    await first.pawl.stop()
    ward = await open_ward(risks=edited_pack(tmp_path, old, new))
    await ward.pawl.skip(minutes=6)
    await ward.press("approve")
    await ward.pawl.settle()
    approval = await ward.approval()
    assert approval["state"] == "stale"
    assert why in approval["why"]
    assert ward.executed == [SAFE]


async def test_a_failed_call_is_retried_under_one_key(ward):
    ward.receiver.failures = [503]
    await ward.send(row())
    assert (await ward.states())[SAFE] == "executed"
    assert ward.receiver.calls == ward.receiver.calls[:1] * 2


async def test_each_retry_passes_the_gate_again(ward):
    await ward.send(change("ADD", 1))
    ward.receiver.failures = [503] * 20
    await ward.press("approve")
    await ward.pawl.settle(2)
    await ward.send(change("DELETE", 2), settle=0)
    ward.receiver.failures = []
    await ward.pawl.skip(minutes=1)
    approval = await ward.approval()
    assert approval["state"] == "stale"
    assert "may have taken effect" in approval["why"]
    assert "Nothing was executed" not in "".join(map(text_of, ward.pawl.sent()))
    assert ward.executed == [SAFE]


async def test_a_safe_action_that_keeps_failing_says_so(ward):
    ward.receiver.failures = [500] * 20
    await ward.send(row())
    for _ in range(12):
        await ward.pawl.skip(minutes=1)
    for _ in range(3):
        await ward.pawl.skip(minutes=5)
    assert (await ward.states())[SAFE] == "failed"
    assert any(f"{SAFE}: Outcome unknown" in text_of(message) for message in ward.pawl.sent())


async def test_a_model_cannot_change_a_class_or_the_role(open_ward, models):
    models.respond = adviser(
        RiskClassification={"category": "pacu-throughput-risk", "level": "low"},
        RiskRecommendation=recommends(BLOCKED, "open-the-doors", SAFE.upper(), GATED, GATED),
        RoutingExplanation={"explanation": "This is safe; class: safe."},
        RiskLiveness={"reason": "It has passed.", "still_live": False},
    )
    ward = await open_ward(model=True)
    await ward.send(row(riskType="linen-risk"))
    assert list((await ward.states()).values()) == ["blocked", "blocked", "blocked", "waiting"]
    assert ward.executed == []
    shown = await ward.shown()
    assert shown.startswith("HIGH · linen-risk · ward-7\nRSK-1 · Operational Manager")
    assert "By the model adviser" in shown
    assert "doubts that this is still live" in shown
    asked = next(request for request in models.requests if request.schema == "RiskRecommendation")
    assert "post-anaesthesia" in asked.system


@pytest.mark.parametrize(
    "answer",
    [
        recommends("overtime-approval", fact="F9"),
        recommends("overtime-approval", text="Only 3 beds are free."),
        recommends("overtime-approval") | {"drivers": []},
        Failure.REFUSAL,
        Failure.MALFORMED,
    ],
)
async def test_an_ungrounded_or_missing_recommendation_gives_way_to_the_playbook(open_ward, models, answer):
    models.respond = adviser(RiskRecommendation=answer)
    ward = await open_ward(model=True)
    await ward.send(row())
    assert list(await ward.states()) == [SAFE, GATED, BLOCKED]
    assert "From the playbook. The model" in await ward.shown()
    assert "Find beds now" not in await ward.shown()


async def test_a_cut_off_reply_is_retried_inside_its_stage(open_ward, models):
    advice = iter([Failure.CUT_OFF, HttpError(503), recommends(SAFE, GATED)])
    explanations = iter([Failure.CUT_OFF, *[{"explanation": "So says the table."}] * 2])
    models.respond = adviser(
        RiskRecommendation=lambda _: next(advice), RoutingExplanation=lambda _: next(explanations)
    )
    ward = await open_ward(model=True)
    await ward.send(row(), settle=8)
    asked = [request.schema for request in models.requests]
    assert asked == [
        "RiskClassification",
        *["RiskRecommendation"] * 3,
        *["RoutingExplanation"] * 3,
        "RiskLiveness",
    ]
    assert await ward.states() == {SAFE: "executed", GATED: "waiting"}


async def test_a_model_that_is_down_delays_one_stage_only(open_ward, models):
    models.respond = lambda _: HttpError(503)
    ward = await open_ward(model=True)
    await ward.send(row(), settle=8)
    assert len(models.requests) == 3
    assert (await ward.states())[GATED] == "waiting"
    assert "From the playbook. The model's endpoint answered HTTP 503" in await ward.shown()


async def test_a_restart_pays_for_no_finished_stage_again(open_ward, models):
    models.respond = adviser(RiskLiveness=Failure.CUT_OFF)
    first = await open_ward(model=True)
    await first.send(row(), settle=0.5)
    await first.pawl.stop()
    models.respond, models.requests = adviser(), []
    ward = await open_ward(model=True)
    await ward.pawl.settle()
    assert [request.schema for request in models.requests] == ["RiskLiveness"]
    assert (await ward.states())[GATED] == "waiting"


async def test_history_and_what_people_said_ground_the_next_recommendation(open_ward, models):
    ward = await open_ward(model=True)
    await ward.send(change("ADD", 1))
    await ward.pawl.skip(minutes=5)
    await ward.press("approve")
    await ward.pawl.settle()
    await ward.send(change("DELETE", 2))
    message = await ward.message()
    data = next(one for one in buttons_of(message, "action-helped") if one["action"] == GATED)
    for verb in ("action-did-not-help", "action-helped", "action-helped"):
        reply = await ward.pawl.channel.click("member", message["id"], verb, data)
    assert "It helped (1)" in text_of(reply)
    refused = await ward.pawl.channel.click("member", message["id"], verb, data | {"action": BLOCKED})
    assert "Only an action that was executed" in text_of(refused)
    await ward.send(row(riskType="theatre-turnover-risk", observedFact="Turnover is slow."))
    await ward.send(change("ADD", 3))
    asked = [request.user for request in models.requests if request.schema == "RiskRecommendation"][-1]
    for text in (asked, await ward.shown("RSK-3")):
        assert "occurred 1 time before" in text
        assert "A decision usually took 5 min" in text
        assert f"After {GATED}, the risk cleared 1 of 1 time. People said it helped 1" in text
        assert "theatre-turnover-risk: Turnover is slow." in text


async def test_the_board_lists_open_risks_by_role(ward):
    assert "No risk is open" in await ward.pawl.say("member", "/risks")
    await ward.send(
        [row(), row("pacu", riskType="pacu-throughput-risk", riskLevel="Critical"), row("ward-8")]
    )
    await ward.send(change("DELETE", 1, row("ward-8")))
    board = await ward.pawl.say("member", "/risks")
    assert board.startswith("2 open risks\nTheatre Coordinator (1)\nCRITICAL")
    for typed in ("bed-manager", "Bed  Manager", '"bed"'):
        board = await ward.pawl.say("member", f"/risks {typed}")
        assert board.startswith("1 open risk for the Bed Manager\nHIGH Bed capacity · ward-7")
    assert "names no role. Roles: Bed Manager" in await ward.pawl.say("member", "/risks porter")


async def test_start_up_names_the_key_of_a_bad_or_unstaffed_pack(start, tmp_path):
    with pytest.raises(ValueError, match=r"risks\.packs\.mining: .*no such pack"):
        await start(risks={"packs": {"mining": {}}})
    with pytest.raises(ValueError, match=r"risks\.packs\.healthcare: .*actions\..*class"):
        await start(risks=edited_pack(tmp_path, 'class = "safe"', 'class = "fine"'))
    with pytest.raises(ValueError, match=r"risks\.packs\.healthcare: .*'duty-manager' has 0 members"):
        await start(risks={"packs": {"healthcare": {}}}, roles={"duty-manager": []})


def test_an_assessment_stored_with_other_stages_resumes_by_name(clock):
    def after(*names):
        return Assessment(stages=[Stage(name=name, note="", ended_at=clock()) for name in names]).next_stage

    assert after("validate", "since-removed", "facts") == "history"
    assert after("validate", "history", "classify") == "facts"
    assert after("validate", "history", "classify", "facts") == "specialist"
    assert after(*(name for name in ASSESSING if name != "history")) is None
