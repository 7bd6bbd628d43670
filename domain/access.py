"""Who may run an incident, and who may see it. docs/on-call.md has the rules as a table."""

from collections.abc import Callable, Iterable, Sequence

from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.mitigation import Offer
from domain.people import COMMANDER, Person
from domain.roles import Roles
from domain.routing import Route, route_for, route_of
from domain.silence import Silence


class Access:
    def __init__(self, roles: Roles, routes: Sequence[Route]) -> None:
        self.roles = roles
        self.routes = routes
        self.hides_anything = any(route.private for route in routes)

    def routes_of(self, incident: Incident) -> list[Route]:
        """Its route now, and those that it was on before a change of severity or a merge."""
        now = route_of(self.routes, incident)
        return [one for one in self.routes if one is now or one.key in incident.routes]

    def private_routes(self, incident: Incident) -> list[Route]:
        return [one for one in self.routes_of(incident) if one.private] if self.hides_anything else []

    def teams_of(self, incident: Incident) -> list[str]:
        """The roles and rotations that its routes call, and those that `/page` has pulled in."""
        paged = [step for team in incident.paged_teams.values() for step in team.chain.steps]
        return [
            *(team for route in self.routes_of(incident) for team in route.teams),
            *(step.who for step in paged if step.how != "pagerduty"),
        ]

    def routes_run_by(self, person: Person) -> list[Route]:
        """The routes that would call them now."""
        return [one for one in self.routes if any(self.roles.is_member(person, team) for team in one.teams)]

    def runs(self, person: Person, incident: Incident) -> bool:
        return self._in_charge(person, incident, self.roles.is_member)

    def holds(self, person: Person, role: str, incident: Incident) -> bool:
        """For what executes. Where a commander would do, so does whoever runs the incident."""
        if role == COMMANDER:
            return self._in_charge(person, incident, self.roles.holds)
        return self.roles.holds(person, role)

    def may_confirm(self, person: Person, role: str, incident: Incident, offer: Offer) -> bool:
        """Running an incident gives no power over another route's service."""
        if self.roles.holds(person, role):
            return True
        route = route_for(self.routes, offer.service, incident.alert.labels if incident.alert else {})
        own = offer.service.casefold() == (incident.service or "").casefold()
        if route is None:  # a service that no route claims, if the evidence points at it
            theirs = offer.claim is not None
        else:
            theirs = any(self.roles.holds(person, team) for team in route.teams)
        return (own or theirs) and self.holds(person, role, incident)

    def sees(self, person: Person, incident: Incident) -> bool:
        private = self.private_routes(incident)
        return not private or self._belongs(person, private) or self.runs(person, incident)

    def shows_beside(self, earlier: Incident, incident: Incident) -> bool:
        """Whether one incident may be named on the card of another."""
        return all(one in self.private_routes(incident) for one in self.private_routes(earlier))

    def is_private(self, item: FollowUp | Silence) -> bool:
        return bool(self._private_routes_of(item)) or (isinstance(item, FollowUp) and item.confidential)

    def sees_item(self, person: Person, item: FollowUp | Silence) -> bool:
        own = isinstance(item, FollowUp) and person.id == item.owner.id
        return own or not self.is_private(item) or self._belongs(person, self._private_routes_of(item))

    def sees_service(self, person: Person, service: str) -> bool:
        private = self._private_routes_for(service)
        return not private or self._belongs(person, private)

    def _private_routes_for(self, service: str) -> list[Route]:
        route = route_for(self.routes, service) if service else None
        return [route] if route and route.private else []

    def _private_routes_of(self, item: FollowUp | Silence) -> list[Route]:
        named = [one for one in self.routes if one.private and one.key in item.routes]
        if isinstance(item, FollowUp):
            return named
        return self._private_routes_for(item.service) or (named if len(named) == len(item.routes) else [])

    def _belongs(self, person: Person, routes: Iterable[Route]) -> bool:
        teams = [COMMANDER, *(team for route in routes for team in route.teams)]
        return any(self.roles.belongs(person, team) for team in teams)

    def _in_charge(self, person: Person, incident: Incident, has: Callable[[Person, str], bool]) -> bool:
        was_on_call = person.id in incident.tallies and incident.tallies[person.id].on_call
        return was_on_call or any(has(person, team) for team in (COMMANDER, *self.teams_of(incident)))
