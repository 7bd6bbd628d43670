"""Keeps each proposer's ratchet: every run counts once, and every move gets a card."""

from collections.abc import Mapping

from clients.prompts import PromptUnavailable
from domain.people import Person
from domain.ratchet import RatchetSettings, Step, gate, ignore, observe, percent
from domain.run import CALLER, Run
from domain.text import counted
from domain.workflow import ACTOR, Proposer, Workflow, caller_proposer, proposer_label
from pipelines.audit import unfamiliar
from pipelines.audit.agents import Agents
from pipelines.audit.settings import WorkflowSettings
from pipelines.audit.unaudited import RunList, Unaudited, name_runs
from pipelines.notices import post_notice
from pipelines.switches import Switches
from store.change import Change
from store.jobs import GiveUp
from store.records import Records


class Autonomy:
    def __init__(self, records: Records, switches: Switches, agents: Mapping[str, Agents]) -> None:
        self._records = records
        self._switches = switches
        self.agents = agents

    def agents_of(self, run: Run) -> Agents:
        """A run can outlive its workflow's settings."""
        agents = self.agents.get(run.workflow)
        if agents is None or agents.auditor is None:
            raise GiveUp(f"The workflow {run.workflow} no longer takes runs.")
        return agents

    def proposer_of(self, run: Run) -> str:
        """A run that was stored without its caller's name goes to the only caller it can have come from."""
        if run.proposer:
            return run.proposer
        if run.proposal is None or run.proposed_by != CALLER:
            return ACTOR
        agents = self.agents.get(run.workflow)
        return caller_proposer(agents.only_token if agents and agents.only_token else "(unknown)")

    async def is_gated(self, run: Run) -> bool:
        return (await self.standing(run.workflow)).ratchet_of(self.proposer_of(run)).mode == "gated"

    async def standing(self, name: str) -> Workflow:
        """The workflow now, after gating each proposer whose model, prompt or settings have changed."""
        workflow, agents = await self._switches.read(name), self.agents.get(name)
        if agents is None:
            return workflow
        try:
            actor: str | None = await agents.actor_fingerprint()
        except PromptUnavailable:  # the actor proposes nothing meanwhile, so nothing is gated on a guess
            actor = None
        callers = agents.caller_fingerprint()
        if actor in (None, workflow.actor) and callers == workflow.caller_settings:
            return workflow

        def adopt(change: Change[Workflow]) -> None:
            latest = change.record
            if latest.caller_settings is None and not latest.proposers:
                _hand_down(change, agents)
            for proposer, one in latest.proposers.items():
                now = (actor or latest.actor) if proposer == ACTOR else callers
                if latest.fingerprint_of(proposer) not in (None, now):
                    what = "actor's model or prompt" if proposer == ACTOR else "instructions or agent_version"
                    step = gate(one.ratchet, f"The {what} changed.")
                    change.event("actor-changed", step.reason, proposer=proposer)
                    _announce(change, proposer, step)
            latest.actor, latest.caller_settings = actor or latest.actor, callers
            self._copy_ratchet(latest)

        only_hands_down = workflow.caller_settings is None and actor == workflow.actor and agents.has_heir
        workflow, _ = await self._records.update(
            Workflow, name, adopt, create=lambda: self._switches.blank(name), quiet=only_hands_down
        )
        return workflow

    async def count(self, run: Run) -> Step:
        """Counts a run for its proposer. The step is stored too, so a repeat counts nothing."""
        agents, proposer = self.agents.get(run.workflow), self.proposer_of(run)

        async def apply(change: Change[Workflow]) -> Step:
            workflow = change.record
            if step := await change.get(f"run/{run.id}", Step):
                return step
            for dropped in workflow.admit(proposer, run.caller if proposer != ACTOR else None):
                Unaudited(change, dropped).forget()
                change.delete(unfamiliar.memory_row(dropped))
            own, judged = workflow.proposers[proposer], run.verdict in ("pass", "fail")
            for totals in (workflow, own):
                totals.runs += 1
                totals.audits += judged
                totals.failed_audits += run.verdict == "fail"
            unaudited = Unaudited(change, proposer)
            if not (judged and agents and run.actor == workflow.fingerprint_of(proposer)):
                why = "An earlier actor proposed it" if judged else "It has no verdict"
                step = ignore(own.ratchet, f"{why}, so it is no evidence.")
            else:
                step = await _judge(change, run, proposer, agents.settings)
            if run.executes_unaudited:
                await unaudited.add(run.id)
            change.put(f"run/{run.id}", step)
            late = await unaudited.audit_now() if step.decision == "demote" else None
            _announce(change, proposer, step, late, run=run)
            self._copy_ratchet(workflow)
            return step

        _, step = await self._records.update(
            Workflow, run.workflow, apply, create=lambda: self._switches.blank(run.workflow)
        )
        return step

    async def count_review(self, run: Run, agreed: bool) -> None:
        async def apply(change: Change[Workflow]) -> None:
            if await change.first(f"review of {run.id}"):
                change.record.agreements += agreed
                change.record.disagreements += not agreed

        await self._records.update(Workflow, run.workflow, apply)

    async def demote(self, name: str, by: Person, reason: str) -> Step:
        """Gates every proposer. Returns the step of the one that had the lowest rate."""
        await self.standing(name)
        why = f"Demoted by {by.name}. {reason}".strip()

        async def apply(change: Change[Workflow]) -> Step:
            steps = []
            for proposer, one in change.record.proposers.items():
                steps.append(step := gate(one.ratchet, why))
                _announce(change, proposer, step, await Unaudited(change, proposer).audit_now(), by=by)
            steps.append(gate(change.record.ratchet, why))
            lowest = min(steps, key=lambda step: step.rate_before)
            if lowest.decision != "demote":
                change.event("demote", f"{why} It was gated already; its window starts again.", by)
            return lowest

        _, step = await self._records.update(Workflow, name, apply, create=lambda: self._switches.blank(name))
        return step

    def _copy_ratchet(self, workflow: Workflow) -> None:
        agents = self.agents.get(workflow.id)
        shown = ACTOR if agents and agents.actor else next(reversed(workflow.proposers), ACTOR)
        workflow.ratchet = workflow.ratchet_of(shown).model_copy()


async def _judge(change: Change[Workflow], run: Run, proposer: str, settings: WorkflowSettings) -> Step:
    ratchet = change.record.proposers[proposer].ratchet
    if settings.unfamiliar.audit:
        await unfamiliar.learn(change, run, proposer, settings.unfamiliar)
    if run.audit_cause == "unfamiliar":
        return ignore(ratchet, "It was picked for its shape and not at random, so it is no evidence.")
    step = observe(ratchet, settings.ratchet, failed=run.verdict == "fail", unattended=run.unattended)
    if run.verdict == "pass" and _ends_doubt(step, settings.ratchet):
        await Unaudited(change, proposer).forget_before(run.id)
    return step


def _hand_down(change: Change[Workflow], agents: Agents) -> None:
    """Gives the ratchet of a workflow stored without proposers to the one that can have earned it."""
    workflow, token = change.record, None if agents.actor else agents.only_token
    if not workflow.runs:
        return
    if agents.has_heir:
        totals = workflow.model_dump(include={"ratchet", "runs", "audits", "failed_audits"})
        workflow.proposers[caller_proposer(token) if token else ACTOR] = Proposer(token=token, **totals)
        workflow.caller_settings = workflow.actor if token else None
    else:
        why = "Autonomy is earned by each caller, and the store does not say which token earned this rate."
        _announce(change, None, gate(workflow.ratchet, why))


def _ends_doubt(step: Step, settings: RatchetSettings) -> bool:
    """Whether a passed audit speaks for the unaudited runs before it. One between failures does not."""
    if step.decision in ("ignored", "demote"):
        return False
    clean = step.cusum == 0 if settings.policy == "adaptive" else step.failures == 0
    return clean or step.decision == "promote"


def _announce(
    change: Change[Workflow],
    proposer: str | None,
    step: Step,
    late: RunList | None = None,
    run: Run | None = None,
    by: Person | None = None,
) -> None:
    if step.decision not in ("promote", "demote"):
        return
    name, earned = change.record.id, step.decision == "promote"
    who = f"{proposer_label(proposer)} of {name}" if proposer else name
    title = f"{who} earned a lower audit rate" if earned else f"{who} lost its autonomy and is gated"
    facts = {
        "Audit rate": f"{percent(step.rate_before)} → {percent(step.rate_after)}",
        "Evidence": step.reason,
    }
    if late:
        facts["Executed unaudited"] = _listed(late)
    if run and not earned:
        facts[f"Last audit ({run.id})"] = run.reason
    if run and run.auditor:
        facts["Auditor"] = run.auditor
    data = step.model_dump(exclude={"reason"})
    if late:
        data["unaudited"] = late.runs
    change.event(step.decision, f"{title}. {step.reason}", by, proposer=proposer, **data)
    post_notice(change, name, "good" if earned else "attention", title, facts)


def _listed(late: RunList) -> str:
    if not late.runs:
        return "No run since its audits last passed."
    runs = counted(len(late.runs) + late.left_out, "run")
    which = f"The newest {len(late.runs)} are being audited" if late.left_out else "Being audited"
    return f"{runs} since its audits last passed. {which} now, and a report follows: {name_runs(late.runs)}."
