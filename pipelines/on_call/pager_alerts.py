"""Decides what an incident's alerts in PagerDuty should be. It follows the incident, and never an event."""

import re

from clients.webhook import key_for
from domain.base import fingerprint
from domain.incident import Incident
from domain.page import Attempt, PagerAlert, PagerState
from domain.record import Priority
from store.change import Change
from store.jobs import JobKind, Payload


class WhichAlert(Payload):
    key: str


SEND_EVENT = JobKind("pagerduty.send", "calls", attempts=30, payload=WhichAlert)
KEY = re.compile(r"pawl-(INC-\d{1,11})-[0-9a-f]{10}")


def raise_alert(change: Change[Incident], service: str, attempt: Attempt) -> bool:
    """False if this chain has one open there already, which PagerDuty is escalating by its own policy.

    An acknowledged alert would wake nobody again, so it is resolved and another takes its place.
    """
    incident = change.record
    for one in incident.pager_alerts:
        if (one.service, one.team) == (service, attempt.team):
            if one.wanted == "trigger" and (one.sending or one.sent):
                return False
            one.wanted = "resolve"
    unique = fingerprint(key_for(incident, f"{incident.event_count} {service} {attempt.team}"))[:10]
    incident.pager_alerts.append(
        PagerAlert(service=service, key=f"pawl-{incident.id}-{unique}", **dict(attempt))
    )
    return True


def follow_pager_alerts(change: Change[Incident]) -> None:
    incident = change.record
    for one in incident.pager_alerts:
        one.wanted = _wanted(incident, one)
        refused = one.given_up == "trigger" and one.sent is None
        if not (one.sending or refused) and one.wanted not in (one.sent, one.given_up):
            one.sending = True
            change.enqueue(SEND_EVENT, WhichAlert(key=one.key), priority=Priority.URGENT)
    incident.pager_alerts = [one for one in incident.pager_alerts if one.sending or one.wanted != "resolve"]


def _wanted(incident: Incident, alert: PagerAlert) -> PagerState:
    """An alert only ever moves forward, so no echo can start it again."""
    if incident.resolved_at:
        return "resolve"
    if alert.wanted != "trigger":
        return alert.wanted
    if alert.team:
        return "trigger" if alert.team in incident.awaited_teams else "acknowledge"
    return "trigger" if incident.unanswered else "acknowledge" if incident.acknowledgement else "resolve"
