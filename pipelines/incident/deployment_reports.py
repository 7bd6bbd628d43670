"""Keeps the deployments that CI reports through the API."""

from datetime import datetime, timedelta

from domain.base import Value, fingerprint
from domain.deployment import Deployment
from domain.environment import deployed_in, stage_of
from domain.record import Priority, Record
from pipelines.incident.investigation.names import bare
from store.change import Change
from store.contract import Write
from store.jobs import Job, JobKind
from store.records import RECORD, Records

KEPT_FOR = timedelta(days=400)
"""Long, because a deployment's commits are found from the one before it."""
MOST_KEPT = 100
"""For each service: this many in production, and as many again elsewhere."""
EXPIRE = JobKind("deployments.expire", "records")


class Report(Value):
    commit: str
    at: datetime
    version: str | None = None
    environment: str | None = None
    url: str | None = None

    @property
    def id(self) -> str:
        return f"{self.at:%Y%m%dT%H%M%SZ}-{self.commit[:7]}"

    @property
    def place(self) -> str:
        return (self.environment or "").casefold()


class ServiceReports(Record):
    kind = "deployments"
    reports: list[Report] = []
    """Newest first."""
    expires_at: datetime | None = None
    """When the job that drops old reports is due."""


class DeploymentReports:
    def __init__(self, records: Records) -> None:
        self._records = records

    async def add(self, service: str, report: Report, *, timed: bool) -> Report:
        """Returns the report as it is kept. One whose time is only that of its arrival is not `timed`:
        it is a repeat if its commit and version are the latest in its environment.
        """

        def apply(change: Change[ServiceReports]) -> Report:
            kept = change.record.reports
            here = [one for one in kept if one.place == report.place]
            if not timed and here and (here[0].commit, here[0].version) == (report.commit, report.version):
                return here[0]
            others = [one for one in kept if (one.id, one.place) != (report.id, report.place)]
            _keep(change, [report, *others])
            return report

        name, now = _id_of(service), self._records.clock()
        _, stored = await self._records.update(
            ServiceReports, name, apply, create=lambda: ServiceReports(id=name, created_at=now), quiet=True
        )
        return stored

    async def of(self, service: str, until: datetime, environment: str | None) -> list[Deployment]:
        """Newest first, without commits. CI may have left out the namespace that telemetry puts in a name."""
        records = await self._records.get_many(ServiceReports, [_id_of(service), _id_of(bare(service))])
        return [
            Deployment(
                service=service, id=one.id, sha=one.commit, at=one.at, version=one.version, url=one.url
            )
            for record in records[:1]
            for one in record.reports
            if one.at <= until and deployed_in(one.environment, environment)
        ]

    async def expire(self, job: Job) -> None:
        if await self._records.row(ServiceReports, job.record_id) is None:
            return
        await self._records.update(
            ServiceReports, job.record_id, lambda change: _keep(change, change.record.reports), quiet=True
        )
        row = await self._records.row(ServiceReports, job.record_id)
        if row and not ServiceReports.model_validate_json(row.value).reports:
            await self._records.store.commit(job.partition, [Write(RECORD, None, row.version)])


def _id_of(service: str) -> str:
    return fingerprint(service.casefold())


def _keep(change: Change[ServiceReports], reports: list[Report]) -> None:
    """Stores those within the limits, and sets a timer for the oldest."""
    record = change.record
    fresh = [one for one in reports if one.at + KEPT_FOR > change.now]
    fresh.sort(key=lambda one: one.at, reverse=True)
    production = [one for one in fresh if not stage_of(one.environment)][:MOST_KEPT]
    elsewhere = [one for one in fresh if stage_of(one.environment)][:MOST_KEPT]
    record.reports = sorted(production + elsewhere, key=lambda one: one.at, reverse=True)
    if record.reports:
        due = record.reports[-1].at + KEPT_FOR
        if record.expires_at is None or not change.now < record.expires_at <= due:
            record.expires_at = due
            change.job(EXPIRE, due, Priority.LOW)
