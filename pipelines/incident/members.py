"""The alerts within an incident. Each has a side row, and is counted in one of the incident's firings."""

from datetime import datetime

from domain.alert import Alert
from domain.base import Value, fingerprint
from domain.deliveries import as_shown
from domain.firing import Firing, former_firing
from domain.incident import Incident
from store.change import Change

ALERTS = "alert/"
NAMED = 5
"""How many of a firing's alerts the incident's own row names."""


class Member(Value):
    """An alert within an incident, as last heard."""

    alert: Alert
    rule: str
    """Its key in the incident's `rules`."""
    firing: str | None = None
    """The id of the firing that counts it. Format 1 had none."""
    ended_at: datetime | None = None
    """When Pawl heard that it had resolved."""
    merged_from: str | None = None


class Unnamed(Value):
    """A firing alert that waits for a place in its firing's `alerts`."""

    key: str
    shown: tuple[str, str]


def member_row(key: str) -> str:
    return ALERTS + fingerprint(key)


def firing_of(incident: Incident, member: Member) -> Firing | None:
    wanted = member.firing or former_firing(member.rule)
    return next((one for one in incident.firings if one.id == wanted), None) if member.alert.firing else None


def start(change: Change[Incident], alert: Alert, rule: str) -> Firing:
    """Counts the alert in a firing of its own, for which nobody has been told yet."""
    incident = change.record
    incident.firing_count += 1
    incident.rules[rule].firing += 1
    shown = {alert.key: (alert.title, alert.instance)}
    return incident.add_firing(rule, alert.title, alert.severity, alerts=shown)


def join_like(change: Change[Incident], firing: Firing) -> Firing:
    """Moves the one alert of a firing from `start` into an earlier one that is like it, if any."""
    incident = change.record
    if (earlier := next(filter(firing.is_like, incident.firings), None)) is None:
        return firing
    [(key, shown)] = firing.alerts.items()
    earlier.count += 1
    if len(earlier.alerts) < NAMED:
        earlier.alerts[key] = shown
    else:
        change.put(_unnamed(earlier) + key, Unnamed(key=key, shown=shown))
    incident.firings = [one for one in incident.firings if one is not firing]
    if incident.lead == firing.id:
        incident.lead = earlier.id
    return earlier


async def stop(change: Change[Incident], member: Member) -> None:
    """Takes a firing alert out of the counts. Another takes its place among those that are named."""
    incident, key = change.record, member.alert.key
    incident.firing_count -= 1
    incident.rules[member.rule].firing -= 1
    if incident.alert and incident.alert.key in (key, member.alert.former_key):
        incident.lead = None
    if (firing := firing_of(incident, member)) is None:
        return
    firing.count -= 1
    if firing.alerts.pop(key, None) is None:
        change.delete(_unnamed(firing) + key)
    elif firing.count > len(firing.alerts) and (waiting := await change.any_row(_unnamed(firing), Unnamed)):
        firing.alerts[waiting.key] = waiting.shown
        change.delete(_unnamed(firing) + waiting.key)
    if firing.count == 0:
        incident.firings.remove(firing)


async def follow_lead(change: Change[Incident], called: Firing | None = None) -> None:
    """Has the card led by the alert that people are called for, or else by one of the worst that fire."""
    incident = change.record
    named = [one for one in incident.live if one.alerts]
    if not named:
        standing = [one for one in incident.live if one.by != "sender"]
        incident.title = standing[0].title if standing and not incident.listed else incident.title
        return
    worst = [one for one in named if one.severity == min(one.severity for one in named)]
    chosen = called if called in worst else next((one for one in worst if one.id == incident.lead), worst[0])
    if chosen.id != incident.lead and (chosen.severity == incident.severity or incident.declared_by):
        incident.lead = chosen.id
        await lead_with(change, next(iter(chosen.alerts)))
        if incident.severity <= incident.peak:
            incident.peak_alert = next(iter(chosen.alerts))


async def lead_with(change: Change[Incident], key: str) -> None:
    if member := await change.get(member_row(key), Member):
        incident = change.record
        incident.alert = as_shown(member.alert, change.now)
        if not incident.declared_by:
            incident.title = member.alert.title


def _unnamed(firing: Firing) -> str:
    return f"firing/{firing.id}/"
