"""The incident pipeline's parts, as handlers and the worker see them."""

from clients.git import Reverter
from domain.access import Access
from domain.alert import Alert
from domain.incident import Incident
from domain.people import Person
from domain.told import held_until
from pipelines.incident.attention import Attention
from pipelines.incident.deployment_reports import DeploymentReports
from pipelines.incident.follow_ups import FollowUps
from pipelines.incident.groups import Groups, group_of
from pipelines.incident.intake import Intake
from pipelines.incident.investigation import Evidence, Investigator
from pipelines.incident.investigation.catalog import match_service
from pipelines.incident.joining import Joining
from pipelines.incident.merging import Merging
from pipelines.incident.passes import IncidentJournal, Passes
from pipelines.incident.questions.service import Questions
from pipelines.incident.reverts import Reverts
from pipelines.incident.settings import IncidentSettings
from pipelines.incident.silences import Silencer
from pipelines.incident.similar import Precedents
from store.change import Change
from store.index import Index, every_open
from store.jobs import Job
from store.records import Records
from store.register import Register

RECENT = 200
AWAITING = 100


class Incidents:
    def __init__(
        self,
        records: Records,
        settings: IncidentSettings,
        access: Access,
        attention: Attention,
        investigator: Investigator,
        reverter: Reverter,
        questions: Questions,
    ) -> None:
        self.questions = questions
        self._records = records
        self.investigator = investigator
        self.deployments = DeploymentReports(records)
        self.groups = Groups(records, access.routes)
        self.attention = attention
        self.follow_ups = FollowUps(records, access)
        self._access = access
        joining = Joining(settings, self.groups, self.attention)
        self.merging = Merging(records, joining, self.attention)
        self.intake = Intake(records, settings, self.groups, joining, self.merging)
        self.silencer = Silencer(records)
        self.reverts = Reverts(records, access, settings.revert_role, reverter)
        self.precedents = Precedents(records, access)
        self.passes = Passes(records, investigator, self.precedents, reverter.can_revert)

    async def declare(self, title: str, severity: int, service: str | None, by: Person, key: str) -> Incident:
        """The same `key` gives the same incident."""
        incident_id, now = await Register(self._records).issue(Incident, key), self._records.clock()
        # An investigation starts from an alert, so the declaration stands in for one.
        alert = Alert(
            key=key, source="teams", rule=title, title=title, service=service, severity=severity, fired_at=now
        )

        async def opened(change: Change[Incident]) -> None:
            if change.record.event_count == 0:
                change.event("declared", f"Declared: Sev{severity} {title}", by)
                change.record.stand("declaration").overrides_silence = True
                await self.attention.review(change)

        def new() -> Incident:
            return Incident.of(incident_id, now, alert, group_of(service, title), declared_by=by)

        incident, _ = await self._records.update(Incident, incident_id, opened, create=new)
        if service:
            await self.groups.offer(incident)
        return incident

    async def awaiting(self, person: Person) -> list[Incident]:
        """Among the worst open incidents, those with an unanswered call to this person."""
        worst, _ = await Index(self._records, []).open(Incident, AWAITING)

        def called(incident: Incident) -> list[Person]:
            for_teams = [one for team in incident.awaited_teams.values() for one in team.called]
            return [*(incident.commanders if incident.unanswered else []), *for_teams]

        return [one for one in worst if any(person.id == other.id for other in called(one))]

    async def recent_names(self, seen_by: Person) -> dict[str, dict[str, str]]:
        """The services, environments, rules and so on of recent incidents: by kind, then in lower case."""
        recent, _ = await Register(self._records).page(Incident, RECENT)
        known: dict[str, dict[str, str]] = {}
        for incident in [*recent, *[one async for one in every_open(self._records, Incident)]]:
            if not self._access.sees(seen_by, incident):
                continue
            for kind, name in [*incident.place.items(), *(("rule", rule) for rule in incident.rules)]:
                known.setdefault(kind, {})[name.casefold()] = name
        return known

    async def service_seen(self, incident: Incident, name: str) -> str | None:
        """The service of this name, if the incident's telemetry showed one."""
        if not (incident.investigation and incident.investigation.bundle):
            return None
        bundle = await IncidentJournal(self._records, incident.id).get(incident.investigation.bundle)
        return match_service(name, Evidence.model_validate_json(bundle).services)

    async def follow_silence(self, job: Job) -> None:
        silences, now = await self.silencer.read(), self._records.clock()
        async for incident in every_open(self._records, Incident):
            held = held_until(incident, silences, self._access.routes, now)
            if incident.silenced_until or any(
                one.silenced_until != held.get(one.id) for one in incident.live
            ):
                await self._records.update(Incident, incident.id, self.attention.review)
