"""Sends an authenticated activity to whatever handles it."""

from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from cards.elements import CARD_TYPE, Json
from cards.notice import notice_card, with_remarks
from domain.base import describe
from domain.errors import Refused
from domain.incident import Incident
from domain.record import Record
from domain.redaction import hide_secrets
from domain.references import kind_of
from domain.text import SECRET_HIDDEN, holds_secret
from handlers.buttons.button import Click, View
from handlers.commands.admission import is_private
from handlers.commands.run import run_command
from handlers.registry import BUTTONS
from handlers.services import Services
from handlers.teams.activity import Activity
from handlers.teams.membership import follow_membership, learn_sender
from handlers.teams.outbox import address_of, already_answered, answer, message_key
from handlers.views import card_of

MESSAGE_TYPE = "application/vnd.microsoft.activity.message"
ERROR_TYPE = "application/vnd.microsoft.error"

_BUTTONS = {button.verb: button for button in BUTTONS}


class Execute(BaseModel):
    verb: str = Field(validation_alias=AliasPath("action", "verb"))
    data: dict[str, Any] = Field(validation_alias=AliasPath("action", "data"))


async def dispatch(pawl: Services, activity: Activity) -> Json | None:
    """Returns the body of the reply, which only an invoke has."""
    await pawl.on_call.roster.load()
    await learn_sender(pawl, activity)
    if activity.type == "invoke":
        return await _invoke(pawl, activity)
    if activity.type != "message":
        await follow_membership(pawl, activity)
    elif not await already_answered(pawl.records, message_key(activity)):
        await _message(pawl, activity)
    return None


async def _invoke(pawl: Services, activity: Activity) -> Json:
    if activity.name != "adaptiveCard/action":
        return _error(501, "NotImplemented", "Pawl handles only card actions.")
    try:
        execute = Execute.model_validate(activity.value)
        shown = await _press(pawl, activity, execute.verb, execute.data)
    except Refused as refusal:
        return {"statusCode": 200, "type": MESSAGE_TYPE, "value": str(refusal)}
    except ValidationError as error:
        return _error(400, "BadRequest", "; ".join(describe(error)))
    if isinstance(shown, View) and not shown.in_place:
        await _send_privately(pawl, activity, shown.card)
        return {
            "statusCode": 200,
            "type": MESSAGE_TYPE,
            "value": f"{shown.name} follows in a message to you.",
        }
    card = shown.card if isinstance(shown, View) else await card_of(pawl, shown)
    told = await _tell_of_secret(pawl, activity, execute.data)
    return {
        "statusCode": 200,
        "type": CARD_TYPE,
        "value": with_remarks(card, [SECRET_HIDDEN] if told else []),
    }


async def _message(pawl: Services, activity: Activity) -> None:
    if activity.channel:
        await pawl.channels.heard_from(activity.channel, activity.service_url, group=activity.group)
    # A client without Action.Execute sends the button's Action.Submit fallback as a message.
    submitted = activity.value if isinstance(activity.value, dict) and "verb" in activity.value else None
    address = address_of(activity, private=bool(submitted))
    try:
        if submitted:
            if isinstance(shown := await _press(pawl, activity, str(submitted["verb"]), submitted), View):
                await _send_privately(pawl, activity, shown.card)
            await _tell_of_secret(pawl, activity, submitted)
            return
        card = await run_command(pawl, activity, address)
    except Refused as refusal:
        card = notice_card(hide_secrets(str(refusal)))
    except ValidationError as error:
        card = notice_card("; ".join(describe(error)))
    if card:
        await answer(pawl.records, message_key(activity), address, card)


async def _press(pawl: Services, activity: Activity, verb: str, data: dict[str, Any]) -> Record | View:
    if verb not in _BUTTONS:
        raise Refused("Pawl does not know this button. The card may be from another release.")
    await _require_sight(pawl, activity, data.get("record"))
    return await _BUTTONS[verb].press(pawl, Click(activity.person, data))


async def _require_sight(pawl: Services, activity: Activity, record_id: object) -> None:
    """A click is answered with the record's card. In a private route's own channel, all see that anyway."""
    if not (pawl.access.hides_anything and isinstance(record_id, str) and kind_of(record_id) is Incident):
        return
    incident = await pawl.records.get(Incident, record_id[:80])
    if incident is None or pawl.access.sees(activity.person, incident):
        return
    if activity.channel not in [route.channel for route in pawl.access.private_routes(incident)]:
        raise is_private(incident.id)


async def _tell_of_secret(pawl: Services, activity: Activity, data: dict[str, Any]) -> bool:
    """Says so in private if an input held a secret. The card's next edit would wipe a line on the card."""
    typed = (value for name, value in data.items() if name not in ("record", "verb"))
    if not any(isinstance(value, str) and holds_secret(value) for value in typed):
        return False
    await _send_privately(pawl, activity, notice_card(SECRET_HIDDEN))
    return True


async def _send_privately(pawl: Services, activity: Activity, card: Json) -> None:
    await answer(pawl.records, message_key(activity), address_of(activity, private=True), card)


def _error(status: int, code: str, text: str) -> Json:
    return {"statusCode": status, "type": ERROR_TYPE, "value": {"code": code, "message": text}}
