"""The rules analyst: ranks what changed, causes above the symptoms that they explain."""

import math

from domain.investigation import Action, Hypothesis
from pipelines.incident.investigation import blame
from pipelines.incident.investigation.catalog import Catalog, Query, Rule
from pipelines.incident.investigation.evidence import Evidence, Finding

MAX_HYPOTHESES = 3
MOST_CONFIDENT = 0.95
EXPLAINED = 0.4
"""What is left of a finding's score when another service's finding accounts for it."""
COMPARABLE = 0.7
"""A finding downstream accounts for a symptom only if it has this much of the symptom's score."""


def _rule(finding: Finding, catalog: Catalog) -> Rule:
    rule = catalog.get(finding.query).rule
    assert rule, "findings come only from queries with a rule"
    return rule


def _strength(finding: Finding, catalog: Catalog) -> float:
    """The rule's weight, and up to about ten more for the size of the change."""
    rule = _rule(finding, catalog)
    size = finding.row.get(rule.size)
    if finding.share is not None:
        return rule.weight + 10 * finding.share
    return rule.weight + (math.log1p(size) if isinstance(size, int | float) and size > 0 else 0)


def rank(evidence: Evidence, catalog: Catalog) -> list[tuple[Finding, float, bool]]:
    """Each abnormal finding with its score, and whether it is another's symptom; best first."""
    found = [(f, _strength(f, catalog)) for f in evidence.findings if f.abnormal and f.query in catalog]
    below = {service: evidence.downstream(service) for service in {f.service for f, _ in found}}

    def explains(cause: Finding, strength: float, symptom: Finding, own: float) -> bool:
        if cause.service == symptom.service:
            return False
        if symptom.row.get("Caller") == cause.service:
            # A caller that is starved or cut off measures every call as slow.
            return strength >= _rule(symptom, catalog).weight and _rule(cause, catalog).spreads is None
        if _rule(cause, catalog).spreads == "callee" and cause.row.get("Callee") == symptom.service:
            return _rule(symptom, catalog).spreads != "callers" or own < COMPARABLE * strength
        return (
            _rule(symptom, catalog).spreads == "callers"
            and cause.service in below[symptom.service]
            and symptom.service not in below[cause.service]
            and strength >= COMPARABLE * own
        )

    ranked = []
    for finding, own in found:
        explained = bool(finding.explained_by) or any(
            explains(cause, strength, finding, own) for cause, strength in found
        )
        ranked.append((finding, own * EXPLAINED if explained else own, explained))
    return sorted(ranked, key=lambda entry: (-entry[1], entry[0].service, entry[0].line))


def suspects(evidence: Evidence, catalog: Catalog) -> list[tuple[Finding, float]]:
    """Each suspect service's best finding, with its score; best first."""
    found: dict[str, tuple[Finding, float]] = {}
    for finding, score, explained in rank(evidence, catalog):
        # A symptom would pass its own test, and a second "verified" on the card would mislead.
        if not explained or not found:
            found.setdefault(finding.service, (finding, score))
    return list(found.values())[:MAX_HYPOTHESES]


def accusations(evidence: Evidence, catalog: Catalog) -> dict[str, blame.Accusation]:
    """For each service, the commits that its best finding with a link to the code is blamed on."""
    found: dict[str, blame.Accusation] = {}
    for finding, _, _ in rank(evidence, catalog):
        if finding.service not in found and (accusation := blame.accuse(finding, evidence)):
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
    """One for each suspect; then, as room allows, deployments nearby, weak leads and the obvious rival."""
    found, accused = suspects(evidence, catalog), accusations(evidence, catalog)
    chosen = [
        *(_blaming(accusation, catalog) for accusation in accused.values()),
        *(_from(finding, score, catalog) for finding, score in found if finding.service not in accused),
        *bystanders(evidence, catalog),
        *(_from(f, EXPLAINED * _strength(f, catalog), catalog) for f in _weak_leads(evidence, catalog)),
    ]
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
            cause=f"The deployment of {one.service} {blame.name_of(one)} at {blame.when(one.at)} caused it.",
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
        parameters={"service": finding.service},
        action=action_of(catalog.get(finding.query)),
        by_rules=True,
    )


def _blaming(accusation: blame.Accusation, catalog: Catalog) -> Hypothesis:
    blamed = {"cause": accusation.cause, "action": "Revert", "blame": accusation.blame}
    return _from(accusation.finding, 100, catalog).model_copy(update=blamed)


def _weak_leads(evidence: Evidence, catalog: Catalog) -> list[Finding]:
    """The best of each service that has nothing abnormal, in itself or in what it calls."""
    abnormal = {finding.service for finding in evidence.findings if finding.abnormal}
    weak = [finding for finding in evidence.findings if finding.weak and finding.query in catalog]
    leads: dict[str, Finding] = {}
    for finding in sorted(weak, key=lambda f: -_strength(f, catalog)):
        if not abnormal & {finding.service, *evidence.downstream(finding.service)}:
            leads.setdefault(finding.service, finding)
    # Trouble travels up to callers, so a lead with another below it comes later.
    return sorted(leads.values(), key=lambda f: bool(evidence.downstream(f.service) & leads.keys()))


def _rival(evidence: Evidence, catalog: Catalog) -> Finding | None:
    """What a responder would think first: that the alerting service is itself at fault."""
    own = [f for f in evidence.findings if f.service == evidence.service and f.query in catalog]
    confirmed = {finding.query for finding in own if finding.abnormal or finding.weak}
    rivals = [f for f in own if f.query not in confirmed and _rule(f, catalog).rival]
    return min(rivals, key=lambda f: (f.query != "self-time", -_rule(f, catalog).weight), default=None)
