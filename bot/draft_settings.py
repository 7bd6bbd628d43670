"""Reads settings that are not ready to serve: there may be no tenant yet, and no secrets at hand."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from bot.settings import PREFIX, BadSettings, Settings, merged
from domain.base import describe, field_path

NO_ID = str(UUID(int=0))
TENANT_KEYS = {("teams", "app_id"), ("teams", "tenant_id")}

Key = Sequence[str | int]


@dataclass(frozen=True)
class Draft:
    settings: Settings
    unset: dict[str, Key]
    """The ids and secrets that had to be made up: each dotted key, and its parts."""


def check_draft(written: dict[str, Any]) -> Draft:
    """Makes up the tenant's ids and any missing secret. Every other fault raises `BadSettings`."""
    written = merged({"teams": {}}, deepcopy(written))
    unset: dict[str, Key] = {}
    try:
        return Draft(Settings.model_validate(written), {})
    except ValidationError as error:
        for fault in error.errors():
            key = fault["loc"]
            if key in TENANT_KEYS or (fault["type"] == "missing" and key[-1] in ("secret", "routing_key")):
                put(written, key, NO_ID if key in TENANT_KEYS else made_up_secret(key))
                unset[field_path(key)] = key
    try:
        return Draft(Settings.model_validate(written), unset)
    except ValidationError as error:
        raise BadSettings("\n".join(describe(error))) from error


def made_up_secret(key: Key) -> str:
    return f"demo-{key[-2]}"


def put(written: Any, key: Key, value: object) -> None:
    for part in key[:-1]:
        written = written[part]
    written[key[-1]] = value


def variable_for(key: str) -> str:
    return PREFIX + key.upper().replace(".", "__")
