"""Asks people about a risk's actions, asks again while the risk stands, and takes their feedback."""

from collections.abc import Mapping
from datetime import timedelta

from clients.webhook import WebhookSettings, key_for
from domain.approval import Action, ApprovalPolicy, Ask
from domain.errors import Refused
from domain.pack import Pack
from domain.people import Person
from domain.record import Priority
from domain.risk import Feedback, Risk, RiskAction
from domain.risk_gates import CLEARED, FACTS_CHANGED, outdated, routed
from pipelines.approvals.service import Approvals
from pipelines.risk.executing import ONLY_RECORDED
from pipelines.risk.work import ASK, ASK_AGAIN, RISK, WITHDRAW, Question, moved, note_action, propose
from pipelines.switches import HELD_SECONDS, Switches
from store.change import Change
from store.jobs import Job, Later
from store.records import Records

LEAST_TIME = timedelta(minutes=1)
"""People get this long even if an outage has used up the SLA."""
MOST_FEEDBACK = 50
MOST_EXPIRIES = 3
"""After this many on the same facts, a person must press Ask again."""


class Acting:
    def __init__(
        self,
        records: Records,
        packs: Mapping[str, Pack],
        approvals: Approvals,
        switches: Switches,
        targets: Mapping[str, WebhookSettings | None],
    ) -> None:
        self._records = records
        self._packs = packs
        self._approvals = approvals
        self._switches = switches
        self._targets = targets

    async def ask_again(self, risk_id: str, name: str, by: Person) -> Risk:
        """Proposes an expired or stale action once more, at a person's wish."""

        def store(change: Change[Risk]) -> None:
            if (action := change.record.action(name)) and action.may_be_asked_again:
                if why := self._propose_again(change, action):
                    raise Refused(f"{name} cannot be proposed again. {why}")
                change.event("asked-again", f"Asked for {name} again.", by, action=name)

        risk, _ = await self._records.update(Risk, risk_id, store)
        return risk

    async def rate(self, risk_id: str, name: str, by: Person, helped: bool | None) -> Risk:
        """Records whether an action helped. A person's later answer replaces theirs; None withdraws it."""

        def store(change: Change[Risk]) -> None:
            action = change.record.action(name)
            if action is None or action.state != "executed":
                raise Refused("Only an action that was executed can have helped.")
            if helped != next((one.helped for one in action.feedback if one.by.id == by.id), None):
                others = [one for one in action.feedback if one.by.id != by.id]
                said = [] if helped is None else [Feedback(by=by, helped=helped)]
                action.feedback = [*others, *said][-MOST_FEEDBACK:]
                verdict = {True: "helped", False: "did not help", None: "had an answer withdrawn"}
                note_action(change, action, "action-rated", f"{name} {verdict[helped]}.", by)

        risk, _ = await self._records.update(Risk, risk_id, store)
        return risk

    async def ask(self, job: Job) -> None:
        risk = await self._records.require(Risk, job.record_id)
        action = ASK.read(job).action
        # An earlier attempt may have left an approval, which asking again finds, so that it can be withdrawn.
        if not (risk.is_at(action.round) or job.retried):
            return
        assert action.approver
        now = self._records.clock()
        left = max((risk.assessment.deadline or now) - now, LEAST_TIME)
        policy = ApprovalPolicy(
            role=action.approver.role,
            quorum=action.approver.quorum,
            deadline_minutes=left.total_seconds() / 60,
        )
        again = f"-{action.proposed_again}" if action.proposed_again else ""
        key = key_for(risk, f"{action.round}-{action.name}{again}")
        ask = _question(risk, action, recorded_only=self._targets.get(risk.pack) is None)
        stored = risk.action(action.name) or action  # the job's copy may be from before a restore
        approval = await self._approvals.request(ask, policy, key, unconfirmed=stored.progress.unconfirmed)

        def note(change: Change[Risk]) -> bool:
            latest = change.record.action(action.name)
            if latest and (latest.round, latest.proposed_again) == (action.round, action.proposed_again):
                if latest.progress.state == "proposed":
                    latest.progress.wait_for(approval.id)
                    moved(change, latest)
                return latest.approval == approval.id
            return False

        risk, wanted = await self._records.update(Risk, risk.id, note)
        if not wanted:
            await self._approvals.withdraw(approval.id, "stale", _overtaken(risk))

    async def ask_later(self, job: Job) -> None:
        """Follows an expiry, or waits for the kill switch that made the action stale."""
        which = ASK_AGAIN.read(job)

        async def store(change: Change[Risk]) -> None:
            risk, action = change.record, change.record.action(which.action)
            if not (action and risk.is_at(which.round) and action.may_be_asked_again):
                return
            if await self._switches.is_on(risk.pack):
                raise Later(HELD_SECONDS)
            tired = action.state == "expired" and action.proposed_again + 1 >= MOST_EXPIRIES
            if (
                why := "Nobody has decided, so press Ask again."
                if tired
                else self._propose_again(change, action)
            ):
                undone = "may not have been done" if action.progress.unconfirmed else "was not done"
                change.announce(f"{risk.id} still stands, and {action.name} {undone}. {why}", risk.audience)

        await self._records.update(Risk, job.record_id, store)

    def _propose_again(self, change: Change[Risk], earlier: RiskAction) -> str | None:
        """Returns why it cannot be."""
        risk = change.record
        if (pack := self._packs.get(risk.pack)) is None:
            return f"The {risk.pack} pack is no longer in the settings."
        action = routed(earlier.name, risk, pack)
        if (
            why := FACTS_CHANGED
            if earlier.round != action.round
            else outdated(risk, action, pack, change.now)
        ):
            return why
        action.proposed_again, action.explanation = earlier.proposed_again + 1, earlier.explanation
        allowed = pack.deadline(risk.risk_type, risk.facts.level)
        propose(change, action, allowed)
        if action.action_class == "approval-required":
            risk.assessment.deadline = change.now + allowed
            change.enqueue(ASK, Question(action=action), priority=Priority.HIGH)
        return None

    async def withdraw(self, job: Job) -> None:
        withdrawal = WITHDRAW.read(job)
        await self._approvals.withdraw(withdrawal.approval, "stale", withdrawal.why)


def _overtaken(risk: Risk) -> str:
    return CLEARED if risk.state == "cleared" else FACTS_CHANGED


def _question(risk: Risk, action: RiskAction, recorded_only: bool) -> Ask:
    assessment, advice = risk.assessment, risk.assessment.recommendation
    context = {"Observed": risk.facts.observed, "Level": risk.facts.level}
    if advice:
        context[f"Recommended by {advice.model or 'the playbook'}"] = advice.summary
    if assessment.still_live is False:
        context["The model doubts that the risk is still live"] = assessment.liveness_reason or "No reason."
    if recorded_only:
        context["Effect"] = ONLY_RECORDED
    return Ask(
        owner=RISK,
        subject=risk.id,
        workflow=risk.pack,
        title=f"{action.name} for {risk.work_item}",
        context=context,
        action=Action(
            name=action.name,
            arguments={"action": action.description, "work item": risk.work_item, "risk": risk.label},
        ),
    )
