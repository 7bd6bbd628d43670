"""Records drawn as Adaptive Cards. A card is a pure function of its record and its links."""

from collections.abc import Callable
from typing import Any

from cards.approval import approval_card
from cards.digest import digest_card
from cards.elements import Json
from cards.incident import incident_card
from cards.links import Links, linked, with_console
from cards.notice import announcement_card
from cards.risk import risk_card
from cards.run import run_card
from domain.approval import Approval
from domain.digest import Digest
from domain.incident import Incident
from domain.notice import Notice
from domain.record import Record
from domain.risk import Risk
from domain.run import Run

CARDS: dict[type[Record], Callable[[Any], Json]] = {
    Incident: incident_card,
    Approval: approval_card,
    Run: run_card,
    Risk: risk_card,
    Digest: digest_card,
    Notice: announcement_card,
}


def draw(record: Record, links: Links | None = None, console: str | None = None) -> Json:
    """`console` is the address of the record's page."""
    return with_console(linked(CARDS[type(record)](record), links or {}), console)
