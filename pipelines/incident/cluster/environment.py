"""Reads addresses from environment variables, and keeps their other values out of findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from clients.kubernetes import Json

_SECRET = re.compile(
    r"pass|pwd|secret|token|key|credential|salt|signature|private|(?:^|_)(?:pin|pw|auth)$", re.I
)
_PLACE = re.compile(r"host|addr|ur[il]s?$|endpoint|server|service$|broker|dsn|upstream|target|backend", re.I)
_OWN = re.compile(r"listen|bind|advertis|no_proxy|allowed|origin|^otel_|jaeger|zipkin|^hostname$", re.I)
_ADDRESS = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+:]{0,30})://+(?:\S*@)?)?(?P<host>[a-z0-9][a-z0-9.-]{0,252})"
    r"(?::(?P<port>\d{1,5}))?(?:[/?][^@]*)?",
    re.I,
)
_PLAIN = re.compile(r"-?\d{1,5}(?:\.\d{1,3})?[a-z]{0,2}|true|false|on|off|yes|no|debug|info|warn|error", re.I)
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    variable: str
    host: str
    port: int | None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host


def values_of(container: Json) -> dict[str, str]:
    return {one["name"]: str(one["value"]) for one in container.get("env", []) if "value" in one}


def addresses_of(container: Json) -> Iterator[Address]:
    values = values_of(container)
    for name, value in values.items():
        if _OWN.search(name) or _is_secret(name):
            continue
        for part in re.split(r"[\s,;]+", value[:2000]):
            match = _ADDRESS.fullmatch(part)
            if match and (match["scheme"] or _PLACE.search(name)) and not match["host"].isdigit():
                beside = values.get(re.sub(r"HOST(NAME)?$", "PORT", name), "")
                port = match["port"] or (
                    beside if re.fullmatch("[0-9]{1,5}", beside) else _PORTS.get(match["scheme"])
                )
                yield Address(name, match["host"].lower().rstrip("."), int(port) if port else None)


def shown(name: str, value: str) -> str | None:
    """A value that cannot be a secret: a small number, a switch, or an address's host and port."""
    if _is_secret(name):
        return None
    if _PLAIN.fullmatch(value):
        return value
    found = [one for one in addresses_of({"env": [{"name": name, "value": value}]}) if one.port]
    return ", ".join(map(str, found[:2])) or None


def without_secrets(text: str, container: Json) -> str:
    """A program may print its own environment."""
    for secret in sorted(_secrets(container), key=len, reverse=True) if text else ():
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "[redacted]", text)
    return text


def _secrets(container: Json) -> Iterator[str]:
    for name, value in values_of(container).items():
        if _is_secret(name) and len(value) >= 4 and value.lower() not in ("true", "false"):
            yield value
        yield from re.findall(r"://[^:/@\s]*:(\S{4,})@", value[:2000])


def _is_secret(name: str) -> bool:
    return bool(_SECRET.search(name)) and not re.search(r"_(?:addr|host|url)$", name, re.I)
