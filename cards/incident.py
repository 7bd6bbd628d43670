"""The incident card."""

from cards.chart import chart_section
from cards.elements import (
    Json,
    Part,
    When,
    aside,
    banner,
    bold,
    buttons,
    card,
    execute,
    fact,
    fitted,
    folded,
    form,
    heading,
    line,
    link,
    mentions,
    text_input,
    unfold,
)
from cards.firing import firing_section
from cards.hypotheses import ROOMS, Room, evidence_queries, investigation_section, latest_chart, wrong_button
from cards.mitigation import actions_section
from domain.base import shorten
from domain.incident import Incident
from domain.text import counted, duration

STYLES = ("attention", "attention", "warning", "emphasis", "emphasis")


def incident_card(incident: Incident) -> Json:
    return fitted(lambda room: _draw(incident, room), ROOMS)


def _draw(incident: Incident, room: Room) -> Json:
    alert, detail, queries = incident.alert, room.rest, evidence_queries(incident, room.queries)
    left_out = (
        queries
        and room.left_out
        and aside(f"Left out to fit: {room.left_out}. GET /v1/incidents/{incident.id} has it all.")
    )
    called = incident.commanders[: 5 * detail + 5] if incident.unanswered else []
    awaited = incident.state == "open" or incident.awaited_teams
    # With none of its alerts firing, what a person keeps open is not what the last alert described.
    described = incident.resolved_at or any(one.id == incident.lead for one in incident.live)
    return card(
        [
            incident_banner(incident),
            line(shorten(alert.description, 300)) if alert and described else None,
            *incident_facts(incident, rules=2 * detail + 2),
            actions_section(incident, most=detail + 1),
            chart_section(latest_chart(incident) if room.first else None),
            *investigation_section(incident, room),
            left_out if left_out and room.rest < 2 else None,
            mentions(called, "Called: " if incident.pages or incident.pager_alerts else "Commanders: "),
            buttons(
                execute("Acknowledge", "acknowledge", incident.id) if awaited else None,
                _resolve_button(incident),
                wrong_button(incident),
            ),
            buttons(
                link("Runbook", alert.runbook),
                link("Dashboard", alert.dashboard),
                link("Open alert", alert.link),
            )
            if alert
            else None,
            buttons(unfold("Open incident notes", "notes"), unfold("Details", "details")),
            folded("notes", *_notes(incident, detail)),
            folded(
                "details",
                fact("Grouped by", incident.group),
                *(_alert_facts(incident) if detail and described else []),
                heading("Queries behind the evidence") if queries else None,
                *queries,
                left_out if left_out and room.rest >= 2 else None,
            ),
        ],
        called,
    )


def incident_banner(incident: Incident) -> Json | None:
    style = (
        "emphasis" if incident.merged_into else "good" if incident.resolved_at else STYLES[incident.severity]
    )
    about = incident.alert if incident.merged and incident.alert else incident
    where = about.environment or about.scope.get("cluster")
    headline = " · ".join(filter(None, [f"Sev{incident.severity}", where, incident.title]))
    lead = " · ".join(filter(None, [incident.id, about.service]))
    return banner(style, headline, f"{lead} · ", *_state(incident))


def _state(incident: Incident) -> list[Part]:
    if incident.resolved_at:
        by = f" by {incident.resolved_by.name}" if incident.resolved_by else ""
        ended = f"Merged into {incident.merged_into}" if incident.merged_into else "Resolved"
        after = f"{by} after {duration(incident.resolved_at - incident.created_at)}"
        return [bold(ended), after, When("", incident.resolved_at)]
    flapping, since = "Flapping · " if incident.flaps else "", When("Started", incident.created_at)
    if incident.acknowledged_by:
        return [bold(f"{flapping}Acknowledged"), f" by {incident.acknowledged_by.name}", since]
    return [bold(f"{flapping}Open"), since]


def incident_facts(incident: Incident, always: bool = False, rules: int = 8) -> list[Json | None]:
    related = ", ".join(f"{other} ({shorten(culprit, 40)})" for other, culprit in incident.related.items())
    scope = ", ".join(f"{kind} {name}" for kind, name in incident.scope.items())
    return [
        *firing_section(incident, rules),
        _tally(incident) if always or incident.alert_count > 1 else fact("Where", scope),
        fact("Open until /resolve", shorten("; ".join(_standing(incident)), 400)),
        fact("Cause", shorten(incident.cause, 500)),
        fact("Declared by", incident.declared_by.name if incident.declared_by else None),
        fact("Assigned to", incident.assignee.name if incident.assignee else None),
        fact("Paged", shorten(_paged(incident), 400)),
        line(When("**Silenced until**", None if incident.resolved_at else incident.silenced_until)),
        fact("Follows", incident.previous),
        fact("Merged in", shorten(", ".join(incident.merged), 200)),
        fact("Same culprit", related),
    ]


def _paged(incident: Incident) -> str:
    unanswered = "no answer" if incident.resolved_at else "no answer yet"
    return "; ".join(
        f"{name} ({team.answered_by.name + ' answered' if team.answered_by else unanswered})"
        for name, team in incident.paged_teams.items()
    )


def _standing(incident: Incident) -> list[str]:
    """What people keep open, apart from a declared incident's own declaration."""
    return [
        "it was reopened by hand" if one.by == "reopening" else f"Sev{one.severity} {one.title} was declared"
        for one in incident.live
        if one.by == "reopening" or (one.by == "declaration" and one.place is not None)
    ]


def _tally(incident: Incident) -> Json | None:
    if incident.merged_into:
        return aside(f"Its alerts go on in {incident.merged_into}.")
    dismissed = sum(one.count for one in incident.firings if one.dismissed_at)
    firing = f"{counted(incident.alert_count, 'alert')}, {incident.firing_count:,} firing"
    firing += f" ({dismissed:,} resolved by hand)" if dismissed else ""
    flaps = f" · flapping: fired again {counted(incident.flaps, 'time')}" if incident.flaps else ""
    return aside(f"{firing} · grouped by {incident.group}{flaps}")


def _resolve_button(incident: Incident) -> Json | None:
    if incident.resolved_at:
        return None
    confirm = execute("Confirm resolve", "resolve", incident.id, incident.reopenings, inputs=True)
    return form("Resolve", [text_input("cause", "What was the cause? (optional)", multiline=True)], [confirm])


def _notes(incident: Incident, detail: int) -> list[Json | None]:
    shown = incident.recent_notes[-(detail + 2) :]
    count = counted(incident.note_count, "note") + (
        f", the last {len(shown)} shown" if len(shown) < incident.note_count else ""
    )
    return [
        aside(f"{count}. Add one with /note in its thread; /timeline and /review have them all."),
        *(
            line(bold(note.by.name), f": {shorten(note.text, 100 * detail + 100)}", When("", note.at))
            for note in shown
        ),
    ]


def _alert_facts(incident: Incident) -> list[Json | None]:
    if (alert := incident.alert) is None:
        return []
    named = [fact(name, value) for name, value in alert.facts.items()]
    return [fact("Source", alert.source), line(When("Fired", alert.fired_at), spacing="None"), *named]
