"""Commands that stop and resume work, and drop what is held."""

from cards.action import held_section
from cards.elements import Json, card, line
from domain.action_words import detail
from domain.errors import Refused
from domain.run import Run
from handlers.commands.command import Request
from handlers.ids import ACTING, find_by_id
from handlers.services import Services
from pipelines.switches import ALL


def take_switch(pawl: Services, request: Request) -> str:
    return pawl.switches.named(request.word("a workflow").rstrip(":,"))


async def held(pawl: Services, name: str) -> list[Json | None]:
    stuck = await pawl.oversight.stuck(None if name == ALL else name)
    return held_section([(one.id, one.title, one.progress) for one in stuck])


async def kill(pawl: Services, request: Request) -> Json:
    name = take_switch(pawl, request)
    # Stopping matters more than the paperwork, so a missing reason does not hold it up.
    changed = await pawl.switches.turn(name, True, request.person, request.rest() or "No reason given.")
    state, what = "is on" if changed else "was already on", "at all" if name == ALL else "of it"
    said = f"The kill switch of {name} {state}. Nothing {what} executes until /resume {name}."
    return card([line(said), *await held(pawl, name)])


async def resume(pawl: Services, request: Request) -> Json:
    name = take_switch(pawl, request)
    was_held = await held(pawl, name)
    changed = await pawl.switches.turn(name, False, request.person, request.rest())
    others = pawl.switches.names if name == ALL else [ALL]
    still = [other for other in others if (await pawl.switches.read(other)).kill_switch]
    said = f"The kill switch of {name} {'is off' if changed else 'was not on'}."
    if still:
        said += f" Still on: {', '.join(still)}."
    if changed and ALL not in still:
        said += " Held work carries on. What is past its time goes to people again."
    return card([line(said), *was_held])


async def cancel(pawl: Services, request: Request) -> Json:
    typed = request.word("the id of an approval, run, risk or incident")
    if typed.isalpha() and request.peek().rstrip(".,:;").isdecimal():
        typed += request.word()
    record = await find_by_id(pawl.records, typed, ACTING)
    cancelled = await pawl.oversight.cancel(record, request.person, request.rest() or "No reason given.")
    if not cancelled:
        raise Refused(f"{record.id} has nothing pending or held. /status {record.id} shows how it ended.")
    about = f" and {record.approval}" if isinstance(record, Run) and record.approval else ""
    return card([line(f"{record.id}{about}: {detail(progress)}") for progress in cancelled])
