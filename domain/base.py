"""Base classes for stored values and for sections of the settings."""

import hashlib
import json
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, ValidationError


class Value(BaseModel):
    """Data that is stored. A field added later needs a default, so that older rows still open.

    A field that this release does not know is kept, so that it survives a rolling upgrade or a roll-back.
    """

    model_config = ConfigDict(extra="allow")


class Section(BaseModel):
    """Configuration that a person writes. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def field_path(location: Iterable[str | int]) -> str:
    return ".".join(str(part) for part in location)


def describe(error: ValidationError) -> list[str]:
    """One line for each fault, naming the field and never quoting its value."""
    return [
        ": ".join(filter(None, [field_path(fault["loc"]), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()
    ]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def fingerprint(*parts: str) -> str:
    """A short, stable name for text of any length."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
