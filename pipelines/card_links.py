"""Looks up where records' cards are in Teams, just before a card that names them is drawn."""

import asyncio
from collections.abc import Callable, Sequence
from urllib.parse import quote, urlencode

from domain.record import CardPlace, Record
from domain.references import kind_of, named_by, page_of
from pipelines.channels import Channels
from store.records import Records

MOST_NAMED = 20


def deep_link(place: CardPlace, tenant: str, group: str | None) -> str:
    thread = place.conversation.partition(";messageid=")[2] or place.activity
    query = {"tenantId": tenant, "groupId": group, "parentMessageId": thread}
    path = f"{quote(place.channel, safe=':@')}/{quote(place.activity, safe='')}"
    return f"https://teams.microsoft.com/l/message/{path}?{urlencode({k: v for k, v in query.items() if v})}"


class CardLinks:
    def __init__(
        self, records: Records, channels: Channels, tenant: str, console: Callable[[str], str] | None = None
    ) -> None:
        """`console` gives the address of a page from its path, if there is a console."""
        self._console = console
        self._records = records
        self._channels = channels
        self._tenant = tenant

    def console(self, page: str | None) -> str | None:
        return self._console(page) if self._console and page is not None else None

    def page_of(self, record: Record) -> str | None:
        return self.console(page_of(record.id)) if record.prefix else None

    async def named(self, record: Record) -> list[Record]:
        """The records that this one's card names. Reads nothing if it names none."""
        reads = [self._records.get(kind, id) for id in named_by(record)[:MOST_NAMED] if (kind := kind_of(id))]
        return [found for found in await asyncio.gather(*reads) if found] if reads else []

    async def to(self, records: Sequence[Record]) -> dict[str, str | None]:
        """Each record's deep link by its id; None for a record with no card in a channel."""
        if not any(record.card for record in records):
            return dict.fromkeys(record.id for record in records)
        groups = {id: one.group for id, one in (await self._channels.directory()).channels.items()}
        return {
            one.id: deep_link(one.card, self._tenant, groups.get(one.card.channel)) if one.card else None
            for one in records
        }

    async def of(self, record: Record) -> dict[str, str | None]:
        """The links that belong on this record's card."""
        return await self.to(await self.named(record))
