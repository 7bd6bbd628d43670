"""Keeps each proposer's memory of shapes in a side row of its workflow, and says when it cannot help."""

from domain.base import fingerprint
from domain.familiarity import Memory, Status, UnfamiliarSettings
from domain.ratchet import percent
from domain.run import Run
from domain.shapes import traits_of
from domain.workflow import Proposer, Workflow, proposer_label
from pipelines.notices import post_notice
from store.change import Change, partition_of
from store.records import Records

WARNINGS: dict[Status, tuple[str, str]] = {
    "no steady shape": ("every task is new", "Its tasks share no wording or keys, as with free text."),
    "over budget": ("too many tasks are new", "Audits of unfamiliar tasks have used up their budget."),
}


def memory_row(proposer: str) -> str:
    return f"shapes/{fingerprint(proposer)}"


async def is_unfamiliar(records: Records, run: Run, proposer: str, settings: UnfamiliarSettings) -> bool:
    row = await records.store.get(partition_of(Workflow, run.workflow), memory_row(proposer))
    memory = Memory.model_validate_json(row.value) if row else Memory()
    return memory.is_unfamiliar(traits_of(run.task), settings)


async def take_audit(records: Records, run: Run, proposer: str, settings: UnfamiliarSettings) -> bool:
    """Whether the budget allows an audit that has no other cause."""

    async def take(change: Change[Workflow]) -> bool:
        memory = await change.get(memory_row(proposer), Memory) or Memory()
        runs = change.record.proposers.get(proposer, Proposer()).runs
        taken = memory.take_audit(traits_of(run.task), runs, settings)
        await _store(change, proposer, memory, settings)
        return taken

    return (await records.update(Workflow, run.workflow, take))[1]


async def learn(change: Change[Workflow], run: Run, proposer: str, settings: UnfamiliarSettings) -> None:
    memory = await change.get(memory_row(proposer), Memory) or Memory()
    memory.learn(
        traits_of(run.task), run.verdict == "pass", run.audit_cause in ("gated", "sampled"), settings
    )
    await _store(change, proposer, memory, settings)


async def _store(
    change: Change[Workflow], proposer: str, memory: Memory, settings: UnfamiliarSettings
) -> None:
    change.put(memory_row(proposer), memory)
    own, status = change.record.proposers.get(proposer), memory.status(settings)
    if own is None or own.shapes == status:
        return
    own.shapes, name = status, change.record.id
    if status in WARNINGS and await change.first(f"{status} {proposer} {change.now.date()}"):
        headline, why = WARNINGS[status]
        facts = {
            "Proposer": proposer_label(proposer),
            "Why": why,
            "So": "A new kind of task may run unaudited. The random sample goes on, and at most "
            f"{percent(settings.budget)} of runs are audited for being unfamiliar.",
        }
        change.event("shapes", f"{headline.capitalize()}. {why}", proposer=proposer)
        post_notice(change, name, "emphasis", f"{name}: {headline}", facts)
