"""The parts of a Bot Framework activity that Pawl reads."""

from typing import Any

from pydantic import AliasPath, BaseModel, Field

from domain.base import shorten
from domain.errors import Refused
from domain.people import LONGEST_NAME, Person


class Account(BaseModel):
    id: str = ""
    name: str | None = None
    object_id: str | None = Field(None, alias="aadObjectId")
    targeted: bool | None = Field(None, alias="isTargeted")


class Entity(BaseModel):
    type: str = ""
    text: str | None = None
    mentioned: Account | None = None


class Activity(BaseModel):
    type: str
    id: str | None = None
    name: str | None = None
    action: str | None = None
    channel_id: str = Field(alias="channelId")
    service_url: str = Field(alias="serviceUrl")
    tenant: str = Field("", validation_alias=AliasPath("channelData", "tenant", "id"))
    conversation: str = Field(validation_alias=AliasPath("conversation", "id"))
    conversation_type: str | None = Field(
        None, validation_alias=AliasPath("conversation", "conversationType")
    )
    selected_channel: str | None = Field(
        None, validation_alias=AliasPath("channelData", "settings", "selectedChannel", "id")
    )
    event: str | None = Field(None, validation_alias=AliasPath("channelData", "eventType"))
    event_channel: str | None = Field(None, validation_alias=AliasPath("channelData", "channel", "id"))
    group: str | None = Field(None, validation_alias=AliasPath("channelData", "team", "aadGroupId"))
    members_removed: list[Account] | None = Field(None, alias="membersRemoved")
    sender: Account = Field(Account(), alias="from")
    recipient: Account = Account()
    text: str | None = None
    entities: list[Entity] | None = None
    value: Any = None

    @property
    def channel(self) -> str | None:
        """The team channel that this happened in; None in a chat."""
        if self.selected_channel or self.conversation_type == "channel":
            return self.selected_channel or self.conversation.partition(";")[0]
        return None

    @property
    def person(self) -> Person:
        if not self.sender.object_id:
            raise Refused("Pawl needs your Entra identity, and Teams did not send one.")
        return Person(
            id=self.sender.object_id.lower(), name=shorten(self.sender.name or "Someone", LONGEST_NAME)
        )
