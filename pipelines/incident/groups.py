"""Which incident an alert belongs to, and which one a group's next alert joins."""

from collections.abc import Collection, Sequence
from datetime import datetime

from domain.alert import Alert
from domain.base import Value
from domain.incident import Incident
from domain.routing import Route, route_for
from store.links import Links
from store.records import Records
from store.register import Register


class Owner(Value):
    """The incident that an alert, or a group's next alert, belongs to."""

    incident: str
    """Empty for an alert whose Resolved came first. It has none, and only its start and end are kept."""
    previous: str | None = None
    fired_at: datetime | None = None
    ended_at: datetime | None = None


def group_of(service: str | None, rule: str = "") -> str:
    return f"service {service.casefold()}" if service else f"rule {rule.casefold()}"


def group_in_place(alert: Alert) -> str:
    """Such as `service checkout, environment production, namespace shop`."""
    place = ({"environment": alert.environment} if alert.environment else {}) | dict(
        sorted(alert.scope.items())
    )
    return ", ".join(
        [group_of(alert.service, alert.rule), *(f"{k} {v}".casefold() for k, v in place.items())]
    )


class Groups:
    def __init__(self, records: Records, routes: Sequence[Route]) -> None:
        self._records = records
        self._routes = routes
        self._links = Links(records.store, "group", Owner)

    def key_of(self, alert: Alert) -> str:
        """Alerts that routes send to different channels or people never share an incident."""
        group = group_in_place(alert)
        route = route_for(self._routes, alert.service, alert.labels, alert.severity)
        if route and (route.labels or route.severities):
            own = f" {route.key}" if route.chain or route.private else ""
            return f"{group} to {route.channel} {route.commanders}{own}"
        return group

    async def current(self, key: str, closed: Collection[str] = ()) -> Owner:
        """The group's latest incident, or a new id if there is none, or it is known to be `closed`."""
        owner = await self._links.get(key)
        if owner and owner.incident not in closed:
            return owner
        # Alerts that get here together ask with the same key, and so get the same id.
        previous = owner.incident if owner else None
        successor = await Register(self._records).issue(Incident, f"{key} after {previous}")
        owner = Owner(incident=successor, previous=previous)
        await self._links.set(key, owner)
        return owner

    async def open_incident(self, key: str) -> Incident | None:
        owner = await self._links.get(key)
        incident = await self._records.get(Incident, owner.incident) if owner else None
        return incident if incident and incident.resolved_at is None else None

    async def forget(self, incident: Incident) -> None:
        key = incident.group_key or incident.group
        if (owner := await self._links.get(key)) and owner.incident == incident.id:
            await self._links.remove(key)

    async def offer(self, incident: Incident) -> None:
        """Has the group's alerts join this incident, unless another is open."""
        key = incident.group_key or incident.group
        if await self.open_incident(key) is None:
            await self._links.set(key, Owner(incident=incident.id))
