"""A request to revert the commits that a hypothesis blames."""

from typing import Literal, Self

from pydantic import model_validator

from domain.action import NO_LIMIT, Progress, State
from domain.action_words import sentence
from domain.base import Value
from domain.people import Person

RevertState = Literal["requested", "opened", "conflict", "failed"]
CONFLICT = "The revert conflicts, so no pull request was opened."
_FORMER: dict[RevertState, State] = {"requested": "cleared", "opened": "executed", "conflict": "failed"}


class Revert(Value):
    service: str
    shas: list[str]
    by: Person
    investigation: int
    hypothesis: int
    state: RevertState = "requested"
    outcome: str = ""
    url: str | None = None
    progress: Progress = Progress()

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if "progress" not in self.model_fields_set:
            known = {"why": self.outcome, "url": self.url, "execute_by": NO_LIMIT}
            self.progress = Progress.before_format_2(_FORMER.get(self.state, "failed"), False, **known)
        return self

    def show_progress(self) -> None:
        """Sets the fields that are older than `progress`."""
        progress = self.progress
        self.url = progress.url
        if progress.is_open:
            self.state, self.outcome = "requested", ""
        elif progress.state == "executed":
            self.state, self.outcome = "opened", progress.why
        elif progress.ended_as == "stale" and progress.why.startswith(CONFLICT):
            self.state, self.outcome = "conflict", progress.why
        else:
            self.state, self.outcome = "failed", f"The revert: {sentence(progress)}"
