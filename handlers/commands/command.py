"""What a command is, and what it is given."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from cards.elements import Json
from domain.errors import Refused
from domain.people import Person
from domain.text import typed_text
from handlers.commands.sentences import IDS
from handlers.commands.words import split_word, unquote
from handlers.services import Services
from handlers.teams.outbox import Address


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    help: str
    example: str
    run: Callable[[Services, "Request"], Awaitable[Json | None]]
    """Returns the card to answer with, or None if a job will answer. May raise Refused."""
    role: str | None = None
    in_menu: bool = False
    """Teams' menu holds twelve."""
    slashless: str | None = IDS
    """What may follow the name when the slash is left out. None for a command that changes nothing."""
    free_text: bool = False
    """Whether free text follows the id, so that a number may be the start of that text."""
    by_route: bool = False
    """Whether the people whom a route calls may use it on that route, without `role`."""
    stops: bool = False
    """It only stops something, so an Entra group's last known members may use it while Graph is down."""

    @property
    def who(self) -> str | None:
        return f"{self.role}, or the route's people" if self.by_route else self.role

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.arguments}".strip()

    @property
    def takes_id(self) -> bool:
        return self.arguments.lstrip("[").casefold().startswith("id")

    @property
    def needs_more_than_id(self) -> bool:
        return not self.arguments.endswith("]")


@dataclass
class Request:
    """A command as one person sent it.

    Reading an argument takes it off `text`. The answer says that whatever is left was not used.
    """

    command: Command
    person: Person
    text: str
    mentioned: list[Person]
    address: Address
    key: str
    """The same when Teams sends the message again."""
    private: bool = False
    """Whether only the sender will see the answer."""
    teams_id: str = ""
    """The sender's `29:` id."""

    def keep_within(self, channels: Collection[str | None]) -> None:
        """Has the answer go to the sender alone, unless the command was sent in one of these channels."""
        if not self.private and self.address.conversation.partition(";")[0] not in channels:
            self.address.only_to, self.private = self.teams_id, True

    @property
    def is_one_word(self) -> bool:
        return len(self.text.split()) == 1

    def peek(self) -> str:
        return split_word(self.text)[0]

    def word(self, needed: str | None = None) -> str:
        """The next word or quoted phrase. With `needed`, says what is missing if there is none."""
        word, self.text = split_word(self.text)
        if needed and not word:
            raise self.lacks(needed)
        return word

    def rest(self, needed: str | None = None) -> str:
        """Everything that is left, as typed, but with secrets hidden."""
        rest, self.text = typed_text(unquote(self.text)), ""
        if needed and not rest:
            raise self.lacks(needed)
        return rest

    def lacks(self, what: str) -> Refused:
        command = self.command
        return Refused(
            f"/{command.name} needs {what}. Usage: {command.usage}. For example: {command.example}"
        )
