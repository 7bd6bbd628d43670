"""Finds when the symptom began, and when a finding did."""

from datetime import UTC, timedelta

from clients.telemetry.base import timestamp
from pipelines.incident.investigation.catalog import LONGEST_NAME, Catalog
from pipelines.incident.investigation.evidence import Evidence, Finding
from pipelines.incident.investigation.onset import Measure, Timing, period_seconds
from pipelines.incident.investigation.survey import Survey, finding_of

SHORT = 0.75
"""A fault that fills less of the window than this is understated by the window's figures."""
FAILING: tuple[Measure, ...] = ("failures", "failed-calls", "exceptions")


class Timer:
    def __init__(self, catalog: Catalog, survey: Survey, evidence: Evidence) -> None:
        self._catalog, self._survey, self._evidence = catalog, survey, evidence

    async def symptom(self, service: str) -> Timing | None:
        """What a service felt: failures if they rose, or else its response time."""
        own = [f for f in self._evidence.findings if f.abnormal and f.service == service]
        rules = [self._catalog.get(finding.query).rule for finding in own]
        failing = any(rule and rule.measure in FAILING[:2] and not rule.external for rule in rules)
        return await self._read(service, "failures" if failing else "response-time")

    async def time(self, finding: Finding) -> None:
        """A finding with no figure of its own is timed by what the alerting service felt."""
        query = self._catalog.get(finding.query)
        if query.rule and query.rule.measure:
            subject = str(finding.row.get(query.rule.subject or "") or "")[:LONGEST_NAME]
            finding.timing = await self._read(finding.service, query.rule.measure, subject, query.language)
        else:
            finding.timing = await self.symptom(self._evidence.service or finding.service)

    async def restate(self, finding: Finding) -> None:
        """Gives a fault that fills only part of the window the figures of that part."""
        window, query, onset = self._evidence.window, self._catalog.get(finding.query), finding.onset
        if not onset or window.baseline_end:
            return
        start, end = max(onset.at, window.start), min(onset.over_at or window.end, window.end)
        if not timedelta(0) < end - start < SHORT * (window.end - window.start):
            return
        times = {"baselineStart": window.baseline_start, "windowStart": start, "windowEnd": end}
        period = {name: timestamp(moment) for name, moment in times.items()}
        table = await self._survey.detail(query.id, {"service": finding.service, **period})
        again = (finding_of(query, row) for row in table.records() if row.get("Service"))
        if same := next((one for one in again if one.abnormal and one.claim == finding.claim), None):
            began, ended = (f"{moment.astimezone(UTC):%H:%M}" for moment in (start, end))
            when = f"between {began} and {ended}" if end < window.end else f"since {began}"
            finding.figures, finding.period = f"{same.figures}, {when} UTC", period

    async def _read(
        self, service: str, measure: Measure, subject: str = "", first: str = "kql"
    ) -> Timing | None:
        """From the first source that has a timeline of this service."""
        timelines = self._catalog.giving("timeline", self._evidence.languages)
        seconds = period_seconds(self._evidence.window)
        for query in sorted(timelines, key=lambda one: one.language != first):
            timing = Timing(
                query=query.id, service=service, subject=subject, measure=measure, seconds=seconds
            )
            if (table := await self._survey.detail(query.id, timing.parameters)).rows:
                return timing.read(table)
        return None
