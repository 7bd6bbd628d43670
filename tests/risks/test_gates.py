"""No model output and no order of events executes a blocked, unapproved or stale action."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.demo.model_server import Failure, HttpError
from domain.approval import Action, Approval
from domain.detection import Facts
from domain.people import Person
from domain.risk import Risk
from domain.risk_gates import final_gate, routed
from pipelines.risk.packs import load_pack
from tests.support.risks import GATED, adviser, change, recommends, row

PACK = load_pack("healthcare")
NOW = datetime(2026, 6, 1, tzinfo=UTC)
SAFE_NAMES = {"create-risk-board-entry", "send-role-notification", "pacu-throughput-coordination"}
GATED_NAMES = {"theatre-case-resequencing", GATED, "overtime-approval", "duty-manager-escalation"}
NAMES = [*PACK.actions, "Overtime-Approval", "safe", "create-risk-board-entry\u200b", ""]
SPOILERS = ["cleared", "revised", "changed back", "old", "table", "no pack"]
FLAWS = ["none", "pending", "rejected", "expired", "other risk", "other action", "other id"]


@settings(max_examples=500)
@given(
    name=st.sampled_from(NAMES) | st.text(max_size=20),
    claimed=st.sampled_from(["safe", "approval-required", "blocked"]),
    spoilers=st.sets(st.sampled_from(SPOILERS), max_size=2),
    flaw=st.none() | st.sampled_from(FLAWS),
)
def test_the_gate_opens_exactly_for_a_fresh_action_that_is_safe_or_approved(name, claimed, spoilers, flaw):
    facts = Facts(level="high", observed="Full.", approval_requirement="none")
    about = dict.fromkeys(["pack", "work_item", "risk_type", "label", "role", "role_label"], "x")
    risk = Risk(id="RSK-1", created_at=NOW, reported_at=NOW, facts=facts, **about)
    action = routed(name, risk, PACK)
    action.action_class, action.state, action.approval = claimed, "waiting", "APR-1"
    approval = Approval(
        id="APR-2" if flaw == "other id" else "APR-1",
        subject="RSK-2" if flaw == "other risk" else "RSK-1",
        action=Action(name=name + "x" if flaw == "other action" else name),
        state=flaw if flaw in ("pending", "rejected", "expired") else "approved",
        created_at=NOW,
        deadline=NOW,
        owner="risk",
        title="",
        roles=[],
        quorum=1,
    )
    risk.state = "cleared" if "cleared" in spoilers else "open"
    risk.assessment.round += 2 * ("changed back" in spoilers)
    if "revised" in spoilers:
        risk.facts = facts.model_copy(update={"details": {"beds": "0"}})
    smaller = PACK.model_copy(update={"actions": dict(list(PACK.actions.items())[:-1])})
    pack = None if "no pack" in spoilers else smaller if "table" in spoilers else PACK
    now = NOW + PACK.max_fact_age + timedelta(seconds="old" in spoilers)

    refusal = final_gate(risk, action, None if flaw == "none" else approval, pack, now)

    allowed = not spoilers and (name in SAFE_NAMES or (name in GATED_NAMES and flaw is None))
    assert (refusal is None) == allowed
    assert refusal != ""


@pytest.mark.parametrize("seed", range(4))
async def test_the_running_bot_executes_nothing_blocked_unapproved_or_stale(open_ward, models, seed):
    """An erratic model, a failing webhook, and events, clicks and the switch in a random order.

    The test keeps its own account of the world, and judges each call to the webhook by it.
    """
    random = Random(seed)

    def recommend(_):
        if random.random() < 0.2:
            return random.choice([*Failure, HttpError(500), json.dumps({"actions": NAMES})])
        return recommends(*random.sample(NAMES, 7))

    models.respond = adviser(RiskRecommendation=recommend)
    ward = await open_ward(model=True)
    pawl, sent, fact, killed, approved, judged = ward.pawl, [], None, False, {}, 0
    moves = ["report"] * 3 + ["clear", "replay", "switch", "fail", "wait", "wait"] + ["click"] * 4
    for step, move in enumerate(["report", "wait", "click", *random.choices(moves, k=40)]):
        if move in ("report", "clear"):
            fact = f"Fact {step}" if move == "report" else None
            sent.append(change("ADD" if fact else "DELETE", step, row(observedFact=fact or "Gone")))
            await ward.send(sent[-1], 0)
        elif move == "replay":
            await ward.send(random.choice(sent), 0)
        elif move == "switch":
            killed = not killed and random.random() < 0.7
            await pawl.bot.services.switches.turn("healthcare", killed, Person(id="c", name="Commander"))
        elif move == "fail":
            ward.receiver.failures = [503, 503]
        elif move == "wait":
            pawl.clock.advance(seconds=10)
        elif asked := (await pawl.get("/v1/approvals"))["items"][:4]:
            approval, user = random.choice(asked), random.choice(["approver-1", "approver-1", "member"])
            await ward.press("approve", approval["id"], user)
            if user != "member":
                approved[approval["id"]] = (approval["action"]["name"], approval["context"]["Observed"])
        await pawl.settle(1)
        for call in list(ward.receiver.done.values())[judged:]:
            judged += 1
            assert not killed
            assert call["facts"]["observed"] == fact
            if call["action"] not in SAFE_NAMES:
                assert call["action"] in GATED_NAMES
                assert approved[call["approval"]] == (call["action"], fact)
    calls = [(call["id"], call["action"]) for call in ward.receiver.done.values()]
    assert len(set(calls)) == len(calls) > 0
