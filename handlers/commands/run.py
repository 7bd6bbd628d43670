"""Finds the command in a message, checks the sender's role and runs it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from cards.elements import Json
from cards.notice import notice_card, with_remarks
from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.redaction import hide_secrets
from domain.text import SECRET_HIDDEN, holds_secret
from handlers.commands.admission import refusal
from handlers.commands.arguments import aimed_at
from handlers.commands.ask import is_question
from handlers.commands.command import Command, Request
from handlers.commands.sentences import NEVER, reads_as_sentence
from handlers.commands.table import COMMANDS
from handlers.commands.words import read, split_word
from handlers.services import Services
from handlers.teams.activity import Activity
from handlers.teams.outbox import Address, message_key

_BY_NAME = {command.name: command for command in COMMANDS}
_INSTEAD = {
    **dict.fromkeys(("roll", "rollback", "restart", "scale", "mitigate"), "/run shows what Pawl can do."),
    **dict.fromkeys(("who", "on", "rota", "schedule"), "/oncall shows who is on call."),
    **dict.fromkeys(("escalate", "call", "wake"), "/page TEAM pulls in another team."),
    **dict.fromkeys(("snooze", "mute"), "/silence SERVICE 1h reason holds its alerts for a while."),
    **dict.fromkeys(("override", "swap", "handover"), "/cover @person 2h puts someone else on call."),
    "unack": "An acknowledgement stays. /assign hands the incident on, and /page TEAM calls for help.",
    "undo": "An action that can be undone has an Undo button on the incident's card.",
}
_WHO_IS_ON_CALL = re.compile(r"(?i)(?:who(?:['\u2019]?s| is) )?on[ -]?call(?: now)?(?: (for \S+))?\??")
_SLASHES = "/\uff0f"


async def run_command(pawl: Services, activity: Activity, address: Address) -> Json | None:
    """The command may narrow `address` to its sender."""
    said = read(activity)
    word, rest = split_word(said.text.lstrip(_SLASHES))
    # Teams' slash menu sends the name alone.
    has_slash = said.text.startswith(tuple(_SLASHES)) or activity.recipient.targeted
    if asked := _WHO_IS_ON_CALL.fullmatch(said.text.lstrip(_SLASHES)):
        word, rest = "oncall", asked[1] or ""
    elif not said.text.startswith(tuple(_SLASHES)) and await _asks_in_thread(pawl, activity, said.text):
        word, rest, has_slash = "ask", said.text, True
    command = _command_named(word)
    if not has_slash and command.slashless and reads_as_sentence(word, rest, command.slashless):
        return notice_card(
            f"Did you mean to run /{command.name}? That reads as a sentence, so nothing was changed. "
            f"To run it, send it with the slash: /{command.name} {shorten(hide_secrets(rest), 300)}".strip()
        )
    private = bool(address.only_to) or activity.conversation_type == "personal"
    request = Request(
        command,
        activity.person,
        rest,
        said.mentioned,
        address,
        message_key(activity),
        private,
        activity.sender.id,
    )
    await _require_role(pawl, request)
    answer = await command.run(pawl, request)
    return answer and with_remarks(answer, list(_remarks(request, rest)))


async def _asks_in_thread(pawl: Services, activity: Activity, text: str) -> bool:
    command = _BY_NAME.get(_name_in(split_word(text)[0]))
    if not is_question(text, command is not None and command.slashless != NEVER):
        return False
    subject = await pawl.channels.subject_of(activity.conversation)
    return subject is not None and subject.kind == Incident.kind


def _name_in(word: str) -> str:
    name = word.casefold().rstrip(":,.?!") or "help"
    return name.replace("-", "") if name in ("on-call", "to-do", "to-dos") else name


def _command_named(word: str) -> Command:
    name = _name_in(word)
    if command := _BY_NAME.get(name):
        return command
    # Only suggested, never run: a guess must not resolve an incident or stop a workflow.
    longer = [one for one in _BY_NAME if len(name) > 2 and (name.startswith(one) or one.startswith(name))]
    nearest = get_close_matches(name[:40], _BY_NAME, 1) or longer
    hint = f"Did you mean {_BY_NAME[nearest[0]].usage}?" if nearest else "/help lists the commands."
    hint = _INSTEAD.get(name.replace("-", ""), hint)
    raise Refused(f"There is no command /{shorten(hide_secrets(word), 40).casefold()}. {hint}")


async def _require_role(pawl: Services, request: Request) -> None:
    """Someone who runs a route or an incident gets further, and is then held to what is theirs."""
    command, person = request.command, request.person
    has = pawl.roles.is_member if command.by_route or command.stops else pawl.roles.holds
    if command.role is None or has(person, command.role):
        return
    if command.by_route and pawl.access.routes_run_by(person):
        return
    incident = None
    with suppress(Refused):
        incident = await aimed_at(pawl, replace(request))
    if not (command.by_route and incident and pawl.access.runs(person, incident)):
        raise await refusal(pawl, request, incident if command.takes_id else None)


def _remarks(request: Request, typed: str) -> Iterator[str]:
    """What the sender must know of how their words were taken."""
    if unused := request.text.strip(" .,!?"):
        unused = shorten(hide_secrets(unused), 200)
        yield f"Pawl did not understand “{unused}”, and ignored it. Usage: {request.command.usage}"
    if holds_secret(typed):
        yield f"{SECRET_HIDDEN} Your own message still shows it in Teams."
