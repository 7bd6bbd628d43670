"""The /risks command."""

import re

from cards.elements import Json
from cards.links import linked, with_console
from cards.risk_board import board_card
from domain.base import shorten
from domain.errors import Refused
from domain.risk import Risk
from handlers.commands.command import Request
from handlers.services import Services

SEARCHED = 500


async def risks(pawl: Services, request: Request) -> Json:
    role = _role(pawl, typed) if (typed := request.rest()) else None
    found, total = await pawl.index.open(Risk, SEARCHED)
    shown = [risk for risk in found if role is None or role in risk.concerned.values()]
    board = linked(board_card(shown, role, unread=total - len(found)), await pawl.links.to(shown))
    return with_console(board, pawl.links.console("risks"))


def _role(pawl: Services, typed: str) -> str:
    """The label of the role whose key or label is, or alone begins with, what was typed."""
    packs = pawl.risks.packs.values()
    roles = [(key, role.label) for pack in packs for key, role in pack.roles.items()]
    approvers = [action.approver for pack in packs for action in pack.actions.values()]
    roles += [(approver.role, approver.label) for approver in approvers if approver]
    names = [(_bare(name), label) for key, label in roles for name in (key, label)]
    matches = {label for name, label in names if name == _bare(typed)} or {
        label for name, label in names if name.startswith(_bare(typed))
    }
    if len(matches) == 1:
        return matches.pop()
    known = ", ".join(sorted(matches or {label for _, label in names})) or "none"
    raise Refused(f"{shorten(typed, 80)} names {'several roles' if matches else 'no role'}. Roles: {known}.")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
