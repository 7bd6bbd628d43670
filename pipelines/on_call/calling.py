"""Takes the steps of an incident's chains: its own, and those of the teams that `/page` has pulled in."""

from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from domain.base import shorten
from domain.chain import Chain, Step
from domain.errors import Refused
from domain.incident import Incident
from domain.page import Attempt, PagedTeam, Tally
from domain.people import COMMANDER, Person
from domain.record import Priority
from domain.text import duration
from domain.told import Policy
from pipelines.on_call.pager_alerts import raise_alert
from pipelines.on_call.pages import MOST_AT_A_STEP, NEXT_STEP, send_pages
from pipelines.on_call.roster import Roster
from store.change import Change

NIGHT_FROM, NIGHT_UNTIL = 22, 7
MOST_TEAMS = 10
MOST_TALLIES = 100


@dataclass
class Reached:
    """What one step came to."""

    people: list[Person]
    """To be mentioned."""
    remark: str = ""
    """What the thread must know besides. It starts with a space."""


class Caller:
    def __init__(self, roster: Roster, policy: Policy, pagers: Collection[str], zone: ZoneInfo) -> None:
        self._roster = roster
        self._roles = roster.roles
        self._policy = policy
        self._pagers = pagers
        self._zone = zone

    @property
    def teams(self) -> list[str]:
        """All that `/page` takes."""
        return list(dict.fromkeys([*self._roles.names, *self._pagers]))

    async def call(self, change: Change[Incident], position: int, why: str) -> Reached:
        """Takes a step of the chain of each route that has an unanswered call."""
        incident, remark = change.record, ""
        people: dict[str, Person] = {}
        for chain, commanders in self._policy.chains(incident, incident.unanswered):
            reached = await self._take(change, chain, position, commanders, why)
            people |= {one.id: one for one in reached.people}
            remark += reached.remark
        earlier = {one.id: one for one in incident.commanders} if position else {}
        incident.commanders = list((earlier | people).values())[:MOST_TALLIES]
        return Reached(list(people.values()), remark)

    async def page(self, change: Change[Incident], team: str, by: Person, reason: str) -> str:
        incident = change.record
        if incident.resolved_at:
            raise Refused(f"{incident.id} is resolved, so nobody was paged.")
        if (paged := incident.awaited_teams.get(team)) and paged.due:
            return f"{team} is being paged for {incident.id} already."
        if len({*incident.paged_teams, team}) > MOST_TEAMS:
            raise Refused(f"An incident can page at most {MOST_TEAMS} other teams.")
        reason = shorten(reason, 400)
        incident.paged_teams[team] = PagedTeam(
            chain=self._chain_of(team), due=change.now, since=change.now, by=by, reason=reason
        )
        change.event("paged-team", f"Paged {team}" + (f": {reason}" if reason else "."), by, team=team)
        await self.call_teams(change)
        return f"Paging {team} for {incident.id}. Its thread says when they answer."

    async def call_teams(self, change: Change[Incident]) -> None:
        """Takes the steps that are due."""
        incident = change.record
        for team, paged in incident.awaited_teams.items():
            if paged.take(change.now) is None:
                continue
            why = f"{paged.by.name} asks for {team}" + (f": {paged.reason}" if paged.reason else ".")
            route = next((one for one in self._policy.routes if one.teams[0] == team), None)
            commanders = route.commanders if route else COMMANDER
            reached = await self._take(change, paged.chain, paged.position, commanders, why, team)
            paged.called = list({one.id: one for one in (*paged.called, *reached.people)}.values())
            said = (
                f"{team} has not answered in {duration(change.now - paged.since)}." if paged.position else why
            )
            change.event("called-team", f"{said}{reached.remark}", team=team)
            change.announce(f"{incident.id}: {said}{reached.remark}", reached.people)
            if paged.due:
                change.job(NEXT_STEP, paged.due, Priority.HIGH)

    def answer_teams(self, change: Change[Incident], by: Person) -> list[str]:
        """Answers for each paged team that the person was called for, or belongs to."""
        answered = [
            team
            for team, paged in change.record.awaited_teams.items()
            if any(one.id == by.id for one in paged.called) or self._roles.belongs(by, team)
        ]
        for team in answered:
            answer_team(change, team, by)
        return answered

    def _chain_of(self, team: str) -> Chain:
        """That of the first route whose chain starts with the team."""
        chains = filter(None, (route.own_chain for route in self._policy.routes))
        own = next((chain for chain in chains if chain.steps[0].who == team), None)
        every, times = self._policy.remind_after, self._policy.reminders + 1
        return own or Chain.repeating(team, "chat" if team in self._roles else "pagerduty", every, times)

    async def _take(
        self, change: Change[Incident], chain: Chain, position: int, commanders: str, why: str, team: str = ""
    ) -> Reached:
        if (step := chain.step(position)) is None:
            return Reached([])
        await self._roster.load([step.who, commanders, COMMANDER])
        attempt = Attempt(team=team, position=position, at=change.now, may_hurry=chain.may_hurry(position))
        if step.how == "pagerduty":
            news = raise_alert(change, step.who, attempt)
            reached = Reached([], f" {'Paging' if news else 'Still paging'} {step.who} in PagerDuty.")
            if position == 0 and not team:  # a call always mentions someone
                reached.people = self._find(change, commanders, COMMANDER).people
        else:
            reached = self._find(change, step.who, commanders, COMMANDER)
            if step.how == "chat":
                send_pages(change, reached.people, attempt, why)
        if position and chain.step(position + 1) is None and _is_written(chain.steps):
            reached.remark += " This is the last call."
        return reached

    def _find(self, change: Change[Incident], *roles: str) -> Reached:
        """The people of the first role that has any. Each is counted as called."""
        role = next((one for one in roles if self._roles.members(one)), roles[0])
        people, rotation = self._roles.members(role), self._roles.rotations.get(role)
        hour = change.now.astimezone(rotation.zone if rotation else self._zone).hour
        tallies = change.record.tallies
        for person in people[:MOST_AT_A_STEP]:
            if person.id in tallies or len(tallies) < MOST_TALLIES:
                tally = tallies.setdefault(person.id, Tally(name=person.name))
                tally.calls += 1
                tally.at_night += hour >= NIGHT_FROM or hour < NIGHT_UNTIL
                tally.on_call |= rotation is not None
        return Reached(
            people, "" if role == roles[0] else f" Nobody is on call for {roles[0]}, so {role} is called."
        )


def _is_written(steps: list[Step]) -> bool:
    """False for plain reminders."""
    return len(steps) > 1 or steps[0].how != "mention"


def answer_team(change: Change[Incident], team: str, by: Person) -> None:
    if paged := change.record.awaited_teams.get(team):
        paged.answered_by, paged.due = by, None
        change.event("team-answered", f"Answered for {team}.", by, team=team)
        change.announce(f"{change.record.id}: {by.name} has answered for {team}.")
