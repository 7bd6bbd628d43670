"""Notices that a revert which Pawl opened has been deployed, so that it is judged like any action."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from clients.git import GitError, Repositories
from domain.deployment import Commit, Deployment
from domain.incident import Incident
from domain.mitigation import REVERT
from domain.record import Priority
from domain.revert import Revert
from pipelines.incident.deployment_reports import DeploymentReports
from pipelines.incident.reverts import AWAIT_DEPLOYMENT
from pipelines.mitigation import work
from store.change import Change
from store.jobs import Job
from store.records import Records

AT_FIRST, LATER, SOON, GIVE_UP_AFTER = (timedelta(minutes=n) for n in (1, 10, 60, 24 * 60))


def _carries(deployment: Deployment, branch: str, revert: Revert, originals: Iterable[Commit]) -> bool:
    """A merge names the branch, a squash the commits, and a rebase their subjects."""
    marks = [branch, *(sha[:7] for sha in revert.shas), *(f'"{one.subject[:60]}' for one in originals)]
    subjects = [one.subject for one in deployment.commits if "revert" in one.subject.casefold()]
    return any(mark in subject for subject in subjects for mark in marks)


class DeployedReverts:
    def __init__(self, records: Records, repositories: Repositories, reports: DeploymentReports) -> None:
        self._records = records
        self._repositories = repositories
        self._reports = reports

    async def look(self, job: Job) -> None:
        if (stored := await self._records.get(Incident, job.record_id)) is None:
            return
        branch, now = AWAIT_DEPLOYMENT.read(job).branch, self._records.clock()
        revert = stored.reverts[branch]
        opened = revert.progress.ended_at or job.due
        shipped = await self._shipped(revert.service, stored.environment, now)
        originals = [commit for one in shipped for commit in one.commits if commit.sha in revert.shas]
        carrying = [
            one for one in shipped if one.at > stored.created_at and _carries(one, branch, revert, originals)
        ]
        if not carrying:
            if now - opened < GIVE_UP_AFTER:
                due = now + (AT_FIRST if now - opened < SOON else LATER)
                await self._records.update(
                    Incident,
                    stored.id,
                    lambda change: change.enqueue(
                        AWAIT_DEPLOYMENT, AWAIT_DEPLOYMENT.read(job), due, Priority.LOW
                    ),
                    quiet=True,
                )
            return
        first = carrying[-1]
        title = f"Deployed the revert of {', '.join(sha[:7] for sha in revert.shas)} to {revert.service}"

        async def note(change: Change[Incident]) -> None:
            if await change.first(f"deployed {branch}"):
                work.add_done(change, REVERT, title, None, first.at)

        await self._records.update(Incident, stored.id, note)

    async def _shipped(self, service: str, environment: str | None, now: datetime) -> list[Deployment]:
        try:
            reported = await self._reports.of(service, now, environment)
            return await self._repositories.deployments(
                service, now, environment=environment, reported=reported
            )
        except GitError:  # it looks again
            return []
