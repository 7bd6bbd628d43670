"""A bounded memory of the shapes of tasks that passed an audit, and which tasks are unlike them.

docs/ratchet.md gives the rules.
"""

from typing import Literal

from pydantic import Field

from domain.base import Section, Value
from domain.shapes import FORMS, NEIGHBOURS, VALUES, WORDINGS, Trait

STEADY_BELOW = 0.005
"""A place is steady if a task has less chance than this of bringing something new to it."""
MOST_IN_A_PLACE = {FORMS: 48, WORDINGS: 48, VALUES: 4, NEIGHBOURS: 4}
MOST_PLACES, MOST_TRAITS, MOST_ON_TRIAL = 400, 2000, 200
HALVE_AT = 2000
FAILURE = 21
"""A failure weighs as much as this many passes, as in the ratchet's drift score at its defaults."""
LOWEST_SCORE = -100
ANYTHING_NEW = "*"

Status = Literal["learning", "watching", "no steady shape", "over budget"]


class UnfamiliarSettings(Section):
    audit: bool = Field(False, description="Audit each task that is unlike those which have passed an audit.")
    passes: int = Field(
        25, ge=1, le=200, description="How many of a new kind must pass before it is familiar."
    )
    budget: float = Field(
        0.0075, gt=0, le=1, description="The share of runs that may be audited for this reason alone."
    )

    @property
    def reserve(self) -> int:
        """How much of the budget can be saved up."""
        return max(4 * self.passes, 100)


class Place(Value):
    tasks: int = 0
    seen: dict[str, int] = {}
    once: int = 0
    """How many things were seen just once. Over `tasks`, that is the chance of a new one (Good-Turing)."""


class Memory(Value):
    """One proposer's. It holds hashes and counts, and no text."""

    passed: int = 0
    places: dict[str, Place] = {}
    """The one that was seen last comes last."""
    on_trial: dict[str, int] = {}
    """The score of each new trait: its passes, less its failures by their weight."""
    shapeless: int = 0
    """How many tasks in a row had no steady wording."""
    spent: float = 0
    spent_at: int = 0
    """The proposer's count of runs when `spent` was last worked out."""
    over_budget: bool = False

    def status(self, settings: UnfamiliarSettings) -> Status:
        if self.passed < settings.passes:
            return "learning"
        if self.shapeless >= settings.passes:
            return "no steady shape"
        return "over budget" if self.over_budget else "watching"

    def is_unfamiliar(self, traits: set[Trait], settings: UnfamiliarSettings) -> bool:
        return self.passed < settings.passes or bool(self._new(traits, settings))

    def take_audit(self, traits: set[Trait], runs: int, settings: UnfamiliarSettings) -> bool:
        """Whether the budget has room for one more. A kind that has been failing costs nothing."""
        if any(self.on_trial.get("".join(one), 0) < 0 for one in self._new(traits, settings)):
            return True
        self.spent = max(self.spent - max(runs - self.spent_at, 0) * settings.budget, 0)
        self.spent_at = runs
        if self.spent + 1 > settings.reserve:
            self.over_budget = True
            return False
        self.spent += 1
        self.over_budget &= self.spent > settings.reserve / 2
        return True

    def learn(self, traits: set[Trait], passed: bool, at_random: bool, settings: UnfamiliarSettings) -> None:
        """Takes a verdict. Only tasks that were picked whatever their shape say how much a place varies."""
        for trait in sorted(self._new(traits, settings), key=lambda one: (one.what == ANYTHING_NEW, one)):
            score = self.on_trial.pop(key := "".join(trait), 0) + (1 if passed else -FAILURE)
            if score < settings.passes:
                self.on_trial[key] = max(score, LOWEST_SCORE)
            elif trait.what != ANYTHING_NEW and (place := self.places.get(trait.place)):
                place.seen.setdefault(trait.what, 2)
            elif not self._is_steady(trait.place, settings):  # it holds values now
                self.on_trial = {
                    key: n for key, n in self.on_trial.items() if n < 0 or not key.startswith(trait.place)
                }
        self._limit_trials()
        if passed and (at_random or self.passed < settings.passes):
            self._count(traits, settings)

    def _new(self, traits: set[Trait], settings: UnfamiliarSettings) -> set[Trait]:
        """A place that gets something new is on trial too, since what comes there may differ each time."""
        new = {one for one in traits if "".join(one) in self.on_trial}
        for trait in traits:
            if (place := self.places.get(trait.place)) and trait.what not in place.seen:
                anything = Trait(trait.place, ANYTHING_NEW)
                if self._is_steady(trait.place, settings) or "".join(anything) in self.on_trial:
                    new |= {trait, anything}
        return new

    def _is_steady(self, name: str, settings: UnfamiliarSettings) -> bool:
        place = self.places.get(name)
        if place is None or place.tasks < settings.passes or len(place.seen) > MOST_IN_A_PLACE[name[0]]:
            return False
        return place.once <= STEADY_BELOW * place.tasks

    def _count(self, traits: set[Trait], settings: UnfamiliarSettings) -> None:
        worded = any(
            one.place[0] in (WORDINGS, NEIGHBOURS) and self._is_steady(one.place, settings) for one in traits
        )
        self.shapeless = 0 if worded or self.passed < settings.passes else self.shapeless + 1
        self.passed += 1
        for name in sorted({one.place for one in traits}):
            place = self.places[name] = self.places.pop(name) if name in self.places else Place()
            place.tasks += 1
            if place.tasks >= HALVE_AT:
                place.tasks, place.once = place.tasks // 2, place.once // 2
        for name, what in sorted(traits):
            place = self.places[name]
            times = place.seen[what] = place.seen.get(what, 0) + 1
            place.once = max(place.once + (times == 1) - (times == 2), 0)
            if len(place.seen) > MOST_IN_A_PLACE[name[0]] + 1:
                del place.seen[min(place.seen, key=place.seen.__getitem__)]
        self._limit_places()

    def _limit_trials(self) -> None:
        """The oldest go, and those that are failing last."""
        for key in sorted(self.on_trial, key=lambda key: self.on_trial[key] < 0)[:-MOST_ON_TRIAL]:
            del self.on_trial[key]

    def _limit_places(self) -> None:
        """Those that were seen least go, and among equals those that were seen longest ago."""
        traits = sum(len(place.seen) for place in self.places.values())
        if len(self.places) <= MOST_PLACES and traits <= MOST_TRAITS:
            return
        names = list(self.places)
        for half in (names[: len(names) // 2], names[len(names) // 2 :]):
            for name in sorted(half, key=lambda name: self.places[name].tasks):
                if len(self.places) > MOST_PLACES or traits > MOST_TRAITS:
                    traits -= len(self.places.pop(name).seen)
