"""What a button is. Its data names a record, a revision and a choice; the server looks up the rest."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from cards.elements import Json
from domain.people import Person
from domain.record import Record
from domain.text import typed_text
from handlers.services import Services

Typed = Annotated[str, BeforeValidator(lambda value: typed_text(str(value or "")))]
"""What a person typed into an input, which a client may send as null or leave out."""


class Target(BaseModel):
    record: str = Field(pattern=r"^[\w.-]{1,80}$")
    revision: int = 0


@dataclass(frozen=True)
class Click:
    person: Person
    data: dict[str, Any]


@dataclass(frozen=True)
class View:
    """A card for the clicker alone. It is a new message, since a click's reply may replace a card for all."""

    name: str
    card: Json
    in_place: bool = False
    """Set when this one may replace the card that was clicked, for all who can see that."""


@dataclass(frozen=True)
class Button:
    verb: str
    press: Callable[[Services, Click], Awaitable[Record | View]]
    """Returns what the clicker sees next, or raises Refused, which only they see."""
