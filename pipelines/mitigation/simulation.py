"""How often a runbook acts unattended, and how often wrongly, for a diagnosis of a given accuracy.

One runbook meets one incident after another on one service, and climbs the ladder that the bot uses.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

from domain.standing import Ladder
from pipelines.mitigation.settings import AutonomySettings

ACCURACIES = (0.7, 0.9, 0.99)
RUNS_TO_EARN = (3, 5, 10, 20, 30)


@dataclass(frozen=True)
class Conditions:
    incidents: int = 50_000
    seed: int = 1
    helps: float = 0.95
    """A right action is judged to have recovered this often. The rest fail, or cannot be judged."""
    coincides: float = 0.2
    """A wrong action is followed by a recovery this often, which had another cause."""
    labelled: float = 0.5
    """Of those, this share has its hypothesis marked wrong afterwards."""
    vetoed: float = 0.25
    """Someone stops this share of wrong unattended actions. Asked, people approve every one."""


@dataclass(frozen=True)
class Outcome:
    accuracy: float
    after_runs: int
    unattended_share: float
    """Of incidents."""
    wrong_per_1000: float
    """Wrong unattended actions, in 1,000 incidents."""


def outcome(accuracy: float, after_runs: int, conditions: Conditions) -> Outcome:
    dice, ladder = Random(conditions.seed), Ladder(service="", environment="")
    at, unattended, wrong = datetime.min.replace(tzinfo=UTC), 0, 0
    for number in range(conditions.incidents):
        at += timedelta(days=1)
        right, earned = dice.random() < accuracy, ladder.has_earned(after_runs)
        stopped = earned and not right and dice.random() < conditions.vetoed
        chance = conditions.helps if right else conditions.coincides * (1 - conditions.labelled)
        unattended += earned and not stopped
        wrong += earned and not (stopped or right)
        if stopped or dice.random() >= chance:
            ladder.set_back(at, "")
        elif not earned:
            ladder.credit(str(number), at, after_runs)
    return Outcome(
        accuracy, after_runs, unattended / conditions.incidents, 1000 * wrong / conditions.incidents
    )


def study(conditions: Conditions) -> list[Outcome]:
    return [outcome(accuracy, runs, conditions) for runs in RUNS_TO_EARN for accuracy in ACCURACIES]


def table(outcomes: list[Outcome]) -> str:
    """In Markdown, as docs/runbooks.md has it."""
    rows = [["`after_runs`", *(f"Right {one:.0%} of the time" for one in ACCURACIES)], ["---"] * 4]
    for runs in RUNS_TO_EARN:
        own = [one for one in outcomes if one.after_runs == runs]
        rows.append(
            [
                f"{runs}{' (default)' * (runs == AutonomySettings().after_runs)}",
                *(f"{one.unattended_share:.1%}, {one.wrong_per_1000:.1f} wrong" for one in own),
            ]
        )
    return "\n".join(f"| {row[0]:<12} | {' | '.join(f'{cell:>21}' for cell in row[1:])} |" for row in rows)
