"""Picks runbooks from an incident's place and hypotheses. Nothing here reads a word that a model wrote."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import timedelta
from fnmatch import fnmatchcase

from domain.alert import Alert
from domain.incident import Incident
from domain.investigation import Hypothesis, Investigation
from domain.mitigation import Claim
from pipelines.incident.investigation.catalog import suggest
from pipelines.mitigation.settings import ANY, DEPLOYMENT, Runbook

NO_ENVIRONMENT = "none"
BEFORE_ONSET, AFTER_ONSET = timedelta(minutes=30), timedelta(minutes=1)
_PLAIN_NAME = re.compile(r"\w[\w ./-]{0,99}")


def check_answers(runbooks: Mapping[str, Runbook], queries: Collection[str]) -> None:
    known = [*queries, DEPLOYMENT, ANY]
    for name, runbook in runbooks.items():
        if stray := next((one for one in runbook.answers if one not in known), None):
            raise ValueError(f"runbooks.{name}.answers: there is no query {stray}{suggest(stray, known)}")


def environment_of(alert: Alert) -> str:
    return (alert.environment or alert.scope.get("cluster", "")).casefold()


def place_of(runbook: Runbook, alert: Alert) -> str:
    """Where autonomy is earned. In Kubernetes, each cluster and namespace has other Deployments."""
    within = [alert.scope.get(key, "") for key in ("cluster", "namespace") if runbook.kubernetes]
    return "/".join(dict.fromkeys(name.casefold() for name in (environment_of(alert), *within) if name))


def out_of_bounds(runbook: Runbook, service: str, alert: Alert) -> str | None:
    """Why the runbook may not touch this service, there. A clause."""
    if not (_PLAIN_NAME.fullmatch(service) and _matches(service, runbook.services)):
        return f"it may touch only {', '.join(runbook.services)}"
    cluster, namespace = alert.scope.get("cluster"), alert.scope.get("namespace")
    # Its credential reaches one cluster, and `production` may be several.
    places = [
        environment_of(alert) or NO_ENVIRONMENT,
        *([cluster] if cluster and runbook.kubernetes else []),
    ]
    if stray := next((one for one in places if not _matches(one, runbook.environments)), None):
        return f"its environments do not list {stray}"
    if runbook.kubernetes and namespace and namespace not in runbook.kubernetes.namespaces:
        return f"its namespaces do not list {namespace}"
    return None


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)


def answers(runbook: Runbook, hypothesis: Hypothesis, found: Investigation) -> bool:
    if hypothesis.deployment:  # only asks whether a deployment nearby was the cause
        return DEPLOYMENT in runbook.answers
    named = {hypothesis.query, ANY, *([DEPLOYMENT] if _follows_deployment(hypothesis, found) else [])}
    return bool(named.intersection(runbook.answers))


def _follows_deployment(hypothesis: Hypothesis, found: Investigation) -> bool:
    """Whether its service's latest deployment is blamed, or came just before the symptom."""
    latest = max((one.at for one in found.deployments if one.service == hypothesis.service), default=None)
    if hypothesis.blame:
        return latest is None or latest <= hypothesis.blame.deployed_at
    onset = found.chart.onset if found.chart else None
    start, end = (onset, onset) if onset else found.period or (found.started_at, found.started_at)
    return latest is not None and start - BEFORE_ONSET <= latest <= end + AFTER_ONSET


def claim_of(hypothesis: Hypothesis, found: Investigation) -> Claim:
    return Claim(
        investigation=found.number,
        rank=hypothesis.rank,
        service=hypothesis.service,
        query=hypothesis.query,
        verified=hypothesis.verdict == "verified",
    )


def standing_hypotheses(incident: Incident) -> list[Hypothesis]:
    found = incident.investigation
    return [
        one
        for one in (found.hypotheses if found and found.finished else [])
        if one.verdict in ("verified", "inconclusive") and not incident.is_marked_wrong(one)
    ]


def next_hypothesis(incident: Incident) -> Hypothesis | None:
    """The first that stands, and that no action has failed on."""
    claims = [
        one.offer.claim for one in incident.mitigations if one.offer and one.recovery == "not-recovered"
    ]
    failed = {(claim.service, claim.query) for claim in claims if claim}
    return next(
        (one for one in standing_hypotheses(incident) if (one.service, one.query) not in failed), None
    )


def for_card(
    runbooks: Mapping[str, Runbook], incident: Incident, alert: Alert
) -> Iterator[tuple[Hypothesis, list[str]]]:
    """The verified hypotheses, and the next once an action has not helped; each with its untried runbooks.

    `incident` is whole. The runbooks come in the order of the settings.
    """
    found, actions = incident.investigation, incident.standing_actions
    spent = [
        one for one in actions if not (one.recovery == "recovered" and found and one.at < found.started_at)
    ]
    tried = {(one.name, one.offer.service) for one in spent if one.offer and not one.relapsed}
    moving_on = any(one.recovery == "not-recovered" for one in actions)
    for hypothesis in standing_hypotheses(incident):
        if found and (
            hypothesis.verdict == "verified" or (moving_on and hypothesis == next_hypothesis(incident))
        ):
            names = [
                name
                for name, runbook in runbooks.items()
                if answers(runbook, hypothesis, found) and (name, hypothesis.service) not in tried
                if not out_of_bounds(runbook, hypothesis.service, alert)
            ]
            yield hypothesis, names
