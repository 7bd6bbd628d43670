"""Turns work away while the workers are too far behind. Cards that wait for Teams do not count."""

import math
from datetime import datetime, timedelta

from handlers.api.body import Problem
from store.jobs import WORK_LANES
from store.records import Records

COUNT_EVERY = timedelta(seconds=2)
RETRY_SECONDS = 30
SHARES = {2: 1.0, 3: 0.9, 4: 0.8}
"""How full the backlog may be for alerts of each severity. A Sev0 or Sev1 is always taken."""


class Backlog:
    def __init__(self, records: Records, limit: int) -> None:
        self._records = records
        self._limit = limit
        self._jobs = 0
        self._counted_at: datetime | None = None

    async def jobs(self) -> int:
        now = self._records.clock()
        if self._counted_at is None or abs(now - self._counted_at) >= COUNT_EVERY:
            self._counted_at = now
            self._jobs = await self._records.store.backlog(WORK_LANES)
        return self._jobs

    async def admit(self, severity: int = 2) -> None:
        """Work that has no severity counts as Sev2."""
        if severity in SHARES and await self.jobs() > (most := math.ceil(self._limit * SHARES[severity])):
            detail = f"The backlog is past its limit of {most:,} jobs for such work, so nothing was stored."
            raise Problem(503, detail, RETRY_SECONDS)
