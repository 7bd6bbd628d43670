"""The building blocks of every card.

Text that Pawl did not write goes into TextRuns, which Teams does not read as Markdown.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json

from domain.base import shorten
from domain.people import Person

Json = dict[str, Any]
T = TypeVar("T")


class When(NamedTuple):
    """A time, which each reader sees in their own zone. It gets a small line of its own."""

    words: str
    """They go before it and are read as Markdown, so they must be Pawl's own."""
    at: datetime | None


Part = str | When | list[Json] | None

CARD_TYPE = "application/vnd.microsoft.card.adaptive"
MAX_BYTES = 68_000
"""Compact JSON as UTF-16, leaving room for spaces and the message around the card within Teams' 80 KB."""
MAX_MENTIONS = 20

_BETWEEN_BRACES = re.compile(r"(?<=\{)(?=\{\s*(?:DATE|TIME))", re.IGNORECASE)
# Control characters, and the marks that would make text read in another order than it is stored.
UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[<>\[\]()*_{}`\\~&#:/]")


def run(text: str, **style: Any) -> list[Json]:
    """Text in one style.

    Teams would expand `{{DATE(...)}}`, so its braces are split over two runs. Past the second, a
    zero-width space parts them instead, so that text cannot multiply a card's size.
    """
    text = UNSEEN.sub("\ufffd", text)
    if "{{" not in text:
        return [{"type": "TextRun", "text": text, **style}] if text else []
    pieces = _BETWEEN_BRACES.split(text, maxsplit=2)
    return [{"type": "TextRun", "text": _BETWEEN_BRACES.sub("\u200b", one), **style} for one in pieces if one]


def bold(text: str, **style: Any) -> list[Json]:
    return run(text, weight="Bolder", **style)


def _time(when: When, at: datetime) -> Json:
    """Teams expands a date in a TextBlock, and is reported not to in a TextRun."""
    stamp = at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    text = f"{when.words} {{{{DATE({stamp}, SHORT)}}}} {{{{TIME({stamp})}}}}".lstrip()
    return {
        "type": "TextBlock",
        "text": text,
        "wrap": True,
        "size": "Small",
        "isSubtle": True,
        "spacing": "None",
    }


def line(*parts: Part, spacing: str = "Small", **style: Any) -> Json | None:
    """A paragraph, with its time below it. With no text there is no paragraph."""
    inlines: list[Json] = []
    times: list[Json] = []
    for part in parts:
        if isinstance(part, When):
            times += [_time(part, part.at)] if part.at else []
        elif part:
            inlines += run(part, **style) if isinstance(part, str) else [style | inline for inline in part]
    text = {"type": "RichTextBlock", "inlines": inlines, "spacing": spacing} if inlines else None
    return box(text, *times, spacing=spacing) if times else text


def aside(*parts: Part, spacing: str = "Small") -> Json | None:
    return line(*parts, spacing=spacing, isSubtle=True, size="Small")


def code(text: str) -> Json | None:
    return line(text, fontType="Monospace", size="Small")


def fact(name: str, *value: Part) -> Json | None:
    return line(bold(f"{name}: "), *value, spacing="None") if any(value) else None


def heading(text: str) -> Json | None:
    return line(bold(text), spacing="Medium")


def box(*items: Json | None, **options: Any) -> Json | None:
    kept = [item for item in items if item]
    return {"type": "Container", "items": kept, **options} if kept else None


def banner(style: str, headline: str, *status: Part) -> Json | None:
    """A card's top: what is wrong and how badly, then its state in words."""
    return box(line(bold(headline, size="Medium")), line(*status), style=style, bleed=True)


def folded(id: str, *items: Json | None) -> Json | None:
    return box(*items, id=id, isVisible=False)


def unfold(title: str, id: str) -> Json:
    return {"type": "Action.ToggleVisibility", "title": title, "targetElements": [id]}


def buttons(*actions: Json | None) -> Json | None:
    kept = [action for action in actions if action]
    return {"type": "ActionSet", "actions": kept, "spacing": "Small"} if kept else None


def beside(text: Json | None, button: Json, **options: Any) -> Json:
    """A row with one button at its end."""
    centred = {"type": "Column", "verticalContentAlignment": "Center"}
    columns = [
        centred | {"width": "stretch", "items": [text]},
        centred | {"width": "auto", "items": [buttons(button)]},
    ]
    return {"type": "ColumnSet", "columns": columns, **options}


def execute(
    title: str, verb: str, record: str, revision: int = 0, *, inputs: bool = False, **choice: Any
) -> Json:
    """With `inputs`, the button checks and sends the inputs of the form that it is in."""
    data = {"record": record, "revision": revision, **choice}
    shared = {"title": title, "associatedInputs": "auto" if inputs else "none"}
    fallback = {"type": "Action.Submit", **shared, "data": {"verb": verb, **data}}
    return {"type": "Action.Execute", **shared, "verb": verb, "data": data, "fallback": fallback}


def form(title: str, body: Sequence[Json | None], actions: Sequence[Json]) -> Json:
    """A button that unfolds inputs and the buttons that send them."""
    inner = {"type": "AdaptiveCard", "body": [item for item in body if item], "actions": list(actions)}
    return {"type": "Action.ShowCard", "title": title, "card": inner}


def text_input(
    id: str, label: str, *, required: str | None = None, multiline: bool = False, most: int = 500
) -> Json:
    """`required` is the message shown when it is left empty."""
    needed = {"isRequired": True, "errorMessage": required} if required else {}
    return {
        "type": "Input.Text",
        "id": id,
        "label": label,
        "isMultiline": multiline,
        "maxLength": most,
        **needed,
    }


def link(title: str, url: str | None) -> Json | None:
    return {"type": "Action.OpenUrl", "title": title, "url": url} if url else None


def _tags(people: Sequence[Person]) -> dict[str, Person]:
    """Teams tells mentions apart by their text, so people of one name are numbered."""
    tags, seen = {}, Counter[str]()
    for person in people[:MAX_MENTIONS]:
        # A mention works only in a TextBlock, which parses Markdown.
        name = " ".join(_MARKUP.sub(" ", person.name).split()) or "Someone"
        seen[name] += 1
        tags[f"<at>{name}</at>" if seen[name] == 1 else f"<at>{name} ({seen[name]})</at>"] = person
    return tags


def mentions(people: Sequence[Person], lead: str = "") -> Json | None:
    """Pass the same people to `card`. `lead` is read as Markdown, so it must be Pawl's own words."""
    text = lead + ", ".join(_tags(people))
    return {"type": "TextBlock", "text": text, "wrap": True, "spacing": "Small"} if people else None


def card(body: Iterable[Json | None], mention: Sequence[Person] = ()) -> Json:
    teams: Json = {"width": "Full"}
    if mention:
        teams["entities"] = [
            {"type": "mention", "text": tag, "mentioned": {"id": person.id, "name": person.name}}
            for tag, person in _tags(mention).items()
        ]
    return {
        "type": "AdaptiveCard",
        "version": "1.5",
        "body": [item for item in body if item],
        "msteams": teams,
    }


def size_of(content: Json) -> int:
    return len(to_json(content).decode().encode("utf-16-le"))


def fitted(draw: Callable[[T], Json], details: Sequence[T]) -> Json:
    """The card at the first of these levels of detail that Teams will take."""
    for detail in details[:-1]:
        if size_of(drawn := draw(detail)) <= MAX_BYTES:
            return drawn
    return draw(details[-1])


def message(content: Json) -> Json:
    """The activity that carries a card. Its summary, the card's first line, is what a notification shows."""
    first = content["body"][0]
    while "items" in first:
        first = first["items"][0]
    summary = "".join(inline["text"] for inline in first.get("inlines", []))
    return {
        "type": "message",
        "summary": shorten(re.sub(r"[<>\[\]{}]", " ", summary), 150),
        "attachments": [{"contentType": CARD_TYPE, "content": content}],
    }
