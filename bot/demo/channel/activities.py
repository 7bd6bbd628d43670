"""Builds activities in the shape that Teams sends to a bot."""

import re

from bot.demo.channel.content import MENTION, Json
from bot.demo.channel.directory import (
    BOT_ID,
    BOT_NAME,
    GROUP_ID,
    TEAM_ID,
    TENANT_ID,
    Tenant,
    is_chat,
)

_WRITTEN_OR_TYPED = re.compile(rf"{MENTION.pattern}|(?<![\w@])@([\w-]+)", re.IGNORECASE)


def bot_account() -> Json:
    return {"id": BOT_ID, "name": BOT_NAME}


def place(conversation: str) -> Json:
    """The fields that say where an activity happened."""
    where: Json = {"id": conversation, "tenantId": TENANT_ID, "conversationType": "personal"}
    data: Json = {"tenant": {"id": TENANT_ID}}
    if not is_chat(conversation):
        channel = conversation.partition(";")[0]
        where |= {"conversationType": "channel", "isGroup": True}
        data |= {
            "teamsChannelId": channel,
            "teamsTeamId": TEAM_ID,
            "channel": {"id": channel},
            "team": {"id": TEAM_ID, "name": "Operations"},
        }
    return {"conversation": where, "channelData": data}


def installation(channel: str, action: str) -> Json:
    fields = place(channel)
    fields["channelData"] |= {"settings": {"selectedChannel": {"id": channel}}, "source": {"name": "message"}}
    if not is_chat(channel):
        fields["channelData"]["team"]["aadGroupId"] = GROUP_ID
    return fields | {"action": action}


def channel_membership(channel: str, member: Json, added: bool = True) -> Json:
    """The `conversationUpdate` of a private or shared channel."""
    fields, change = place(channel), "Added" if added else "Removed"
    fields["channelData"]["eventType"] = f"channelMember{change}"
    return fields | {f"members{change}": [member]}


def speech(text: str, tenant: Tenant, *, mention_bot: bool) -> Json:
    """A person's words, unchanged, with an entity for each mention."""
    entities = [
        _mention(match[0], user.account)
        for match in _WRITTEN_OR_TYPED.finditer(text)
        if (user := tenant.called(match[1] or match[2] or ""))
    ]
    if mention_bot:
        tag = f"<at>{BOT_NAME}</at>"
        text, entities = f"{tag} {text}", [_mention(tag, bot_account()), *entities]
    return {"text": text, "textFormat": "plain", "entities": entities}


def _mention(text: str, account: Json) -> Json:
    return {"type": "mention", "text": text, "mentioned": account}
