"""A query with its parameters and result."""

from collections.abc import Mapping
from datetime import datetime

from cards.chart import period_words
from cards.elements import Json, aside, bold, box, card, code, fitted, line, run
from domain.base import shorten
from domain.investigation import QueryRun
from domain.text import counted


def query_section(query: QueryRun, rows: int, with_text: bool) -> Json | None:
    """A result is a list of `column value` pairs, since a table does not fit a phone."""
    shown = query.preview[:rows]
    pairs = [
        " · ".join(
            f"{name} {shorten(cell, 120)}" for name, cell in zip(query.columns, row, strict=False) if cell
        )
        for row in shown
    ]
    outcome = counted(query.row_count, "row") + (
        f", first {len(shown)} shown" if 0 < len(shown) < query.row_count else ""
    )
    if query.status != "ok":
        outcome = f"{query.status.capitalize()}: {shorten(query.error or outcome, 300)}"
    parameters = shorten(", ".join(f"{name} = {value}" for name, value in query.parameters.items()), 400)
    # One paragraph, since an incident's card holds twenty of these.
    told = line(
        bold(query.query),
        f"  {shorten(query.description, 200)}",
        run("".join(f"\n{text}" for text in (parameters, outcome) if text), isSubtle=True),
        run("".join(f"\n{shorten(text, 500)}" for text in pairs), fontType="Monospace"),
        size="Small",
    )
    text = (
        box(code(shorten(query.sent or query.kql, 2500)), style="emphasis", spacing="Small")
        if with_text
        else None
    )
    return box(told, text, separator=True)


def query_card(query: QueryRun) -> Json:
    return fitted(
        lambda rows: card(
            [line(bold(f"Result of {query.query}")), _read(query), query_section(query, rows, False)]
        ),
        (20, 5),
    )


def _read(query: QueryRun) -> Json | None:
    start, end = (datetime.fromisoformat(query.parameters[name]) for name in ("windowStart", "windowEnd"))
    return aside(f"“Now” is {period_words(start, end)}.")


def catalog_card(descriptions: Mapping[str, str]) -> Json:
    def draw(room: int) -> Json:
        rows = [
            line(bold(name), f"  {shorten(text, room)}", size="Small") for name, text in descriptions.items()
        ]
        return card(
            [
                line(bold("Allowed queries")),
                *rows[:100],
                aside("For example: /query latency service=checkout"),
            ]
        )

    return fitted(draw, (200, 40))
