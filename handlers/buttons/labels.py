"""The "Mark hypothesis wrong" and "This was it" buttons. Anyone in the channel may label."""

from functools import partial

from domain.incident import Incident
from domain.label import Judgement
from handlers.buttons.button import Button, Click, Target, Typed
from handlers.services import Services
from pipelines.incident.labels import add_label


class Labelling(Target):
    hypothesis: int
    actual_cause: Typed = ""
    actual_service: Typed = ""


async def _label(judgement: Judgement, pawl: Services, click: Click) -> Incident:
    sent = Labelling.model_validate(click.data)
    actual = (sent.actual_cause, sent.actual_service) if judgement == "wrong" else ("", "")
    incident, _ = await pawl.records.update(
        Incident,
        sent.record,
        lambda change: add_label(change, click.person, sent.revision, sent.hypothesis, judgement, *actual),
    )
    return incident


BUTTONS = [
    Button("hypothesis-wrong", partial(_label, "wrong")),
    Button("hypothesis-right", partial(_label, "right")),
]
