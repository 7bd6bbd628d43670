"""The gates between a recommendation and an action. Nothing here reads a word that a model wrote,
except to look a name up in the table or to find a reason to refuse."""

import re
from collections.abc import Mapping
from datetime import datetime

from domain.approval import Approval
from domain.detection import level_rank
from domain.pack import Pack
from domain.risk import Recommendation, Risk, RiskAction
from domain.text import duration

CLEARED = "The risk has cleared."
FACTS_CHANGED = "The facts have changed since this was recommended."

_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def ungrounded(recommendation: Recommendation, evidence: Mapping[str, str]) -> str | None:
    """Why its drivers do not stand: each must cite a fact, and use no figure that is not in that fact."""
    if not recommendation.drivers:
        return "it gave no decision driver"
    for number, driver in enumerate(recommendation.drivers, 1):
        if driver.fact not in evidence:
            return f"driver {number} cites no observed fact"
        claim = re.sub(rf"\b{re.escape(driver.fact)}\b", "", driver.text)
        if not _figures(claim) <= _figures(evidence[driver.fact]):
            return f"driver {number} has a figure that is not in the fact it cites"
    return None


def _figures(text: str) -> set[float]:
    return {float(figure) for figure in _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))}


def routed(name: str, risk: Risk, pack: Pack) -> RiskAction:
    """The first gate: the table alone gives an action its class."""
    action_class, listed = pack.classify(name), pack.actions.get(name)
    return RiskAction(
        name=name,
        action_class=action_class,
        state="blocked" if action_class == "blocked" else "proposed",
        description=listed.description if listed else "",
        approver=listed.approver if listed else None,
        why="" if listed else "It is not in the pack's table, and an unknown action is blocked.",
        round=risk.assessment.round,
        level=risk.facts.level,
        facts=risk.facts.digest,
        table=pack.fingerprint,
    )


def may_propose_again(earlier: RiskAction, risk: Risk) -> bool:
    """Nothing runs twice for one risk, and a rejection or a cancel stands until the risk gets worse."""
    if earlier.state in ("rejected", "cancelled"):
        return level_rank(risk.facts.level) < level_rank(earlier.level)
    return earlier.state not in ("executed", "executing")


def final_gate(
    risk: Risk, action: RiskAction, approval: Approval | None, pack: Pack | None, now: datetime
) -> str | None:
    """The third gate, passed before every attempt. Returns why nothing may execute, or None."""
    if pack is None:
        return f"The {risk.pack} pack is no longer in the settings."
    if why := outdated(risk, action, pack, now):
        return why
    match pack.classify(action.name):
        case "safe":
            return None
        case "approval-required":
            return None if approval and _covers(approval, risk, action) else "Nobody has approved it."
        case "blocked":
            return "The pack's table blocks it."


def outdated(risk: Risk, action: RiskAction, pack: Pack, now: datetime) -> str | None:
    """Why the action no longer fits what is known of the risk, or None."""
    if risk.state != "open":
        return CLEARED
    if action.round != risk.assessment.round or action.facts != risk.facts.digest:
        return FACTS_CHANGED
    if action.table != pack.fingerprint:
        return "The pack's action table has changed since this was recommended."
    if (age := now - risk.reported_at) > pack.max_fact_age:
        return f"The facts are too old: {duration(age)}, and the limit is {duration(pack.max_fact_age)}."
    return None


def _covers(approval: Approval, risk: Risk, action: RiskAction) -> bool:
    granted = (approval.state, approval.id, approval.subject, approval.action.name)
    return granted == ("approved", action.approval, risk.id, action.name)
