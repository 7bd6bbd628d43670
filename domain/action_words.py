"""The one wording of each state of an action, for cards and threads."""

from domain.action import Progress
from domain.base import shorten
from domain.text import counted

WORDS = {
    "unknown": "Outcome unknown",
    "waiting": "Waiting",
    "held": "Held by the kill switch",
    "retrying": "Retrying",
    "failed": "Failed",
    "proposed": "Proposed",
    "calling": "Executing",
    "cleared": "Executing",
    "executed": "Executed",
    "rejected": "Rejected",
    "expired": "Expired",
    "cancelled": "Cancelled",
    "stale": "Stale",
}
"""What needs a person comes first."""
IN_DOUBT = "A call was not confirmed, and may have taken effect."
NOTHING = "Nothing was executed."


def shown_state(progress: Progress) -> str:
    """A key of `WORDS`."""
    retrying = progress.state in ("cleared", "calling") and progress.failures
    return "retrying" if retrying else progress.state


def detail(progress: Progress, room: int = 500) -> str:
    """What follows the word. It says that nothing happened only if every call is known to be refused."""
    state, why = shown_state(progress), shorten(progress.why, room)
    if progress.by and progress.ended_as in ("rejected", "cancelled") and not progress.recorded:
        why = f"{progress.ended_as.capitalize()} by {progress.by.name}" + (f": {why}" if why else "")
    parts = [why]
    if progress.error and (state == "retrying" or progress.ended_as == "failed"):
        tried = f"After {counted(progress.attempts, 'attempt')}: " if progress.attempts else ""
        parts.insert(0, f"{tried}{shorten(progress.error, room)}")
    if progress.unconfirmed > (progress.state == "calling"):
        parts.append(
            IN_DOUBT + (" Look at the other system, and record what happened." * (state == "unknown"))
        )
    elif state == "held":
        parts.append("Not executed yet.")
    elif not progress.is_open and state != "executed":
        parts.append(NOTHING)
    return " ".join(part if part[-1] in ".!?…" else f"{part}." for part in parts if part)


def after_word(progress: Progress, room: int = 500) -> str:
    """Joins the detail to the word: "Cancelled by Commander", not "Cancelled. Cancelled by Commander"."""
    word, more = WORDS[shown_state(progress)], detail(progress, room)
    return more.removeprefix(word) if more.startswith(f"{word} by ") else f". {more}".rstrip()


def sentence(progress: Progress) -> str:
    return WORDS[shown_state(progress)] + after_word(progress)
