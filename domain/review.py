"""The draft of a post-incident review, made from the record alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median

from domain.chart import figure
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.investigation import Investigation, QueryRun
from domain.mitigation import Mitigation
from domain.record import Event
from domain.text import counted, duration
from domain.timeline import condense, told

DECISIONS = (
    *("acknowledged", "assigned", "severity", "revert", "resolved"),
    *("reopened", "cause", "declared", "merged", "action"),
)
REOPENINGS = ("reopened", "flapping")
NOTES = "Notes"

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#~&]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]")


@dataclass(frozen=True)
class Review:
    title: str
    sections: dict[str, list[str]]
    """Plain lines under each heading."""

    def markdown(self) -> str:
        parts = [f"# {_escaped(self.title)}"]
        for name, lines in self.sections.items():
            parts += [f"## {name}", "\n".join(f"- {_escaped(line)}" for line in lines) or "None recorded."]
        return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _dated(events: Sequence[Event]) -> list[str]:
    return [f"{_stamp(event.at)} {told(event)}" for event in events]


def draft(
    incident: Incident,
    events: Sequence[Event],
    passes: Sequence[Investigation],
    asked: Sequence[QueryRun],
    follow_ups: Sequence[FollowUp] = (),
) -> Review:
    """`passes` includes the current one. `asked` holds the queries that people ran."""
    checks = [one.check for each in passes for one in each.hypotheses if one.check]
    evidence = passes[-1].brief_queries() if passes else []
    return Review(
        f"Review of {incident.id}: {incident.title}",
        {
            "Impact": list(_impact(incident, passes)),
            "Cause": list(_cause(incident, events, passes)),
            "What fixed it": list(_fix(incident)),
            "Follow-ups": list(map(_follow_up, follow_ups)),
            "Summary": list(_summary(incident, events)),
            "Timeline": _dated(condense(event for event in events if event.type != "note")),
            "Hypotheses": [line for each in passes for line in _hypotheses(incident, each)],
            **({"Actions": list(map(_action, incident.mitigations))} if incident.mitigations else {}),
            "Decisions": _dated([event for event in events if event.by and event.type.startswith(DECISIONS)]),
            NOTES: _dated([event for event in events if event.type == "note"]),
            "Queries": [*dict.fromkeys(map(_query, (*checks, *asked))), *_background(evidence)],
        },
    )


def _impact(incident: Incident, passes: Sequence[Investigation]) -> Iterator[str]:
    where = " in ".join(filter(None, [incident.service, incident.environment]))
    what = f"Sev{min(incident.peak, incident.severity)}" + (f" on {where}" if where else "")
    if incident.resolved_at and not incident.merged_into:
        yield f"{what}, open for {duration(incident.resolved_at - incident.created_at)}."
    else:
        yield (
            f"{what}, merged into {incident.merged_into}." if incident.merged_into else f"{what}, still open."
        )
    chart = next((one.chart for one in reversed(passes) if one.chart and one.chart.onset), None)
    if chart and chart.onset:
        before = [value for at, value in chart.points if at < chart.onset]
        since = [value for at, value in chart.points if at >= chart.onset]
        if before and since:
            usual = median(before)
            worst = max(since, key=lambda value: abs(value - usual))
            change = f"from {figure(usual, chart.unit)} to {figure(worst, chart.unit)} at worst"
            yield f"{chart.title}: {change}, starting {_stamp(chart.onset)}."
    if incident.last_update:
        yield f"Last update: {incident.last_update.text}"


def _cause(incident: Incident, events: Sequence[Event], passes: Sequence[Investigation]) -> Iterator[str]:
    reopening = next((event for event in reversed(events) if event.type in REOPENINGS), None)
    if confirmed := _causes(incident, events, reopening)[1]:
        yield from confirmed
        return
    yield "Unconfirmed."
    for one in passes[-1].hypotheses if passes else ():
        if one.verdict == "verified" and not incident.is_marked_wrong(one):
            yield f"Pawl's evidence points at {one.service}: {one.cause}"


def _fix(incident: Incident) -> Iterator[str]:
    """Only an action after which the service was seen to recover is named as the fix."""
    done = [one for one in incident.standing_actions if one.done_at]
    if helped := [one for one in done if one.recovery == "recovered" and not one.relapsed]:
        yield from (f"{one.title}. {one.outcome}" for one in helped)
    elif not incident.resolved_at or incident.merged_into:
        yield "Nothing yet."
    else:
        by = incident.resolved_by
        yield "Not known: " + (f"{by.name} resolved it." if by else "its alerts cleared.")
    yield from (f"Also tried: {one.title}. {one.outcome}" for one in done if one not in helped)


def _follow_up(one: FollowUp) -> str:
    return f"{one.id}, {one.owner.name}, {'done' if one.done_at else 'open'}: {one.text}"


def _summary(incident: Incident, events: Sequence[Event]) -> Iterator[str]:
    yield f"Sev{incident.severity}, {incident.service or 'no service named'}, {incident.state}."
    yield f"Opened {_stamp(incident.created_at)}, with {counted(incident.alert_count, 'alert')} in all."

    def after(at: datetime) -> str:
        return f"after {duration(at - incident.created_at)}"

    reopenings = [event for event in events if event.type in REOPENINGS]
    earlier, current = _causes(incident, events, reopenings[-1] if reopenings else None)
    reopened = "Reopened" if len(reopenings) == 1 else f"Reopened {len(reopenings):,} times, last"
    steps = [
        ("Acknowledged", next((event.at for event in events if event.type == "acknowledged"), None)),
        (reopened, reopenings[-1].at if reopenings else None),
        ("Cause confirmed", min(current.values(), default=None)),
        ("Resolved", incident.resolved_at),
    ]
    yield from (f"{step} {after(at)}." for step, at in steps if at)
    nobody = "nobody has confirmed one" + (" since it reopened." if earlier else ".")
    yield from (f"Cause: {cause}" for cause in current or [nobody])
    yield from (f"Before it reopened, this cause was given {after(at)}: {one}" for one, at in earlier.items())
    if incident.assignee:
        yield f"Assigned to {incident.assignee.name}."
    if linked := [*filter(None, [incident.previous]), *incident.related]:
        yield f"Linked to {', '.join(linked)}."


def _causes(
    incident: Incident, events: Sequence[Event], reopening: Event | None
) -> tuple[dict[str, datetime], dict[str, datetime]]:
    """The causes that people gave before the last reopening, and since, each with its time."""
    earlier: dict[str, datetime] = {}
    current: dict[str, datetime] = {}
    for event in events:
        if event.type in ("resolved", "cause") and (cause := event.text.partition("Cause: ")[2]):
            if reopening and event.number < reopening.number:
                earlier.setdefault(cause, event.at)
            else:  # A cause that is written again corrects the last.
                current = {cause: min([event.at, *current.values()])}
    for label in incident.labels:
        if cause := label.cause if label.judgement == "right" else label.actual:
            (earlier if reopening and label.at < reopening.at else current).setdefault(cause, label.at)
    return earlier, current


def _hypotheses(incident: Incident, investigation: Investigation) -> Iterator[str]:
    lead = f"Pass {investigation.number} ({investigation.analyst})"
    if not investigation.hypotheses:
        yield f"{lead}: {investigation.summary or 'not finished.'}"
    for one in investigation.hypotheses:
        labels = [
            f" Marked {label.judgement} by {label.by.name}"
            + (f" (actual cause: {label.actual})." if label.actual else ".")
            for label in incident.labels
            if (label.investigation, label.hypothesis) == (investigation.number, one.rank)
        ]
        claim = f"{lead}, hypothesis {one.rank}, {one.service}, {one.verdict}"
        yield f"{claim}: {one.cause} {one.reason}{''.join(labels)}"


def _action(one: Mitigation) -> str:
    who = one.by.name if one.by else "Pawl, unattended" if one.unattended else "deployed"
    changes = f" {one.offer.plan.summary}" if one.offer else ""
    return f"{_stamp(one.done_at or one.at)} {one.title} ({who}).{changes} {one.outcome}"


def _background(runs: Sequence[QueryRun]) -> Iterator[str]:
    """One line for the queries that gather evidence for every incident. The card's details list them."""
    if runs:
        faulty = ", ".join(dict.fromkeys(f"{run.query} ({run.status})" for run in runs if run.status != "ok"))
        gathered = f"{counted(len(runs), 'background query', 'background queries')} gathered the evidence."
        yield f"{gathered} Incomplete: {faulty}." if faulty else gathered


def _query(run: QueryRun) -> str:
    parameters = ", ".join(f"{name}={value}" for name, value in run.parameters.items() if value)
    return (
        f"{run.query} ({parameters}): {counted(run.row_count, 'row') if run.status == 'ok' else run.status}"
    )
