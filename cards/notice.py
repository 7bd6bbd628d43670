"""Cards that only tell: a short message, or a notice with its facts."""

from collections.abc import Sequence

from cards.elements import Json, When, banner, box, buttons, card, execute, fact, line, mentions
from domain.base import shorten
from domain.notice import Notice
from domain.people import Person
from domain.redaction import hide_secrets, redact

TYPED_FACTS = ("By", "Reason", "Evidence", "Update")
"""These hold what a commander typed, which is kept but for secrets. The others may quote a run."""


def notice_card(text: str, mention: Sequence[Person] = ()) -> Json:
    return card([line(shorten(text, 3000)), mentions(mention)], mention)


def with_remarks(answer: Json, remarks: Sequence[str]) -> Json:
    """The answer with these lines under its first, where a long card does not hide them."""
    first, *rest = answer["body"]
    return answer | {"body": [first, *map(line, remarks), *rest]} if remarks else answer


def announcement_card(notice: Notice) -> Json:
    facts = [
        fact(name, shorten(hide_secrets(text), 2500) if name in TYPED_FACTS else shorten(redact(text), 1000))
        for name, text in notice.facts.items()
    ]
    top = banner(notice.tone, notice.title, When("", notice.created_at))
    waits = notice.asks_for_click and notice.clicked_by is None
    click = buttons(execute("I can see this", "doctor", notice.id) if waits else None)
    answered = fact("Answered by", notice.clicked_by.name if notice.clicked_by else None)
    return card([top, box(*facts, answered), mentions(notice.mention), click], notice.mention)
