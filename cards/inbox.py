"""An approver's inbox. It has no Approve button, because a row does not show the action whole."""

from cards.elements import Json, When, aside, beside, bold, box, buttons, card, execute, heading, line
from cards.links import open_button
from domain.approval import Approval
from domain.base import shorten
from domain.inbox import Inbox
from domain.redaction import redact_secrets
from domain.text import counted


def inbox_card(inbox: Inbox, private: bool) -> Json:
    """`private` says that only one person will see the card, so that paging may replace it."""
    command = "/approvals" if inbox.owner else "/approvals all"

    def turn(title: str, page: int) -> Json | None:
        scope = "mine" if inbox.owner else "all"
        return (
            execute(title, "inbox", scope, page=page, private=private) if 1 <= page <= inbox.pages else None
        )

    place = (
        f"Page {inbox.page} of {inbox.pages}. Type {command} page {inbox.page % inbox.pages + 1} for another."
    )
    others = f"{inbox.others:,} {'more ' if inbox.total else ''}pending for others: /approvals all"
    return card(
        [
            heading(_title(inbox)),
            aside("Nearest deadline first.", spacing="None") if inbox.total > 1 else None,
            *map(_row, inbox.approvals),
            aside(place, spacing="Medium") if inbox.pages > 1 else None,
            buttons(turn("Previous", inbox.page - 1), turn("Next", inbox.page + 1)),
            aside(others) if inbox.others else None,
        ]
    )


def _title(inbox: Inbox) -> str:
    if inbox.owner is None:
        return f"{counted(inbox.total, 'approval')} pending" if inbox.total else "No approval is pending."
    if inbox.total:
        return f"{counted(inbox.total, 'approval')} for {inbox.owner.name} to decide"
    return f"Nothing for {inbox.owner.name} to decide."


def _row(approval: Approval) -> Json:
    votes = f"{len(approval.decisions)} of {approval.quorum} from {' or '.join(approval.roles)}"
    about = " · ".join(filter(None, [approval.workflow, votes]))
    text = box(
        line(bold(approval.id), f"  {shorten(redact_secrets(approval.title), 120)}", spacing="None"),
        aside(shorten(about, 120), When("Deadline", approval.deadline), spacing="None"),
    )
    return beside(text, open_button("Open", approval.id), separator=True)
