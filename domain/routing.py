"""Which channel hears about what."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from domain.base import Section, Value, fingerprint
from domain.chain import Chained
from domain.firing import Firing
from domain.incident import Incident
from domain.people import COMMANDER
from domain.record import Record

FIRST_PROBE_SECONDS, LONGEST_PROBE_SECONDS = 2, 30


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


class Route(Chained, Selector):
    channel: str | None = Field(None, description="The channel's id; the default channel if left out.")
    commanders: str = Field(
        COMMANDER, description="The role or rotation that is called if there is no `chain`, and in its gaps."
    )
    fallback: bool = Field(
        False, description="Whether cards may go to the default channel while this one refuses them."
    )
    private: bool = Field(False, description="Its incidents are shown only to its people and to commanders.")
    stakeholders_channel: str | None = Field(
        None, description="Where `/update` posts. By default that of `[teams]`, unless the route is private."
    )

    @model_validator(mode="after")
    def _private_stays_in_its_channel(self) -> Self:
        if self.private and (self.fallback or not self.channel):
            raise ValueError("a private route needs a channel of its own, and no fallback")
        return self

    @cached_property
    def key(self) -> str:
        """Names the route in stored records. It follows what the route selects, and not its position."""
        return fingerprint(repr((self.match, sorted(self.labels.items()), self.severities)))[:12]

    @property
    def teams(self) -> list[str]:
        """The roles and rotations that it calls."""
        called = [step.who for step in self.chain if step.how != "pagerduty"]
        return list(dict.fromkeys([*called, self.commanders]))

    def may_take(self, service: str) -> bool:
        """Whether some alert of the service could match, whatever its labels and severity."""
        return _fits(service, self.match)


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
        return route_for(routes, record.alert.service, record.alert.labels, record.severity)
    return route_for(routes, record.route)


def routes_by_firing(routes: Sequence[Route], incident: Incident) -> dict[str, Route | None]:
    """The route of all that is live, by the firing's id. After a merge, they can differ."""
    own = route_of(routes, incident)

    def route(firing: Firing) -> Route | None:
        return own if firing.role is None else next((one for one in routes if one.key == firing.route), None)

    return {one.id: route(one) for one in incident.live}


class Channel(Value):
    service_url: str
    """Empty for a channel that the bot has only been routed to."""
    group: str | None = None
    """The `aadGroupId` of its team, which a deep link needs."""
    installed: bool = False
    """The bot was added here, rather than only spoken to or routed to."""
    removed: bool = False
    """The channel is lost: it refused the bot, or the bot was removed from it."""
    lost_at: datetime | None = None
    reason: str = ""
    probes: int = 0
    tried_at: datetime | None = None

    def probe_due(self, now: datetime) -> bool:
        wait = min(FIRST_PROBE_SECONDS * 2 ** min(self.probes, 10), LONGEST_PROBE_SECONDS)
        return self.tried_at is None or abs(now - self.tried_at).total_seconds() >= wait


class Directory(Record):
    """The channels that the bot knows, oldest first."""

    kind = "directory"
    channels: dict[str, Channel] = {}
    teams_ids: dict[str, str] = {}
    """Role members' `29:` ids, by object id."""
    names: dict[str, str] = {}
    """What Teams calls the role members that the settings give by id alone."""

    def is_lost(self, channel: str) -> bool:
        return channel in self.channels and self.channels[channel].removed

    def address(self, channel: str) -> str | None:
        """Its service URL. A channel not heard from may be in a team that has the bot."""
        own = [self.channels[channel]] if channel in self.channels else []
        others = sorted(self.channels.values(), key=lambda other: other.removed)
        return next((one.service_url for one in (*own, *others) if one.service_url), None)

    def service_url(self, channel: str) -> str | None:
        """None if the bot cannot post there."""
        return None if self.is_lost(channel) else self.address(channel)

    def worth_trying(self, channel: str, now: datetime) -> bool:
        waits = self.is_lost(channel) and not self.channels[channel].probe_due(now)
        return not waits and self.address(channel) is not None

    def defaults(self, preferred: str | None = None, routes: Sequence[Route] = ()) -> list[str]:
        """The channels for a card that no route places, best first.

        A route's channel is among them only if it is where the bot was first installed.
        """
        heard = {name: one for name, one in self.channels.items() if one.service_url}
        known = sorted(heard, key=lambda name: 0 if heard[name].installed else 1 + heard[name].removed)
        routed = {one for route in routes for one in (route.channel, route.stakeholders_channel)}
        spare = [name for name in known[1:] if name not in routed]
        return [name for name in (preferred, *known[:1], *spare) if name]

    def choose(self, *preferred: str | None) -> str | None:
        """The first preferred channel that can be used, or else where the bot was first installed."""
        return next((one for one in (*preferred, *self.defaults()) if one and self.service_url(one)), None)

    def lost(self, preferred: str | None, routes: Sequence[Route]) -> list[str]:
        """The lost channels that cards are meant for."""
        meant = [*self.defaults(preferred)[:1], *(route.channel for route in routes)]
        return [one for one in dict.fromkeys(meant) if one and self.is_lost(one)]
