"""The change that a hypothesis blames, and the offer to revert it."""

from cards.action import action_status
from cards.elements import Json, When, aside, bold, box, code, execute, form, line, link
from domain.base import shorten
from domain.deployment import Blame
from domain.incident import Incident
from domain.investigation import Hypothesis


def blame_lines(blame: Blame | None, detail: int) -> list[Json | None]:
    if blame is None:
        return []
    return [
        aside(
            bold("Deployed: "),
            f"{shorten(blame.deployment, 80)} of {blame.service}",
            When("", blame.deployed_at),
        ),
        *_commits(blame, detail),
        code(shorten(blame.diff, 600 * detail)) if detail else None,
    ]


def _commits(blame: Blame, detail: int) -> list[Json | None]:
    """Every commit is named, since a person confirms this list."""
    if detail < 2:
        return [line(", ".join(commit.sha[:7] for commit in blame.commits), fontType="Monospace")]
    return [
        line(
            bold(one.sha[:7], fontType="Monospace"),
            f" {shorten(one.subject, 100)} ({shorten(one.author, 40)})",
        )
        for one in blame.commits
    ]


def revert_status(incident: Incident, hypothesis: Hypothesis) -> Json | None:
    if (revert := incident.revert_of(hypothesis)) is None:
        return None
    branch = next(name for name, one in incident.reverts.items() if one is revert)
    return box(
        aside(f"Revert, asked for by {revert.by.name}:"),
        action_status(revert.progress, incident.id, branch, room=400),
    )


def revert_button(incident: Incident, hypothesis: Hypothesis, detail: int) -> Json | None:
    revert = incident.revert_of(hypothesis)
    if revert and revert.state != "failed":
        return link("Open pull request", revert.url)
    if not (incident.investigation and hypothesis.blame and incident.offers_revert(hypothesis)):
        return None
    lead = line(f"This opens a pull request that reverts, in {hypothesis.blame.service}:")
    confirm = execute(
        "Confirm revert", "revert", incident.id, incident.investigation.number, hypothesis=hypothesis.rank
    )
    body = [lead, *_commits(hypothesis.blame, detail), aside("Pawl never merges it.")]
    return form("Create revert PR", body, [confirm]) | {"id": f"revert-{hypothesis.rank}"}
