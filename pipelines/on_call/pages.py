"""Adds personal cards to a record, keeps them up to date, and moves on when one cannot be delivered."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from domain.page import Attempt, Page, Paged
from domain.people import Person
from domain.record import Priority
from store.change import Change
from store.jobs import JobKind, Payload


class WhichPage(Payload):
    page: str


SEND_PAGE = JobKind("page.send", "cards", attempts=30, payload=WhichPage)
REDRAW_PAGE = JobKind("page.redraw", "cards", payload=WhichPage)
NEXT_STEP = JobKind("chain.next", "records", attempts=30)
PATIENCE = timedelta(seconds=20)
"""A failure that may pass counts as no delivery after this long."""
MOST_AT_A_STEP = 20
KEPT = 30


def send_pages(change: Change[Any], people: Sequence[Person], attempt: Attempt, why: str) -> None:
    record: Paged = change.record
    for person in people[:MOST_AT_A_STEP]:
        number = int(record.pages[-1].id) + 1 if record.pages else 1
        page = Page(id=str(number), to=person, why=why, **dict(attempt))
        record.pages = [*record.pages, page][-KEPT:]
        change.enqueue(SEND_PAGE, WhichPage(page=page.id), priority=record.card_priority or Priority.URGENT)


def follow_pages(change: Change[Paged]) -> None:
    """Has each personal card drawn again once its call is answered."""
    for page in change.record.pages:
        if page.chat and not page.shown and (answer := change.record.answer_to(page)):
            page.shown = answer
            change.enqueue(REDRAW_PAGE, WhichPage(page=page.id), priority=Priority.HIGH)


def undelivered(change: Change[Any], attempt: Attempt, what: str) -> None:
    """Says so in the thread. If the step has now reached nobody, the next is taken at once."""
    record: Paged = change.record
    if attempt.failed:
        return
    attempt.failed, step = True, (attempt.team, attempt.position, attempt.at)
    beside = [one for one in record.pages if (one.team, one.position, one.at) == step]
    if attempt.may_hurry and all(one.failed for one in beside) and record.hurry(attempt, change.now):
        change.job(NEXT_STEP, priority=Priority.URGENT)
        what += " Going on to the next step now."
    change.event("undelivered", what)
    change.announce(f"{record.id}: {what}")
