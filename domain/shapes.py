"""The shape of a task: its wording and structure, with the values masked. Only hashes leave this module."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2s
from itertools import pairwise
from typing import NamedTuple

from pydantic import JsonValue

PROSE_WORDS = 12
LABEL_WORDS = 6
FORMS, WORDINGS, VALUES, NEIGHBOURS = "fwvn"
"""The first letter of a place says what stands in it."""

_NUMBER = re.compile(r"\d(?:[\d,.'\u00a0\u202f]*\d)?")
_WORDS = re.compile(r"[^\W\d_]+(?:[ .,&'\u2019-]+[^\W\d_]+)*\.?")
_BULLET = re.compile(r"([-*\u2022]|9[.)]) ")


class Trait(NamedTuple):
    """What stands in one place of a task: a label among lines of its form, or the key after another."""

    place: str
    what: str


class _Part(NamedTuple):
    """A line of text, or a key of JSON."""

    form: str
    wording: str
    value: str = ""


def traits_of(task: JsonValue) -> set[Trait]:
    if isinstance(task, str) and task.lstrip()[:1] in "{[":
        with suppress(ValueError, RecursionError):
            task = json.loads(task)
    found: set[tuple[str, str, str]] = set()
    for within, parts in _lists(task, "", 0):
        for part in parts:
            found |= {(FORMS, within, part.form), (WORDINGS, f"{within} {part.form}", part.wording)}
            found.add((VALUES, f"{within} {part.wording}", part.value))
        order = ["^"]
        for part in parts:  # a list may have any length, but a label that comes twice is news
            order += [part.wording] * (part.form == "label" or part.wording != order[-1])
        order.append("$")
        for one, following in pairwise(order):
            found |= {
                (NEIGHBOURS, f"{within} >{one}", following),
                (NEIGHBOURS, f"{within} <{following}", one),
            }
    found.add((FORMS, "the task", type(task).__name__))
    return {Trait(kind + _hash(place), _hash(what)) for kind, place, what in found if what}


def _lists(value: JsonValue, path: str, depth: int) -> Iterator[tuple[str, list[_Part]]]:
    """Each object's keys, and the lines of each text that has several or is the whole task."""
    if isinstance(value, str) and (not path or "\n" in value.strip()):
        yield path, [_line(line) for line in value.splitlines() if line.strip()]
    elif isinstance(value, list) and depth < 8:
        for item in value:
            yield from _lists(item, f"{path}[]", depth + 1)
    elif isinstance(value, dict) and depth < 8:
        keys = sorted((re.sub(r"\d+", "9", key), key) for key in value)
        yield path, [_Part("key", masked, _type(value[key])) for masked, key in keys]
        for masked, key in keys:
            yield from _lists(value[key], f"{path}.{masked}", depth + 1)


def _type(value: JsonValue) -> str:
    """Its type, with the sign of a number, whether a list is empty, and the form of a date or an amount."""
    if isinstance(value, str) and re.fullmatch(r"[\d\W]*\d[\d\W]*", value[:60]):
        return _NUMBER.sub(_masked_number, value[:60])
    odd = value < 0 if isinstance(value, int | float) else value == []
    return type(value).__name__ + "!" * odd


def _line(line: str) -> _Part:
    """A list's items are values. A short label before a colon is wording, and what follows it a value."""
    text = _NUMBER.sub(_masked_number, " ".join(line.split()))
    bullet = found[0] if (found := _BULLET.match(text)) else ""
    label, colon, value = text.removeprefix(bullet).partition(": ")
    if colon and not bullet and len(label.split()) <= LABEL_WORDS:
        return _Part("label", label.casefold(), _form(value))
    form = bullet + _form(text.removeprefix(bullet))
    return _Part(form, form if bullet else text.casefold())


def _masked_number(found: re.Match[str]) -> str:
    """Keeps the decimal mark, since 1.234,50 is another format than 1,234.50."""
    decimals = re.search(r"([.,])\d{1,2}$", found[0])
    return f"9{decimals[1]}9" if decimals else "9"


def _form(text: str) -> str:
    return "prose" if len(text.split()) > PROSE_WORDS else _WORDS.sub("w", text)


def _hash(text: str) -> str:
    return blake2s(text.encode(errors="replace"), digest_size=4).hexdigest()
