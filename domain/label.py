"""What people made of an incident's hypotheses."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from domain.base import Value
from domain.investigation import Hypothesis
from domain.people import Person

Judgement = Literal["right", "wrong"]


class Label(Value):
    """One person's judgement of one hypothesis. It repeats the claim, so that it stands by itself."""

    judgement: Judgement
    by: Person
    at: datetime
    investigation: int
    hypothesis: int
    service: str
    cause: str
    query: str = ""
    actual_cause: str = ""
    actual_service: str = ""

    @property
    def actual(self) -> str:
        return ": ".join(filter(None, [self.actual_service, self.actual_cause]))

    def judges(self, number: int, hypothesis: Hypothesis) -> bool:
        """Whether it is about this hypothesis of that pass, or about the same claim in an earlier one.

        A claim that was wrong stays wrong in other words or figures. It is confirmed only word for word.
        """
        if self.investigation == number:
            return self.hypothesis == hypothesis.rank
        reworded = self.judgement == "wrong" and self.query == hypothesis.query
        return self.service == hypothesis.service and (reworded or self.cause == hypothesis.cause)


def first_was_right(every: Sequence[Label]) -> bool | None:
    """Of the first labelled pass. None unless the labels say; where they disagree, it was not."""
    number = min((label.investigation for label in every), default=0)
    labels = [label for label in every if label.investigation == number]
    if on_first := {label.judgement for label in labels if label.hypothesis == 1}:
        return on_first == {"right"}
    return False if any(label.judgement == "right" for label in labels) else None
