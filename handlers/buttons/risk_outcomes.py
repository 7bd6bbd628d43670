"""A risk's buttons: whether an action helped, and Ask again. Anyone in the channel may press them."""

from functools import partial

from domain.risk import Risk
from handlers.buttons.button import Button, Click, Target
from handlers.services import Services


class Rating(Target):
    action: str


async def _rate(helped: bool | None, pawl: Services, click: Click) -> Risk:
    sent = Rating.model_validate(click.data)
    return await pawl.risks.acting.rate(sent.record, sent.action, click.person, helped)


async def _ask_again(pawl: Services, click: Click) -> Risk:
    sent = Rating.model_validate(click.data)
    return await pawl.risks.acting.ask_again(sent.record, sent.action, click.person)


BUTTONS = [
    Button("ask-again", _ask_again),
    Button("action-helped", partial(_rate, True)),
    Button("action-did-not-help", partial(_rate, False)),
    Button("action-unrated", partial(_rate, None)),
]
