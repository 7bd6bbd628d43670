"""An incident: the alerts of one service, what was found, and what people made of it."""

from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import model_validator

from domain.alert import Alert, place_of
from domain.base import Value
from domain.chart import Chart
from domain.figures import NIGHT_PAGES, PAGES
from domain.firing import (
    URGENT,
    Acknowledgement,
    Call,
    Firing,
    RuleCount,
    Status,
    by_rule,
    former_firing,
    former_firings,
)
from domain.investigation import Hypothesis, Investigation
from domain.label import Label, first_was_right
from domain.mitigation import Mitigation, Offer, outcome_figures
from domain.page import Attempt, Page, Paged, PagedTeam, PagerAlert, Tally
from domain.people import Person
from domain.record import PERSON, Priority, each, fields
from domain.revert import Revert
from domain.search import terms_of
from domain.text import counted

State = Literal["open", "acknowledged", "resolved"]

PRIORITIES = (Priority.URGENT, Priority.HIGH, Priority.NORMAL, Priority.LOW, Priority.LOW)
NOTES_ON_CARD = 5
MAX_RULES, MAX_URGENT_RULES = 50, 100
"""Past these, the alerts of further rules are listed together."""
OTHER_RULES = "*"

_read_pass = lru_cache(maxsize=256)(Investigation.model_validate_json)
"""Every click and card reads the whole investigation, which seldom changes. Do not edit what this returns."""


class Note(Value):
    by: Person
    at: datetime
    text: str


class Incident(Paged):
    kind = "incident"
    prefix = "INC"
    decisions_in = fields(
        "title service severity acknowledged_at resolved_at merged_into cause",
        declared_by=PERSON,
        acknowledged_by=PERSON,
        assignee=PERSON,
        resolved_by=PERSON,
        labels=each("judgement at investigation hypothesis cause actual_cause actual_service", by=PERSON),
        recent_notes=each("at text", by=PERSON),
        last_update=fields("at text", by=PERSON),
        reverts=each("shas", by=PERSON),
        mitigations=each("title recovery", by=PERSON, progress=fields("ended_as", by=PERSON)),
    )

    format: int = 1
    """The storage format that it was read in. Format 1 knew `rules`, and no `firings`."""
    title: str
    service: str | None = None
    environment: str | None = None
    scope: dict[str, str] = {}
    severity: int
    """The worst that is firing. Once it is resolved, `peak`."""
    group: str
    """What its alerts have in common, such as `service checkout`."""
    group_key: str | None = None
    """The group and its route, where a route on labels or severity splits the group."""
    alert: Alert | None = None
    """The alert that leads the card: one of the worst that fire."""
    lead: str | None = None
    """The id of the firing that `alert` is in."""
    peak: int = 4
    """The worst severity since a person last set one."""
    peak_alert: str | None = None
    """The key of the alert that led the card then."""
    firings: list[Firing] = []
    last_firing: int = 0
    alert_count: int = 0
    firing_count: int = 0
    rules: dict[str, RuleCount] = {}
    flaps: int = 0
    reopenings: int = 0
    """Flaps and reopens. The Resolve button carries this as its revision."""
    reopened_at: datetime | None = None
    previous: str | None = None
    merged_into: str | None = None
    merged: list[str] = []
    """The incidents that were merged into this one."""
    related: dict[str, str] = {}
    """Incidents with the same verified culprit, and that culprit."""
    silenced_until: datetime | None = None
    """Set while all that fires is silenced."""

    declared_by: Person | None = None
    routes: list[str] = []
    """The keys of the routes that it has been on."""
    commanders: list[Person] = []
    """Whom the last call has reached for so far."""
    calls: list[Call] = []
    """Those of the hour before the last."""
    called_at: datetime | None = None
    nudge_at: datetime | None = None
    """When the chain's next step is due."""
    reminded: int = 0
    """The position of the chain's last step."""
    pager_alerts: list[PagerAlert] = []
    paged_teams: dict[str, PagedTeam] = {}
    tallies: dict[str, Tally] = {}
    """By the person's id."""
    wake_at: datetime | None = None
    """When a job will next ask who is told."""
    acknowledgement: Acknowledgement | None = None
    """It stands, though a call for something that it does not cover may be unanswered."""
    acknowledged_by: Person | None = None
    acknowledged_at: datetime | None = None
    first_acknowledged_at: datetime | None = None
    assignee: Person | None = None
    resolved_by: Person | None = None
    resolved_at: datetime | None = None
    note_count: int = 0
    recent_notes: list[Note] = []
    last_update: Note | None = None
    """What the stakeholders were last told."""
    update_due: datetime | None = None
    update_reminders: int = 0
    follow_ups: list[str] = []

    investigation: Investigation | None = None
    """The latest pass, in outline. `Records.whole` adds the evidence."""
    investigated_severity: int = 4
    second_pass: bool = False
    """Whether a person asked for another investigation."""
    earlier_tokens: int = 0
    """What the passes before this one used."""
    pass_tokens: int = 0
    """What this one has used, while it is in outline."""
    labels: list[Label] = []
    cause: str = ""
    """As the person who resolved it put it."""
    cause_at: datetime | None = None
    revertible: list[str] = []
    """The blamed services whose repository takes reverts."""
    reverts: dict[str, Revert] = {}
    """By branch."""
    offers: list[Offer] = []
    """At most one for each hypothesis."""
    not_offered: list[str] = []
    """Why runbooks that answer a hypothesis cannot be run."""
    mitigations: list[Mitigation] = []
    recovery_chart: Chart | None = None
    refused: int = 0

    @classmethod
    def of(cls, id: str, now: datetime, alert: Alert, group: str, **more: Any) -> Self:
        lead = {"title": alert.title, "severity": alert.severity, "alert": alert}
        place = {"service": alert.service, "environment": alert.environment, "scope": alert.scope}
        return cls(id=id, created_at=now, format=2, group=group, **lead, **place, **more)

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """Works out, from a row of format 1, what fires and who has been told. The next change stores it."""
        if self.format > 1:
            return self
        self.format, self.peak, self.investigated_severity = 2, self.severity, self.severity
        self.first_acknowledged_at = self.acknowledged_at
        status: Status = "new" if self.silenced_until else "called" if self.severity <= URGENT else "shown"
        if self.resolved_at:
            status = "dismissed"
        elif self.acknowledged_by and self.acknowledged_at:
            status = "acknowledged"
            self.acknowledgement = Acknowledgement(
                by=self.acknowledged_by, at=self.acknowledged_at, severity=self.severity
            )
        self.firings = former_firings(self.rules, self.severity, status, self.resolved_at)
        self.lead = former_firing(self.alert.rule) if self.alert else None
        if not self.resolved_at and (self.declared_by or not self.firings):
            self.stand("declaration" if self.declared_by else "reopening").status = status
        return self

    @property
    def state(self) -> State:
        return "resolved" if self.resolved_at else "acknowledged" if self.acknowledged_by else "open"

    @property
    def live(self) -> list[Firing]:
        """What fires, and has been neither dismissed nor merged away."""
        return [] if self.merged_into else [one for one in self.firings if one.status != "dismissed"]

    @property
    def unanswered(self) -> list[Firing]:
        return [one for one in self.live if one.status == "called"]

    @property
    def awaited_teams(self) -> dict[str, PagedTeam]:
        return (
            {} if self.resolved_at else {n: one for n, one in self.paged_teams.items() if not one.answered_by}
        )

    def answer_to(self, page: Page) -> str:
        if self.resolved_at:
            return f"Merged into {self.merged_into}" if self.merged_into else "Resolved"
        if page.team:
            team = self.paged_teams.get(page.team)
            return f"{team.answered_by.name} has answered" if team and team.answered_by else ""
        if self.unanswered:
            return "" if self.called_at is None or page.at >= self.called_at else "A later call has followed"
        if self.acknowledged_by:
            return f"Acknowledged by {self.acknowledged_by.name}"
        return "Silenced" if self.silenced_until else "What this was about has cleared"

    def hurry(self, failed: Attempt, now: datetime) -> bool:
        if failed.team:
            team = self.awaited_teams.get(failed.team)
            return team is not None and team.hurry(failed.at, failed.position, now)
        current = self.reminded == failed.position and failed.at >= (self.called_at or failed.at)
        if current := current and self.nudge_at is not None:
            self.nudge_at = now
        return current

    @property
    def listed(self) -> list[Firing]:
        """Worst first. Among equals the card's lead comes first, and then the newest."""
        lead = self.alert.key if self.alert else None
        return sorted(by_rule(self.live), key=lambda one: (one.severity, lead not in one.alerts))

    @property
    def place(self) -> dict[str, str]:
        return place_of(self.service, self.environment, self.scope)

    def names_of(self, firing: Firing) -> dict[str, str]:
        """What a silence can name of these alerts."""
        return (self.place if firing.place is None else firing.place) | {"rule": firing.rule}

    @property
    def priority(self) -> Priority:
        return PRIORITIES[self.severity]

    @property
    def card_priority(self) -> Priority | None:
        wanted = self.card or self.first_acknowledged_at or self.declared_by
        return None if self.silenced_until and not wanted else self.priority

    @property
    def digest_line(self) -> str | None:
        if (
            self.priority is not Priority.LOW
            or self.acknowledged_by
            or self.declared_by
            or self.investigation
        ):
            return None
        return f"Sev{self.severity} · {self.state} · {counted(self.alert_count, 'alert')} · {self.title}"

    @property
    def route(self) -> str | None:
        return self.service

    @property
    def open_rank(self) -> int | None:
        return None if self.state == "resolved" else self.severity

    @property
    def search_terms(self) -> frozenset[str]:
        facts = {"is:incident", f"sev:{self.severity}", f"state:{self.state}"}
        facts |= {f"person:{one.id}" for one in (self.assignee, self.acknowledged_by) if one}
        facts |= {f"{kind}:{name.casefold()}" for kind, name in self.place.items()}
        if not self.resolved_at:
            facts |= {f"open:{self.severity}", *(["is:silenced"] if self.silenced_until else [])}
        culprits = [
            one.service
            for one in self.hypotheses
            if one.verdict == "verified" and not self.is_marked_wrong(one)
        ]
        return (
            terms_of(*self.place.values(), *culprits, self.title, *self.causes, *list(self.rules)[:3]) | facts
        )

    @property
    def hypotheses(self) -> list[Hypothesis]:
        return self.investigation.hypotheses if self.investigation else []

    @property
    def causes(self) -> list[str]:
        """What people confirmed or wrote down."""
        said = [label.cause if label.judgement == "right" else label.actual for label in self.labels]
        return list(dict.fromkeys(filter(None, [self.cause, *said])))

    @property
    def confirmed_at(self) -> datetime | None:
        """When a cause was first confirmed: since the last reopening, if one has been."""
        labelled = [label.at for label in self.labels if label.judgement == "right" or label.actual]
        times = sorted(filter(None, [self.cause_at, *labelled]))
        return next(iter([at for at in times if at >= (self.reopened_at or at)] or times), None)

    @property
    def tokens(self) -> int:
        if self.investigation is None or self.investigation.outline:
            return self.earlier_tokens + self.pass_tokens
        return self.earlier_tokens + sum(call.tokens for call in self.investigation.model_calls)

    @property
    def detail_row(self) -> str | None:
        return self.investigation.row if self.investigation and self.investigation.outline else None

    def with_detail(self, stored: bytes) -> Self:
        return self.model_copy(update={"investigation": _read_pass(stored)})

    def detach(self) -> dict[str, Value]:
        whole = self.investigation
        if whole is None or whole.outline:
            return {}
        self.pass_tokens, self.investigation = self.tokens - self.earlier_tokens, whole.outlined()
        return {whole.row: whole}

    def count_alert(self, alert: Alert) -> str:
        """Returns the key in `rules` under which it was counted."""
        room = MAX_URGENT_RULES if alert.severity <= URGENT else MAX_RULES
        rule = alert.rule if alert.rule in self.rules or len(self.rules) < room else OTHER_RULES
        if rule not in self.rules:
            title = "Other rules" if rule == OTHER_RULES else alert.title
            self.rules[rule] = RuleCount(title=title, severity=alert.severity)
        self.rules[rule].severity = min(self.rules[rule].severity, alert.severity)
        self.rules[rule].count += 1
        self.alert_count += 1
        return rule

    def add_firing(self, rule: str, title: str, severity: int, **more: Any) -> Firing:
        self.last_firing += 1
        self.firings.append(
            Firing(id=str(self.last_firing), rule=rule, title=title, severity=severity, **more)
        )
        return self.firings[-1]

    def stand(self, by: Literal["declaration", "reopening"]) -> Firing:
        """Keeps the incident open at its severity, whatever its alerts do, until a person resolves it."""
        return self.add_firing(self.title if by == "declaration" else by, self.title, self.severity, by=by)

    def reopen(self, now: datetime) -> None:
        """The cause that was given stays in the trail. It may not be the cause this time."""
        self.resolved_at = self.resolved_by = self.cause_at = None
        self.cause, self.reopened_at = "", now
        self.reopenings += 1
        self.paged_teams = {name: one for name, one in self.paged_teams.items() if one.answered_by}

    def hypothesis(self, number: int, rank: int) -> Hypothesis | None:
        """None unless that investigation is the current one."""
        current = self.investigation is not None and self.investigation.number == number
        return next((one for one in self.hypotheses if current and one.rank == rank), None)

    def offers_revert(self, hypothesis: Hypothesis) -> bool:
        blame = hypothesis.blame
        verified = hypothesis.verdict == "verified" and hypothesis.action == "Revert"
        revertible = blame is not None and bool(blame.commits) and blame.service in self.revertible
        return verified and revertible and not self.is_marked_wrong(hypothesis)

    def is_marked_wrong(self, hypothesis: Hypothesis) -> bool:
        """By someone, and confirmed by nobody."""
        return {label.judgement for label in self.labels_on(hypothesis)} == {"wrong"}

    def revert_of(self, hypothesis: Hypothesis) -> Revert | None:
        """By commits, so that a later pass that blames the same ones finds it too."""
        shas = [commit.sha for commit in hypothesis.blame.commits] if hypothesis.blame else None
        return next((revert for revert in self.reverts.values() if revert.shas == shas), None)

    def mitigation(self, id: str) -> Mitigation | None:
        return next((one for one in self.mitigations if one.id == id), None)

    @property
    def standing_actions(self) -> list[Mitigation]:
        """Those that may have taken effect, without an undo and what it has undone."""
        undone = {one.undoes for one in self.mitigations if one.done_at}
        return [
            one for one in self.mitigations if one.may_have_acted and not (one.undoes or one.id in undone)
        ]

    @property
    def open_offers(self) -> list[Offer]:
        """None while a runbook's action is under way or being judged, or once one has worked."""
        found = self.investigation
        if self.resolved_at or found is None:
            return []
        own = [one for one in self.mitigations if one.offer]
        last = next((one for one in reversed(own) if one.done_at and one.done_at > found.started_at), None)
        if any(one.progress.is_open for one in own) or (
            last and not (last.undoes or last.relapsed) and last.recovery in (None, "recovered")
        ):
            return []
        taken = {one.offer.terms for one in own if one.offer}
        return [
            one
            for one in self.offers
            if one.claim and one.claim.investigation == found.number and one.terms not in taken
            if one.claim.judgements(self.labels) != {"wrong"}
        ]

    def can_undo(self, done: Mitigation) -> bool:
        """Only the incident's last action on a target can be undone."""
        if not (done.done_at and done.offer and done.offer.reversible and done.offer.plan.undo):
            return False
        return not any(
            one.offer and one.offer.plan.lock == done.offer.plan.lock
            for one in self.mitigations[self.mitigations.index(done) + 1 :]
            if one.progress.is_open or one.may_have_acted
        )

    def labels_on(self, hypothesis: Hypothesis) -> list[Label]:
        """Each person's latest."""
        number = self.investigation.number if self.investigation else 0
        return list(
            {label.by.id: label for label in self.labels if label.judges(number, hypothesis)}.values()
        )

    def figures(self) -> dict[str, float]:
        times = {
            "acknowledge": self.first_acknowledged_at,
            "confirm": self.confirmed_at,
            "resolve": None if self.merged_into else self.resolved_at,
        }
        figures = {
            f"{step}_seconds": (at - self.created_at).total_seconds() for step, at in times.items() if at
        }
        figures["incidents"] = 1
        for id, tally in self.tallies.items():
            figures |= {f"{PAGES} {id} {tally.name}": tally.calls, f"{NIGHT_PAGES} {id}": tally.at_night}
        if self.refused:
            figures["refused_actions"] = self.refused
        if self.investigation:
            figures |= {"second_pass": self.second_pass, "tokens": self.tokens}
        if (right := first_was_right(self.labels)) is not None:
            figures["first_right"] = right
        acted = {
            (one.investigation, one.hypothesis) for one in self.reverts.values() if one.state == "opened"
        }
        claims = [one.offer.claim for one in self.mitigations if one.done_at and one.offer]
        if acted := acted | {(claim.investigation, claim.rank) for claim in claims if claim}:
            wrong = {(one.investigation, one.hypothesis) for one in self.labels if one.judgement == "wrong"}
            figures["wrong_acted_on"] = bool(acted & wrong)
        return figures | outcome_figures(self.mitigations)
