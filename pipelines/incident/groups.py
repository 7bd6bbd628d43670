"""Which incident a service's next alert joins."""

from datetime import datetime, timedelta

from pydantic import BaseModel

from domain.base import Value
from domain.incident import Incident
from store.links import Links
from store.records import Records
from store.register import Register


class Owner(Value):
    """The incident that an alert, or a group's next alert, belongs to."""

    incident: str
    previous: str | None = None


class Ending(BaseModel):
    """The one field of an incident that every alert asks for. Parsing the rest would slow a storm."""

    resolved_at: datetime | None


def group_of(service: str | None, rule: str = "") -> str:
    return f"service {service.casefold()}" if service else f"rule {rule.casefold()}"


class Groups:
    def __init__(self, records: Records, flap_window: timedelta) -> None:
        self._records = records
        self._flap_window = flap_window
        self._links = Links(records.store, "group", Owner)

    async def current(self, group: str) -> Owner:
        """The incident that is open, or was resolved only just now, or else a new id."""
        owner = await self._links.get(group)
        while True:
            if owner and await self._takes_alerts(owner.incident):
                return owner
            # Alerts that get here together ask with the same key, and so get the same id.
            previous = owner.incident if owner else None
            successor = await Register(self._records).issue(Incident, f"{group} after {previous}")
            owner = Owner(incident=successor, previous=previous)
            await self._links.set(group, owner)

    async def _takes_alerts(self, incident_id: str) -> bool:
        row = await self._records.row(Incident, incident_id)
        resolved_at = Ending.model_validate_json(row.value).resolved_at if row else None
        return resolved_at is None or self._records.clock() - resolved_at < self._flap_window

    async def open_incident(self, group: str) -> Incident | None:
        owner = await self._links.get(group)
        incident = await self._records.get(Incident, owner.incident) if owner else None
        return incident if incident and incident.resolved_at is None else None

    async def forget(self, incident: Incident) -> None:
        if (owner := await self._links.get(incident.group)) and owner.incident == incident.id:
            await self._links.remove(incident.group)

    async def offer(self, incident: Incident) -> None:
        """Has the group's alerts join this incident, unless another is open."""
        if await self.open_incident(incident.group) is None:
            await self._links.set(incident.group, Owner(incident=incident.id))
