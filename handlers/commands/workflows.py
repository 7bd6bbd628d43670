"""Commands about autonomy. None of them promotes."""

from cards.autonomy import autonomy_card
from cards.elements import Json
from cards.links import with_console
from cards.notice import notice_card
from domain.errors import Refused
from domain.ratchet import percent
from domain.workflow import ALL
from handlers.commands.command import Request
from handlers.commands.switches import held, take_switch
from handlers.services import Services

LISTED = 20


async def autonomy(pawl: Services, request: Request) -> Json:
    asked = take_switch(pawl, request) if request.text else ALL
    names = pawl.switches.names[:LISTED] if asked == ALL else [asked]
    names = [ALL, *names] if await pawl.switches.is_on(None) else names
    agents = pawl.runs.autonomy.agents
    ratchets = {name: one.settings.ratchet for name, one in agents.items() if one.auditor}
    runbooks = pawl.mitigations.runbooks.named
    standings = [
        (await pawl.runs.autonomy.standing(name), ratchets.get(name))
        for name in names
        if name not in runbooks
    ]
    ladders = [
        (
            await pawl.switches.read(name),
            await pawl.mitigations.autonomy.ladders(name),
            one.autonomy.after_runs if one.autonomy else None,
        )
        for name, one in runbooks.items()
        if name in names
    ]
    return with_console(
        autonomy_card(standings, await held(pawl, asked), ladders), pawl.links.console("autonomy")
    )


async def demote(pawl: Services, request: Request) -> Json:
    name = take_switch(pawl, request)
    if name in pawl.mitigations.runbooks.named:
        await pawl.mitigations.autonomy.demote(name, request.person, request.rest())
        return notice_card(f"{name} asks first everywhere, until it earns autonomy again.")
    if name not in pawl.runs.autonomy.agents:
        raise Refused(f"{name} has no ratchet to demote. /kill {name} stops it.")
    step = await pawl.runs.autonomy.demote(name, request.person, request.rest())
    return notice_card(f"{name} is gated: every run is audited. The rate was {percent(step.rate_before)}.")
