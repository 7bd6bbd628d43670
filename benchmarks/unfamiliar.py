"""What audits of unfamiliar tasks cost and catch at the 5% floor, with the product's ratchet and memory."""

import sys
from copy import deepcopy
from dataclasses import dataclass, field
from random import Random
from statistics import mean

from benchmarks.tasks import GENERATORS, Generator
from domain.familiarity import Memory, UnfamiliarSettings
from domain.ratchet import Ratchet, RatchetSettings, audit_rate, observe
from domain.shapes import traits_of

RATCHET, AIMED = RatchetSettings(), UnfamiliarSettings(audit=True)
HEALTHY, DRIFTING = 0.01, 0.12
HEALTHY_RUNS, DRIFTS, HORIZON = 40_000, 150, 5_000


@dataclass
class Life:
    """One proposer, taken through the same steps as `Deciding.choose_audit` and `Autonomy.count`."""

    ratchet: Ratchet = field(default_factory=Ratchet)
    memory: Memory = field(default_factory=Memory)
    runs: int = 0

    def run(self, task: object, bad: bool, draw: float) -> str | None:
        """Returns why it was audited."""
        traits, self.runs = traits_of(task), self.runs + 1  # type: ignore[arg-type]
        sampled = draw < audit_rate(self.ratchet, RATCHET)
        if sampled:
            observe(self.ratchet, RATCHET, failed=bad, unattended=True)
        elif not (
            self.memory.is_unfamiliar(traits, AIMED) and self.memory.take_audit(traits, self.runs, AIMED)
        ):
            return None
        self.memory.learn(traits, not bad, sampled, AIMED)
        return "sampled" if sampled else "unfamiliar"


def healthy(make: Generator, random: Random, runs: int) -> tuple[list[str | None], list[Life]]:
    """Climbs from gated to the floor. Returns each later run's cause, and the proposer now and then."""
    life, causes, moments = Life(), [], []
    while life.ratchet.sample_rate > RATCHET.floor:
        life.run(make(random, ""), random.random() < HEALTHY, random.random())
    for number in range(runs):
        if number % (runs // 50) == 0 and life.ratchet.sample_rate == RATCHET.floor:
            moments.append(deepcopy(life))
        causes.append(life.run(make(random, ""), random.random() < HEALTHY, random.random()))
    return causes, moments


def drift(life: Life, make: Generator, change: str, random: Random) -> tuple[int, int]:
    """The bad outputs that escape until the demotion: with aimed audits, and without, on the same draws."""
    escaped = unsampled = 0
    for _ in range(HORIZON):
        cause = life.run(make(random, change), bad := random.random() < DRIFTING, random.random())
        escaped, unsampled = escaped + (bad and cause is None), unsampled + (bad and cause != "sampled")
        if life.ratchet.mode == "gated":
            break
    return escaped, unsampled


def main(seed: int) -> None:
    for name, (make, changes) in GENERATORS.items():
        random = Random(f"{seed} {name}")
        causes, moments = healthy(make, random, HEALTHY_RUNS)
        sampled, aimed = (causes.count(one) / len(causes) for one in ("sampled", "unfamiliar"))
        memory = moments[-1].memory
        size = len(memory.model_dump_json()) / 1000
        print(f"{name}: {sampled:.2%} sampled + {aimed:.2%} aimed; {memory.status(AIMED)}; {size:.0f} kB")
        for change in (*changes, ""):
            found = [drift(deepcopy(moments[n % len(moments)]), make, change, random) for n in range(DRIFTS)]
            escaped, before = map(mean, zip(*found, strict=True))
            print(
                f"  {change or 'no change in the input'}: {escaped:.1f} escape, from {before:.1f}", flush=True
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
