"""The answer to /autonomy."""

from collections.abc import Sequence

from cards.elements import Json, aside, bold, box, card, fact, fitted, heading, line
from domain.base import shorten
from domain.ratchet import Ratchet, RatchetSettings, audit_rate, percent
from domain.standing import ACT, ASK, Ladder
from domain.text import counted
from domain.workflow import ACTOR, ALL, Proposer, Workflow, proposer_label

SHAPES = {
    "learning": "all are audited, until it knows the usual shapes",
    "watching": "audited before they execute",
    "no steady shape": "every task is new, so only the random sample guards it",
    "over budget": "too many to audit them all",
}


def autonomy_card(
    workflows: Sequence[tuple[Workflow, RatchetSettings | None]],
    held: Sequence[Json | None] = (),
    runbooks: Sequence[tuple[Workflow, Sequence[Ladder], int | None]] = (),
) -> Json:
    """A scenario pack, or a workflow that only escalates, has a kill switch and no ratchet."""
    top = heading("Autonomy" if workflows or runbooks else "No workflow is set up.")
    all_stopped = any(one.id == ALL and one.kill_switch for one, _ in workflows)

    def draw(most: int) -> Json:
        sections = [_one(*one, most, all_stopped) for one in workflows]
        return card([top, *sections, *(_runbook(*one, all_stopped, most) for one in runbooks), *held])

    return fitted(draw, (40, 10, 3, 1, 0))


def _one(workflow: Workflow, settings: RatchetSettings | None, most: int, all_stopped: bool) -> Json | None:
    facts = _standing(workflow, settings, most) if settings else []
    return box(line(bold(workflow.id)), _switch(workflow, all_stopped), *facts, separator=True)


def _runbook(
    workflow: Workflow, ladders: Sequence[Ladder], needed: int | None, all_stopped: bool, most: int
) -> Json | None:
    """`needed` is how many good runs earn autonomy, if the runbook may have any."""

    def one(ladder: Ladder) -> Json | None:
        mode = ACT if needed and ladder.has_earned(needed) else ASK
        count = f", {len(ladder.good)} of {counted(needed, 'good run')}" if needed and mode == ASK else ""
        setback = f" Last set back: {ladder.setback}." if ladder.setback and needed and mode == ASK else ""
        track = f" It {ladder.track()}." if ladder.track() else ""
        return fact(shorten(ladder.place, 100), f"{mode}{count}.{track}{shorten(setback, 200)}")

    usual = f"{counted(needed, 'good run')} in a row earn “{ACT}”" if needed else "it has no autonomy setting"
    return box(
        line(bold(workflow.id), " · runbook"),
        _switch(workflow, all_stopped),
        *map(one, ladders[:most]),
        aside(f"and {len(ladders) - most:,} more: /autonomy {workflow.id}") if len(ladders) > most else None,
        fact("Elsewhere" if ladders else "Mode", f"{ASK}; {usual}"),
        separator=True,
    )


def _switch(workflow: Workflow, all_stopped: bool) -> Json | None:
    if workflow.killed_by:
        return fact("Kill switch", f"ON, by {workflow.killed_by.name}: {shorten(workflow.kill_reason, 200)}")
    return fact("Kill switch", "ON, with everything" if all_stopped else "off")


def _standing(workflow: Workflow, settings: RatchetSettings, most: int) -> list[Json | None]:
    agreement = "no person has reviewed an audited run yet"
    if workflow.agreement is not None:
        reviews = counted(workflow.agreements + workflow.disagreements, "review")
        agreement = f"{percent(workflow.agreement)} of {reviews}"
    names = sorted(workflow.proposers, key=lambda name: name == ACTOR)[::-1]
    hidden = len(names) - most
    return [
        fact("In all", totals_words(workflow)),
        fact("Auditor's agreement with people", agreement),
        None if names else fact("Mode", mode_words(workflow.ratchet, settings)),
        *(_proposer(name, workflow.proposers[name], settings) for name in names[:most]),
        aside(f"{counted(hidden, 'proposer')} not shown: /autonomy {workflow.id}") if hidden > 0 else None,
    ]


def _proposer(name: str, one: Proposer, settings: RatchetSettings) -> Json | None:
    return box(
        line(bold(proposer_label(name)), f" · {totals_words(one)}"),
        fact("Mode", mode_words(one.ratchet, settings)),
        fact("This window", window_words(one.ratchet, settings)),
        fact("Unfamiliar tasks", SHAPES[one.shapes] if one.shapes else None),
    )


def totals_words(of: Workflow | Proposer) -> str:
    return f"{counted(of.runs, 'run')}, {of.audits} audited, {of.failed_audits} failed"


def mode_words(ratchet: Ratchet, settings: RatchetSettings) -> str:
    now = audit_rate(ratchet, settings)
    alert = f" ({percent(now)} for now, after recent failures)" if now == 1 > ratchet.sample_rate else ""
    return f"{ratchet.mode}, {percent(ratchet.sample_rate)} audited{alert}; {settings.policy} policy"


def window_words(ratchet: Ratchet, settings: RatchetSettings) -> str:
    if ratchet.audits < settings.window_audits:
        return f"{ratchet.audits} of {counted(settings.window_audits, 'audit')}, {ratchet.failures} failed"
    waits = settings.policy == "adaptive" and ratchet.cusum > 0
    until = "enough audits pass to outweigh the failures" if waits else "the next audit"
    return f"{counted(ratchet.audits, 'audit')}, {ratchet.failures} failed; it stays open until {until}"
