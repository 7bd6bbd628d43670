"""Makes links of the ids on a drawn card, and makes copies of a card."""

import re
from collections.abc import Mapping

from cards.elements import MAX_BYTES, Json, aside, execute, link, run, size_of

Links = Mapping[str, str | None]
"""Deep links by id. A record with no card in a channel has None, and its id opens a copy instead."""

IN_CONSOLE = "See it all in the console"
RECORD_ID = re.compile(r"(?<![\w-])([A-Z]{3}-[0-9]+)(?![\w…-])")


def open_button(title: str, record_id: str) -> Json:
    return execute(title, "open", record_id)


def linked(content: Json, links: Links) -> Json:
    """The card with these ids as links, from the top down, for as long as Teams would still take it."""
    if not links:
        return content
    room = MAX_BYTES - size_of(content)

    def split(inline: Json) -> list[Json]:
        nonlocal room
        pieces = [piece for piece in RECORD_ID.split(inline["text"]) if piece]
        if not any(piece in links for piece in pieces):
            return [inline]
        runs = [
            inline | {"text": piece} | (_as_link(piece, links) if piece in links else {}) for piece in pieces
        ]
        if (added := sum(map(size_of, runs)) + 2 * len(runs) - size_of(inline)) > room:
            return [inline]
        room -= added
        return runs

    def visit(element: Json) -> Json:
        if "inlines" in element:
            return element | {"inlines": [one for inline in element["inlines"] for one in split(inline)]}
        return element | {
            key: [visit(child) for child in element[key]]
            for key in ("body", "items", "columns")
            if key in element
        }

    return visit(content)


def _as_link(record_id: str, links: Links) -> Json:
    title = f"Open {record_id}"
    action = link(title, links[record_id]) or open_button(title, record_id)
    return {"color": "Accent", "underline": True, "selectAction": action}


def with_console(content: Json, url: str | None) -> Json:
    """The card with a last line that leads to its page. `MAX_BYTES` leaves room for it."""
    if url is None:
        return content
    foot = aside(run(IN_CONSOLE, color="Accent", underline=True, selectAction=link(IN_CONSOLE, url)))
    return content | {"body": [*content["body"], foot]}


def as_copy(content: Json, record_id: str, url: str | None) -> Json:
    """A record's card as an answer. It mentions nobody, so looking something up calls nobody."""
    body = [one for one in content["body"] if "<at>" not in one.get("text", "")]
    note = (f"Live card: {record_id}. " if url else "") + "This copy is not kept up to date."
    foot = linked(aside(note) or {}, {record_id: url})
    return content | {"body": [*body, foot], "msteams": {"width": "Full"}}
