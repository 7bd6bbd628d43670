"""The test that a query's result must pass, and the verdict that follows."""

import operator
import re
from collections.abc import Callable
from string import Formatter
from typing import Annotated

from pydantic import AfterValidator, Field

from clients.telemetry import Cell, Row, Table
from domain.base import Section, shorten
from domain.investigation import Verdict

_NUMBER = r"-?\d+(?:\.\d+)?"
_COLUMN = r"[A-Za-z_]\w*"
_CONDITION = re.compile(
    rf"\s*(?P<left>{_COLUMN})\s*(?P<operator>>=|<=|==|>|<)\s*"
    rf"(?:(?P<constant>{_NUMBER})|(?:(?P<factor>{_NUMBER})\s*\*\s*)?(?P<right>{_COLUMN})"
    rf"(?:\s*\+\s*(?P<offset>{_NUMBER}))?)\s*"
)
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}


def _parse(condition: str) -> re.Match[str]:
    if match := _CONDITION.fullmatch(condition):
        return match
    raise ValueError('write a condition as "Rise >= 30", "Now >= 3 * Before" or "Now >= Before + 50"')


def _template(text: str) -> str:
    for _, name, spec, conversion in Formatter().parse(text):
        if name is not None and (spec or conversion or not re.fullmatch(_COLUMN, name)):
            raise ValueError("only a column's name may stand between braces")
    return text


Condition = Annotated[str, AfterValidator(lambda text: _parse(text).string)]
Template = Annotated[str, AfterValidator(_template)]


def holds(condition: str, row: Row) -> bool | None:
    """None when a figure is missing: no data neither confirms nor refutes."""
    match = _parse(condition)
    left = row.get(match["left"])
    right = row.get(match["right"]) if match["right"] else float(match["constant"])
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return None
    bound = float(match["factor"] or 1) * right + float(match["offset"] or 0)
    return _OPERATORS[match["operator"]](left, bound)


def show(value: Cell, limit: int = 70) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0:.3g}"
    return "–" if value is None else shorten(" ".join(value.split()), limit)  # noqa: RUF001


def fill(template: str, row: Row) -> str:
    """A column whose name ends in `Text` holds a sentence, and gets more room than a name."""
    return re.sub(
        rf"\{{({_COLUMN})\}}",
        lambda match: show(row.get(match[1]), 400 if match[1].endswith("Text") else 70),
        template,
    )


class ResultTest(Section):
    enough: list[Condition] = Field([], description="A row is judged only if it meets all of these.")
    confirm: list[Condition] = Field(min_length=1, description="A row confirms if it meets all of these.")
    weak: list[Condition] = Field([], description="A row that meets these instead is a weak lead.")
    rows: int = Field(1, ge=1, description="How many rows must confirm.")
    figures: Template = Field(description="A clause that states a row's figures.")

    def judge(self, row: Row) -> bool | None:
        results = [holds(condition, row) for condition in self.confirm]
        if None in results or not all(holds(condition, row) for condition in self.enough):
            return None
        return all(results)

    def leans(self, row: Row) -> bool:
        """Too much change to refute, and too little to confirm."""
        return bool(self.weak) and self.judge(row) is False and all(holds(one, row) for one in self.weak)

    def verdict(self, table: Table) -> tuple[Verdict, str]:
        if table.partial:
            return "inconclusive", f"The result is partial: {table.partial}."
        if not table.rows:
            return "inconclusive", "The query found no data."
        judged = [(row, result) for row in table.records() if (result := self.judge(row)) is not None]
        confirming = [row for row, result in judged if result]
        if len(confirming) >= self.rows:
            return "verified", f"The query confirms it: {fill(self.figures, confirming[0])}."
        if len(judged) < self.rows:
            return "inconclusive", "The query found too little data to compare with the baseline."
        if weak := next((row for row, _ in judged if self.leans(row)), None):
            return "inconclusive", f"The change is too small to be sure of: {fill(self.figures, weak)}."
        closest = next(row for row, result in judged if not result)
        return "refuted", f"The query shows too little change: {fill(self.figures, closest)}."
