"""A chain: whom to call, how, and how long to wait for an answer. Incidents and approvals share it."""

from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from domain.base import Section, Value

How = Literal["mention", "chat", "pagerduty"]
LONGEST_WAIT_MINUTES = 525_600


class Step(Section):
    who: str = Field(description="A role or a rotation; with `pagerduty`, a name under `[pagerduty]`.")
    how: How = Field(
        "chat", description="`mention` in the thread; `chat`, which adds a personal card; or `pagerduty`."
    )
    wait_minutes: float = Field(
        10, ge=0, le=LONGEST_WAIT_MINUTES, description="How long to wait for an answer before the next step."
    )


class Chained(Section):
    """Settings that can have a chain."""

    chain: tuple[Step, ...] = Field((), max_length=10, description="Whom to call, in order.")
    rounds: int = Field(3, ge=1, le=100, description="How many times an unanswered `chain` is gone through.")

    @model_validator(mode="after")
    def _rounds_take_time(self) -> Self:
        if self.rounds > 1 and self.chain and self.chain[-1].wait_minutes == 0:
            raise ValueError("chain: the last step needs wait_minutes above 0, since another round follows")
        return self

    @property
    def own_chain(self) -> "Chain | None":
        return Chain(steps=list(self.chain), rounds=self.rounds) if self.chain else None


class Chain(Value):
    """A position counts the steps taken before, over all rounds."""

    steps: list[Step]
    rounds: int = 1

    @classmethod
    def repeating(cls, who: str, how: How, every: timedelta, times: int) -> Self:
        minutes = min(every / timedelta(minutes=1), LONGEST_WAIT_MINUTES)
        return cls(steps=[Step(who=who, how=how, wait_minutes=minutes)], rounds=times)

    def step(self, position: int) -> Step | None:
        return self.steps[position % len(self.steps)] if position < len(self.steps) * self.rounds else None

    def wait(self, position: int) -> timedelta | None:
        """The time from this step to the next. None if there is no next."""
        step = self.step(position)
        return timedelta(minutes=step.wait_minutes) if step and self.step(position + 1) else None

    def may_hurry(self, position: int) -> bool:
        """Whether the next step is in the same round. Failures must not use up every round at once."""
        return (position + 1) % len(self.steps) != 0 and self.step(position + 1) is not None


class Calling(Value):
    """A chain under way. It holds its steps, so a change of settings does not move it."""

    chain: Chain
    position: int = -1
    at: datetime | None = None
    """When its last step was taken."""
    due: datetime | None = None

    def take(self, now: datetime) -> Step | None:
        """Moves on to the next step, if that is due."""
        if self.due is None or self.due > now:
            return None
        self.position, self.at = self.position + 1, now
        wait = self.chain.wait(self.position)
        # Times within one round are kept to. Rounds that were missed while Pawl was down are not made up.
        self.due = None if wait is None else (self.due if self.chain.rounds == 1 else now) + wait
        return self.chain.step(self.position)

    def hurry(self, taken_at: datetime, position: int, now: datetime) -> bool:
        """Makes the next step due, if this one is still the last taken."""
        if current := (self.at, self.position) == (taken_at, position):
            self.due = now
        return current
