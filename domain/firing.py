"""What is firing in an incident, and what people have been told of it and said about it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

from domain.base import Value, fingerprint
from domain.people import Person

URGENT = 1
"""This severity, and anything worse, calls people."""

Status = Literal["new", "shown", "called", "acknowledged", "covered", "dismissed"]
"""
- `new`: not dealt with yet, because it has only just started, a silence holds it, or calls are being spaced.
- `shown`: on the card. It is too low to call anyone.
- `called`: a call for it is unanswered.
- `acknowledged`: it was firing when someone acknowledged.
- `covered`: it started later, under that acknowledgement.
- `dismissed`: it was firing when someone resolved the incident.
"""


class Firing(Value):
    """Alerts of one rule that fire now and are alike in severity and status.

    An incident holds these, and not its alerts, so that its row is no larger for 5,000 alerts than for 5.
    """

    id: str
    rule: str
    title: str
    """Stands in for the titles in `alerts`, if that is empty."""
    severity: int
    status: Status = "new"
    count: int = 1
    alerts: dict[str, tuple[str, str]] = {}
    """The title and instance of the first few, by their keys. The rest are in side rows."""
    place: dict[str, str] | None = None
    """Its service, environment and scope, if it was merged in from an incident with others."""
    role: str | None = None
    """Its own route's commanders, in an incident that others were merged into."""
    route: str | None = None
    """That route's key."""
    by: Literal["sender", "declaration", "reopening"] = "sender"
    """What a person declared or reopened has no alerts, and stands until a person resolves it."""
    overrides_silence: bool = False
    """Set on a declaration until its first call."""
    silenced_until: datetime | None = None
    dismissed_at: datetime | None = None

    @property
    def instances(self) -> dict[str, list[str]]:
        """The hosts, pods or queues in `alerts`, under each title."""
        titles: dict[str, list[str]] = {}
        for title, instance in self.alerts.values():
            titles.setdefault(title, []).extend(filter(None, [instance]))
        return titles or {self.title: []}

    @property
    def headline(self) -> str:
        return next(iter(self.instances))

    def is_beside(self, other: "Firing") -> bool:
        """False for alerts that only a merge has brought together. Neither covers the other."""
        same_people = (self.role, self.route) == (other.role, other.route)
        return self.place == other.place and (same_people or None in (self.role, other.role))

    def is_like(self, other: "Firing") -> bool:
        return self is not other and self._likeness == other._likeness

    @property
    def _likeness(self) -> object:
        return self.rule, self.severity, self.status, self.place, self.role, self.route, self.by


class Acknowledgement(Value):
    by: Person
    at: datetime
    severity: int
    """The worst that it covers."""
    told: list[str] = []
    """The rules that have fired under it, and that the person has been told of."""


class Call(Value):
    """A new message that mentioned the commanders. Reminders are not counted."""

    at: datetime
    severity: int
    rules: list[str]


class RuleCount(Value):
    """The alerts of one rule within an incident."""

    title: str
    severity: int
    count: int = 0
    firing: int = 0


def former_firing(rule: str) -> str:
    """The id of the firing that holds a rule's alerts from format 1."""
    return f"r{fingerprint(rule)}"


def former_firings(
    rules: Mapping[str, RuleCount], severity: int, status: Status, resolved_at: datetime | None
) -> list[Firing]:
    """What fires in an incident of format 1, which counted each rule's alerts and named none."""
    set_by_hand = all(rule.severity != severity for rule in rules.values())
    return [
        Firing(
            id=former_firing(name),
            rule=name,
            title=rule.title,
            severity=severity if set_by_hand else max(rule.severity, severity),
            status=status,
            count=rule.firing,
            dismissed_at=resolved_at,
        )
        for name, rule in rules.items()
        if rule.firing
    ]


def by_rule(firings: Iterable[Firing]) -> list[Firing]:
    """The senders' alerts, whatever their status, rule by rule, newest first."""
    rules: dict[object, Firing] = {}
    for one in firings:
        if one.by != "sender":
            continue
        if first := rules.get(key := (one.rule, one.severity, repr(one.place))):
            both = {"count": first.count + one.count, "alerts": one.alerts | first.alerts}
            one = first.model_copy(update=both)
        rules[key] = one
    return list(reversed(rules.values()))
