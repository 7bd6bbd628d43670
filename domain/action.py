"""The state machine of an action. Escalations, runs, risks and reverts all use it.

docs/architecture.md draws it.
"""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from domain.base import Value
from domain.errors import Refused
from domain.people import Person

End = Literal["executed", "failed", "rejected", "expired", "stale", "cancelled"]
State = Literal["proposed", "waiting", "cleared", "held", "calling", "unknown"] | End

NO_LIMIT = datetime(9999, 1, 1, tzinfo=UTC)
"""The execute-by time of an action that an earlier release cleared without one."""

LONGEST_CALL = timedelta(minutes=2)


class Ref(NamedTuple):
    """Names one action."""

    owner: str
    record: str
    name: str = ""
    """Needed where a record has several."""


class Progress(Value):
    """Where one action stands. It is stored in the record that owns the action."""

    state: State = "proposed"
    approval: str | None = None
    asked_again: int = 0
    execute_by: datetime | None = None
    attempts: int = 0
    unconfirmed: int = 0
    """Calls that began, and are not known to have been refused. Each may have taken effect."""
    calling_since: datetime | None = None
    """When the call began that has yet to be answered. A crash leaves it set."""
    failures: int = 0
    error: str = ""
    """The last failure."""
    ended_as: End | None = None
    """What ended it. `state` is the same, unless an unconfirmed call makes that `unknown`."""
    why: str = ""
    by: Person | None = None
    """Who rejected or cancelled it, or recorded what had happened."""
    recorded: bool = False
    """Whether the outcome is a person's word."""
    url: str | None = None
    ended_at: datetime | None = None
    listed: bool = False
    """Whether it has ever been in the list of what is held."""
    version: int = 0

    @property
    def is_open(self) -> bool:
        return self.ended_as is None

    @property
    def may_call(self) -> bool:
        """An action that was given up goes on if an operator retries its dead job."""
        given_up = self.ended_as == "failed" and self.by is None
        return self.execute_by is not None and (given_up or self.state in ("cleared", "held", "calling"))

    @property
    def is_stuck(self) -> bool:
        """Whether a commander should see it in the list of what is held."""
        return self.state in ("held", "unknown") or (self.is_open and self.failures > 0)

    def move(self, state: Literal["proposed", "waiting", "cleared", "held", "calling"]) -> None:
        self.state, self.ended_as, self.ended_at, self.why = state, None, None, ""
        if state in ("proposed", "waiting"):
            self.execute_by = None

    def wait_for(self, approval: str) -> None:
        self.asked_again += self.approval == approval
        self.approval = approval
        self.move("waiting")

    def clear(self, execute_by: datetime) -> None:
        self.execute_by = execute_by
        self.move("cleared")

    def begin_call(self, now: datetime) -> None:
        """Stored before the call, so that a crash leaves it unconfirmed."""
        self.move("calling")
        self.calling_since = now
        self.attempts += 1
        self.unconfirmed += 1

    def call_failed(self, error: str, may_have_acted: bool) -> None:
        self.failures, self.error, self.calling_since = self.failures + 1, error, None
        self.unconfirmed = max(self.unconfirmed - (not may_have_acted), 0)
        if self.state == "calling":
            self.state = "cleared"
        elif self.state == "unknown" and self.ended_as and not self.unconfirmed:
            self.state = self.ended_as

    def end(self, end: End, now: datetime, why: str = "", by: Person | None = None) -> None:
        if end == "executed":
            self.unconfirmed, self.error, self.calling_since = 0, "", None
        self.state = "unknown" if self.unconfirmed else end
        self.ended_as, self.ended_at, self.why, self.by = end, now, why, by

    def record_outcome(self, happened: bool, by: Person, now: datetime) -> None:
        """A person has looked at the other system. A yes also ends an action that inherited the doubt."""
        inherited = self.is_open and self.unconfirmed and not self.attempts
        if self.state != "unknown" and not (happened and inherited):
            if happened != (self.state == "executed"):
                raise Refused(f"Your answer was not recorded, since the outcome is known. {self.why}".strip())
            return
        if not happened and self.calling_since and now - self.calling_since < LONGEST_CALL:
            raise Refused("A call is still under way, and may yet take effect. Look again in two minutes.")
        end = "executed" if happened else self.ended_as
        assert end
        self.unconfirmed = 0
        found = f"{by.name} found that it had {'' if happened else 'not '}happened."
        self.end(end, now, found, by)
        self.recorded = True

    @classmethod
    def before_format_2(cls, state: State, called: bool = False, **more: object) -> "Progress":
        """Made from the fields that a record had before it had this one."""
        progress = cls.model_validate({"state": state, "attempts": called, "unconfirmed": called, **more})
        if state in ("executed", "failed", "rejected", "expired", "stale", "cancelled"):
            progress.ended_as, progress.unconfirmed = (
                state,
                0 if state == "executed" else progress.unconfirmed,
            )
            progress.state = "unknown" if progress.unconfirmed else state
        return progress
