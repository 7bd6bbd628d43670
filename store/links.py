"""Small values found by a name of any length: an alert's incident, a thread's record."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Generic

from domain.base import fingerprint
from store.change import V
from store.contract import ABSENT, Conflict, Store, Write
from store.jobs import Job

LINK = "link"


class Links(Generic[V]):
    def __init__(self, store: Store, space: str, kind: type[V]) -> None:
        self._store = store
        self._space = space
        self._kind = kind

    async def get(self, name: str) -> V | None:
        row = await self._store.get(self.partition(name), LINK)
        return self._kind.model_validate_json(row.value) if row else None

    async def set(self, name: str, value: V) -> None:
        await self._store.commit(self.partition(name), [Write(LINK, value.model_dump_json().encode())])

    async def remove(self, name: str) -> None:
        await self._store.commit(self.partition(name), [Write(LINK, None)])

    async def remove_if(self, name: str, value: V) -> None:
        """Removes the link, unless it has been given another value."""
        row = await self._store.get(self.partition(name), LINK)
        if row and self._kind.model_validate_json(row.value) == value:
            with suppress(Conflict):
                await self._store.commit(self.partition(name), [Write(LINK, None, row.version)])

    async def claim(self, name: str, value: V, jobs: Sequence[Job] = ()) -> V:
        """Sets the link, and adds the jobs, unless it is set. Returns whichever value stands."""
        try:
            await self._store.commit(
                self.partition(name), [Write(LINK, value.model_dump_json().encode(), ABSENT)], jobs
            )
        except Conflict:
            return await self.get(name) or value
        return value

    def partition(self, name: str) -> str:
        return f"{self._space}:{fingerprint(name)}"
