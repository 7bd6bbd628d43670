"""People, and the roles that the settings give them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from domain.base import Value

COMMANDER = "commander"
LONGEST_NAME = 80

_ADDRESS = re.compile(r"(?:mailto:)?([^\s<>()\[\],;:@]+)@[\w.-]+", re.IGNORECASE)


class Person(Value):
    id: str
    """The Entra object id, in lower case. Authority rests on this and never on the name."""
    name: str


def bare(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def has_id(text: str, person: Person) -> bool:
    """Whether the text is the person's object id, or holds it, as `8:orgid:ID` does."""
    return bare(text) == bare(person.id) or bool(re.search(rf"(?i)\b{re.escape(person.id)}\b", text))


def refers_to(text: str | None, person: Person) -> bool:
    """Whether a caller's text means this person: by id, by name, by address, or as `Name <address>`.

    A name proves nothing, so use this only to take a vote away, and never to grant authority.
    """
    if not text:
        return False
    names = [
        text,
        re.sub(r"</?at>", "", _ADDRESS.sub("", text)),
        text.partition("<")[0],
        text.partition("@")[0],
    ]
    return has_id(text, person) or bare(person.name) in filter(
        None, map(bare, names + _ADDRESS.findall(text))
    )


class Roles:
    def __init__(self, members: Mapping[str, Sequence[Person]], by_id_alone: Iterable[str] = ()) -> None:
        """The members in `by_id_alone` have a stand-in name until `learn` is given their own."""
        self._members = members
        self._by_id_alone = frozenset(by_id_alone)
        self._learnt: dict[str, str] = {}
        self._ids = {member.id for people in members.values() for member in people}
        self.teams_ids: dict[str, str] = {}
        """Members' `29:` ids by object id, as far as Teams has given them."""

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

    def is_new_teams_id(self, person: Person, teams_id: str) -> bool:
        return bool(teams_id) and person.id in self._ids and self.teams_ids.get(person.id) != teams_id

    def refers_to(self, text: str | None, person: Person) -> bool:
        """As the function `refers_to`, and by the person's `29:` id too."""
        return refers_to(text, person) or self._has_teams_id(text or "", person)

    def with_id(self, text: str | None) -> Person | None:
        """The member whose object id or `29:` id this is."""
        members = (member for role in self._members for member in self.members(role))
        return next(
            (one for one in members if text and (has_id(text, one) or self._has_teams_id(text, one))), None
        )

    def _has_teams_id(self, text: str, person: Person) -> bool:
        return self.teams_ids.get(person.id) in re.findall(r"29:[\w-]+", text)

    def unnamed(self) -> list[str]:
        return sorted(self._by_id_alone - self._learnt.keys())

    def learn(self, names: Mapping[str, str]) -> None:
        self._learnt.update({id: name for id, name in names.items() if id in self._by_id_alone})

    def holds(self, person: Person, role: str) -> bool:
        return any(member.id == person.id for member in self._members.get(role, ()))
