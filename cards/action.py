"""An action's state, as every card shows it, and the list of actions that are held."""

from collections.abc import Sequence

from cards.elements import Json, When, aside, bold, box, buttons, execute, heading, line
from domain.action import Progress
from domain.action_words import WORDS, after_word, shown_state
from domain.base import shorten
from domain.redaction import redact_secrets

COLOURS = {
    **dict.fromkeys(("unknown", "retrying", "failed", "rejected", "held"), "Attention"),
    "waiting": "Accent",
    "executed": "Good",
}
LISTED = 20


def state_word(progress: Progress) -> list[Json]:
    return bold(WORDS[shown_state(progress)], color=COLOURS.get(shown_state(progress), "Default"))


def action_status(progress: Progress, record: str, name: str = "", room: int = 500) -> Json | None:
    """An owner that has its own words for success is not said to have executed anything."""
    own_words = progress.state == "executed" and progress.why and not progress.recorded
    limit = When("People are asked again after", progress.execute_by if progress.state == "held" else None)
    return box(
        line(bold(shorten(progress.why, room), color="Good"))
        if own_words
        else line(state_word(progress), after_word(progress, room), limit),
        outcome_buttons(progress, record, name),
    )


def outcome_buttons(progress: Progress, record: str, name: str = "") -> Json | None:
    if progress.state != "unknown":
        return None
    return buttons(
        execute("It happened", "outcome-happened", record, action=name),
        execute("It did not happen", "outcome-did-not-happen", record, action=name),
    )


def held_section(actions: Sequence[tuple[str, str, Progress]], released: bool = False) -> list[Json | None]:
    """Each is an id, a title and its progress. `released` is for the answer to /resume."""
    if not actions:
        return [aside("Nothing is held.")]

    def row(id: str, title: str, progress: Progress) -> Json | None:
        state = bold("Released") if released and progress.state == "held" else state_word(progress)
        doubt = " · an earlier call may have taken effect" * bool(progress.unconfirmed and progress.is_open)
        return line(bold(id), f" {shorten(redact_secrets(title), 150)} · ", state, doubt, size="Small")

    can_drop = not released and any(progress.is_open for _, _, progress in actions)
    unknown = any(progress.state == "unknown" for _, _, progress in actions)
    return [
        heading(f"Held or unfinished: {len(actions):,}"),
        *(row(*action) for action in actions[:LISTED]),
        aside(f"and {len(actions) - LISTED:,} more") if len(actions) > LISTED else None,
        aside(
            "Press an id to see it whole" + ", or to record an unknown outcome" * unknown + ".",
            " /cancel ID reason drops one." * can_drop,
        ),
    ]
