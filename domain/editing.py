"""Which of an action's arguments an approver may change, and to what."""

import re
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from domain.base import Value, shorten
from domain.people import Person
from domain.text import MAX_TYPED, as_text, holds_secret

TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "boolean": (bool,),
}
_NUMBERS = {"integer": r"[-+]?[0-9]{1,18}", "number": r"[-+]?(?:[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})"}


class Editable(Value):
    type: Literal["integer", "number", "string", "boolean"]
    minimum: int | float | None = None
    maximum: int | float | None = None
    max_length: int = Field(500, ge=1, le=MAX_TYPED)
    choices: list[JsonValue] | None = Field(None, min_length=1, max_length=50)

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.type not in _NUMBERS and (self.minimum, self.maximum) != (None, None):
            raise ValueError("only a number has a minimum or a maximum")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("minimum must not exceed maximum")
        if not all(map(self.has_type, self.choices or ())):
            raise ValueError(f"each choice must be of the type {self.type}")
        return self

    def has_type(self, value: JsonValue) -> bool:
        return type(value) in TYPES[self.type]

    @property
    def options(self) -> dict[str, JsonValue]:
        """By the text that shows each. Empty if the value is typed."""
        values: list[JsonValue] = self.choices or ([True, False] if self.type == "boolean" else [])
        return {as_text(one): one for one in values}

    @property
    def rule(self) -> str:
        """What it takes. Only choices bring in words that are not Pawl's own."""
        if self.options:
            return "one of " + shorten(", ".join(self.options), 200)
        if self.type == "string":
            return f"up to {self.max_length:,} characters"
        least, most = self.minimum, self.maximum
        bounds = f" from {least}" if least is not None else ""
        bounds += f" {'to' if bounds else 'up to'} {most}" if most is not None else ""
        return ("a whole number" if self.type == "integer" else "a number") + bounds

    def read(self, typed: str) -> JsonValue:
        """Raises ValueError, whose text follows the argument's name."""
        text = typed.strip()
        if self.options:
            if (chosen := typed if typed in self.options else text) in self.options:
                return self.options[chosen]
        elif self.type == "string":
            if holds_secret(text):
                raise ValueError("looks as if it holds a secret, which a card must not show")
            if not "".join(text.split()).replace("\u200d", "").isprintable():
                raise ValueError("holds a character that cannot be seen")
            if 0 < len(text) <= self.max_length:
                return text
        elif re.fullmatch(_NUMBERS[self.type], text := text.replace("\u2212", "-")):
            number = float(text) if "." in text else int(text)
            if (self.minimum is None or number >= self.minimum) and (
                self.maximum is None or number <= self.maximum
            ):
                return number
        elif "," in text:
            raise ValueError("has a comma, which could mark thousands or decimals: write 1500, or 1.5")
        raise ValueError(f"must be {self.rule}" + ", and not empty" * (not text))


class Edit(Value):
    by: Person
    at: datetime
    before: dict[str, JsonValue]
    after: dict[str, JsonValue]
    """Only the arguments that changed."""
