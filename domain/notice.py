"""A card that only tells: a ratchet that moved, a kill switch, an audit that failed afterwards."""

from typing import Literal

from domain.people import Person
from domain.record import Priority, Record

Tone = Literal["good", "attention", "emphasis"]


class Notice(Record):
    kind = "notice"
    audited = True

    title: str
    tone: Tone
    about: str
    facts: dict[str, str] = {}
    mention: list[Person] = []
    channel: str | None = None
    """The only channel that may have it. Without one, `about` is routed."""
    asks_for_click: bool = False
    """Set by `pawl doctor --send`."""
    clicked_by: Person | None = None

    @property
    def card_priority(self) -> Priority | None:
        return Priority.HIGH if self.tone == "attention" else Priority.NORMAL

    @property
    def route(self) -> str | None:
        return self.about
