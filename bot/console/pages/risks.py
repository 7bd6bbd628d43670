"""The board of open risks, and one risk."""

from collections import Counter

from pydantic import BaseModel

from bot.console.pages.visit import Page, Visit
from cards.risk import recommendation_card, stage_notes, summary_of_actions
from domain.action_words import detail
from domain.risk import STAGES, Risk, RiskAction
from handlers.commands.risks import SEARCHED

EVERY_ROLE = "*"


class Which(BaseModel):
    role: str | None = None


async def board(visit: Visit) -> Page:
    """By default, the columns of the roles that the person holds, or all if they hold none."""
    pawl, asked = visit.pawl, visit.query(Which).role
    found, total = await pawl.index.open(Risk, SEARCHED)
    packs = pawl.risks.packs.values()
    labels = {key: role.label for pack in packs for key, role in pack.roles.items()}
    labels |= {
        one.approver.role: one.approver.label
        for pack in packs
        for one in pack.actions.values()
        if one.approver
    }
    labels |= {key: label for one in found for key, label in one.concerned.items()}
    own = [key for key in labels if pawl.roles.belongs(visit.person, key)]
    chosen = asked if asked in (*labels, EVERY_ROLE) else None if own else EVERY_ROLE
    if chosen == EVERY_ROLE:
        columns = {
            key: [one for one in found if one.role == key] for key in dict.fromkeys(one.role for one in found)
        }
    else:
        columns = {
            key: [one for one in found if key in one.concerned] for key in ([chosen] if chosen else own)
        }
    return Page(
        "risks.html",
        "Risks",
        chosen=chosen,
        own=own,
        labels=labels,
        counts=Counter(key for one in found for key in one.concerned),
        columns=columns,
        total=total,
        unread=total - len(found),
        summary_of_actions=summary_of_actions,
    )


async def risk(visit: Visit) -> Page:
    one = await visit.find(Risk)
    return Page(
        "risk.html",
        f"{one.id} {one.label}",
        risk=one,
        card=recommendation_card(one),
        thread=await visit.thread(one),
        stages=STAGES,
        notes=stage_notes(one),
        last_gate=_last_gate,
        events=await visit.timeline(one),
    )


def _last_gate(action: RiskAction) -> str:
    if action.state == "stale":
        return f"Refused. {detail(action.progress)}"
    if action.called or action.state in ("executing", "retrying", "executed"):
        return "Passed"
    return "Still to come" if action.state in ("proposed", "waiting") else f"Not reached: {action.state}"
