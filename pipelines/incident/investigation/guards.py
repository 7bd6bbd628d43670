"""What a hypothesis must pass before its query runs."""

from datetime import datetime

from clients.telemetry.base import Request
from domain.investigation import Hypothesis
from pipelines.incident.investigation.catalog import Catalog, match_service
from pipelines.incident.investigation.evidence import Evidence

SHORTEST_QUOTE = 12


class Rejected(Exception):
    """Says which guard failed, as a clause."""


def check_quote(hypothesis: Hypothesis, evidence: Evidence) -> None:
    quote = " ".join(hypothesis.evidence.strip(" \"'“”…").split())
    if len(quote) < SHORTEST_QUOTE or quote not in " ".join(evidence.text.split()):
        raise Rejected("its quote is not in the evidence")


def bind(hypothesis: Hypothesis, evidence: Evidence, catalog: Catalog) -> Request:
    """The query that tests it: an allow-listed one, about the service that it blames, in this incident."""
    if hypothesis.query.lower() not in catalog:
        raise Rejected("its query is not on the allow-list")
    if not (service := match_service(hypothesis.service, evidence.services)):
        raise Rejected("its service is not in the telemetry")
    window = evidence.window
    try:
        request = catalog.get(hypothesis.query).bind(
            hypothesis.parameters, window, evidence.services, service
        )
    except ValueError as error:
        raise Rejected(f"it has a bad parameter ({error})") from None
    if request.arguments["service"] != service:
        raise Rejected("its query is about another service than the one it blames")
    for name, parameter in catalog.get(hypothesis.query).own_parameters.items():
        known = {"", *(finding.timing.subject for finding in evidence.findings if finding.timing)}
        if parameter.type == "name" and request.arguments[name] not in known:
            raise Rejected(f"it has a bad parameter ({name} names nothing that changed)")
    for name, value in request.arguments.items():
        if name.startswith("baseline") or not isinstance(value, datetime):
            continue
        if not window.baseline_start <= value <= window.end:
            raise Rejected(f"it has a bad parameter ({name} lies outside the incident)")
    return request
