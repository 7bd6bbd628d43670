"""Plays the actor and the auditor by reading the invoice. It is a few rules, and no language model."""

import json
import re
from decimal import Decimal

from bot.demo.model_server import ModelRequest, Reply
from domain.text import as_text

ACTOR, AUDITOR = "stand-in-actor", "stand-in-auditor"

_AMOUNT = r"(?<![\d,.])(\d[\d,]{0,15}\.\d\d)\b"


def _amounts(text: str, before: str = "") -> list[Decimal]:
    return [Decimal(found.replace(",", "")) for found in re.findall(before + _AMOUNT, text, re.I | re.M)]


def respond(request: ModelRequest) -> Reply:
    given = json.loads(request.user)
    task = as_text(given["task"])
    return _audit(task, as_text(given["decision"])) if request.model == AUDITOR else _propose(task)


def _propose(task: str) -> Reply:
    """Takes the last figure called a total, which is right until the carrier changes its format."""
    totals = _amounts(task, r"total[^\n\d]{0,40}")
    if not totals:
        return {"decision": "Hold this invoice", "confidence": 0.3, "rationale": "It states no total."}
    number = re.search(r"invoice (\S*\d)", task, re.I)
    return {
        "decision": f"Book {totals[-1]:,} for invoice {number[1] if number else 'without a number'}",
        "confidence": 0.93,
        "rationale": f"The total at the foot of the invoice reads {totals[-1]:,}.",
    }


def _audit(task: str, decision: str) -> Reply:
    lines, booked = _amounts(task, r"^ ?[-*][^\n]{0,80}?"), _amounts(decision)
    if not (lines and booked):
        return {"verdict": "unsure", "reason": "There are no line items and amount to compare."}
    verdict = "pass" if sum(lines) == booked[0] else "fail"
    return {
        "verdict": verdict,
        "reason": f"The lines add up to {sum(lines):,}, and the decision says {booked[0]:,}.",
    }
