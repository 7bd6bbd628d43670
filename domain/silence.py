"""Silences: alerts that are recorded but, for a while, call nobody."""

import glob
from collections.abc import Mapping
from datetime import datetime
from fnmatch import fnmatchcase

from domain.base import Value
from domain.people import Person
from domain.record import PERSON, Record, each, fields


def subject_of(names: Mapping[str, str]) -> str:
    """What a silence holds, as a person types it: `checkout environment=staging`."""
    quoted = {kind: f'"{name}"' if " " in name else name for kind, name in sorted(names.items())}
    service = [quoted.pop("service")] if "service" in quoted else []
    return " ".join([*service, *(f"{kind}={name}" for kind, name in quoted.items())])


def fits(name: str, pattern: str) -> bool:
    """Case is ignored, and `*` matches any text, as in a route."""
    return fnmatchcase(name.casefold(), "*".join(map(glob.escape, pattern.casefold().split("*"))))


class Silence(Value):
    service: str
    """Empty for any service."""
    only: dict[str, str] = {}
    """What else an alert must have: an `environment`, `cluster`, `namespace` or `rule`."""
    until: datetime
    reason: str
    by: Person
    routes: list[str] = []
    """The keys of the only routes on which it holds, if one of their people set it. Empty for all."""

    @property
    def key(self) -> str:
        return " ".join([self.subject.casefold(), *self.routes])

    @property
    def names(self) -> dict[str, str]:
        return self.only | ({"service": self.service} if self.service else {})

    @property
    def subject(self) -> str:
        return subject_of(self.names)

    def matches(self, names: Mapping[str, str]) -> bool:
        return all(fits(names.get(kind, ""), name) for kind, name in self.names.items())


class Silences(Record):
    kind = "silences"
    audited = True
    expires = False
    decisions_in = fields(by_service=each("service only until reason routes", by=PERSON))

    by_service: dict[str, Silence] = {}
    """By each one's `key`."""

    def active(self, now: datetime) -> list[Silence]:
        return sorted((one for one in self.by_service.values() if one.until > now), key=lambda one: one.until)

    def holds(self, names: Mapping[str, str], now: datetime, route: str | None = None) -> datetime | None:
        """Until when an alert with this service, environment, scope and rule is silenced, on this route."""
        holding = (one for one in self.active(now) if not one.routes or route in one.routes)
        return max((one.until for one in holding if one.matches(names)), default=None)

    def until(self, service: str | None, now: datetime) -> datetime | None:
        """Until when the whole of a service is silenced."""
        return self.holds({"service": service or ""}, now)
