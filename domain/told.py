"""Who is told: decides an incident's state and severity, and the calls that are owed.

Nothing here remembers the worst that ever happened. docs/incidents.md has the rules as a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from domain.chain import Chain
from domain.firing import URGENT, Acknowledgement, Call, Firing, Status
from domain.incident import Incident, State
from domain.people import COMMANDER
from domain.routing import Route, routes_by_firing
from domain.silence import Silences

CALLS_COUNT_FOR = timedelta(hours=1)
CALLS_FOR_A_RULE, CALLS_AT_A_SEVERITY = 3, 10
"""Past either, within that time, calls are spaced as reminders are."""


@dataclass(frozen=True)
class Policy:
    remind_after: timedelta
    reminders: int
    acknowledgement_covers: timedelta
    routes: Sequence[Route] = ()

    def chains(self, incident: Incident, firings: Sequence[Firing]) -> list[tuple[Chain, str]]:
        """The chains that call for these, each with the role that its gaps fall to. Mostly there is one."""
        routes, found = routes_by_firing(self.routes, incident), []
        for one in firings:
            route = routes[one.id]
            role = route.commanders if route else one.role or COMMANDER
            chain = route.own_chain if route else None
            chain = chain or Chain.repeating(role, "mention", self.remind_after, self.reminders + 1)
            found += [(chain, role)] if (chain, role) not in found else []
        return found


@dataclass
class Decision:
    state: State = "resolved"
    severity: int | None = None
    """The worst that is firing."""
    acknowledgement: Acknowledgement | None = None
    """None once it has lapsed."""
    statuses: dict[str, Status] = field(default_factory=dict)
    """By the firing's id."""
    silenced: dict[str, datetime] = field(default_factory=dict)
    """Until when, by the firing's id."""
    call: list[Firing] = field(default_factory=list)
    """The commanders are called for these, worst first."""
    tell: list[Firing] = field(default_factory=list)
    """The person who acknowledged is told of these."""
    remind: bool = False
    """The chain's next step is due."""
    remind_at: datetime | None = None
    again_at: datetime | None = None
    """When time alone will change the answer."""


def decide(incident: Incident, silences: Silences | None, now: datetime, policy: Policy) -> Decision:
    """A pure function of what is firing, what people did, and the time."""
    if not (live := incident.live):
        return Decision()
    decision = Decision(severity=min(one.severity for one in live))
    statuses, silenced = decision.statuses, decision.silenced
    held = held_until(incident, silences, policy.routes, now)
    for one in live:
        statuses[one.id] = one.status
        if not one.overrides_silence and (until := held.get(one.id)):
            silenced[one.id] = until
            if one.status == "called":  # so that it is called again when the silence ends
                statuses[one.id] = "new"
        elif one.severity > URGENT and one.status in ("new", "called"):
            statuses[one.id] = "shown"
    if any(one.status in ("acknowledged", "covered") for one in live):
        decision.acknowledgement = incident.acknowledgement

    urgent = [one for one in live if one.severity <= URGENT and one.id not in silenced]
    owed = _cover(sorted(urgent, key=lambda one: one.severity), live, decision, now, policy)
    spaced_until = _call(owed, incident.calls, decision, now, policy)
    if "called" in statuses.values():
        _remind(incident, decision, now, policy)

    answered = not owed and "called" not in statuses.values()
    decision.state = "acknowledged" if decision.acknowledgement and answered else "open"
    decision.again_at = min(
        filter(None, [decision.remind_at, spaced_until, *silenced.values()]), default=None
    )
    return decision


def held_until(
    incident: Incident, silences: Silences | None, routes: Sequence[Route], now: datetime
) -> dict[str, datetime | None]:
    """Until when a silence holds each live firing, by its id."""
    if not (silences and silences.by_service):
        return {}
    keys = {id: route.key for id, route in routes_by_firing(routes, incident).items() if route}
    return {one.id: silences.holds(incident.names_of(one), now, keys.get(one.id)) for one in incident.live}


def _cover(
    urgent: list[Firing], live: list[Firing], decision: Decision, now: datetime, policy: Policy
) -> list[Firing]:
    """Puts what is new under a fresh acknowledgement or an unanswered call. Returns what neither covers."""
    owed, ack = [], decision.acknowledgement
    for one in urgent:
        if one.status != "new":
            continue
        if (
            ack
            and ack.severity <= one.severity
            and now - ack.at < policy.acknowledgement_covers
            and any(other.status == "acknowledged" for other in filter(one.is_beside, live))
        ):
            decision.statuses[one.id] = "covered"
            if one.rule not in (*ack.told, *(told.rule for told in decision.tell)):
                decision.tell.append(one)
        elif any(
            other.status == "called" and other.severity <= one.severity
            for other in filter(one.is_beside, urgent)
        ):
            decision.statuses[one.id] = "called"
        else:
            owed.append(one)
    return owed


def _call(
    owed: list[Firing], calls: list[Call], decision: Decision, now: datetime, policy: Policy
) -> datetime | None:
    """Calls for what is owed, or returns the time until which that must wait."""
    if not owed:
        return None
    recent = [call for call in calls if now - call.at < CALLS_COUNT_FOR]

    def too_many(one: Firing) -> bool:
        for_rule = sum(one.rule in call.rules and call.severity <= one.severity for call in recent)
        at_severity = sum(call.severity == one.severity for call in recent)
        return for_rule >= CALLS_FOR_A_RULE or at_severity >= CALLS_AT_A_SEVERITY

    if all(map(too_many, owed)) and now < (until := recent[-1].at + policy.remind_after):
        return until
    decision.call = owed
    decision.statuses.update({one.id: "called" for one in owed})
    return None


def _remind(incident: Incident, decision: Decision, now: datetime, policy: Policy) -> None:
    decision.remind = not decision.call and incident.nudge_at is not None and incident.nudge_at <= now
    if not (decision.call or decision.remind):
        decision.remind_at = incident.nudge_at
        return
    position = 0 if decision.call else incident.reminded + 1
    called = [one for one in incident.live if decision.statuses[one.id] == "called"]
    waits = [chain.wait(position) for chain, _ in policy.chains(incident, called)]
    decision.remind_at = min((now + wait for wait in waits if wait is not None), default=None)
