"""The buttons by which a person records what came of an action whose outcome is unknown."""

from functools import partial

from domain.record import Record
from handlers.buttons.button import Button, Click, Target
from handlers.services import Services
from handlers.views import find


class Outcome(Target):
    action: str = ""


async def _record(happened: bool, pawl: Services, click: Click) -> Record:
    sent = Outcome.model_validate(click.data)
    record = await find(pawl, sent.record)
    await pawl.oversight.record_outcome(record, sent.action, happened, click.person)
    return await pawl.records.require(type(record), record.id)


BUTTONS = [
    Button("outcome-happened", partial(_record, True)),
    Button("outcome-did-not-happen", partial(_record, False)),
]
