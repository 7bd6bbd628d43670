"""The digest card."""

from cards.elements import Json, When, aside, banner, bold, card, line
from domain.base import shorten
from domain.digest import Digest
from domain.text import counted


def digest_card(digest: Digest) -> Json:
    earlier = digest.total - len(digest.lines)
    return card(
        [
            banner(
                "emphasis",
                f"Digest · {counted(digest.total, 'low-severity incident')}",
                "Folded here while the channel was busy.",
                When("From", digest.created_at),
            ),
            *(
                line(bold(record), f"  {shorten(text, 160)}")
                for record, text in reversed(digest.lines.items())
            ),
            aside(f"and {earlier:,} earlier") if earlier else None,
            aside("/status ID shows one. It gets its own card if it is acknowledged or reaches Sev2."),
        ]
    )
