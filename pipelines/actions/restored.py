"""A restored store cannot know what came of the actions that were open at its backup."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from domain.action import Progress
from domain.approval import Approval
from domain.incident import Incident
from domain.people import Person
from domain.record import Record
from domain.risk import Risk
from domain.run import Run
from store.change import Change
from store.records import Records
from store.register import Register

MAY_HAVE_RUN = "Restored from a backup. An action that was waiting or under way then may have run since."


def _open_actions(record: Record | None) -> list[Progress]:
    match record:
        case Approval(executes=True) | Run():
            found = [record.progress]
        case Risk():
            found = [one.progress for one in record.actions if one.state != "blocked"]
        case Incident():
            found = [one.progress for one in record.reverts.values()]
            found += [one.progress for one in record.mitigations if one.offer]
        case _:
            found = []
    return [progress for progress in found if progress.is_open]


async def doubt_open_actions(records: Records, by: Person) -> list[str]:
    """Each counts as an unanswered call, so that no card denies it. Returns the ids of their records."""

    def doubt(change: Change[Any]) -> None:
        for progress in _open_actions(change.record):
            progress.unconfirmed = max(progress.unconfirmed, 1)
        change.event("restored", MAY_HAVE_RUN, by)

    kinds: list[type[Record]] = [Approval, Run, Risk, Incident]
    doubted = []
    for kind in kinds:
        async for entry in Register(records).entries(kind):
            with suppress(ValidationError):  # a damaged record is for `pawl verify` to report
                if _open_actions(await records.get(kind, entry.id)):
                    await records.update(kind, entry.id, doubt, quiet=True)
                    doubted.append(entry.id)
    return doubted
