"""The board of open risks, by role."""

from cards.elements import Json, When, aside, bold, box, card, fitted, heading, line
from cards.risk import COLOURS, summary_of_actions
from domain.base import shorten
from domain.redaction import redact_secrets
from domain.risk import Risk
from domain.text import counted


def board_card(risks: list[Risk], role: str | None, unread: int = 0) -> Json:
    """`risks` come worst first. `unread` counts further open ones, whose roles are not known."""
    return fitted(lambda most: _draw(risks, role, unread, most), (30, 15, 5))


def _draw(risks: list[Risk], role: str | None, unread: int, most: int) -> Json:
    whose = f" for the {role}" if role else ""
    total = len(risks) + (0 if role else unread)
    body = [heading(f"{counted(total, 'open risk')}{whose}" if risks else f"No risk is open{whose}.")]
    for label in dict.fromkeys(risk.role_label for risk in risks):
        shown = [risk for risk in risks[:most] if risk.role_label == label]
        count = sum(risk.role_label == label for risk in risks)
        body += [None if role else heading(f"{label} ({count})"), *map(_row, shown)]
        if count > len(shown):
            body.append(aside(f"and {count - len(shown):,} more, none of them worse"))
    if unread > 0:
        body.append(aside(f"{counted(unread, 'further open risk')}, of any role, not listed"))
    return card(body)


def _row(risk: Risk) -> Json | None:
    level = risk.facts.level
    return box(
        line(
            bold(level.upper(), color=COLOURS.get(level, "Default")),
            f" {risk.label} · {shorten(redact_secrets(risk.work_item), 60)}",
        ),
        line(shorten(risk.facts.observed, 140), spacing="None"),
        aside(f"{risk.id} · {summary_of_actions(risk)}", When("Since", risk.created_at), spacing="None"),
    )
