"""The board of open risks, by role."""

from collections import Counter

from cards.elements import Json, When, aside, bold, box, card, fitted, heading, line
from cards.risk import COLOURS, summary_of_actions
from domain.base import shorten
from domain.detection import LEVELS, level_rank
from domain.redaction import redact_secrets
from domain.risk import Risk
from domain.text import counted


def board_card(risks: list[Risk], role: str | None, unread: int = 0) -> Json:
    """`risks` come worst first. `unread` counts further open ones, whose roles are not known."""
    return fitted(lambda most: _draw(risks, role, unread, most), (30, 15, 5, 0))


def _draw(risks: list[Risk], role: str | None, unread: int, most: int) -> Json:
    whose = f" for the {role}" if role else ""
    total = len(risks) + (0 if role else unread)
    body = [heading(f"{counted(total, 'open risk')}{whose}" if risks else f"No risk is open{whose}.")]
    by_role: dict[str, list[Risk]] = {}
    for risk in risks:
        by_role.setdefault(risk.role_label, []).append(risk)
    chosen = _choose(by_role, most)
    for label, own in by_role.items():
        body.append(None if label == role else heading(f"{label} ({len(own)})"))
        body += [_row(risk) for risk in own if risk.id in chosen]
        body.append(_rest([risk for risk in own if risk.id not in chosen]))
    if unread > 0:
        body.append(aside(f"{counted(unread, 'further open risk')}, of any role, not listed"))
    return card(body)


def _choose(by_role: dict[str, list[Risk]], most: int) -> set[str]:
    """The worst risks get the rows. Within a level, the roles take turns."""
    places = [
        (level_rank(risk.facts.level), turn, risk.id)
        for own in by_role.values()
        for turn, risk in enumerate(own)
    ]
    return {risk_id for *_, risk_id in sorted(places)[:most]}


def _rest(hidden: list[Risk]) -> Json | None:
    """Counts by level the risks that got no row, and names the critical ones."""
    if not hidden:
        return None
    levels = Counter(LEVELS[level_rank(risk.facts.level)] for risk in hidden)
    text = f"and {len(hidden):,} more: " + ", ".join(f"{count:,} {level}" for level, count in levels.items())
    if critical := [risk.id for risk in hidden if level_rank(risk.facts.level) == 0]:
        return line(f"{text}. ", bold("CRITICAL", color=COLOURS["critical"]), f" {', '.join(critical)}")
    return aside(text)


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
