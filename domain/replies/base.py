"""What every reply has, and the advice to a caller that waits."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from domain.action import Progress
from domain.action_words import sentence

Advice = Literal["wait", "act", "done", "stop"]


class Reply(BaseModel):
    @classmethod
    def copied(cls, source: object, **worked_out: Any) -> Self:
        """Each field that is not worked out is the source's attribute of that name."""
        copied = {name: getattr(source, name) for name in cls.model_fields if name not in worked_out}
        return cls.model_validate(copied | worked_out)


class RecordReply(Reply):
    id: str
    created_at: datetime
    updated_at: datetime | None
    revision: int
    event_count: int


class Advised(RecordReply):
    advice: Advice = Field(
        description="What the caller should do now. Only `act` permits acting; `done` means that Pawl has."
    )
    advice_reason: str


def advise(progress: Progress, caller_acts: bool, now: datetime, switch_on: bool) -> dict[str, str]:
    """A permission that nobody has used is still stopped by the kill switch, and by its execute-by time."""
    advice: Advice
    if progress.is_open:
        advice, reason = "wait", sentence(progress)
    elif progress.state != "executed":
        advice, reason = "stop", sentence(progress)
    elif progress.recorded or not caller_acts:
        advice, reason = "done", sentence(progress)
    elif progress.execute_by and now > progress.execute_by:
        advice, reason = "stop", "It was cleared, but its time to execute has run out. Ask again."
    elif switch_on:
        advice, reason = "wait", "It was cleared, but is held by the kill switch."
    else:
        advice, reason = "act", "The caller may act."
    return {"advice": advice, "advice_reason": reason}
