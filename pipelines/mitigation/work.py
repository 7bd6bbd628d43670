"""The jobs of mitigation, and what follows an action's progress within its incident's commit."""

from collections.abc import Callable
from datetime import datetime

from domain.action_words import sentence
from domain.incident import Incident
from domain.label import Label
from domain.mitigation import Mitigation, Offer, Recovery
from domain.people import Person
from domain.record import Priority
from pipelines.actions.owner import Which, report
from pipelines.incident.similar import REMEMBER
from store.change import Change
from store.jobs import JobKind, Payload

MITIGATION = "mitigation"
RESOLVED = "The incident has been resolved."
MARKED_WRONG = "Its hypothesis has been marked wrong."


class One(Which):
    action: str

    @property
    def name(self) -> str:
        return self.action


class Lesson(Payload):
    """A fact about a runbook on one service in one environment."""

    runbook: str
    settings: str
    service: str
    environment: str
    at: datetime
    setback: str = ""
    run: str = ""
    """Set if it has an outcome, which is counted once."""
    query: str = ""
    recovery: Recovery | None = None
    relapsed: bool = False
    good_since: datetime | None = None
    """When the run began, if it counts towards autonomy."""


OFFER = JobKind("mitigation.offer", "calls", attempts=8)
START = JobKind("mitigation.start", "records", payload=One)
ANNOUNCED = JobKind("mitigation.announced", "records", payload=One)
DUE = JobKind("mitigation.due", "records", payload=One)
EXECUTE = JobKind("mitigation.execute", "calls", attempts=8, payload=One)
WATCH = JobKind("mitigation.watch", "calls", attempts=8, payload=One)
LEARN = JobKind("mitigation.learn", "records", attempts=30, payload=Lesson)


def add(change: Change[Incident], name: str, title: str, by: Person | None, **more: object) -> Mitigation:
    actions = change.record.mitigations
    given = {"id": str(len(actions) + 1), "name": name, "title": title, "at": change.now, "by": by}
    actions.append(Mitigation.model_validate(given | more))
    return actions[-1]


def propose(change: Change[Incident], offer: Offer, by: Person | None, undoes: str | None = None) -> None:
    action = add(change, offer.runbook, offer.title, by, offer=offer, undoes=undoes)
    action.key_suffix = f"-{change.now.timestamp():.0f}"
    text = f"{'Confirmed' if by else 'Pawl proposed, unattended'}: {offer.title}. {offer.plan.summary}"
    change.event("action-requested", text, by, action=action.id, runbook=offer.runbook)
    change.enqueue(START, One(action=action.id), priority=Priority.HIGH)


def add_done(change: Change[Incident], name: str, title: str, by: Person | None, at: datetime) -> None:
    """Records what was done outside Pawl, and has it judged."""
    action = add(change, name, title, by)
    action.progress.end("executed", at)
    change.event("action-done", f"Did by hand: {title}" if by else title, by, action=action.id)
    change.enqueue(WATCH, One(action=action.id))


def moved(change: Change[Incident], action: Mitigation) -> None:
    incident, progress = change.record, action.progress
    report(change, MITIGATION, action.id, progress)
    if progress.is_open:
        return
    text = f"{action.title}: {sentence(progress)}"
    change.event(f"action-{progress.state}", text, progress.by, action=action.id)
    change.job(OFFER, priority=Priority.HIGH)
    if action.done_at:
        change.announce(f"{incident.id}: {text} Pawl will say whether it helped.")
        change.enqueue(WATCH, One(action=action.id))
        return
    change.announce(f"{incident.id}: {text}", [] if progress.by else people_of(incident, action))
    if action.offer and progress.state not in ("stale", "expired"):
        teach(change, action.offer, setback=f"in {incident.id}, {_ended(action)}")


def _ended(action: Mitigation) -> str:
    by, state = action.progress.by, action.progress.state
    if by and state in ("cancelled", "rejected"):
        return f"{by.name} {'stopped' if state == 'cancelled' else state} it"
    return "it failed" if state == "failed" else "its call was not confirmed"


def people_of(incident: Incident, action: Mitigation) -> list[Person]:
    return [action.by] if action.by else incident.commanders


def teach(change: Change[Incident], offer: Offer, **facts: object) -> None:
    about = offer.model_dump(include={"runbook", "settings", "service"}) | {"environment": offer.place}
    change.enqueue(LEARN, Lesson.model_validate(about | facts | {"at": change.now}), priority=Priority.URGENT)


def follow_findings(change: Change[Incident]) -> None:
    """The hypotheses, or what people make of them, have changed."""
    incident = change.record
    if (
        incident.offers
        or incident.not_offered
        or any(one.verdict == "verified" for one in incident.hypotheses)
    ):
        change.job(OFFER, priority=incident.priority)


def follow_label(change: Change[Incident], label: Label) -> None:
    """A wrong hypothesis counts against every runbook that was offered for it, run or not."""
    incident = change.record
    follow_findings(change)
    if label.judgement != "wrong":
        return
    offers = [*incident.offers, *(one.offer for one in incident.mitigations if one.offer)]
    misled = {
        (one.runbook, one.service): one for one in offers if one.claim and one.claim.is_subject_of(label)
    }
    for offer in misled.values():
        teach(change, offer, setback=f"in {incident.id}, {label.by.name} marked its hypothesis wrong")
    _stop(change, MARKED_WRONG, lambda action: is_doubted(incident, action))


def follow_resolve(change: Change[Incident]) -> None:
    _stop(change, RESOLVED, lambda action: not action.undoes)


def follow_reopen(change: Change[Incident]) -> None:
    """A recovery that has not lasted counts against its runbook."""
    incident = change.record
    for action in incident.standing_actions:
        if action.recovery == "recovered" and not action.relapsed:
            action.relapsed = True
            change.event("recovery-relapsed", f"The recovery after “{action.title}” has not lasted.")
            change.job(REMEMBER)
            follow_findings(change)
            if offer := action.offer:
                run, query = f"{incident.id}/{action.id}", offer.claim.query if offer.claim else ""
                why = f"{incident.id} reopened after it had recovered"
                teach(change, offer, run=run, query=query, relapsed=True, setback=why)


def is_doubted(incident: Incident, action: Mitigation) -> bool:
    """One "wrong" stops an unattended action. A person's goes on while someone confirms the hypothesis."""
    claim = action.offer.claim if action.offer else None
    said = claim.judgements(incident.labels) if claim else set()
    return "wrong" in said and (action.unattended or "right" not in said)


def _stop(change: Change[Incident], why: str, applies: Callable[[Mitigation], bool]) -> None:
    """One that has been called is left to the gates of its next attempt."""
    for action in change.record.mitigations:
        if action.progress.is_open and not action.progress.attempts and applies(action):
            action.progress.end("stale", change.now, why)
            moved(change, action)
