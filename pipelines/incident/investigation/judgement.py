"""Decides whether a real change may be called the cause.

A cause began no later than the symptom, lies on its path, is big enough to account for it, and is not
explained by anything else. A change that fails one of these gets a shortfall, and is shown as a lead.
Findings from metrics and clusters arrive with their own size and timing already judged.
"""

from datetime import timedelta

from clients.telemetry.base import number
from domain.text import duration
from pipelines.incident.investigation import rules
from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.evidence import SERVICES, Evidence, Finding
from pipelines.incident.investigation.survey import Survey
from pipelines.incident.investigation.symptom import Symptom, measure
from pipelines.incident.investigation.timing import Timer

ENOUGH = 0.2
"""A cause has this much of the symptom. Medians understate a fault, so the bar is low."""
BESIDE_THE_LARGEST = 0.3
"""A second cause has this much of the largest one's share."""
GRACE = timedelta(minutes=2)
"""Counters come once a minute, and a rare error takes a while to show."""
MOST_TIMED = 4
CLEAR_CPU_RISE, BUSY_CPU = 30, 50

CPU, INBOUND, LOGS = "cpu", "inbound-delay", "error-logs"
SKIPPED = ("missing-calls", "missing-logs", "last-call")
SLOW_ITSELF = ("self-time", INBOUND, "outbound-delay")
SLOW = (*SLOW_ITSELF, "slow-dependencies", "calls-per-request")
FAILED = ("exceptions", "failed-requests", "failed-operations", "failed-answers")


async def weigh(evidence: Evidence, catalog: Catalog, survey: Survey) -> None:
    """Times the symptom, and gives a shortfall to each finding that cannot be its cause."""
    timer, symptom = Timer(catalog, survey, evidence), await measure(evidence, survey)
    suspects = [finding.service for finding, _ in rules.suspects(evidence, catalog)]
    if felt_by := evidence.service or next(iter(suspects), None):
        evidence.symptom = await timer.symptom(felt_by)
    ranked = [finding for finding, _, _ in rules.rank(evidence, catalog)]
    in_kql = [finding for finding in ranked if catalog.get(finding.query).kql]
    traced = [finding for finding in in_kql if finding.query not in catalog.own]
    for finding in traced:
        _size_up(finding, traced, symptom, evidence)
    if evidence.window.end - evidence.window.start > GRACE:
        timed = [f for f in in_kql if not f.shortfall and rules.rule_of(f, catalog).measure]
        for finding in timed[:MOST_TIMED]:
            await timer.time(finding)
            finding.shortfall = _late(finding, evidence) if symptom.measured else None
    for finding, cause in rules.explanations(evidence, catalog):
        finding.explained_by = cause.service
    for finding in evidence.findings:
        if finding.explained_by:
            finding.explained = True
            finding.shortfall = finding.shortfall or f"{finding.explained_by} accounts for it"
    _outweigh(traced, evidence, catalog)
    if evidence.asked and not evidence.service:
        for finding in evidence.findings:
            finding.shortfall = f"nothing shows that {evidence.asked} depends on {finding.service}"
    for finding in in_kql:
        if not finding.explained:
            if symptom.measured and not (finding.shortfall or rules.rule_of(finding, catalog).measure):
                await timer.time(finding)
            await timer.restate(finding)


def shortfall(query: str, service: str, evidence: Evidence, catalog: Catalog) -> str | None:
    """Why a hypothesis whose query confirms it is no more than a lead."""
    if evidence.asked and not (evidence.service and service in evidence.scope()):
        own = (f.shortfall for f in evidence.findings if (f.query, f.service) == (query, service))
        if (given := list(own)) and not all(given):
            return None
        return next(iter(given), f"nothing shows that {evidence.asked} depends on {service}")
    judged = [f for f in evidence.findings if f.service == service and (f.abnormal or f.shortfall)]
    # A query with no rule only illustrates, so it stands or falls with the service's findings.
    if own_reasons := [f.shortfall for f in judged if f.query == query or not catalog.get(query).rule]:
        return own_reasons[0] if all(own_reasons) else None
    causes = [f.service for f in evidence.findings if f.abnormal and not f.shortfall]
    if service in causes or (catalog.get(query).rule and not causes):
        return None
    return "nothing ties it to the symptom"


def _size_up(finding: Finding, traced: list[Finding], symptom: Symptom, evidence: Evidence) -> None:
    """Sets its share of the symptom, and a shortfall if it is off the symptom's path or too small."""
    service = finding.service
    callees = evidence.calls.get(service, [])
    if symptom.measured:
        finding.share = symptom.share(finding, [one for one in traced if one.service == service])
    finding.starts_here = finding.query in FAILED and symptom.fails_by_itself(service, callees)
    if finding.query == CPU and not _suffers(finding, traced, symptom, evidence):
        # One busy core of several is a small rise, and is a finding only where requests suffer.
        finding.abnormal = number(finding.row, "Rise") >= CLEAR_CPU_RISE
        failing = any(one.query in FAILED and one.service != service for one in traced)
        if not finding.abnormal or failing or number(finding.row, "CpuNow") < BUSY_CPU:
            finding.shortfall = f"nothing shows that {service} is slower for it"
    finding.shortfall = finding.shortfall or _too_little(finding, symptom, evidence)


def _too_little(finding: Finding, symptom: Symptom, evidence: Evidence) -> str | None:
    whose = f"the {symptom.name} in {evidence.service}"
    if finding.query == SERVICES and evidence.calls.get(finding.service):
        return "nothing shows where the time goes"
    if finding.query == INBOUND and _only_link(str(finding.row.get("Caller")), finding.service, evidence):
        return f"the delay could as well be on the side of {finding.row['Caller']}"
    if finding.query == LOGS and finding.service not in symptom.failures:
        return "nothing ties these lines to failed requests"
    if finding.query in SKIPPED and symptom.measured and not symptom.failures:
        return f"skipped work does not account for {whose}"
    elsewhere = evidence.service not in (None, finding.service) and finding.query in (*SLOW, SERVICES)
    if elsewhere and not symptom.measured and symptom.spares(evidence.service or "", finding):
        return f"{evidence.service} is no slower for it"
    if finding.share is not None and finding.share < ENOUGH:
        return (
            f"it accounts for only {finding.share:.0%} of {whose}"
            if finding.share
            else f"nothing shows that it adds to {whose}"
        )
    return None


def _only_link(caller: str, callee: str, evidence: Evidence) -> bool:
    """Whether neither end has another traced call, by which to tell whose network is slow."""
    ends = {caller, callee}
    return sum(bool(ends & {one, other}) for one, called in evidence.calls.items() for other in called) == 1


def _suffers(cpu: Finding, traced: list[Finding], symptom: Symptom, evidence: Evidence) -> bool:
    """Whether the busy service is slow or failing, other than by waiting for what it calls."""
    troubled = {one.service for one in traced if one.query in (*SLOW, *FAILED)}
    if any(one.service == cpu.service and one.query in SLOW_ITSELF for one in traced):
        return True
    if troubled & evidence.downstream(cpu.service):
        return False
    row = symptom.latency.get(cpu.service, {})
    return number(row, "MedianNow") > 2 * number(row, "MedianBefore") > 0


def _late(finding: Finding, evidence: Evidence) -> str | None:
    felt = evidence.symptom and evidence.symptom.onset
    window = evidence.window
    # An onset deep in the baseline is noise, or another incident's.
    if not (felt and finding.onset) or felt.until + GRACE < (window.baseline_end or window.start):
        return None
    if finding.onset.healthy_at > felt.until + GRACE:
        return f"it began {duration(finding.onset.at - felt.at)} after the symptom"
    return None


def _outweigh(traced: list[Finding], evidence: Evidence, catalog: Catalog) -> None:
    """Beside the best cause, one in another service must show that it has a fair part of the symptom."""
    standing = [f for f, _, _ in rules.rank(evidence, catalog) if not f.shortfall]
    largest = max(standing, key=lambda one: one.share or 0, default=None)
    for finding in traced:
        if largest and finding.share and not finding.shortfall and finding.service != largest.service:
            small = finding.share < BESIDE_THE_LARGEST * (largest.share or 0)
            finding.shortfall = f"{largest.service} accounts for far more of the symptom" if small else None
    if not (best := next((finding for finding in standing if not finding.shortfall), None)):
        return
    rule = rules.rule_of(best, catalog)
    for finding in (one for one in traced if one.service != best.service and not one.shortfall):
        alike = number(finding.row, rule.size) >= BESIDE_THE_LARGEST * number(best.row, rule.size)
        if best.share is None and finding.query == best.query and alike:
            # With no symptom to measure them by, one change in two places points to a third.
            for own in (one for one in traced if one.service == best.service):
                own.shortfall = own.shortfall or _shared_with(finding)
            finding.shortfall = _shared_with(best)
        elif finding.share is None or rules.rule_of(finding, catalog).weight < rules.COMPARABLE * rule.weight:
            finding.shortfall = f"the evidence against {best.service} is stronger"


def _shared_with(other: Finding) -> str:
    return f"{other.service} changed in the same way, so the two may share a cause"
