"""The stages of an investigation. Each saves its result, so a restart resumes where it stopped."""

from datetime import timedelta

from clients.git import Repositories
from clients.model import Model, ModelFailure
from clients.prompts import Prompts
from clients.telemetry import Telemetry
from clients.telemetry.source import KqlSource
from domain.alert import Alert
from domain.clock import Clock
from domain.deployment import Deployment, latest
from domain.investigation import RULES, Investigation, QueryRun, Stage
from pipelines.incident.investigation import bundle, excess, judgement, proposals, rules
from pipelines.incident.investigation.analyst import ModelAnalyst
from pipelines.incident.investigation.catalog import Catalog, match_service
from pipelines.incident.investigation.charts import chart_of
from pipelines.incident.investigation.evidence import Evidence
from pipelines.incident.investigation.history import History, Reported
from pipelines.incident.investigation.inquiry import Inquiry
from pipelines.incident.investigation.journal import Journal, shelve
from pipelines.incident.investigation.runner import Runner
from pipelines.incident.investigation.settings import InvestigationSettings
from pipelines.incident.investigation.sources import Readers, Sources
from pipelines.incident.investigation.survey import Survey
from pipelines.incident.investigation.verifier import Verifier
from pipelines.incident.investigation.window import window_of, window_until

ON_RULES = "The rules were used instead."
NO_CAUSE = "No cause is verified. These are weak leads."
ARRIVING = "Telemetry may still be arriving, so this can change in a few minutes."
MOST_SERVICES = 12
USUAL_GAP = timedelta(minutes=1)


class Investigator:
    def __init__(
        self,
        settings: InvestigationSettings,
        telemetry: Telemetry | Sources | None,
        model: Model | None,
        prompts: Prompts,
        clock: Clock,
        repositories: Repositories | None = None,
        reported: Reported | None = None,
    ) -> None:
        self.catalog = Catalog(settings.query_folders, settings.queries_off)
        self._settings = settings
        self._sources = (
            telemetry
            if isinstance(telemetry, Sources)
            else Sources({"kql": KqlSource(telemetry)} if telemetry else {})
        )
        self._analyst = ModelAnalyst(model, prompts, self.catalog) if model else None
        self._clock = clock
        self._repositories, self._reported = repositories, reported

    async def run(self, alert: Alert, investigation: Investigation, journal: Journal) -> Investigation:
        """`stage` names the work still to do. Only the journal's own errors are raised."""
        state = investigation.model_copy(deep=True)

        async def advance(stage: Stage) -> None:
            state.stage = stage
            await journal.save(state.model_copy(deep=True))

        readers = self._sources.about(alert)
        if state.stage == "queued":
            await advance("evidence")
        if state.stage == "evidence":
            await self._gather(alert, readers, state, journal)
            await advance("analysis")
        if state.finished or state.bundle is None:
            return state
        evidence = Evidence.model_validate_json(await journal.get(state.bundle))
        if state.stage == "analysis":
            await self._analyse(evidence, state)
            await advance("verification")
        verifier = self._verifier(readers, evidence)
        for hypothesis in state.hypotheses:
            if hypothesis.verdict == "pending":
                await verifier.verify(hypothesis, evidence, state, journal)
                await advance("verification")
        self._conclude(evidence, state)
        await advance("done")
        return state

    async def recheck(self, alert: Alert, investigation: Investigation, journal: Journal) -> Investigation:
        """Runs a finished investigation's checks again, in the same window. The caller stores the result."""
        state = investigation.model_copy(deep=True, update={"recheck_at": None})
        state.notes = [note for note in state.notes if note != ARRIVING]
        if state.stage != "done" or state.bundle is None or not state.hypotheses:
            return state
        evidence = Evidence.model_validate_json(await journal.get(state.bundle))
        verifier = self._verifier(self._sources.about(alert), evidence)
        for place, earlier in enumerate(state.hypotheses):
            if earlier.withdrawn or earlier.verdict == "rejected":
                continue
            again = earlier.model_copy(deep=True)
            await verifier.verify(again, evidence, state, journal)
            if again.check and again.check.status != "ok":
                state.notes.append(
                    f"Hypothesis {again.rank} could not be checked again: {again.check.error}."
                )
                continue
            await verifier.retime(again, evidence, journal)
            state.hypotheses[place] = again
        if any(hypothesis.verdict == "verified" for hypothesis in state.hypotheses):
            state.summary = ""
        return state

    async def query(
        self, query_id: str, parameters: dict[str, str], alert: Alert, journal: Journal
    ) -> QueryRun:
        """Runs one query for a person. Raises ValueError, with a message for them, if it is not allowed."""
        query = self.catalog.get(query_id)
        return (await (await self.inquiry(alert, journal)).run(query, parameters))[0]

    async def inquiry(self, alert: Alert, journal: Journal) -> Inquiry:
        """Opens the sources for a person's queries about the last few minutes."""
        window = window_until(self._clock(), alert, self._settings)
        runner = Runner(self._sources.about(alert), self._settings.namespaces)
        survey = Survey(self.catalog, runner, window, journal)
        services = await survey.services()
        service = match_service(alert.service or "", services) or ""
        return Inquiry(self.catalog, survey, runner, window, services, service, journal)

    async def deployments(
        self, inquiry: Inquiry, alert: Alert, service: str | None
    ) -> tuple[list[Deployment], list[str]]:
        """Those of a service and of what it calls, and notes on what could not be read."""
        evidence = await inquiry.survey.outline(service)
        names = (
            [service or "", *sorted(evidence.scope() - {service})]
            if evidence.service or not service
            else [service]
        )
        history = self._history(alert, inquiry.survey, evidence)
        shipped = await history.deployments(list(filter(None, names))[:MOST_SERVICES])
        return [one for own in shipped.values() for one in own], inquiry.survey.notes

    def _history(self, alert: Alert, survey: Survey, evidence: Evidence) -> History:
        return History(self._repositories, self._reported, alert.environment, self.catalog, survey, evidence)

    def _verifier(self, readers: Readers, evidence: Evidence) -> Verifier:
        runner = Runner(readers, self._settings.namespaces, evidence.spellings)
        return Verifier(self.catalog, runner, self._analyst)

    async def _gather(self, alert: Alert, readers: Readers, state: Investigation, journal: Journal) -> None:
        window = (
            window_until(state.until, alert, self._settings)
            if state.until
            else window_of(alert, self._settings, self._clock())
        )
        state.period = window.start, window.end
        survey = Survey(self.catalog, Runner(readers, self._settings.namespaces), window, journal)
        evidence = await survey.gather(state.service or alert.service)
        excess.apportion(evidence, self.catalog, survey)
        await judgement.weigh(evidence, self.catalog, survey)
        ranked = [finding for finding, _, _ in rules.rank(evidence, self.catalog)]
        await self._history(alert, survey, evidence).gather()
        state.deployments = latest(one for shipped in evidence.deployments.values() for one in shipped)
        if symptom := evidence.symptom:
            state.chart = chart_of(
                await survey.detail(symptom.query, symptom.parameters), symptom, state.deployments
            )
        items = list(bundle.items(alert, state, evidence, ranked, survey.tables))
        evidence.text, evidence.dropped = bundle.pack(items, self._settings.bundle_tokens)
        state.shelf = await shelve([run for _, run in sorted(survey.runs.items())], journal)
        state.notes += survey.notes + survey.failures()
        state.bundle = await journal.put(evidence.model_dump_json())

    async def _analyse(self, evidence: Evidence, state: Investigation) -> None:
        state.analyst, state.hypotheses = RULES, rules.hypotheses(evidence, self.catalog)
        if self._analyst is None:
            if state.hint:
                state.notes.append("Only a model can use a hint, and none is set up.")
            return
        # Asked to explain nothing, a model names a culprit all the same.
        if not any(f.abnormal for f in evidence.findings) and not (state.hint and evidence.compared):
            return
        try:
            answer = await self._analyst.propose(evidence)
        except ModelFailure as failure:
            state.model_calls.append(failure.call)
            state.notes.append(f"{failure} {ON_RULES}")
            return
        state.model_calls.append(answer.call)
        proposed = answer.value.bounded()
        objections = proposals.screen(proposed, evidence, self.catalog)
        if len(objections) < len(proposed):
            state.hypotheses, notes = proposals.settle(proposed, evidence, self.catalog)
            state.analyst = self._analyst.name
            state.notes += notes
        elif proposed:
            why = "; ".join(dict.fromkeys(objections))
            state.notes.append(f"Each hypothesis from the model was rejected: {why}. {ON_RULES}")
        elif state.hypotheses:
            state.notes.append(f"The model offered no hypothesis. {ON_RULES}")

    def _conclude(self, evidence: Evidence, state: Investigation) -> None:
        state.finished_at = self._clock()
        if not state.hypotheses:
            state.summary = _summary(evidence, state.brief_queries())
        elif all(h.verdict != "verified" for h in state.hypotheses):
            if not (found := rules.lead(evidence, self.catalog)):
                state.summary = NO_CAUSE
            elif state.analyst != RULES:
                state.notes.append(f"The rules' own lead: {found.claim}: {found.figures}.")
        if self._still_arriving(evidence, state):
            state.recheck_at = self._clock() + timedelta(minutes=self._settings.recheck_minutes)
            state.notes.append(ARRIVING)

    def _still_arriving(self, evidence: Evidence, state: Investigation) -> bool:
        """The window is recent, and its data stops short or was too thin to judge by."""
        end = evidence.window.end
        recent = self._clock() - end < timedelta(minutes=self._settings.late_minutes)
        if not recent or all(run.status == "failed" for run in state.brief_queries()):
            return False
        thin = any(h.verdict == "inconclusive" and not h.deployment for h in state.hypotheses)
        if evidence.languages == ["cluster"]:
            return thin
        return thin or not evidence.compared or evidence.latest is None or end - evidence.latest > USUAL_GAP


def _summary(evidence: Evidence, runs: list[QueryRun]) -> str:
    if all(run.status == "failed" for run in runs):
        return "The telemetry could not be read, so no cause is named."
    if not evidence.services:
        return "The telemetry has no data for this period, so no cause is named."
    if not evidence.compared:
        return "There is too little data in the window, or before it, to compare, so no cause is named."
    count = len(evidence.scope())
    where = f"{count} services" if count > 1 else min(evidence.scope())
    if any(run.status != "ok" for run in runs):
        return f"Nothing abnormal was found in {where}, but some of the data could not be read."
    return f"Nothing abnormal was found in {where}, compared with the period before the alert."
