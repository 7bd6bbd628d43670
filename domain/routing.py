"""Which channel hears about what."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from domain.base import Section, Value
from domain.incident import Incident
from domain.people import COMMANDER
from domain.record import Record


def _fits(text: str, patterns: str | Sequence[str]) -> bool:
    patterns = [patterns] if isinstance(patterns, str) else patterns
    return any(fnmatchcase(text.casefold(), pattern.casefold()) for pattern in patterns)


class Selector(Section):
    """Picks alerts by service, labels and severity. Everything that it states must hold."""

    match: tuple[str, ...] = Field(
        ("*",),
        min_length=1,
        description="Services, workflows or packs. Case is ignored; `*` matches any text.",
    )
    labels: dict[str, str | tuple[str, ...]] = Field(
        {}, description="Labels that the alert must have, each with a pattern or a list of patterns."
    )
    severities: tuple[Annotated[int, Field(ge=0, le=4)], ...] = Field(
        (), description="The alert's severity must be one of these, such as `[0, 1]`."
    )

    def selects(self, name: str | None, labels: Mapping[str, str], severity: int | None) -> bool:
        if (self.severities and severity not in self.severities) or not _fits(name or "", self.match):
            return False
        given = {label.casefold(): value for label, value in labels.items()} if self.labels else {}
        return all(
            label.casefold() in given and _fits(given[label.casefold()], patterns)
            for label, patterns in self.labels.items()
        )


class Route(Selector):
    channel: str | None = Field(None, description="The channel's id; the default channel if left out.")
    commanders: str = Field(COMMANDER, description="The role that is mentioned for these incidents.")
    fallback: bool = Field(
        False, description="Whether cards may go to the default channel while this one refuses them."
    )


def route_for(
    routes: Sequence[Route],
    name: str | None,
    labels: Mapping[str, str] | None = None,
    severity: int | None = None,
) -> Route | None:
    """The first route that matches."""
    return next((route for route in routes if route.selects(name, labels or {}, severity)), None)


def route_of(routes: Sequence[Route], record: Record) -> Route | None:
    """The route of a record's card. Only an incident has labels and a severity."""
    if isinstance(record, Incident) and record.alert:
        return route_for(routes, record.route, record.alert.labels, record.severity)
    return route_for(routes, record.route)


class Channel(Value):
    service_url: str
    installed: bool = False
    """The bot was added here, rather than only spoken to or routed to."""
    removed: bool = False


class Directory(Record):
    """The channels that the bot knows, oldest first."""

    kind = "directory"
    channels: dict[str, Channel] = {}

    def service_url(self, channel: str) -> str | None:
        """None if the bot cannot post there. A channel not heard from may be in a team that has the bot."""
        if known := self.channels.get(channel):
            return None if known.removed else known.service_url
        return next((other.service_url for other in self.channels.values() if not other.removed), None)

    def choose(self, *preferred: str | None) -> str | None:
        """The first preferred channel that can be used, or else where the bot was first installed."""
        known = sorted(self.channels, key=lambda channel: not self.channels[channel].installed)
        return next((one for one in (*preferred, *known) if one and self.service_url(one)), None)
