"""Presses a button, for a card in Teams and for the console."""

from typing import Any

from domain.errors import Refused
from domain.incident import Incident
from domain.record import Record
from domain.references import kind_of
from domain.text import holds_secret
from handlers.buttons.button import Click, View
from handlers.commands.admission import is_private
from handlers.registry import BUTTONS
from handlers.services import Services

_BUTTONS = {button.verb: button for button in BUTTONS}


async def press(pawl: Services, verb: str, click: Click, channel: str | None = None) -> Record | View:
    """`channel` is where the card was clicked, if in one."""
    if verb not in _BUTTONS:
        raise Refused("Pawl does not know this button. The card may be from another release.")
    await _require_sight(pawl, click, channel)
    return await _BUTTONS[verb].press(pawl, click)


def has_typed_a_secret(data: dict[str, Any]) -> bool:
    typed = (value for name, value in data.items() if name not in ("record", "verb"))
    return any(isinstance(value, str) and holds_secret(value) for value in typed)


async def _require_sight(pawl: Services, click: Click, channel: str | None) -> None:
    """A click is answered with the record's card. In a private route's own channel, all see that anyway."""
    record_id = click.data.get("record")
    if not (pawl.access.hides_anything and isinstance(record_id, str) and kind_of(record_id) is Incident):
        return
    incident = await pawl.records.get(Incident, record_id[:80])
    if incident is None or pawl.access.sees(click.person, incident):
        return
    if channel not in [route.channel for route in pawl.access.private_routes(incident)]:
        raise is_private(incident.id)
