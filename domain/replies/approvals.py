"""An approval, as callers see it."""

from datetime import datetime
from typing import Self

from pydantic import Field, JsonValue

from domain.action import Progress
from domain.approval import Action, Approval, Decision, Execution, State
from domain.editing import Edit, Editable
from domain.people import Person
from domain.replies.base import Advised, advise


class ApprovalReply(Advised):
    owner: str
    subject: str | None
    title: str
    context: dict[str, str]
    action: Action = Field(description="After an edit, the edited action: what the votes are for.")
    editable: dict[str, Editable]
    edits: list[Edit]
    executes: bool
    workflow: str | None
    action_class: str | None
    requested_by: str | None
    metadata: dict[str, JsonValue]
    incident: str | None
    state: State
    roles: list[str]
    approvers: list[Person]
    quorum: int
    deadline: datetime
    decisions: list[Decision]
    refused: int
    ended_at: datetime | None
    why: str
    execution: Execution
    failures: int
    error: str
    progress: Progress

    @classmethod
    def of(cls, approval: Approval, now: datetime, switch_on: bool = False) -> Self:
        if approval.state == "approved" and not approval.executes:
            return cls.copied(approval, advice="done", advice_reason="Approved.")
        return cls.copied(approval, **advise(approval.progress, approval.subject is None, now, switch_on))
