"""What people do to an incident. Each function is one change, and says what came of it."""

from domain.base import shorten
from domain.errors import Refused
from domain.firing import URGENT, Acknowledgement
from domain.incident import NOTES_ON_CARD, Incident, Note
from domain.people import Person
from pipelines.incident.attention import Attention
from pipelines.incident.passes import start_pass
from pipelines.incident.similar import REMEMBER
from store.change import Change


async def acknowledge(change: Change[Incident], by: Person, attention: Attention) -> str:
    incident = change.record
    if incident.resolved_at:
        return _ended(incident)
    if teams := attention.caller.answer_teams(change, by):
        called = incident.unanswered and any(one.id == by.id for one in incident.commanders)
        if not called:  # offering help must not stop the call for the incident's own people
            return f"{by.name} answered for {' and '.join(teams)} in {incident.id}."
    if incident.acknowledged_by:
        return f"{incident.acknowledged_by.name} has already acknowledged {incident.id}."
    for firing in incident.live:
        firing.status = "acknowledged"
    incident.acknowledgement = Acknowledgement(by=by, at=change.now, severity=incident.severity)
    incident.first_acknowledged_at = incident.first_acknowledged_at or change.now
    change.event("acknowledged", "Acknowledged.", by)
    await attention.review(change)
    return f"{by.name} acknowledged {incident.id}."


def assign(change: Change[Incident], by: Person, to: Person) -> str:
    if change.record.assignee != to:
        change.record.assignee = to
        change.event("assigned", f"Assigned to {to.name}.", by, assignee=to.id)
    return f"{change.record.id} is assigned to {to.name}."


async def set_severity(change: Change[Incident], by: Person, severity: int, attention: Attention) -> str:
    """Speaks for the alerts that fire now. Later ones come with their own severity."""
    incident, before = change.record, change.record.severity
    if severity == before:
        return f"{incident.id} is Sev{severity}."
    incident.severity = incident.peak = severity
    incident.peak_alert = incident.alert.key if incident.alert else None
    change.event(
        "severity", f"Changed the severity from Sev{before} to Sev{severity}.", by, severity=severity
    )
    worst = min(incident.live, key=lambda firing: firing.severity, default=None)
    for firing in incident.live:
        firing.severity = severity
        if severity < before and (severity <= URGENT or firing.status == "shown"):
            firing.status = "new"
        elif worst and severity <= URGENT and firing.status == "shown":
            firing.status = worst.status
    if incident.acknowledgement:
        incident.acknowledgement.severity = max(incident.acknowledgement.severity, severity)
    news = f"{by.name} raised the severity from Sev{before} to Sev{severity}."
    await attention.review(change, news if severity < before else None)
    return f"{incident.id} is Sev{severity}."


async def add_note(change: Change[Incident], by: Person, text: str, key: str) -> str:
    """The trail holds every note. The record holds the last few, so it stays small."""
    incident = change.record
    if await change.first(f"note {key}"):
        incident.note_count += 1
        note = Note(by=by, at=change.now, text=shorten(text, 400))
        incident.recent_notes = [*incident.recent_notes, note][-NOTES_ON_CARD:]
        change.event("note", text, by)
    return f"Noted on {incident.id}."


def investigate(change: Change[Incident], by: Person, service: str | None, hint: str | None) -> str:
    incident = change.record
    running = incident.investigation
    if running and not running.finished and (running.service, running.hint) == (service, hint):
        return f"{incident.id} is being investigated already."
    incident.second_pass = incident.second_pass or running is not None
    start_pass(change, by, service, hint)
    return (
        f"Investigating {incident.id}"
        + (f", from {service}." if service else ".")
        + " Its card shows the progress."
    )


async def resolve(change: Change[Incident], by: Person, attention: Attention, cause: str = "") -> str:
    """Speaks for the alerts that fire now. On an incident that is resolved, it can still record the cause."""
    incident = change.record
    if incident.resolved_at is None:
        incident.resolved_at, incident.resolved_by = change.now, by
        change.event("resolved", f"Resolved. Cause: {cause}" if cause else "Resolved.", by)
        for firing in incident.live:
            firing.status, firing.dismissed_at = "dismissed", change.now
        incident.firings = [firing for firing in incident.firings if firing.by == "sender"]
        await attention.review(change)
    elif cause and cause != incident.cause:
        change.event("cause", f"Cause: {cause}", by)
    else:
        return _ended(incident)
    if cause:
        incident.cause, incident.cause_at = cause, incident.cause_at or change.now
        change.job(REMEMBER)
    still = (
        f" {incident.firing_count:,} of its alerts had not resolved: it reopens if they go on firing."
        if incident.firing_count
        else ""
    )
    return f"{incident.id} is resolved.{still} /review {incident.id} drafts the review."


async def reopen(change: Change[Incident], by: Person, reason: str, attention: Attention) -> str:
    incident = change.record
    if incident.merged_into:
        raise Refused(_ended(incident))
    if incident.resolved_at is None:
        raise Refused(f"{incident.id} is not resolved, so there is nothing to reopen.")
    incident.reopen(change.now)
    incident.stand("reopening")
    change.event("reopened", f"Reopened. {reason}".strip(), by)
    news = f"{by.name} reopened it" + (f": {shorten(reason, 300).rstrip('.')}." if reason else ".")
    await attention.review(change, news if incident.severity <= URGENT else None)
    return f"{incident.id} is open again, until someone resolves it."


def _ended(incident: Incident) -> str:
    if incident.merged_into:
        return f"{incident.id} has been merged into {incident.merged_into}."
    return f"{incident.id} is already resolved."
