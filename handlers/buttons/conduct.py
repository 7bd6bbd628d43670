"""The Acknowledge and Resolve buttons."""

from cards.page import page_card
from domain.errors import Refused
from domain.incident import Incident
from domain.people import COMMANDER
from handlers.buttons.button import Button, Click, Target, Typed, View
from handlers.services import Services
from pipelines.incident import conduct
from store.change import Change


class Resolving(Target):
    cause: Typed = ""


class Acknowledging(Target):
    page: str | None = None
    """Set on a personal card, which stays one."""


async def _acknowledge(pawl: Services, click: Click) -> Incident | View:
    sent = Acknowledging.model_validate(click.data)

    async def apply(change: Change[Incident]) -> None:
        await conduct.acknowledge(change, click.person, pawl.incidents.attention)

    incident, _ = await pawl.records.update(Incident, sent.record, apply)
    if page := incident.page(sent.page or ""):
        url = (await pawl.links.to([incident]))[incident.id]
        return View(incident.id, page_card(incident, page, url), in_place=True)
    return incident


async def _resolve(pawl: Services, click: Click) -> Incident:
    sent = Resolving.model_validate(click.data)

    async def apply(change: Change[Incident]) -> str | None:
        if not pawl.access.runs(click.person, change.record):
            change.record.refused += 1
            change.event("refused", f"Tried to resolve without the {COMMANDER} role.", click.person)
            return f"Resolving needs the {COMMANDER} role. The attempt was recorded."
        if sent.revision == change.record.reopenings:
            await conduct.resolve(change, click.person, pawl.incidents.attention, sent.cause)
        elif sent.cause:
            await conduct.add_note(change, click.person, f"Cause: {sent.cause}", f"{click.person.id} {sent}")
            return (
                f"{sent.record} was reopened after that card was drawn, so this did not resolve it. "
                "Your cause is kept as a note."
            )
        return None

    incident, refusal = await pawl.records.update(Incident, sent.record, apply)
    if refusal:
        raise Refused(refusal)
    return incident


BUTTONS = [Button("acknowledge", _acknowledge), Button("resolve", _resolve)]
