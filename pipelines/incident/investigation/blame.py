"""Decides which commits a finding is blamed on, and what to make of the other deployments near it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from domain.base import shorten
from domain.deployment import Blame, Deployment
from domain.investigation import Verdict
from domain.text import duration
from pipelines.incident.investigation.evidence import Evidence, Finding, Link
from pipelines.incident.investigation.onset import Onset

PROMPT = timedelta(minutes=15)
"""Code that ran for longer than this with no symptom did not bring the symptom with it."""
LATENT = timedelta(hours=48)
"""The exception: a changed line can wait this long for the input that makes it throw."""
CARD_DIFF = 1500


@dataclass(frozen=True)
class Accusation:
    finding: Finding
    blame: Blame
    cause: str


def when(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %H:%M} UTC"


def name_of(deployment: Deployment) -> str:
    return shorten(deployment.version or deployment.sha[:7], 40)


def headline(deployment: Deployment) -> str:
    """As it stands in the bundle."""
    return f"{deployment.service} {name_of(deployment)} was deployed {when(deployment.at)}"


def live_at(deployment: Deployment, evidence: Evidence) -> datetime:
    """A rollout serves requests before it is recorded as done."""
    seen = evidence.first_seen.get(deployment.service, {}).get(deployment.version or "")
    return min(deployment.at, seen or deployment.at)


def accuse(finding: Finding, evidence: Evidence) -> Accusation | None:
    """Needs both: a changed method that the finding points at, and a symptom that began after it shipped."""
    if not (onset := finding.onset):
        return None
    shipped = {one.id: one for one in evidence.deployments.get(finding.service, [])}

    def quiet(link: Link) -> timedelta:
        return onset.healthy_at - live_at(shipped[link.deployment], evidence)

    timely = [
        link
        for link in finding.links
        if live_at(shipped[link.deployment], evidence) < onset.until
        and quiet(link) <= (LATENT if link.throws else PROMPT)
    ]
    if not timely:
        return None
    best = max(timely, key=lambda link: (quiet(link) <= PROMPT, link.strength, -quiet(link)))
    deployment = shipped[best.deployment]
    guilty = [link for link in timely if (link.deployment, link.strength) == (best.deployment, best.strength)]
    commits = [commit for commit in deployment.commits if commit.sha in {link.commit for link in guilty}]
    methods = list(dict.fromkeys(link.method for link in guilty))
    blame = Blame(
        service=finding.service,
        deployment=deployment.id,
        deployed_at=deployment.at,
        commits=commits,
        method=best.method,
        diff=shorten(best.diff, CARD_DIFF),
    )
    shas = f"commit{'s' * (len(commits) > 1)} {_listed([commit.sha[:7] for commit in commits])}"
    since = "" if finding.period else f"Since {onset.at.astimezone(UTC):%H:%M}, "
    cause = (
        f"{_listed(methods)} changed in {shas}, deployed {when(deployment.at)}, and {best.how}. "
        f"{since}{finding.claim}: {finding.figures}."
    )
    return Accusation(finding, blame, cause)


def bystanders(evidence: Evidence, onset: Onset | None, blamed: Sequence[Blame]) -> list[Deployment]:
    """The deployments that a responder would suspect and the join does not, nearest to the symptom first."""
    moment = onset.at if onset else evidence.window.start
    taken = {(blame.service, blame.deployment) for blame in blamed}
    near = [
        one
        for shipped in evidence.deployments.values()
        for one in shipped
        if one.at >= evidence.window.baseline_start and (one.service, one.id) not in taken
    ]
    return sorted(near, key=lambda one: abs(one.at - moment))


def judge(
    deployment: Deployment, onset: Onset | None, lead: Finding, blamed: Blame | None, evidence: Evidence
) -> tuple[Verdict, str]:
    """Whether a deployment that no changed method ties to the leading finding is cleared."""
    if onset is None:
        return "inconclusive", "The telemetry does not show when the symptom began."
    live = live_at(deployment, evidence)
    if live >= onset.until:
        return "refuted", f"The symptom began {duration(live - onset.at)} before it was deployed."
    if (quiet := onset.healthy_at - live) > PROMPT:
        return "refuted", f"It ran for {duration(quiet - quiet % timedelta(minutes=1))} with no symptom."
    if deployment.incomplete:
        return "inconclusive", "It came just before the symptom, and not all of its changes could be read."
    if blamed:
        return "refuted", f"It did not bring the change to {blamed.method} that the evidence points at."
    own = any(f.abnormal and f.service == deployment.service and not f.explained for f in evidence.findings)
    # A caller can bring a fault about by what it sends.
    if own or (lead.service in evidence.calls.get(deployment.service, []) and not lead.external):
        return (
            "inconclusive",
            "It came just before the symptom, but no known change in it fits, so no revert is offered.",
        )
    return "refuted", f"The fault lies in {lead.service}, which it did not change."


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
