"""The buttons that only show something: a record's card, or another page of an inbox."""

from typing import Literal

from pydantic import BaseModel

from handlers.buttons.button import Button, Click, Target, View
from handlers.services import Services
from handlers.views import copy_of, draw_inbox, find, inbox_of


class Turn(BaseModel):
    record: Literal["mine", "all"]
    page: int = 1
    private: bool = False


async def _open(pawl: Services, click: Click) -> View:
    record = await find(pawl, Target.model_validate(click.data).record)
    return View(record.id, await copy_of(pawl, record))


async def _turn(pawl: Services, click: Click) -> View:
    """The inbox is always the clicker's own, whoever asked for the card that they clicked."""
    sent = Turn.model_validate(click.data)
    inbox = await inbox_of(pawl, click.person if sent.record == "mine" else None, sent.page)
    return View(f"Page {inbox.page}", await draw_inbox(pawl, inbox, private=True), in_place=sent.private)


BUTTONS = [Button("open", _open), Button("inbox", _turn)]
