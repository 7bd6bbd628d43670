"""Takes a request's alerts one by one, so that no fault in one of them costs another."""

import asyncio
from dataclasses import dataclass, field
from itertools import groupby, islice

from pydantic import ValidationError

from domain.alert import Alert
from domain.base import describe
from domain.kept_alert import KeptAlert
from domain.roles import Roles
from handlers.alerts.redacted_body import redacted_body
from handlers.alerts.screening import is_heartbeat, screened
from handlers.alerts.settings import AlertSettings
from handlers.alerts.sources import SOURCES, Body, Source
from pipelines.alerts.heartbeats import Heartbeats
from pipelines.alerts.kept import KeptAlerts
from pipelines.incident.intake import Intake
from store.contract import Unavailable
from store.records import Records

AT_ONCE = 24
READ_AT_ONCE = 50
"""Other requests get their turn after this many alerts have been read."""


@dataclass
class Unread:
    place: int
    body: Body
    error: Exception

    @property
    def fault(self) -> str | None:
        """What is wrong with the alert. None if the fault is Pawl's."""
        if not isinstance(self.error, ValidationError) or self.error.title == Alert.__name__:
            return None
        return "; ".join(describe(self.error)).replace("alerts.0", f"alerts.{self.place}")


@dataclass
class Batch:
    """One request's alerts, and what became of them."""

    source: Source
    alerts: list[Alert] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    incidents: dict[str, None] = field(default_factory=dict)
    kept: dict[str, None] = field(default_factory=dict)


class Reception:
    def __init__(self, records: Records, settings: AlertSettings, intake: Intake, roles: Roles) -> None:
        self._settings = settings
        self._intake = intake
        self.heartbeats = Heartbeats(records, settings.heartbeats, intake)
        self.kept = KeptAlerts(records, self._retry, roles)

    async def read(self, source: Source, bodies: list[Body]) -> Batch:
        """Stores nothing. The worst come first, and a Resolved last, so a group never only looks resolved."""
        batch = Batch(source)
        for place, body in enumerate(bodies):
            try:
                batch.alerts += self._read(source, body)
            except Exception as error:
                batch.unread.append(Unread(place, body, error))
            if place % READ_AT_ONCE == READ_AT_ONCE - 1:
                await asyncio.sleep(0)
        batch.alerts.sort(key=lambda alert: (not alert.firing, alert.severity))
        return batch

    def urgency(self, batch: Batch) -> int:
        """The worst severity in it. A Resolved, a heartbeat and nothing at all count as Sev0."""
        severities = (
            alert.severity if alert.firing and not is_heartbeat(alert, self._settings) else 0
            for alert in batch.alerts
        )
        return min(severities, default=0)

    async def store(self, batch: Batch) -> None:
        """Raises only if the store is down."""
        for _, alike in groupby(batch.alerts, lambda alert: alert.firing):
            while some := list(islice(alike, AT_ONCE)):
                ids = await asyncio.gather(*(self._take_or_keep(batch, alert) for alert in some))
                batch.incidents |= dict.fromkeys(filter(None, ids))
        unread = iter(batch.unread)
        while rest := list(islice(unread, AT_ONCE)):
            kept = await asyncio.gather(*(self._keep(batch.source, one) for one in rest))
            batch.kept |= dict.fromkeys(kept)

    def _read(self, source: Source, body: object) -> list[Alert]:
        alerts = source.parse(body, self._settings)
        return [passed for alert in alerts if (passed := screened(alert, self._settings))]

    async def _take(self, alert: Alert) -> str | None:
        if is_heartbeat(alert, self._settings):
            await self.heartbeats.heard(alert)
            return None
        incident = await self._intake.receive(alert)
        if not alert.firing:
            await self.kept.overtaken(alert.key)
        return incident

    async def _take_or_keep(self, batch: Batch, alert: Alert) -> str | None:
        try:
            return await self._take(alert)
        except Unavailable:
            raise
        except Exception as error:
            batch.kept[await self.kept.failed(alert.source, alert.key, alert, error)] = None
            return None

    async def _keep(self, source: Source, unread: Unread) -> str:
        key, body = source.key_of(unread.body), redacted_body(unread.body, self._settings)
        if fault := unread.fault:
            return await self.kept.unreadable(source.name, key, body, fault)
        return await self.kept.failed(source.name, key, body, unread.error)

    async def _retry(self, kept: KeptAlert) -> str | None:
        if kept.alert:
            return await self._take(kept.alert)
        # Redaction may have changed what the key was made from.
        alerts = self._read(SOURCES[kept.source], kept.body)
        return await self._take(alerts[0].model_copy(update={"key": kept.key})) if alerts else None
