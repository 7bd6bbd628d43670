"""`pawl doctor --send`: has the running bot post a card, and waits for a click on it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex

from bot.doctor.check import Finding
from domain.notice import Notice
from store.contract import Unavailable
from store.records import Records

POLL_SECONDS = 0.25
NOT_TRIED = Finding(
    "send", "fail", "Not tried without the store.", "See to the settings and the store first."
)
NOT_POSTED = "Check that `pawl serve` runs on this store, and see to any finding on its token or channels."
NOT_CLICKED = (
    "If someone did press it, Teams cannot reach Pawl: check that the Azure Bot's endpoint is "
    "https://HOST/api/messages, and look for 401 or 403 in Pawl's log."
)


async def round_trip(records: Records, seconds: float, tell: Callable[[str], None]) -> list[Finding]:
    """It goes by the store and the bot's own worker, so it takes the same path as any card."""
    notice = Notice(
        id=f"doctor-{token_hex(6)}",
        created_at=records.clock(),
        title="A test from pawl doctor",
        tone="emphasis",
        about="",
        facts={"Please": "press the button, to show that clicks reach Pawl. It does nothing else."},
        asks_for_click=True,
    )
    try:
        await records.add(notice, lambda change: change.event("posted", notice.title))
    except Unavailable:
        return [NOT_TRIED]
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while notice.clicked_by is None:
                await asyncio.sleep(POLL_SECONDS)
                had_card = notice.card
                with suppress(Unavailable):
                    notice = await records.require(Notice, notice.id)
                if notice.card and not had_card:
                    tell(f"A card is in {notice.card.channel}. Press its button.")
    if not (notice.card or notice.clicked_by):
        return [Finding("send", "fail", f"No card was posted in {seconds:g} s.", NOT_POSTED)]
    sent = Finding("send", "ok", "Teams took the card.")
    if notice.clicked_by is None:
        return [sent, Finding("click", "fail", f"No click came in {seconds:g} s.", NOT_CLICKED)]
    return [sent, Finding("click", "ok", f"{notice.clicked_by.name} pressed its button.")]
