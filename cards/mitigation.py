"""An offer with exactly what it will change, and the actions that an incident has had."""

from collections.abc import Sequence

from cards.action import action_status
from cards.elements import Json, When, aside, bold, box, buttons, card, execute, fitted, form, heading, line
from domain.base import shorten
from domain.incident import Incident
from domain.mitigation import Mitigation, Offer, Plan

COLOURS = {"recovered": "Good", "not-recovered": "Attention", "unknown": "Warning"}


def _plan_lines(plan: Plan) -> list[Json | None]:
    return [
        line(bold(plan.target)),
        *(line(change, spacing="None") for change in plan.changes),
        *(line(bold("Warning: ", color="Warning"), warning) for warning in plan.warnings),
    ]


def _terms(offer: Offer) -> Json | None:
    kind = "It can be undone." if offer.plan.undo else "" if offer.reversible else "It cannot be undone."
    unverified = "The hypothesis is not verified." if offer.claim and not offer.claim.verified else ""
    return aside(" ".join(filter(None, [unverified, offer.needs, kind])))


def _confirm(incident: str, offer: Offer, **more: bool) -> Json:
    return execute(f"Confirm: {offer.title}", "mitigate", incident, offer.terms, **more)


def offer_button(incident: Incident, offer: Offer | None) -> Json | None:
    if offer is None:
        return None
    shown = form(offer.title, [*_plan_lines(offer.plan), _terms(offer)], [_confirm(incident.id, offer)])
    return shown | {"style": "positive"}


def offer_remarks(offer: Offer | None) -> list[Json | None]:
    if offer is None:
        return []
    return [
        aside(f"{offer.title} {offer.track} on similar incidents." if offer.track else None),
        aside(offer.asks_because and f"It has earned autonomy, but asks first: {offer.asks_because}."),
    ]


def actions_section(incident: Incident, most: int) -> Json | None:
    """The latest, and any that wait for someone."""
    every = incident.mitigations
    waiting = [one for one in every[:-most] if one.progress.is_open or one.progress.is_stuck]
    shown = [*waiting[-most:], *every[-most:]]
    hidden = len(every) - len(shown)
    return box(
        aside(f"{hidden} earlier: /timeline has them.") if hidden else None,
        *(_action(incident, one, one is every[-1] or most > 1) for one in shown),
        style="emphasis",
        spacing="Medium",
    )


def _action(incident: Incident, action: Mitigation, whole: bool) -> Json | None:
    offer, progress = action.offer, action.progress
    who = f"by {action.by.name}" if action.by else "unattended" if offer else ""
    head = line(
        bold(shorten(action.title, 300)),
        who and f" · {who}{', by hand' * (offer is None)}",
        progress.approval and f" · {progress.approval}",
        When("", action.done_at),
    )
    if offer and action.awaits_veto:
        return box(head, *_countdown(incident, action, offer))
    changes = offer.plan.summary if offer and whole else ""
    return box(
        head,
        aside(shorten(changes, 300), spacing="None"),
        _recovery(action) if action.done_at else action_status(progress, incident.id, action.id, room=300),
        buttons(_undo_button(incident, action)) if whole else None,
    )


def _countdown(incident: Incident, action: Mitigation, offer: Offer) -> list[Json | None]:
    stop = execute("Stop", "veto", incident.id, action=action.id) | {"style": "destructive"}
    at = f" at {action.acts_at:%H:%M:%S} UTC," if action.acts_at else ""
    return [
        line(
            bold(f"Pawl will do this{at} unless someone stops it.", color="Attention"),
            When("", action.acts_at),
        ),
        *_plan_lines(offer.plan),
        *offer_remarks(offer),
        buttons(stop, execute("Do it now", "mitigate", incident.id, offer.terms)),
    ]


def _recovery(action: Mitigation) -> Json | None:
    if action.recovery is None:
        return line(bold("Done. "), "Checking whether it helped…", When("First look at", action.judged_from))
    colour = COLOURS["unknown" if action.relapsed else action.recovery]
    return line(bold(action.verdict, color=colour), f": {action.figures}.")


def _undo_button(incident: Incident, action: Mitigation) -> Json | None:
    if not (action.offer and action.offer.plan.undo and incident.can_undo(action)):
        return None
    confirm = execute("Confirm undo", "undo", incident.id, len(incident.mitigations), action=action.id)
    return form("Undo", [*_plan_lines(action.offer.plan.undo), aside(action.offer.needs)], [confirm])


def offers_card(incident: str, offers: Sequence[Offer], problems: Sequence[str]) -> Json:
    """The answer to /run. An offer is shown whole, or not at all."""

    def one(offer: Offer) -> Json | None:
        values = "".join(f" {name}={str(value).lower()}" for name, value in offer.parameters.items())
        return box(
            line(bold(offer.title, size="Medium")),
            aside(f"/run {offer.runbook} {offer.service}{values}", spacing="None"),
            *_plan_lines(offer.plan),
            *offer_remarks(offer),
            _terms(offer),
            buttons(_confirm(incident, offer, answer=True)),
            separator=True,
            spacing="Medium",
        )

    title = (
        f"Runbooks for {incident}. Nothing runs until you confirm."
        if offers
        else f"Nothing can be run for {incident}."
    )
    return fitted(
        lambda most: card([heading(title), *map(one, offers[:most]), *(line(text) for text in problems)]),
        range(max(len(offers), 1), 0, -1),
    )
