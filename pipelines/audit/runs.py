"""Takes a run from its task to a cleared action or an approval, and follows it up once it has ended."""

import re
from collections.abc import Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from random import Random
from unicodedata import normalize

from clients.webhook import Webhooks, key_for
from domain.approval import ApprovalPolicy
from domain.base import shorten
from domain.redaction import redact
from domain.replies.runs import RunReply
from domain.roles import Roles
from domain.run import UNATTENDED_MINUTES, Run
from pipelines.approvals.service import Approvals
from pipelines.approvals.settings import REVERSIBLE
from pipelines.audit.asking import approval_for, context_of, spot_check_for
from pipelines.audit.autonomy import Autonomy
from pipelines.audit.deciding import Deciding
from pipelines.audit.executing import DECIDE, EXECUTE, RunActions
from pipelines.notices import post_notice
from pipelines.switches import HELD_SECONDS, Switches
from store.change import Change
from store.jobs import Job, Later
from store.records import Records
from store.register import Register

Policies = Mapping[str | None, Mapping[str, ApprovalPolicy]]
"""For each workflow, and under None for no workflow, the policy of each action class."""


class Runs:
    def __init__(
        self,
        records: Records,
        autonomy: Autonomy,
        approvals: Approvals,
        switches: Switches,
        policies: Policies,
        webhooks: Webhooks,
        random: Random,
        roles: Roles,
        fixed_classes: Mapping[str | None, Mapping[str, str]],
    ) -> None:
        self._records = records
        self.autonomy = autonomy
        self._approvals = approvals
        self._switches = switches
        self.policies = policies
        self._fixed_classes = fixed_classes
        self._webhooks = webhooks
        self._random = random
        self._deciding = deciding = Deciding(records, autonomy)
        self._stages = (
            deciding.propose,
            deciding.choose_audit,
            deciding.audit,
            deciding.count_verdict,
            self._route,
        )
        self.actions = RunActions(records, autonomy, deciding, webhooks, roles)

    def class_of(self, workflow: str | None, name: str) -> str | None:
        """The class that the settings fix for this name: the workflow's own first, then the shared ones."""
        for fixed in (self._fixed_classes.get(workflow, {}), self._fixed_classes[None]):
            for pattern, action_class in fixed.items():
                if fnmatchcase(_plain(name), _plain(pattern)):
                    return action_class
        return None

    async def start(self, key: str | None, workflow: str, action_class: str, **given: object) -> Run:
        """`given` is the caller's part of the run: its task, and perhaps a proposal."""
        irreversible = self.policies[workflow][action_class].irreversible
        run = Run.model_validate(
            given
            | {
                "id": await Register(self._records).issue(Run, key),
                "created_at": self._records.clock(),
                "workflow": workflow,
                "action_class": action_class,
                "irreversible": action_class != REVERSIBLE if irreversible is None else irreversible,
                "audit_only": self.autonomy.agents[workflow].settings.action_webhook is None,
                "draw": self._random.random(),
                "spot_draw": self._random.random(),
            }
        )

        def opened(change: Change[Run]) -> None:
            change.event("accepted", f"Accepted for {workflow} as {action_class}.")
            change.job(DECIDE)

        return await self._records.add(run, opened)

    async def decide(self, job: Job) -> None:
        run = await self._records.require(Run, job.record_id)
        for stage in self._stages:
            if not _undecided(run):
                return
            await self._wait_for_switch(run)
            run = await stage(run)

    async def _wait_for_switch(self, run: Run) -> None:
        """No model is called while the kill switch is on."""
        on = await self._switches.is_on(run.workflow)

        def mark(change: Change[Run]) -> None:
            if _undecided(change.record) and on != (change.record.progress.state == "held"):
                change.record.progress.move("held" if on else "proposed")
                self.actions.moved(change)

        if on != (run.progress.state == "held"):
            await self._records.update(Run, run.id, mark)
        if on:
            raise Later(HELD_SECONDS)

    async def _route(self, run: Run) -> Run:
        policy, approval = self.policies[run.workflow][run.action_class], None
        if run.needs_person:
            approval = await self._approvals.request(
                approval_for(run), policy, f"for {run.id}", run.deadline_seconds, run.progress.unconfirmed
            )

        def store(change: Change[Run]) -> None:
            progress = change.record.progress
            if not _undecided(change.record):
                if (
                    approval and progress.approval is None
                ):  # cancelled meanwhile, which the approval must hear
                    progress.approval = approval.id
                    self.actions.moved(change)
                return
            if approval:
                progress.wait_for(approval.id)
            else:
                progress.clear(
                    run.created_at + timedelta(minutes=policy.execute_minutes or UNATTENDED_MINUTES)
                )
                change.job(EXECUTE)
            self.actions.moved(change)

        routed, _ = await self._records.update(Run, run.id, store)
        return routed

    async def give_up(self, job: Job, error: str) -> None:
        def store(change: Change[Run]) -> None:
            if _undecided(change.record):
                change.record.progress.error = error
                change.record.progress.end("failed", change.now)
                self.actions.moved(change)

        await self._records.update(Run, job.record_id, store)

    async def follow_up(self, job: Job) -> None:
        run = await self._records.require(Run, job.record_id)
        if not (run.audit_afterwards and run.progress.attempts):
            run = await self._deciding.count(run)
        if run.workflow not in self.autonomy.agents:
            return
        settings = self.autonomy.agents[run.workflow].settings
        if run.audit_afterwards and run.progress.attempts:
            run = await self._deciding.count(await self._deciding.audit(run))
            if run.verdict != "pass":
                await self._records.update(Run, run.id, _report_late_audit)
        passed_unattended = run.outcome == "executed" and run.verdict == "pass" and not run.needs_person
        if passed_unattended and run.spot_draw < settings.spot_check_share:
            policy = self.policies[run.workflow][run.action_class].model_copy(update={"quorum": 1})
            check = await self._approvals.request(spot_check_for(run), policy, key=f"spot check of {run.id}")
            await self._records.update(
                Run, run.id, lambda change: setattr(change.record, "spot_check", check.id)
            )
        if settings.outcome_webhook:
            outcome = {
                "type": f"run.{run.outcome}",
                **RunReply.of(run, self._records.clock()).model_dump(mode="json"),
            }
            purpose = f"outcome-{'unknown' if run.progress.state == 'unknown' else run.outcome}"
            await self._webhooks.post(settings.outcome_webhook, key_for(run, purpose), outcome)


def _plain(name: str) -> str:
    """`Pay-Invoice`, `pay_invoice` and `payInvoice` are one name."""
    return re.sub(r"[^\w*]|_", "", normalize("NFKC", name).casefold())


def _undecided(run: Run) -> bool:
    return run.state in ("running", "held") and run.progress.approval is None


async def _report_late_audit(change: Change[Run]) -> None:
    run = change.record
    if await change.first("late audit"):
        found = "failed its audit" if run.verdict == "fail" else "could not be audited"
        facts = {name.capitalize(): shorten(redact(text), 1000) for name, text in run.action.shown.items()}
        title = f"{run.id} of {run.workflow} {found} after it {run.outcome}"
        post_notice(change, run.workflow, "attention", title, facts | context_of(run))
