"""Chooses the sources that an incident is investigated in."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from clients.telemetry.base import Language, Reader, Source
from domain.alert import Alert

Readers = Mapping[Language, Reader]


@dataclass(frozen=True)
class Sources:
    usual: Mapping[Language, Source] = field(default_factory=dict)
    environments: Mapping[str, Mapping[Language, Source]] = field(default_factory=dict)
    """By the name of a cluster or an environment. These never fall back on the usual ones."""

    def about(self, alert: Alert) -> Readers:
        own = {name.casefold(): sources for name, sources in self.environments.items()}
        places = (name.casefold() for name in (alert.scope.get("cluster"), alert.environment) if name)
        chosen = next((own[place] for place in places if place in own), self.usual)
        return {language: source.about(alert) for language, source in chosen.items()}
