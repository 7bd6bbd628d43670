"""Makes the local channel's people and channels from a user's roles and routes."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, count

from bot.demo.channel import CHANNEL_ID, USERS, Tenant, User
from bot.demo.channel.directory import channel_name
from bot.settings import Settings
from domain.people import COMMANDER
from domain.routing import Route

LONGEST_READABLE_ID = 24


def tenant_of(settings: Settings) -> Tenant:
    return Tenant(_users(settings), _channels(settings))


def _users(settings: Settings) -> list[User]:
    """Commanders first, and last someone with no role. An unnamed member is called after their first role."""
    given: dict[str, str] = {}
    stand_in: dict[str, str] = {}
    roles: dict[str, dict[str, None]] = {}
    for role, members in sorted(settings.members().items(), key=lambda each: each[0] != COMMANDER):
        for number, member in enumerate(members, 1):
            id = str(member.id)
            roles.setdefault(id, {})[role] = None
            stand_in.setdefault(id, role.capitalize() + (f" {number}" if len(members) > 1 else ""))
            if member.name and member.name.strip():
                given.setdefault(id, member.name)
    outsider = USERS["member"]
    users: dict[str, User] = {}
    for id, name in (stand_in | given).items():
        key = _free_key(name, users)
        users[key] = User(key, name, id, ", ".join(roles[id]), tuple(roles[id]))
    if outsider.object_id not in roles:
        key = _free_key(outsider.name, users)
        users[key] = User(key, outsider.name, outsider.object_id, outsider.roles_text)
    return list(users.values())


def _free_key(name: str, taken: Collection[str]) -> str:
    stem = re.sub(r"\W+", "-", name.lower()).strip("-") or "user"
    return next(key for key in chain([stem], (f"{stem}-{n}" for n in count(2))) if key not in taken)


def _channels(settings: Settings) -> dict[str, str]:
    """A real id says nothing to a reader, so such a channel is named for what is routed to it."""
    teams = settings.teams
    purposes = {teams.default_channel or CHANNEL_ID: "Default channel"}
    for route in teams.routes:
        if route.channel:
            purposes.setdefault(route.channel, ", ".join(_conditions(route)) or "Everything else")
    for channel in filter(
        None, [teams.stakeholders_channel, *(one.stakeholders_channel for one in teams.routes)]
    ):
        purposes.setdefault(channel, "Stakeholders")
    return {
        id: name if len(name := channel_name(id)) <= LONGEST_READABLE_ID else purpose
        for id, purpose in purposes.items()
    }


def _conditions(route: Route) -> Iterator[str]:
    yield from (pattern for pattern in route.match if pattern != "*")
    for label, patterns in route.labels.items():
        yield f"{label}={patterns if isinstance(patterns, str) else '|'.join(patterns)}"
    yield from (f"Sev{severity}" for severity in route.severities)
