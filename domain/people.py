"""People, and the ways in which a text can name one."""

import re

from domain.base import Value

COMMANDER = "commander"
LONGEST_NAME = 80

_ADDRESS = re.compile(r"(?:mailto:)?([^\s<>()\[\],;:@]+)@[\w.-]+", re.IGNORECASE)


class Person(Value):
    id: str
    """The Entra object id, in lower case. Authority rests on this and never on the name."""
    name: str

    @property
    def in_teams(self) -> bool:
        """False for someone who acted through an API token or a pager, and so cannot be mentioned."""
        return not self.id.startswith(("token:", "pagerduty:"))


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
