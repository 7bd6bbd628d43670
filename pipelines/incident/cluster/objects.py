"""Reads the parts that Kubernetes objects share: names, times, conditions, quantities and selectors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from clients.kubernetes import Json
from domain.base import shorten
from domain.redaction import redact

T = TypeVar("T")

NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_QUANTITY = re.compile(r"([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]{1,2})?)([a-zA-Z]{0,2})")
_UNITS = (
    {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9}
    | {unit: 1000.0**power for power, unit in enumerate("kMGTPE", 1)}
    | {f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)}
)


def dig(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    return value


def name_of(one: Json) -> str:
    return str(one["metadata"]["name"])


def namespace_of(one: Json) -> str:
    return str(one["metadata"]["namespace"])


def moment(text: object) -> datetime:
    """NEVER if there is none."""
    try:
        parsed = datetime.fromisoformat(str(text))
    except ValueError:
        return NEVER
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def created(one: Json) -> datetime:
    return moment(one["metadata"].get("creationTimestamp"))


def last_seen(event: Json) -> datetime:
    times = dig(event, "series.lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime")
    return moment(next(filter(None, times), event["metadata"].get("creationTimestamp")))


def condition(one: Json, kind: str) -> Json:
    return next((found for found in one["status"].get("conditions", []) if found["type"] == kind), {})


def owner(one: Json) -> tuple[str, str] | None:
    """Its controller's kind and name."""
    owners = one["metadata"].get("ownerReferences", [])
    return next(((found["kind"], found["name"]) for found in owners if found.get("controller")), None)


def quantity(text: object) -> float:
    match = _QUANTITY.fullmatch(str(text))
    return float(match[1]) * _UNITS.get(match[2], 0) if match else 0


def meets(requirement: Json, labels: Mapping[str, str]) -> bool:
    value, values, operator = (
        labels.get(requirement["key"]),
        requirement.get("values", []),
        requirement["operator"],
    )
    if operator in ("Gt", "Lt"):
        above = quantity(value) - quantity(values[0])
        return value is not None and (above > 0 if operator == "Gt" else above < 0)
    results = {"In": value in values, "NotIn": value not in values, "Exists": value is not None}
    return results.get(operator, value is None)


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    return bool(selector.get("matchLabels", {}).items() <= labels.items()) and all(
        meets(one, labels) for one in selector.get("matchExpressions", [])
    )


def pairs(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(labels.items()))


def listed(names: Iterable[object], most: int = 3) -> str:
    unique = sorted({str(name) for name in names})
    shown = unique[:most] + ([f"{len(unique) - most} more"] if len(unique) > most else [])
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(text: object, limit: int = 170) -> str:
    """Another program's words. Redacted before the cut, which could leave half a secret unrecognised."""
    return shorten(" ".join(redact(str(text)[:4000]).split()), limit).rstrip(".")


class ByLabel(Generic[T]):
    """Finds what a selector may match without trying everything in the namespace."""

    def __init__(self, entries: Iterable[tuple[str, Mapping[str, str], T]]) -> None:
        self._entries: dict[tuple[str, ...], list[tuple[Mapping[str, str], T]]] = defaultdict(list)
        for namespace, labels, value in entries:
            for label in ((), *labels.items()):
                self._entries[namespace, *label].append((labels, value))

    def matching(self, namespace: str, selector: Json) -> list[T]:
        wanted = [(), *selector.get("matchLabels", {}).items()]
        fewest = min((self._entries.get((namespace, *label), []) for label in wanted), key=len)
        return [value for labels, value in fewest if selects(selector, labels)]
