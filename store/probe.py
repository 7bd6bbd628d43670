"""Finds out whether a store can be written."""

import os
from contextlib import suppress

from store.contract import Conflict, Store, Write

PARTITION, KEY = "probe", "write"
PROBE_BYTES = 24_000
"""About a commit of an alert. A full disk can still have room for a few bytes."""


async def probe_write(store: Store) -> None:
    """Writes a row and deletes it. Raises Unavailable if the store cannot."""
    await store.commit(PARTITION, [Write(KEY, os.urandom(PROBE_BYTES))])
    with suppress(Conflict):  # another replica is probing too
        await store.commit(PARTITION, [Write(KEY, None)])
