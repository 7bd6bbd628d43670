"""The rules analyst: ranks what changed, causes above the symptoms that they explain."""

import math

from clients.telemetry.base import number
from domain.investigation import Action, Hypothesis
from pipelines.incident.investigation import blame
from pipelines.incident.investigation.catalog import Catalog, Query, Rule
from pipelines.incident.investigation.evidence import SERVICES, Evidence, Finding

MAX_HYPOTHESES = 3
MOST_CONFIDENT = 0.95
LEAD, WEAK = 0.4, 0.25
"""What is left of the score of a finding that is no cause, and of one that falls short of its test."""
REFUSED = "refused-calls"
COMPARABLE = 0.7
"""A finding downstream accounts for a symptom only if it has this much of the symptom's score."""


def rule_of(finding: Finding, catalog: Catalog) -> Rule:
    rule = catalog.get(finding.query).rule
    assert rule, "findings come only from queries with a rule"
    return rule


def _strength(finding: Finding, catalog: Catalog) -> float:
    """The rule's weight, and up to about ten more for the size of the change."""
    rule = rule_of(finding, catalog)
    if finding.share is not None:
        return rule.weight + 10 * finding.share
    return rule.weight + math.log1p(max(0, number(finding.row, rule.size)))


def explanations(evidence: Evidence, catalog: Catalog) -> list[tuple[Finding, Finding]]:
    """Each finding that is a symptom of another service's, with that one. A lead explains nothing."""
    found = [f for f in evidence.findings if f.abnormal and f.query in catalog]
    below = {service: evidence.downstream(service) for service in {f.service for f in found}}

    def burdens(cause: Finding, symptom: Finding) -> bool:
        if rule_of(cause, catalog).spreads != "callee" or cause.row.get("Callee") != symptom.service:
            return False
        if rule_of(symptom, catalog).spreads != "callers":
            return cause.query != REFUSED
        return cause.query == REFUSED or _strength(symptom, catalog) < COMPARABLE * _strength(cause, catalog)

    def spreads(cause: Finding, symptom: Finding) -> bool:
        strength, rule = _strength(cause, catalog), rule_of(symptom, catalog)
        if symptom.row.get("Caller") == cause.service:
            # A caller that is starved or cut off measures every call as slow.
            return strength >= rule.weight and rule_of(cause, catalog).spreads is None
        return (
            rule.spreads == "callers"
            and not symptom.starts_here
            and cause.service in below[symptom.service]
            and symptom.service not in below[cause.service]
            and strength >= COMPARABLE * _strength(symptom, catalog)
        )

    causes = sorted((f for f in found if not f.shortfall), key=lambda f: -_strength(f, catalog))
    pairs: dict[int, tuple[Finding, Finding]] = {}
    for explains in (burdens, spreads):
        causes = [cause for cause in causes if id(cause) not in pairs and not cause.explained_by]
        for symptom in (f for f in found if not f.explained_by):
            others = (cause for cause in causes if cause.service != symptom.service)
            if cause := next((cause for cause in others if explains(cause, symptom)), None):
                pairs.setdefault(id(symptom), (symptom, cause))
    return list(pairs.values())


def rank(evidence: Evidence, catalog: Catalog) -> list[tuple[Finding, float, bool]]:
    """Each abnormal finding with its score, and whether it is another's symptom: causes, leads, symptoms."""
    symptoms = {id(symptom) for symptom, _ in explanations(evidence, catalog)}
    ranked = []
    for finding in (f for f in evidence.findings if f.abnormal and f.query in catalog):
        explained = bool(finding.explained_by) or id(finding) in symptoms
        left = LEAD if explained or finding.shortfall else 1
        ranked.append((finding, left * _strength(finding, catalog), explained))
    return sorted(ranked, key=lambda e: (e[2], bool(e[0].shortfall), -e[1], e[0].service, e[0].line))


def suspects(evidence: Evidence, catalog: Catalog) -> list[tuple[Finding, float]]:
    """Each suspect service's best finding, with its score; best first."""
    found: dict[str, tuple[Finding, float]] = {}
    for finding, score, explained in rank(evidence, catalog):
        if not explained or not found:
            found.setdefault(finding.service, (finding, score))
    return list(found.values())[:MAX_HYPOTHESES]


def accusations(evidence: Evidence, catalog: Catalog) -> dict[str, blame.Accusation]:
    """For each service, the commits that its best cause with a link to the code is blamed on."""
    found: dict[str, blame.Accusation] = {}
    for finding, _, _ in rank(evidence, catalog):
        if finding.shortfall or finding.service in found:
            continue
        if accusation := blame.accuse(finding, evidence):
            found[finding.service] = accusation
    return found


def lead(evidence: Evidence, catalog: Catalog) -> Finding | None:
    """The finding whose onset other deployments are judged by."""
    blamed = (accusation.finding for accusation in accusations(evidence, catalog).values())
    return next(blamed, None) or next((finding for finding, _ in suspects(evidence, catalog)), None)


def action_of(query: Query) -> Action:
    """Only a blamed commit can be reverted, whatever a query's file says."""
    return query.rule.action if query.rule and query.rule.action != "Revert" else "AskHuman"


def hypotheses(evidence: Evidence, catalog: Catalog) -> list[Hypothesis]:
    """One for each cause, or else the best lead; then deployments nearby, leads and the obvious rival."""
    found, accused = suspects(evidence, catalog), accusations(evidence, catalog)
    causes = [
        *(_blaming(accusation, catalog) for accusation in accused.values()),
        *(_from(f, score, catalog) for f, score in found if not f.shortfall and f.service not in accused),
    ]
    leads = [_from(finding, score, catalog) for finding, score in _leads(found, evidence, catalog)]
    first = 0 if causes else 1
    chosen = [*causes, *leads[:first], *bystanders(evidence, catalog), *leads[first:]]
    if found and (rival := _rival(evidence, catalog)):
        chosen.append(_from(rival, 0, catalog))
    return numbered(chosen)


def numbered(chosen: list[Hypothesis]) -> list[Hypothesis]:
    return [one.model_copy(update={"rank": place}) for place, one in enumerate(chosen[:MAX_HYPOTHESES], 1)]


def bystanders(evidence: Evidence, catalog: Catalog) -> list[Hypothesis]:
    """What a responder would think of a deployment near the alert: that it is the cause."""
    if not (finding := lead(evidence, catalog)) or not finding.timing:
        return []
    blamed = [accusation.blame for accusation in accusations(evidence, catalog).values()]
    return [
        Hypothesis(
            rank=0,
            service=one.service,
            cause=f"The deployment of {one.service} {blame.name_of(one)} at {blame.when(one.at)} "
            "may be the cause.",
            confidence=0,
            evidence=blame.headline(one),
            query=finding.timing.query,
            parameters=finding.timing.parameters,
            action="AskHuman",
            deployment=one.id,
            by_rules=True,
        )
        for one in blame.bystanders(evidence, finding.onset, blamed)
    ]


def _from(finding: Finding, score: float, catalog: Catalog) -> Hypothesis:
    return Hypothesis(
        rank=0,
        service=finding.service,
        cause=f"{finding.claim}: {finding.figures}." if finding.abnormal else f"{finding.claim}.",
        confidence=round(min(score / 100, MOST_CONFIDENT), 2),
        evidence=finding.line,
        query=finding.query,
        parameters={"service": finding.service, **finding.period},
        action=action_of(catalog.get(finding.query)),
        by_rules=True,
    )


def _blaming(accusation: blame.Accusation, catalog: Catalog) -> Hypothesis:
    blamed = {"cause": accusation.cause, "action": "Revert", "blame": accusation.blame}
    return _from(accusation.finding, 100, catalog).model_copy(update=blamed)


def _leads(
    found: list[tuple[Finding, float]], evidence: Evidence, catalog: Catalog
) -> list[tuple[Finding, float]]:
    """Suspects that fall short, and weak findings with nothing clearer in their service or below it."""
    abnormal = {f.service for f in evidence.findings if f.abnormal and f.query != SERVICES}
    weak = [
        (finding, WEAK * _strength(finding, catalog))
        for finding in evidence.findings
        if finding.weak and finding.query in catalog
        if not abnormal & {finding.service, *evidence.downstream(finding.service)}
    ]
    weak_services = {finding.service for finding, _ in weak}

    def order(entry: tuple[Finding, float]) -> tuple[bool, float]:
        """Trouble travels up to callers, so a weak sign with another below it comes later."""
        finding, score = entry
        vague = finding.query == SERVICES or (finding.weak and rule_of(finding, catalog).spreads == "callers")
        return vague and bool(evidence.downstream(finding.service) & weak_services), -score

    leads: dict[str, tuple[Finding, float]] = {}
    for finding, score in sorted([*(one for one in found if one[0].shortfall), *weak], key=order):
        leads.setdefault(finding.service, (finding, score))
    return list(leads.values())


def _rival(evidence: Evidence, catalog: Catalog) -> Finding | None:
    """What a responder would think first: that the alerting service is itself at fault."""
    own = [f for f in evidence.findings if f.service == evidence.service and f.query in catalog]
    confirmed = {finding.query for finding in own if finding.abnormal or finding.weak}
    rivals = [f for f in own if f.query not in confirmed and rule_of(f, catalog).rival]
    return min(rivals, key=lambda f: (f.query != "self-time", -rule_of(f, catalog).weight), default=None)
