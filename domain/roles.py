"""Who holds which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from domain.clock import Clock, system_clock
from domain.people import Person, bare, has_id, refers_to
from domain.rotation import Rotation


class Group(NamedTuple):
    """The members of an Entra group, as last read."""

    ids: Sequence[str] = ()
    trusted_until: datetime | None = None


class Roles:
    """A role is a list of people, an Entra group, or both. Whoever is on call holds a rotation's."""

    def __init__(
        self,
        members: Mapping[str, Sequence[Person]],
        by_id_alone: Iterable[str] = (),
        groups: Iterable[str] = (),
        rotations: Mapping[str, Rotation] | None = None,
        clock: Clock = system_clock,
    ) -> None:
        """The members in `by_id_alone` have a stand-in name until `learn` is given their own."""
        self._members = members
        self.rotations = rotations or {}
        self._groups = dict.fromkeys(groups, Group())
        self._in_groups: dict[str, list[Person]] = {}
        self._clock = clock
        in_rotations = [person for one in self.rotations.values() for person in one.people]
        self._listed = {one.id: one for people in (*members.values(), in_rotations) for one in people}
        self._known = dict(self._listed)
        self._by_id_alone = set(by_id_alone)
        self._learnt: dict[str, str] = {}
        self.teams_ids: dict[str, str] = {}
        """Members' `29:` ids by object id, as far as Teams has given them."""

    def __contains__(self, role: str) -> bool:
        return role in self._members or role in self._groups or role in self.rotations

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.rotations, *self._members, *self._groups]))

    def follow_group(self, role: str, group: Group) -> None:
        self._groups[role] = group
        self._in_groups[role] = [
            self._listed.get(id) or Person(id=id, name=f"{role} {number}")
            for number, id in enumerate(group.ids, 1)
        ]
        self._known = {one.id: one for people in self._in_groups.values() for one in people} | self._listed
        self._by_id_alone |= set(group.ids) - self._listed.keys()

    def members(self, role: str) -> list[Person]:
        """Whom to call: a group's last known members count, however long ago that was."""
        return [self.named(member) for member in self._last_known(role)]

    def _last_known(self, role: str) -> Sequence[Person]:
        if role in self.rotations:
            return self.rotations[role].on_call(self._clock())
        listed = self._members.get(role, ())
        ids = {one.id for one in listed}
        return [*listed, *(one for one in self._in_groups.get(role, ()) if one.id not in ids)]

    def most_members(self, role: str) -> float:
        """How many people the settings can give the role at once."""
        if role in self._groups:
            return float("inf")
        return 1 if role in self.rotations else len(self._members.get(role, ()))

    def belongs(self, person: Person, role: str) -> bool:
        """Whether they are in the role as last known, or take turns in the rotation."""
        waiting = self.rotations[role].people if role in self.rotations else ()
        return any(one.id == person.id for one in (*self._last_known(role), *waiting))

    def is_member(self, person: Person, role: str) -> bool:
        """As last known. Enough to deal with an incident or to stop something, and not to execute."""
        return any(one.id == person.id for one in self._last_known(role))

    def holds(self, person: Person, role: str) -> bool:
        """A group counts only while what was read of it is recent."""
        if self.is_stale(role):
            return any(one.id == person.id for one in self._members.get(role, ()))
        return self.is_member(person, role)

    def is_stale(self, role: str) -> bool:
        group = self._groups.get(role)
        return group is not None and (group.trusted_until is None or group.trusted_until < self._clock())

    def doubt(self, *roles: str) -> str:
        """What to add to a refusal, if it may come from Graph being down. It starts with a space."""
        stale = [role for role in roles if self.is_stale(role)]
        return f" Pawl cannot check the Entra group of {stale[0]} now, as Graph fails." if stale else ""

    def called(self, name: str) -> list[Person]:
        """For a name that was typed rather than picked. Never use it to grant authority."""
        return [member for member in map(self.named, self._known.values()) if bare(member.name) == bare(name)]

    def named(self, person: Person) -> Person:
        """The person under the name that Teams has given, if it has."""
        name = self._learnt.get(person.id)
        return person.model_copy(update={"name": name}) if name else person

    def is_news(self, person: Person) -> bool:
        """Whether this is a name to learn."""
        return person.id in self._by_id_alone and self._learnt.get(person.id) != person.name

    def is_new_teams_id(self, person: Person, teams_id: str) -> bool:
        return bool(teams_id) and person.id in self._known and self.teams_ids.get(person.id) != teams_id

    def refers_to(self, text: str | None, person: Person) -> bool:
        """As the function `refers_to`, and by the person's `29:` id too."""
        return refers_to(text, person) or self._has_teams_id(text or "", person)

    def with_id(self, text: str | None) -> Person | None:
        """The member whose object id or `29:` id this is."""
        members = map(self.named, self._known.values())
        return next(
            (one for one in members if text and (has_id(text, one) or self._has_teams_id(text, one))), None
        )

    def _has_teams_id(self, text: str, person: Person) -> bool:
        return self.teams_ids.get(person.id) in re.findall(r"29:[\w-]+", text)

    def unnamed(self) -> list[str]:
        return sorted((self._by_id_alone & self._known.keys()) - self._learnt.keys())

    def learn(self, names: Mapping[str, str]) -> None:
        self._learnt.update({id: name for id, name in names.items() if id in self._by_id_alone})
