"""Measures from traces what the alerting service felt, and how much of it a finding accounts for."""

from dataclasses import dataclass, field

from clients.telemetry.base import Row, Table, number
from pipelines.incident.investigation.evidence import SERVICES, Evidence, Finding
from pipelines.incident.investigation.survey import Survey

CALLS, PATHS, UNANSWERED = "calls-per-request", "failure-paths", "unanswered-calls"
FAILING = ("failed-requests", "failed-operations")
EXTRA = "ExtraMs"
SLOWER, SLOWER_BY_MS, FEWEST_REQUESTS = 1.5, 20, 10
FEWEST_FAILURES = 5
NEXT_TO_NONE = 0.05


@dataclass
class Symptom:
    """Empty where the traces show neither a slowdown nor more failures."""

    extra_ms: float = 0
    """The extra time of all the alerting service's requests together."""
    failures: dict[str, float] = field(default_factory=dict)
    """For each service, the part of the extra failed traces in which it failed too."""
    latency: dict[str, Row] = field(default_factory=dict)
    waited: dict[str, float] = field(default_factory=dict)
    """The extra time for which each service's callers waited for it."""

    @property
    def measured(self) -> bool:
        return bool(self.extra_ms or self.failures)

    @property
    def name(self) -> str:
        kinds = (("extra time", self.extra_ms), ("extra failures", self.failures))
        return " or ".join(name for name, present in kinds if present)

    def share(self, finding: Finding, siblings: list[Finding]) -> float:
        """Of the extra time or of the extra failures, whichever is more. `siblings` are of its service."""
        service = finding.service
        if EXTRA in finding.row:
            extra = sum(number(one.row, EXTRA) for one in siblings if one.query == finding.query)
        else:
            extra = max(
                number(row, EXTRA) for row in [self.latency.get(service, {}), *(s.row for s in siblings)]
            )
        extra = min(extra, self.waited.get(service, extra))
        of_time = extra / self.extra_ms if self.extra_ms else 0
        return round(min(1, max(0, of_time, self.failures.get(service, 0))), 2)

    def spares(self, service: str, finding: Finding) -> bool:
        """Whether a service with enough requests bore next to none of a finding's extra time."""
        row = self.latency.get(service, {})
        return _comparable(row) and max(0, number(row, EXTRA)) < NEXT_TO_NONE * number(finding.row, EXTRA)

    def fails_by_itself(self, service: str, callees: list[str]) -> bool:
        """Whether most of its failed traces have no failure in anything that it calls."""
        return sum(self.failures.get(callee, 0) for callee in callees) < self.failures.get(service, 0) / 2


async def measure(evidence: Evidence, survey: Survey) -> Symptom:
    symptom = Symptom(latency={str(row["Service"]): row for row in _rows(survey, SERVICES)})
    if not (service := evidence.service):
        return symptom
    found = [finding for finding in evidence.findings if finding.abnormal]
    own = {finding.query for finding in found if finding.service == service}
    row = symptom.latency.get(service, {})
    before, now = number(row, "MeanBefore"), number(row, "MeanNow")
    if _comparable(row) and now >= max(SLOWER * before, before + SLOWER_BY_MS):
        symptom.extra_ms = number(row, EXTRA)
    scope = evidence.scope()
    for call in _rows(survey, CALLS):
        callee = str(call.get("Callee") or "")
        if call["Service"] in scope and callee not in ("", service) and call.get(EXTRA) is not None:
            symptom.waited[callee] = symptom.waited.get(callee, 0) + max(0, number(call, EXTRA))
    if own.intersection(FAILING):
        paths = (await survey.detail(PATHS, {"service": service})).records()
        symptom.failures = {
            str(path["Service"]): number(path, "Pct") / 100
            for path in paths
            if number(path, "FailedRows") >= FEWEST_FAILURES
        }
    for finding in (one for one in found if one.query == UNANSWERED):
        # A service that is down is in no trace, and so is judged by its caller.
        symptom.waited.pop(finding.service, None)
        if part := symptom.failures.get(str(finding.row.get("Origin"))):
            symptom.failures[finding.service] = max(part, symptom.failures.get(finding.service, 0))
    return symptom


def _comparable(latency: Row) -> bool:
    return min(number(latency, "RowsBefore"), number(latency, "RowsNow")) >= FEWEST_REQUESTS


def _rows(survey: Survey, query: str) -> list[Row]:
    return survey.tables.get(query, Table()).records()
