"""Who and what exists in the stand-in's one tenant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

APP_ID = "0a3c5e70-9b1d-4f2a-8c46-d1e0b7a95f01"
TENANT_ID = "7e5d3b19-2c4a-4e68-9f80-a6b1c2d3e4f5"
TEAM_ID = "19:operations@thread.tacv2"
GROUP_ID = "5b1f7c2e-8d34-4a96-b0e7-3c9a6d2f4e18"
CHANNEL_ID = "19:incidents@thread.tacv2"
STAKEHOLDERS_ID = "19:stakeholders@thread.tacv2"
BOT_ID = f"28:{APP_ID}"
BOT_NAME = "Pawl"


@dataclass(frozen=True)
class User:
    key: str
    name: str
    object_id: str
    roles_text: str
    roles: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"29:{self.key}"

    @property
    def chat_id(self) -> str:
        """The conversation id of this user's personal chat with the bot."""
        return f"a:{self.key}"

    @property
    def account(self) -> dict[str, str]:
        return {"id": self.id, "name": self.name, "aadObjectId": self.object_id}


USERS = {
    user.key: user
    for user in (
        User("commander", "Commander", "c0000000-0000-4000-8000-000000000001", "Incident commander"),
        User("approver-1", "Approver 1", "a0000000-0000-4000-8000-000000000002", "Approver, Duty Manager"),
        User("approver-2", "Approver 2", "a0000000-0000-4000-8000-000000000003", "Approver, Duty Manager"),
        User("member", "Member", "e0000000-0000-4000-8000-000000000004", "No special role"),
    )
}
SECOND_TIER = User(
    "second-tier", "Second tier", "c0000000-0000-4000-8000-000000000005", "On call, second tier"
)


def channel_name(id: str) -> str:
    name = id.removeprefix("19:").partition("@")[0]
    return name[:1].upper() + name[1:]


def is_chat(conversation: str) -> bool:
    return conversation.startswith("a:")


class Tenant:
    """The people, and the channels by id with their names. The first of each is the page's default."""

    def __init__(self, users: Iterable[User], channels: Mapping[str, str]) -> None:
        self.users = {user.key: user for user in users}
        self.channels = channels
        self.home = next(iter(channels))

    def user(self, who: User | str) -> User:
        """Takes a key, an object id, a name, or a role, which stands for its first member."""
        if isinstance(who, User):
            return who
        holder = next((user for user in self.users.values() if who in user.roles), None)
        if found := self.users.get(who) or self.with_id(who.lower()) or self.called(who) or holder:
            return found
        raise KeyError(who)

    def with_id(self, id: object) -> User | None:
        """Teams takes either its own `29:` id or the Entra object id."""
        return next((user for user in self.users.values() if id in (user.id, user.object_id)), None)

    def called(self, name: str) -> User | None:
        name = name.lower()
        return next((user for user in self.users.values() if name in (user.key, user.name.lower())), None)

    def chat_owner(self, conversation: str) -> User | None:
        return next((user for user in self.users.values() if user.chat_id == conversation), None)


SAMPLE_TENANT = Tenant(USERS.values(), {CHANNEL_ID: channel_name(CHANNEL_ID)})
DEMO_TENANT = Tenant(
    [*USERS.values(), SECOND_TIER], {id: channel_name(id) for id in (CHANNEL_ID, STAKEHOLDERS_ID)}
)
