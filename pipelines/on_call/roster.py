"""Keeps this replica's roles in step with the stored covers, calendars and Entra groups."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

from domain.record import Record
from domain.roles import Group, Roles
from domain.rotation import Rota
from store.contract import Unavailable
from store.records import Records

FOLLOW_SECONDS = 30


class GroupCopy(Record):
    """An Entra group's members, as last read. Its id is the group's."""

    kind = "entra-group"
    members: list[str] = []
    read_at: datetime | None = None
    error: str = ""
    check_at: datetime | None = None


class Roster:
    def __init__(
        self, records: Records, roles: Roles, groups: dict[str, str], trusted_for: timedelta
    ) -> None:
        """`groups` holds each group's id, by its role."""
        self.roles = roles
        self.groups = groups
        self.trusted_for = trusted_for
        self._records = records
        self._versions: dict[str, str] = {}

    async def load(self, only: Collection[str] | None = None) -> None:
        """Reads one row for each rotation and group, or for those among these roles."""
        if names := [one for one in (*self.roles.rotations, *self.groups) if only is None or one in only]:
            await asyncio.gather(*map(self._load, names))

    async def keep_loading(self) -> None:
        """For the mentions that are made without a `load` of their own."""
        while self.roles.rotations or self.groups:
            await asyncio.sleep(FOLLOW_SECONDS)
            with suppress(Unavailable):
                await self.load()

    async def _load(self, role: str) -> None:
        group = self.groups.get(role)
        row = await (self._records.row(GroupCopy, group) if group else self._records.row(Rota, role))
        if row is None or self._versions.get(role) == row.version:
            return
        self._versions[role] = row.version
        if group:
            copy = GroupCopy.model_validate_json(row.value)
            until = copy.read_at + self.trusted_for if copy.read_at else None
            self.roles.follow_group(role, Group(copy.members, until))
        else:
            self.roles.rotations[role].follow(Rota.model_validate_json(row.value))
