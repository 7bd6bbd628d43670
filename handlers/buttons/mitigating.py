"""The buttons that confirm, undo and stop a runbook's action."""

from cards.notice import notice_card
from domain.incident import Incident
from handlers.buttons.button import Button, Click, Target, View
from handlers.services import Services


class Confirming(Target):
    answer: bool = False
    """Set on the answer to /run, which is no copy of the incident's card and must not become one."""


class OneAction(Target):
    action: str


async def _confirm(pawl: Services, click: Click) -> Incident | View:
    sent = Confirming.model_validate(click.data)
    incident = await pawl.mitigations.acting.confirm(sent.record, sent.revision, click.person)
    if not sent.answer:
        return incident
    taken = next(one for one in incident.mitigations if one.offer and one.offer.terms == sent.revision)
    who = (taken.by or click.person).name
    said = f"{taken.title}: confirmed by {who}. The card of {incident.id} shows how it goes."
    return View(taken.title, notice_card(said), in_place=True)


async def _undo(pawl: Services, click: Click) -> Incident:
    sent = OneAction.model_validate(click.data)
    return await pawl.mitigations.acting.undo(sent.record, sent.action, sent.revision, click.person)


async def _veto(pawl: Services, click: Click) -> Incident:
    sent = OneAction.model_validate(click.data)
    return await pawl.mitigations.acting.veto(sent.record, sent.action, click.person)


BUTTONS = [Button("mitigate", _confirm), Button("undo", _undo), Button("veto", _veto)]
