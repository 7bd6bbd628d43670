"""Works out how much of the symptom each finding accounts for, where its query gives an excess."""

from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.evidence import Evidence
from pipelines.incident.investigation.survey import Survey


def apportion(evidence: Evidence, catalog: Catalog, survey: Survey) -> None:
    """Sets findings' `share`, `explained_by` and `shortfall`."""
