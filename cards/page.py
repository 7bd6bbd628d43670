"""The personal cards: a page for an incident, and a request to decide an approval."""

from cards.elements import Json, Part, When, aside, banner, bold, buttons, card, execute, line, link
from cards.incident import STYLES
from cards.links import open_button
from domain.approval import Approval
from domain.base import shorten
from domain.incident import Incident
from domain.page import Page, Paged
from domain.redaction import redact_secrets


def page_card(record: Paged, page: Page, url: str | None) -> Json:
    """It mentions nobody: a personal chat notifies by itself."""
    answer = record.answer_to(page)
    if isinstance(record, Incident):
        return _incident(record, page, answer, url)
    assert isinstance(record, Approval)
    title = f"{'Approval' if answer else 'Your approval is needed'} · {redact_secrets(record.title)}"
    state: list[Part] = [f"{record.id} · ", bold(answer or "Pending")]
    return card(
        [
            banner(
                "emphasis" if answer else "warning",
                title,
                *state,
                When("Deadline", None if answer else record.deadline),
            ),
            None if answer else line(page.why),
            buttons(
                None if answer else open_button("Show and decide", record.id), link("Open the thread", url)
            ),
        ]
    )


def _incident(incident: Incident, page: Page, answer: str, url: str | None) -> Json:
    headline = " · ".join(filter(None, [f"Sev{incident.severity}", incident.environment, incident.title]))
    lead = " · ".join(filter(None, [incident.id, incident.service]))
    state: list[Part] = [f"{lead} · ", bold(answer or "You are paged"), When("Paged", page.at)]
    described = shorten(incident.alert.description, 300) if incident.alert else ""
    return card(
        [
            banner("emphasis" if answer else STYLES[incident.severity], headline, *state),
            line(page.why if page.team or not answer else ""),
            line(described),
            buttons(
                None if answer else execute("Acknowledge", "acknowledge", incident.id, page=page.id),
                link("Open the thread", url) or open_button("Show the incident", incident.id),
            ),
            aside("This card is not updated again. The thread has the latest.") if answer else None,
        ]
    )
