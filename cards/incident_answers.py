"""Answers to commands about incidents."""

from collections.abc import Sequence

from cards.elements import Json, When, aside, bold, box, card, fact, fitted, heading, line
from cards.incident import incident_banner, incident_facts
from domain.base import shorten
from domain.incident import Incident
from domain.record import Event
from domain.review import NOTES, Review
from domain.silence import Silence
from domain.text import MAX_TYPED, counted
from domain.timeline import told

LONGEST_LINE = MAX_TYPED + 500
"""Whatever a person may type, with their name and the words around it."""
REVIEW_LEVELS = [
    *((most, 60, LONGEST_LINE) for most in (60, 24, 10)),
    *((min(notes, 10), notes, LONGEST_LINE) for notes in (24, 16, 10, 4, 2)),
    (2, 2, 700),
]
"""Lines in a section, lines among the notes, and characters in a line."""


def incident_row(one: Incident) -> Json | None:
    return box(
        line(bold(f"{one.id} · Sev{one.severity}"), f"  {shorten(one.title, 120)}"),
        aside(_standing(one), When("Since", one.resolved_at or one.created_at), spacing="None"),
    )


def incidents_card(
    incidents: Sequence[Incident],
    total: int | None,
    state: str = "open",
    matching: str = "",
    remark: str = "",
) -> Json:
    """`state` is open, resolved or all. `matching` holds the words that narrowed the list.

    `total` is None if there are more than these, and they were not counted.
    """
    rows = list(map(incident_row, incidents))
    noun = "incident" if state == "all" else f"{state} incident"
    found = counted(total, noun) if total is not None else f"The first {counted(len(rows), noun)}"
    if matching:
        title = f"{found} matching “{matching}”" if rows else f"No {noun} matches “{matching}”."
    else:
        title = found if rows else f"No incident is {'recorded' if state == 'all' else state}."
    more = (
        aside(f"and {total - len(rows):,} more, none of them worse") if total and total > len(rows) else None
    )
    return card([heading(title), *rows, more, aside(remark)])


def _standing(incident: Incident) -> str:
    owner = f"with {incident.assignee.name}" if incident.assignee else None
    state = "silenced" if incident.silenced_until and not incident.resolved_at else incident.state
    return " · ".join(filter(None, [incident.service, state, owner, counted(incident.alert_count, "alert")]))


def status_card(incident: Incident) -> Json:
    """Has no buttons, because it is never edited."""
    investigation = incident.investigation
    found = [
        line(bold(f"{one.rank}. {shorten(one.service, 80)}, {one.verdict}: "), shorten(one.cause, 300))
        for one in incident.hypotheses
    ]
    progress = (investigation.summary if investigation.finished else "Under way.") if investigation else None
    notes = [fact("Last note", f"{note.by.name}: {note.text}") for note in incident.recent_notes[-1:]]
    return card(
        [
            incident_banner(incident),
            *incident_facts(incident, always=True),
            fact("Investigation", progress),
            *found,
            *(fact(shorten(one.title, 100), one.outcome) for one in incident.mitigations[-3:]),
            *notes,
        ]
    )


def timeline_card(incident: Incident, events: Sequence[Event]) -> Json:
    """Where Teams would not take it all, the earliest entries go, and none is cut."""

    def draw(most: int) -> Json:
        left_out = counted(len(events) - most, "earlier entry", "earlier entries")
        return card(
            [
                heading(f"Timeline of {incident.id}"),
                aside(f"{left_out} left out: see GET /v1/incidents/{incident.id}")
                if len(events) > most
                else None,
                *(
                    line(shorten(told(one), LONGEST_LINE), When("", one.at), size="Small")
                    for one in events[-most:]
                ),
            ]
        )

    return fitted(draw, (50, 40, 30, 20, 15, 10, 5, 2))


def review_card(incident_id: str, review: Review) -> Json:
    """Where Teams would not take it all, each section loses lines from its middle, and the notes last."""

    def draw(level: int) -> Json:
        most, notes, longest = REVIEW_LEVELS[level]
        body = [line(bold(review.title, size="Medium"))]
        for name, lines in review.sections.items():
            kept = _ends(lines, notes if name == NOTES else most)
            text = "\n".join(f"• {shorten(one, longest)}" for one in kept)
            body += [heading(name), line(text or "None recorded.", size="Small")]
        return card(
            [
                *body,
                aside(f"A draft from the record. Whole, as Markdown: GET /v1/incidents/{incident_id}/review"),
            ]
        )

    return fitted(draw, range(len(REVIEW_LEVELS)))


def _ends(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[: most // 2], f"… {len(lines) - most:,} more …", *lines[-(most // 2) :]]


def silence_row(one: Silence, room: int) -> Json | None:
    where = " on their routes" if one.routes else ""
    said = shorten(f", by {one.by.name}{where}: {one.reason}", room)
    return line(bold(one.subject), said, When("Until", one.until))


def silences_card(silences: Sequence[Silence]) -> Json:
    def draw(room: int) -> Json:
        rows = [silence_row(one, room) for one in silences[: room // 4]]
        more = aside(f"and {len(silences) - len(rows)} more") if len(silences) > len(rows) else None
        return card(
            [
                heading(counted(len(silences), "silence") if silences else "No service is silenced."),
                *rows,
                more,
            ]
        )

    return fitted(draw, (400, 200, 80))
