"""Sends an authenticated activity to whatever handles it."""

from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from cards.elements import CARD_TYPE, Json
from cards.notice import notice_card, with_remarks
from domain.base import describe
from domain.errors import Refused
from domain.record import Record
from domain.redaction import hide_secrets
from domain.text import SECRET_HIDDEN
from handlers.buttons.button import Click, View
from handlers.buttons.pressing import has_typed_a_secret, press
from handlers.commands.run import run_command
from handlers.services import Services
from handlers.teams.activity import Activity
from handlers.teams.membership import follow_membership, learn_sender
from handlers.teams.outbox import address_of, already_answered, answer, message_key
from handlers.views import card_of

MESSAGE_TYPE = "application/vnd.microsoft.activity.message"
ERROR_TYPE = "application/vnd.microsoft.error"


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
    return await press(pawl, verb, Click(activity.person, data), activity.channel)


async def _tell_of_secret(pawl: Services, activity: Activity, data: dict[str, Any]) -> bool:
    """Says so in private if an input held a secret. The card's next edit would wipe a line on the card."""
    if not has_typed_a_secret(data):
        return False
    await _send_privately(pawl, activity, notice_card(SECRET_HIDDEN))
    return True


async def _send_privately(pawl: Services, activity: Activity, card: Json) -> None:
    await answer(pawl.records, message_key(activity), address_of(activity, private=True), card)


def _error(status: int, code: str, text: str) -> Json:
    return {"statusCode": status, "type": ERROR_TYPE, "value": {"code": code, "message": text}}
