"""The `[promql]` table of a query file, and that table with its values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from clients.prometheus.conventions import SIGNALS, Label
from clients.prometheus.promql import placeholders, quoted
from clients.telemetry.base import Argument, Language, Request, timestamp
from domain.base import Section

PROVIDED = ("place", "namespaces", "step", "increase", "baselineEnd")
"""The placeholders that need no parameter."""

Read = Literal["level", "rate", "mean", "share", "timeline", "services", "calls"]
_NEEDS: dict[Read, set[str]] = {
    "level": {"value"},
    "rate": {"value"},
    "mean": {"value", "per"},
    "share": {"value", "per"},
    "timeline": {"columns"},
    "services": set(),
    "calls": set(),
}


class PromqlBody(Section):
    """The `[promql]` table of a query file."""

    read: Read = Field("level", description="How the series become rows.")
    value: str = Field("", description="PromQL, or a request figure such as `$failures`.")
    per: str = Field("", description="What a mean or a share is divided by.")
    columns: dict[Label, str] = Field({}, description="A timeline's columns, each with its PromQL.")
    label: Label = Field("service", description="The label of the result that names the service.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if {key for key in ("value", "per", "columns") if getattr(self, key)} != _NEEDS[self.read]:
            takes = " and ".join(sorted(_NEEDS[self.read], reverse=True)) or "no expression"
            raise ValueError(f'read = "{self.read}" takes {takes}')
        self._placeholders()
        return self

    @property
    def expressions(self) -> dict[str, str]:
        given = self.columns or {"value": self.value, "per": self.per}
        return {name: text.strip() for name, text in given.items() if text}

    def _placeholders(self) -> set[str]:
        own = (text for text in self.expressions.values() if text not in SIGNALS)
        return {name for text in own for name in placeholders(text)}

    def check(self, parameters: Collection[str]) -> None:
        """Raises ValueError if a placeholder would have no value, or two."""
        if taken := set(PROVIDED) & set(parameters):
            raise ValueError(f"parameters.{min(taken)}: Pawl fills in ${min(taken)} itself")
        if unknown := self._placeholders() - {*PROVIDED, *parameters}:
            name = f"${min(unknown)}"
            raise ValueError(f"promql: {name} {'must stand alone' if name in SIGNALS else 'is no parameter'}")

    def bind(self, values: Mapping[str, Argument]) -> Request:
        return Promql(self, values)


@dataclass(frozen=True)
class Promql:
    language: ClassVar[Language] = "promql"
    body: PromqlBody
    arguments: Mapping[str, Argument]

    @property
    def text(self) -> str:
        values = (
            f"# {name} = {timestamp(value) if isinstance(value, datetime) else quoted(str(value))}"
            for name, value in self.arguments.items()
        )
        expressions = (f"# {name}\n{text}" for name, text in self.body.expressions.items())
        return "\n".join([f"# {self.body.read} by {self.body.label}", *values, *expressions])

    def moment(self, name: str) -> int:
        value = self.arguments[name]
        assert isinstance(value, datetime)
        return int(value.timestamp())
