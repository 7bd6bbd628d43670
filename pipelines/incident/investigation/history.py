"""Adds what was deployed to the evidence: recent deployments, onsets, and the methods that link them."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

import structlog

from clients.git import GitError, Repositories
from clients.git.repositories import RECENT
from clients.telemetry import Row
from domain.base import shorten
from domain.deployment import Deployment
from domain.redaction import redact
from pipelines.incident.investigation import rules
from pipelines.incident.investigation.catalog import Catalog, Rule
from pipelines.incident.investigation.conditions import show
from pipelines.incident.investigation.evidence import Evidence, Finding
from pipelines.incident.investigation.join import Join
from pipelines.incident.investigation.survey import Survey
from pipelines.incident.investigation.timing import Timer

VERSIONS = "versions"
FINDINGS_JOINED = 3
"""For each suspect."""
SAME = timedelta(minutes=5)

Reported = Callable[[str, datetime, str | None], Awaitable[list[Deployment]]]
"""Gives what CI reported of a service up to a time, in an environment; newest first."""

log = structlog.get_logger()


class History:
    def __init__(
        self,
        repositories: Repositories | None,
        reported: Reported | None,
        environment: str | None,
        catalog: Catalog,
        survey: Survey,
        evidence: Evidence,
    ) -> None:
        self._repositories, self._catalog = repositories, catalog
        self._reported, self._environment = reported, environment
        self._survey, self._evidence = survey, evidence
        self._timer = Timer(catalog, survey, evidence)

    async def gather(self) -> None:
        evidence = self._evidence
        suspects = [finding for finding, _ in rules.suspects(evidence, self._catalog)]
        names = dict.fromkeys(
            filter(None, [evidence.service or evidence.asked, *(finding.service for finding in suspects)])
        )
        evidence.deployments = await self.deployments(list(names))
        if suspects and evidence.deployments:
            await self._timer.time(suspects[0])
        for name, shipped in evidence.deployments.items():
            if suspects and any(one.version and one.at >= evidence.window.baseline_start for one in shipped):
                rows = (await self._survey.detail(VERSIONS, {"service": name})).records()
                seen = {str(row["Version"]): datetime.fromisoformat(str(row["FirstSeen"])) for row in rows}
                evidence.first_seen[name] = seen

    async def deployments(self, names: list[str]) -> dict[str, list[Deployment]]:
        """From every origin, newest first."""
        found = await asyncio.gather(*map(self._service, names))
        return {
            name: shipped
            for name, recorded in zip(names, found, strict=True)
            if (shipped := _with_rollouts(recorded, name, self._survey.rows("deployments")))
        }

    async def _service(self, service: str) -> list[Deployment]:
        """Its deployments, fit to store. Whatever fails, what was read so far is kept."""
        until = self._evidence.window.end
        reported = await self._reported(service, until, self._environment) if self._reported else []
        unread = [one.model_copy(update={"incomplete": True}) for one in reported[:RECENT]]
        if self._repositories is None or not self._repositories.covers(service):
            if self._repositories:
                what = "commits" if reported else "deployments"
                self._note(f"No repository is set up for {service}, so its {what} were not examined.")
            return [_cleaned(one, service) for one in unread]
        shipped: list[Deployment] = []
        try:
            shipped = await self._repositories.deployments(
                service, until, environment=self._environment, reported=reported
            )
            if unknown := ", ".join(dict.fromkeys(one.sha[:7] for one in shipped if one.unknown_commit)):
                self._note(f"The repository of {service} does not have {unknown}, which CI reported.")
            join = Join(self._repositories, self._survey, self._catalog, service, shipped)
            for finding, rule in self._in_code(service) if shipped else []:
                finding.links = await join.links(finding, rule)
                if finding.links:
                    await self._timer.time(finding)
            if join.cut:
                self._note(f"The deployments of {service} changed too many files to read them all.")
        except Exception as error:
            if not isinstance(error, GitError):
                log.exception("join_crashed", service=service)
            why = str(error) if isinstance(error, GitError) else type(error).__name__
            self._note(
                f"{'Diffs' if shipped else 'Deployments'} could not be read: {shorten(redact(why), 250)}"
            )
            shipped = [one.model_copy(update={"incomplete": True}) for one in shipped] or unread
        return [_cleaned(one, service) for one in shipped]

    def _in_code(self, service: str) -> list[tuple[Finding, Rule]]:
        """Its findings that a commit could be behind, best first."""
        own = [f for f, _, _ in rules.rank(self._evidence, self._catalog) if f.service == service]
        # When something that it uses fails, the methods that use it throw, whoever changed them last.
        outage = any(finding.external for finding in own)
        ruled = [(f, self._catalog.get(f.query).rule) for f in own if not f.explained]
        return [
            (finding, rule)
            for finding, rule in ruled
            if rule and rule.code and not (outage and rule.code == "stack")
        ][:FINDINGS_JOINED]

    def _note(self, note: str) -> None:
        if (note := note.rstrip(".") + ".") not in self._survey.notes:
            self._survey.notes.append(note)


def _with_rollouts(recorded: list[Deployment], service: str, rows: list[Row]) -> list[Deployment]:
    """Newest first. A rollout close to a recorded deployment is that deployment, and gives it its change."""
    shipped = list(recorded)
    for row in (row for row in rows if row["Service"] == service):
        at, change = datetime.fromisoformat(str(row["At"])), str(row.get("ChangeText") or "")
        if same := next((one for one in recorded if abs(one.at - at) < SAME and not one.change), None):
            same.change = change
        else:
            version = str(row.get("Version") or row["Id"])
            shipped.append(
                Deployment(service=service, id=str(row["Id"]), sha="", at=at, version=version, change=change)
            )
    return sorted(shipped, key=lambda one: one.at, reverse=True)


def _cleaned(deployment: Deployment, service: str) -> Deployment:
    copy = deployment.model_copy(deep=True, update={"service": service})
    copy.version = copy.version and show(redact(copy.version), 80)
    for commit in copy.commits:
        commit.subject = show(redact(commit.subject), 160)
        commit.author = show(redact(commit.author.partition("<")[0]), 60)
    return copy
