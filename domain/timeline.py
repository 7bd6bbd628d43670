"""An audit trail as people want to read it."""

from collections.abc import Iterable
from itertools import groupby

from domain.hash_chain import AMENDED
from domain.record import Event

LONGEST_RUN = 3


def condense(events: Iterable[Event]) -> list[Event]:
    """A long run of alerts becomes its first, and one line for the rest."""
    lines: list[Event] = []
    for is_alert, group in groupby(
        (one for one in events if one.type != AMENDED), lambda event: event.type.startswith("alert-")
    ):
        first, *rest = run = list(group)
        if not is_alert or len(run) <= LONGEST_RUN:
            lines += run
            continue
        fired = sum(event.type == "alert-fired" for event in rest)
        text = (
            f"{len(rest):,} more alert updates by this time: {fired:,} fired, {len(rest) - fired:,} resolved."
        )
        lines += [first, rest[-1].model_copy(update={"text": text, "type": "alerts"})]
    return lines


def told(event: Event) -> str:
    text = f"Note: {event.text}" if event.type == "note" else event.text
    return f"{event.by.name}: {text}" if event.by else text
