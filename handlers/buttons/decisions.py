"""The Approve, Edit and Reject buttons."""

from cards.approval import EDIT_INPUT
from domain.approval import Approval
from domain.text import as_text
from handlers.buttons.button import Button, Click, Target, Typed
from handlers.services import Services


class Rejection(Target):
    reason: Typed = ""


async def _approve(pawl: Services, click: Click) -> Approval:
    sent = Target.model_validate(click.data)
    return await pawl.approvals.decide(sent.record, sent.revision, click.person, "approve")


async def _edit(pawl: Services, click: Click) -> Approval:
    sent = Target.model_validate(click.data)
    typed = {
        name.removeprefix(EDIT_INPUT): "" if value is None else as_text(value)
        for name, value in click.data.items()
        if name.startswith(EDIT_INPUT)
    }
    return await pawl.approvals.decide(sent.record, sent.revision, click.person, "approve", edited=typed)


async def _reject(pawl: Services, click: Click) -> Approval:
    sent = Rejection.model_validate(click.data)
    return await pawl.approvals.decide(sent.record, sent.revision, click.person, "reject", sent.reason)


BUTTONS = [Button("approve", _approve), Button("edit", _edit), Button("reject", _reject)]
