"""The list of what is firing in an incident."""

from cards.elements import Json, aside, bold, line
from domain.base import shorten
from domain.firing import Firing
from domain.incident import Incident
from domain.text import counted

NAMES_SHOWN = 5


def firing_section(incident: Incident, most: int) -> list[Json | None]:
    """Worst first. It is left out when it would only repeat the card's headline."""
    listed = incident.listed
    rows = [(one.severity, text) for one in listed[:most] for text in _rows(incident, one)]
    if not listed or rows == [(incident.severity, shorten(incident.title, 200))]:
        return []
    left_out = listed[most:]
    more = (
        f"and {counted(len(left_out), 'more rule')}, none worse than Sev{left_out[0].severity}"
        if left_out
        else ""
    )
    return [
        line(bold("Firing now")),
        *(line(bold(f"Sev{severity} "), text, spacing="None", size="Small") for severity, text in rows),
        aside(more, spacing="None"),
    ]


def _rows(incident: Incident, firing: Firing) -> list[str]:
    """One line for each title, since a rule's alerts may word theirs differently."""
    shown = firing.model_copy(update={"alerts": dict(list(firing.alerts.items())[:NAMES_SHOWN])})
    place = incident.place if firing.place is None else firing.place
    others = [incident.place, *(one.place for one in incident.live if one.place is not None)]
    elsewhere = [name for kind, name in place.items() if any(other.get(kind) != name for other in others)]
    lines = []
    for title, instances in shown.instances.items():
        names = [shorten(name, 60) for name in dict.fromkeys(instances) if name not in title]
        lines.append(" · ".join(filter(None, [shorten(title, 200), *elsewhere, ", ".join(names)])))
    named = sum(max(len(set(instances)), 1) for instances in shown.instances.values())
    count = f" ({firing.count:,} firing)" if firing.count > named else ""
    silenced = " · silenced" if firing.silenced_until and not incident.silenced_until else ""
    return [*lines[:-1], lines[-1] + count + silenced]
