"""Commands that stop and resume work, and drop what is held."""

from cards.action import held_section
from cards.elements import Json, card, line
from cards.links import linked
from domain.action_words import detail
from domain.approval import Approval
from domain.incident import Incident
from domain.people import COMMANDER
from domain.record import Record
from domain.references import kind_of, take_id
from domain.run import Run
from domain.workflow import ALL
from handlers.commands.admission import admit, refusal
from handlers.commands.command import Request
from handlers.services import Services
from handlers.views import find


def take_switch(pawl: Services, request: Request) -> str:
    return pawl.switches.named(request.word("a workflow").rstrip(":,"))


async def held(pawl: Services, name: str, released: bool = False) -> list[Json | None]:
    stuck = await pawl.oversight.stuck(None if name == ALL else name)
    section = held_section([(one.id, one.title, one.progress) for one in stuck], released)
    opens_a_copy = dict.fromkeys(one.id for one in stuck)
    return [part and linked(part, opens_a_copy) for part in section]


async def kill(pawl: Services, request: Request) -> Json:
    name = take_switch(pawl, request)
    # Stopping matters more than the paperwork, so a missing reason does not hold it up.
    changed = await pawl.switches.turn(name, True, request.person, request.rest() or "No reason given.")
    state, what = "is on" if changed else "was already on", "at all" if name == ALL else "of it"
    said = (
        f"{_switch(name)} {state}. Nothing {what} executes until /resume {name}, "
        "but a call that has just begun cannot be recalled, and is not listed until it fails."
    )
    return card([line(said), *await held(pawl, name)])


async def resume(pawl: Services, request: Request) -> Json:
    name = take_switch(pawl, request)
    still = await pawl.switches.still_on(name)
    was_held = await held(pawl, name, released=not still)
    changed = await pawl.switches.turn(name, False, request.person, request.rest())
    said = f"{_switch(name)} {'is off' if changed else 'was not on'}."
    if still:
        said += f" Still on: {', '.join(still)}."
    if changed and ALL not in still:
        said += " Held work carries on. What is past its time goes to people again."
    return card([line(said), *was_held])


def _switch(name: str) -> str:
    return "The kill switch for everything" if name == ALL else f"The kill switch of {name}"


async def cancel(pawl: Services, request: Request) -> Json:
    """Takes every id that stands before the reason."""
    records: list[Record] = []
    while (taken := take_id(request.text.removeprefix("and "), leading=True))[0]:
        records.append(await find(pawl, taken[0]))
        request.text = taken[1]
    if not records:
        raise request.lacks("the whole id of an approval, run, risk or incident")
    for record in records:
        await _require_charge(pawl, request, record)
    reason, lines = request.rest() or "No reason given.", []
    for record in records:
        about = f" and {record.approval}" if isinstance(record, Run) and record.approval else ""
        cancelled = await pawl.oversight.cancel(record, request.person, reason)
        lines += [f"{record.id}{about}: {detail(progress)}" for progress in cancelled] or [
            f"{record.id} has nothing pending or held. /status {record.id} shows how it ended."
        ]
    return card(list(map(line, lines)))


async def _require_charge(pawl: Services, request: Request, record: Record) -> None:
    """A route's people may cancel the actions of its incidents, and nothing of an agent's."""
    if isinstance(record, Approval) and record.subject and kind_of(record.subject) is Incident:
        record = await pawl.records.get(Incident, record.subject) or record
    if isinstance(record, Incident):
        await admit(pawl, request, record)
    elif not pawl.roles.is_member(request.person, COMMANDER):
        raise await refusal(pawl, request)
