"""Text that people type, and figures as people read them."""

import json
from datetime import timedelta

from pydantic import JsonValue

from domain.errors import Refused
from domain.redaction import hide_secrets

MAX_TYPED = 2000
SECRET_HIDDEN = (
    "What you typed held something that looks like a secret. It was hidden, and reads [redacted]; "
    "the rest is as you typed it."
)


def typed_text(text: str) -> str:
    """What a person typed, whole but for secrets. Text that is too long is refused, never cut."""
    if len(text := text.strip()) > MAX_TYPED:
        raise Refused(f"That is {len(text):,} characters, and the limit is {MAX_TYPED:,}. Nothing was saved.")
    return hide_secrets(text)


def holds_secret(text: str) -> bool:
    return hide_secrets(text) != text


def as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(length: timedelta) -> str:
    """The two largest units: `45 s`, `3 min 20 s`, `2 h 5 min`."""
    left = max(round(length.total_seconds()), 0)
    parts: list[str] = []
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount} {unit}" if amount else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def printable(text: str) -> str:
    """Telemetry and models can send a terminal's control characters."""
    return "".join(character if character.isprintable() else " " for character in text)
