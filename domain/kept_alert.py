"""An alert that could not be taken, kept so that it is not lost."""

from typing import Literal

from pydantic import JsonValue

from domain.alert import Alert
from domain.record import Record

KeptState = Literal["unreadable", "retrying", "given-up", "delivered", "superseded"]


class KeptAlert(Record):
    """One for each alert, however often it is sent. It holds the latest delivery."""

    kind = "kept-alert"
    prefix = "KEPT"

    key: str
    source: str
    state: KeptState = "unreadable"
    reason: str = ""
    deliveries: int = 0
    body: JsonValue = None
    """A redacted body that holds only this alert. None if it was read, and `alert` holds it."""
    alert: Alert | None = None
    incident: str | None = None

    @property
    def search_terms(self) -> frozenset[str]:
        return frozenset({"is:kept-alert", f"state:{self.state}"})
