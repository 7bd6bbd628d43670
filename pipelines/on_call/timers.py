"""The recurring check of a rotation or a group. Each has one timer, however many replicas start."""

from datetime import datetime, timedelta
from typing import Any

from domain.record import Priority
from domain.rotation import Rota
from pipelines.on_call.roster import GroupCopy
from store.change import Change
from store.jobs import Job, JobKind, Later

ROLL_OUT = timedelta(hours=1)


def set_timer(change: Change[Rota] | Change[GroupCopy], kind: JobKind[Any], due: datetime) -> None:
    """Replaces the timer before."""
    if change.record.check_at != due:
        change.record.check_at = due
        change.job(kind, due, Priority.HIGH)


def leave_to_others(job: Job, now: datetime) -> None:
    """For a name that this replica's settings lack. A newer replica may have it; if none does, it ends."""
    if now - job.due < ROLL_OUT:
        raise Later(30)
