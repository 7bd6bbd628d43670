"""People, and the roles that the settings give them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from domain.base import Value

COMMANDER = "commander"
LONGEST_NAME = 80


class Person(Value):
    id: str
    """The Entra object id, in lower case. Authority rests on this and never on the name."""
    name: str


def bare(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


class Roles:
    def __init__(self, members: Mapping[str, Sequence[Person]], by_id_alone: Iterable[str] = ()) -> None:
        """The members in `by_id_alone` have a stand-in name until `learn` is given their own."""
        self._members = members
        self._by_id_alone = frozenset(by_id_alone)
        self._learnt: dict[str, str] = {}

    def __contains__(self, role: str) -> bool:
        return role in self._members

    def members(self, role: str) -> list[Person]:
        return [self.named(member) for member in self._members.get(role, ())]

    def called(self, name: str) -> list[Person]:
        """For a name that was typed rather than picked. Never use it to grant authority."""
        everyone = {member.id: member for role in self._members for member in self.members(role)}
        return [member for member in everyone.values() if bare(member.name) == bare(name)]

    def named(self, person: Person) -> Person:
        """The person under the name that Teams has given, if it has."""
        name = self._learnt.get(person.id)
        return person.model_copy(update={"name": name}) if name else person

    def is_news(self, person: Person) -> bool:
        """Whether this is a name to learn."""
        return person.id in self._by_id_alone and self._learnt.get(person.id) != person.name

    def unnamed(self) -> list[str]:
        return sorted(self._by_id_alone - self._learnt.keys())

    def learn(self, names: Mapping[str, str]) -> None:
        self._learnt.update({id: name for id, name in names.items() if id in self._by_id_alone})

    def holds(self, person: Person, role: str) -> bool:
        return any(member.id == person.id for member in self._members.get(role, ()))
