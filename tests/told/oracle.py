"""Works out who should be told, from the rules in docs/incidents.md. It imports nothing of Pawl's.

It follows each alert of one group by itself, and keeps no summary that could go stale.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

LATE_COPY = timedelta(minutes=2)
REOPENS_WITHIN = timedelta(minutes=15)
DISMISSAL_LASTS = timedelta(minutes=15)
ACKNOWLEDGEMENT_COVERS = timedelta(minutes=30)
CALL_GAP = timedelta(minutes=10)
HOUR = timedelta(hours=1)
REMINDERS = 3
CALLS_FOR_A_RULE = 3
CALLS_AT_A_SEVERITY = 10
NEW = "a new incident"


@dataclass(frozen=True)
class Alert:
    rule: str
    instance: str
    severity: int

    def __repr__(self):
        return f"Alert({self.rule!r}, {self.instance!r}, {self.severity})"


BY_HAND = Alert("/reopen", "", 4)
"""Stands for a person's word that the incident is not over."""


@dataclass(eq=False)
class Acknowledgement:
    by: str
    at: datetime
    severity: int
    rules_seen: set[str]
    rules_told: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Firing:
    alert: Alert
    severity: int
    called: bool = False
    acknowledged: Acknowledgement | None = None
    covered: Acknowledgement | None = None
    dismissed_at: datetime | None = None

    @property
    def answer(self):
        return self.acknowledged or self.covered


@dataclass
class Call:
    at: datetime
    severity: int
    rules: set[str]


@dataclass
class Due:
    """One message that should mention someone."""

    kind: str
    """`call` or `reminder` for the commanders, `cover` for the person who acknowledged."""
    incident: str
    why: str
    person: str = "commander"
    optional: bool = False


@dataclass(eq=False)
class Incident:
    id: str
    firings: dict[Alert, Firing] = field(default_factory=dict)
    worst: int = 4
    resolved_at: datetime | None = None
    calls: list[Call] = field(default_factory=list)
    reminded: list[datetime] = field(default_factory=list)

    @property
    def live(self):
        return [one for one in self.firings.values() if one.dismissed_at is None]

    @property
    def severity(self):
        return min((one.severity for one in self.live), default=self.worst)

    @property
    def firing_count(self):
        return len(self.firings.keys() - {BY_HAND})


class Oracle:
    def __init__(self, clock):
        self.clock = clock
        self.incidents = {}
        self.current = None
        """The incident that is open, or else the one that was open last."""
        self.starts = {}
        self.heard_resolved = {}
        self.silences = {}
        """Until when each rule is silenced. None stands for the whole service."""
        self.due = []

    # What the sender says

    def homes(self, alert, start):
        """The incidents in which a Fired may start a firing. There are none if it is no news."""
        now, (home, firing) = self.clock(), self._find(alert)
        later = alert not in self.starts or start > self.starts[alert]
        if firing is None:
            starts = later or now - self.heard_resolved[alert] >= LATE_COPY
        elif firing.dismissed_at:
            starts = later or now - firing.dismissed_at >= DISMISSAL_LASTS
        else:
            starts = later and firing.answer and now - firing.answer.at >= ACKNOWLEDGEMENT_COVERS
        if not starts:
            return set()
        if self.current and self.current.live:
            return {self.current.id}
        recent = self.current and now - self.current.resolved_at < REOPENS_WITHIN
        usual = {self.current.id if recent else NEW}
        if firing is None:
            return usual
        # Two rules speak of a dismissed alert that has a new start, or a newer incident that just ended.
        return {home.id} | (usual if later or recent else set())

    def fired(self, alert, start, incident_id=None):
        """`incident_id` is the one of `homes` that was chosen, if there were any."""
        self.starts[alert] = max(start, self.starts.get(alert, start))
        if incident_id:
            self._end(alert)
            self.current = self.incidents.setdefault(incident_id, Incident(incident_id))
            self._begin(alert, alert.severity)

    def resolved(self, alert, start, end):
        known = self.starts.get(alert)
        if known and start < known and end <= known:
            return
        if known is None or start > known or self._find(alert)[1]:
            self.heard_resolved[alert] = self.clock()
        self.starts[alert] = max(start, known or start)
        self._end(alert)

    def _find(self, alert):
        homes = ((one, one.firings[alert]) for one in self.incidents.values() if alert in one.firings)
        return next(homes, (None, None))

    def _begin(self, alert, severity):
        self.current.firings[alert] = Firing(alert, severity)
        self.current.worst = min(self.current.worst, severity)
        self.current.resolved_at = None

    def _end(self, alert):
        home, firing = self._find(alert)
        if firing:
            del home.firings[alert]
            if not home.live:
                home.resolved_at = home.resolved_at or self.clock()

    # What people do to the current incident

    def acknowledge(self, by):
        incident = self.current
        if self.state(incident) == "open":
            rules = {one.alert.rule for one in incident.live}
            made = Acknowledgement(by, self.clock(), incident.severity, rules)
            for one in incident.live:
                one.acknowledged, one.covered, one.called = made, None, False

    def set_severity(self, severity):
        incident, before = self.current, self.current.severity
        incident.worst = severity
        for one in incident.live:
            one.severity = severity
            if severity < before and severity <= 1:
                one.acknowledged, one.covered, one.called = None, None, False
            elif severity > before and one.answer:
                one.answer.severity = max(one.answer.severity, severity)

    def resolve(self):
        incident = self.current
        incident.firings.pop(BY_HAND, None)
        for one in incident.live:
            one.dismissed_at = self.clock()
        incident.resolved_at = incident.resolved_at or self.clock()

    def reopen(self):
        if not self.current.live:
            self._begin(BY_HAND, self.current.severity)

    def silence(self, rule, length):
        self.silences[rule] = self.clock() + length

    def unsilence(self, rule):
        self.silences.pop(rule, None)

    # What follows

    def silenced(self, firing):
        now = self.clock()
        return any(self.silences.get(scope, now) > now for scope in (None, firing.alert.rule))

    def unanswered(self, incident):
        """The Sev0s and Sev1s that are called or owed a call."""
        return [one for one in incident.live if one.severity <= 1 and not (one.answer or self.silenced(one))]

    def state(self, incident):
        if not incident.live:
            return "resolved"
        answered = any(one.answer for one in incident.live)
        return "acknowledged" if answered and not self.unanswered(incident) else "open"

    def decide(self):
        """Adds to `due` what should be sent at this moment."""
        if (incident := self.current) is None:
            return
        for one in incident.live:
            one.called = one.called and not self.silenced(one)
        owed = [one for one in self.unanswered(incident) if not (one.called or self._cover(incident, one))]
        if any(self._may_call(incident, one) for one in owed):
            self._call(incident, owed)
        elif any(one.called for one in self.unanswered(incident)):
            self._remind(incident)

    def _cover(self, incident, firing):
        for made in {one.acknowledged for one in incident.live} - {None}:
            if made.severity <= firing.severity and self.clock() - made.at < ACKNOWLEDGEMENT_COVERS:
                firing.covered, rule = made, firing.alert.rule
                if rule not in made.rules_told:
                    made.rules_told.add(rule)
                    self.due.append(Due("cover", incident.id, rule, made.by, rule in made.rules_seen))
                return True
        firing.called = any(
            one.called and one.severity <= firing.severity for one in self.unanswered(incident)
        )
        return firing.called

    def _may_call(self, incident, firing):
        now = self.clock()
        recent = [call for call in incident.calls if now - call.at < HOUR]
        return (
            sum(firing.alert.rule in call.rules and call.severity <= firing.severity for call in recent)
            < CALLS_FOR_A_RULE
            and sum(call.severity == firing.severity for call in recent) < CALLS_AT_A_SEVERITY
        ) or now - recent[-1].at >= CALL_GAP

    def _call(self, incident, owed):
        for one in owed:
            one.called = True
        call = Call(self.clock(), min(one.severity for one in owed), {one.alert.rule for one in owed})
        incident.calls.append(call)
        incident.reminded = []
        self.due.append(Due("call", incident.id, f"Sev{call.severity} {', '.join(sorted(call.rules))}"))

    def _remind(self, incident):
        last = max([incident.calls[-1].at, *incident.reminded])
        if len(incident.reminded) < REMINDERS and self.clock() - last >= CALL_GAP:
            incident.reminded.append(self.clock())
            self.due.append(Due("reminder", incident.id, f"number {len(incident.reminded)}"))
