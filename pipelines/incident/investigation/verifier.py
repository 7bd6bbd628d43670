"""Runs a hypothesis's check and gives the verdict."""

from clients.model import ModelFailure
from clients.telemetry import Table
from domain.investigation import RULES, Hypothesis, Investigation
from pipelines.incident.investigation import blame, guards, judgement, rules
from pipelines.incident.investigation.analyst import ModelAnalyst, prose
from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.evidence import Evidence
from pipelines.incident.investigation.journal import Journal
from pipelines.incident.investigation.runner import Runner


class Verifier:
    def __init__(self, catalog: Catalog, runner: Runner, analyst: ModelAnalyst | None) -> None:
        self._catalog, self._runner, self._analyst = catalog, runner, analyst

    async def verify(
        self, hypothesis: Hypothesis, evidence: Evidence, state: Investigation, journal: Journal
    ) -> None:
        query_id, reviewed = hypothesis.query, hypothesis.verdict == "verified"
        try:
            if hypothesis.deployment:
                request = self._catalog.get(query_id).bind(
                    hypothesis.parameters, evidence.window, evidence.services
                )
            else:
                request = guards.bind(hypothesis, evidence, self._catalog)
        except guards.Rejected as rejected:
            # The allow-list can change across a restart.
            hypothesis.verdict, hypothesis.reason = "rejected", f"Not checked: {rejected}."
            return
        query = self._catalog.get(query_id)
        check, table = await self._runner.run(query, request, journal)
        hypothesis.check, hypothesis.parameters = check, check.parameters
        if check.status == "failed":
            hypothesis.verdict, hypothesis.reason = "inconclusive", f"The query failed: {check.error}."
        elif hypothesis.deployment:
            self._judge_deployment(hypothesis, table, evidence, state)
        else:
            hypothesis.verdict, hypothesis.reason = query.test.verdict(table)
            short = judgement.shortfall(query.id, hypothesis.service, evidence, self._catalog)
            hypothesis.lead = bool(short) and hypothesis.verdict == "verified"
            if hypothesis.lead:
                hypothesis.verdict, hypothesis.reason = "inconclusive", f"The change is real, but {short}."
        # The model can only withdraw, so it is asked only when there is something of its own to withdraw.
        if hypothesis.verdict == "verified" and not (
            reviewed or hypothesis.by_rules or state.analyst == RULES
        ):
            await self._review(hypothesis, table, state)

    async def retime(self, hypothesis: Hypothesis, evidence: Evidence, journal: Journal) -> None:
        """Takes the blame away if late data shows that the symptom did not begin with the deployment."""
        accused = rules.accusations(evidence, self._catalog).get(hypothesis.service)
        if not (hypothesis.blame and accused and (timing := accused.finding.timing)):
            return
        query = self._catalog.get(timing.query)
        request = query.bind(timing.parameters, evidence.window, evidence.services)
        run, table = await self._runner.run(query, request, journal)
        finding = accused.finding.model_copy(update={"timing": timing.read(table)})
        again = blame.accuse(finding, evidence)
        if run.status == "ok" and not (again and again.blame.commits == hypothesis.blame.commits):
            hypothesis.blame, hypothesis.action = None, rules.action_of(self._catalog.get(hypothesis.query))
            hypothesis.cause = (
                f"{finding.claim}: {finding.figures}. "
                "Later data shows that it did not begin with the deployment, so no revert is offered."
            )

    def _judge_deployment(
        self, hypothesis: Hypothesis, table: Table, evidence: Evidence, state: Investigation
    ) -> None:
        deployment = next(
            d for d in evidence.deployments[hypothesis.service] if d.id == hypothesis.deployment
        )
        lead = rules.lead(evidence, self._catalog)
        if not (lead and lead.timing):
            hypothesis.verdict, hypothesis.reason = "inconclusive", "There is no symptom to compare it with."
            return
        blamed = next((one.blame for one in state.hypotheses if one.blame), None)
        onset = lead.timing.read(table).onset
        hypothesis.verdict, hypothesis.reason = blame.judge(deployment, onset, lead, blamed, evidence)

    async def _review(self, hypothesis: Hypothesis, table: Table, state: Investigation) -> None:
        if self._analyst is None:
            return
        try:
            answer = await self._analyst.review(hypothesis, table)
        except ModelFailure as failure:
            state.model_calls.append(failure.call)
            state.notes.append(f"{failure} Hypothesis {hypothesis.rank} stands on its query's test alone.")
            return
        state.model_calls.append(answer.call)
        if not answer.value.stands:
            hypothesis.verdict, hypothesis.withdrawn = "refuted", True
            hypothesis.reason = (
                f"The model withdrew it on seeing the result: {prose(answer.value.reason, 200)}"
            )
