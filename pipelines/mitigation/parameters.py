"""A runbook's typed and bounded parameters."""

import re
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from domain.base import Section, shorten
from domain.errors import Refused

_SWITCH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


class Parameter(Section):
    type: Literal["integer", "boolean", "choice"] = Field(description="The kind of value.")
    minimum: int | None = Field(None, description="An integer's least value. An integer needs both bounds.")
    maximum: int | None = Field(None, description="An integer's greatest value.")
    choices: list[str] = Field([], max_length=50, description="What a choice may be.")
    default: bool | int | str | None = Field(None, description="Without one, only `/run` offers the runbook.")

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        bounds = [bound for bound in (self.minimum, self.maximum) if bound is not None]
        if len(bounds) != 2 * (self.type == "integer") or bounds != sorted(bounds):
            raise ValueError("an integer, and nothing else, needs a minimum and a maximum, in that order")
        if bool(self.choices) != (self.type == "choice"):
            raise ValueError("a choice, and nothing else, needs choices")
        if self.default is not None and self.read(str(self.default)) is None:
            raise ValueError(f"the default must be {self.allowed}")
        return self

    @property
    def allowed(self) -> str:
        if self.type == "integer":
            return f"a whole number from {self.minimum} to {self.maximum}"
        return "true or false" if self.type == "boolean" else f"one of {', '.join(self.choices)}"

    def read(self, text: str) -> JsonValue:
        """None if it is not allowed."""
        if self.type == "boolean":
            return _SWITCH.get(text.casefold())
        if self.type == "choice":
            return {one.casefold(): one for one in self.choices}.get(text.casefold())
        assert self.minimum is not None
        assert self.maximum is not None
        fits = re.fullmatch(r"[-+]?[0-9]{1,18}", text) and self.minimum <= int(text) <= self.maximum
        return int(text) if fits else None


def values_of(parameters: Mapping[str, Parameter], typed: Mapping[str, str]) -> dict[str, JsonValue]:
    """What was typed, and the defaults of the rest. One with no default is left out."""
    given = {name: str(one.default) for name, one in parameters.items() if one.default is not None}
    values = {}
    for name, text in (given | {name.lower(): text for name, text in typed.items()}).items():
        if name not in parameters:
            raise Refused(
                f"It has no parameter {shorten(name, 40)}. It takes {', '.join(parameters) or 'none'}."
            )
        values[name] = parameters[name].read(text)
        if values[name] is None:
            raise Refused(f"{name} must be {parameters[name].allowed}.")
    return values
