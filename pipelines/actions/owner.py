"""What a pipeline supplies to have its actions executed: a check, a call and what follows."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, NamedTuple

from pydantic import JsonValue

from domain.action import Progress
from domain.approval import Approval
from domain.record import Priority
from store.change import Change, R
from store.jobs import JobKind, Payload

TOO_LATE = "Its time to execute ran out."


class Which(Payload):
    """The payload of a job that executes an action without an approval."""

    @property
    def name(self) -> str:
        """The action's name, where its record has several."""
        return ""


class Report(Payload):
    owner: str
    name: str
    progress: Progress


REPORT = JobKind("action.report", "records", attempts=30, payload=Report)
"""Tells an action's approval, and the list of what is held, where the action stands."""


class Stale(Exception):
    """Raised by a call that found the action impossible, and so changed nothing. The message says why."""


class Done(NamedTuple):
    text: str = ""
    """What cards say of it, if "Executed" would claim too much or tell too little."""
    url: str | None = None
    result: JsonValue = None
    """What the other system answered, for `keep`."""


class Owner(ABC, Generic[R]):
    """`name` tells a record's actions apart, where it has several."""

    label: ClassVar[str]
    """As in `Approval.owner`."""
    kind: type[R]

    @abstractmethod
    def progress(self, record: R, name: str) -> Progress | None: ...

    def names(self, record: R) -> list[str]:
        return [""]

    @abstractmethod
    def title(self, record: R, name: str) -> str: ...

    def switch(self, record: R, name: str) -> str | None:
        """The kill switch that stops it, besides the one for everything."""
        return record.route

    async def check(self, change: Change[R], name: str, approval: Approval | None) -> str | None:
        """The last gate. Returns why the action is stale, or None."""
        return None

    @abstractmethod
    async def call(self, record: R, name: str, approval: Approval | None) -> Done:
        """Acts, under one idempotency key. Raises CallFailed if the other side did not confirm it."""

    @abstractmethod
    def moved(self, change: Change[R], name: str) -> None:
        """Follows each change to the action's progress, in the same commit. It calls `report`."""

    def keep(self, change: Change[R], done: Done) -> None:
        """The call has succeeded. This is in the commit that says so."""

    def hold(self, change: Change[R], name: str, progress: Progress) -> None:
        """The kill switch is on."""
        progress.move("held")

    def too_late(self, change: Change[R], name: str, progress: Progress) -> None:
        """The execute-by time has passed."""
        if progress.approval:
            progress.wait_for(progress.approval)
        else:
            progress.end("expired", change.now, TOO_LATE)

    def decided(self, change: Change[R], name: str, approval: Approval) -> None:
        """People have approved or rejected it."""

    async def concluded(self, approval: Approval) -> None:
        """One of its approvals has ended, with any execution. Must be safe to run twice."""


def report(change: Change[R], owner: str, name: str, progress: Progress) -> None:
    """Counts a change to an action's progress, and passes it on if anything else shows it."""
    progress.version += 1
    if progress.state == "waiting" and not progress.asked_again:
        return
    progress.listed = progress.listed or progress.is_stuck
    if progress.approval or progress.listed:
        sent = Report(owner=owner, name=name, progress=progress)
        change.enqueue(REPORT, sent, priority=Priority.HIGH)
