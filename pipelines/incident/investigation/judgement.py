"""Decides whether a real change may be called the cause."""

from pipelines.incident.investigation import rules
from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.evidence import Evidence
from pipelines.incident.investigation.survey import Survey
from pipelines.incident.investigation.timing import Timer


async def weigh(evidence: Evidence, catalog: Catalog, survey: Survey) -> None:
    """Times the symptom, and gives a shortfall to each finding that cannot be its cause."""
    for finding, _, explained in rules.rank(evidence, catalog):
        finding.explained = explained
    suspects = [finding.service for finding, _ in rules.suspects(evidence, catalog)]
    if felt_by := evidence.service or next(iter(suspects), None):
        evidence.symptom = await Timer(catalog, survey, evidence).symptom(felt_by)
    for finding in evidence.findings:
        if evidence.asked and not evidence.service:
            finding.shortfall = f"nothing shows that {evidence.asked} depends on {finding.service}"
        elif finding.explained_by:
            finding.shortfall = finding.shortfall or f"{finding.explained_by} accounts for it"


def shortfall(query: str, service: str, evidence: Evidence) -> str | None:
    """Why a hypothesis whose query confirms it is no more than a lead."""
    own = [f.shortfall for f in evidence.findings if (f.query, f.service) == (query, service) and f.abnormal]
    return own[0] if own and all(own) else None
