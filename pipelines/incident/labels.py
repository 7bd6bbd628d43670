"""People's judgements of hypotheses."""

from domain.base import shorten
from domain.errors import Refused
from domain.incident import Incident
from domain.label import Judgement, Label
from domain.people import Person
from pipelines.incident.similar import REMEMBER
from pipelines.mitigation.work import follow_label
from store.change import Change

MAX_LABELS = 100


def add_label(
    change: Change[Incident],
    by: Person,
    number: int,
    rank: int,
    judgement: Judgement,
    actual_cause: str = "",
    actual_service: str = "",
) -> None:
    """A person has one label on a hypothesis: a repeat changes nothing, and a change of mind replaces it."""
    incident = change.record
    if (hypothesis := incident.hypothesis(number, rank)) is None:
        raise Refused("The hypotheses have changed since you saw this card, so nothing was recorded.")
    label = Label(
        judgement=judgement,
        by=by,
        at=change.now,
        investigation=number,
        hypothesis=rank,
        service=hypothesis.service,
        cause=hypothesis.cause,
        query=hypothesis.query,
        actual_cause=actual_cause,
        actual_service=shorten(actual_service, 120),
    )
    own = (
        one for one in incident.labels_on(hypothesis) if one.by.id == by.id and one.investigation == number
    )
    if earlier := next(own, None):
        if earlier.judgement == judgement:
            label.at = earlier.at
            label.actual_cause = label.actual_cause or earlier.actual_cause
            label.actual_service = label.actual_service or earlier.actual_service
        if label == earlier:
            return
        incident.labels.remove(earlier)
    if len(incident.labels) >= MAX_LABELS:
        raise Refused(f"An incident holds at most {MAX_LABELS} labels, so this one was not recorded.")
    if not incident.labels:
        change.job(REMEMBER)
    incident.labels.append(label)
    change.event(
        f"hypothesis-{judgement}",
        f"Marked hypothesis {rank} ({hypothesis.service}) {judgement}."
        + (f" Actual cause: {label.actual}" if label.actual else ""),
        by,
        investigation=number,
        hypothesis=rank,
    )
    follow_label(change, label)
