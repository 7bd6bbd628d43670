"""The button on the card of `pawl doctor --send`. Anyone may press it."""

from domain.errors import Refused
from domain.notice import Notice
from handlers.buttons.button import Button, Click, Target
from handlers.services import Services
from store.change import Change


async def _answer(pawl: Services, click: Click) -> Notice:
    def apply(change: Change[Notice]) -> None:
        if not change.record.asks_for_click:
            raise Refused("That card asks for no click.")
        if change.record.clicked_by is None:
            change.record.clicked_by, change.record.tone = click.person, "good"
            change.event("clicked", "Answered.", click.person)

    return (await pawl.records.update(Notice, Target.model_validate(click.data).record, apply))[0]


BUTTONS = [Button("doctor", _answer)]
