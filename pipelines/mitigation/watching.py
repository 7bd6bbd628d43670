"""After an action, reads the telemetry until it can say whether that helped, and tells the thread."""

from datetime import datetime, timedelta

from domain.alert import Alert
from domain.base import shorten
from domain.chart import Chart, Mark
from domain.incident import Incident
from domain.mitigation import BY_HAND, RECOVERY_WORDS, Mitigation
from domain.record import Priority
from pipelines.incident.investigation import Investigator, MemoryJournal
from pipelines.incident.investigation.charts import close_up
from pipelines.incident.investigation.inquiry import Inquiry
from pipelines.incident.similar import REMEMBER
from pipelines.mitigation import choosing, work
from pipelines.mitigation.offering import Offering
from pipelines.mitigation.recovery import Times, Verdict, from_cluster, from_timeline
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.work import OFFER, WATCH
from store.change import Change
from store.jobs import Job
from store.records import Records

LOOKS_IN_A_WATCH = 3
NO_REQUESTS = "no source has the service's requests"
SHARED = "something else was done by hand meanwhile"


class Watching:
    def __init__(
        self,
        records: Records,
        runbooks: Runbooks,
        offering: Offering,
        investigator: Investigator,
        late: timedelta,
    ) -> None:
        """`late` is how long telemetry may take to arrive."""
        self._records = records
        self._runbooks = runbooks
        self._offering = offering
        self._investigator = investigator
        self._late = late

    async def watch(self, job: Job) -> None:
        incident, alert = await self._offering.read(job.record_id)
        action = incident.mitigation(WATCH.read(job).action)
        if not (alert and action and action.done_at) or action.recovery:
            return
        settings, now = self._runbooks.settings, self._records.clock()
        runbook = self._runbooks.named.get(action.name) if action.offer else None
        due = action.judged_from or action.done_at + settings.settle(runbook) + settings.watch
        next_look = due
        if now >= due:
            verdict, chart = await self._look(incident, alert, action, due - settings.watch)
            if verdict.final or now >= due + self._late:
                await self._conclude(incident.id, action.id, verdict, chart)
                return
            next_look = now + settings.watch / LOOKS_IN_A_WATCH

        def wait(change: Change[Incident]) -> None:
            if watched := change.record.mitigation(action.id):
                watched.judged_from = due
                change.enqueue(WATCH, WATCH.read(job), next_look)

        await self._records.update(Incident, incident.id, wait, quiet=action.judged_from is not None)

    async def give_up(self, job: Job, error: str) -> None:
        verdict = Verdict("unknown", f"the check failed: {shorten(error, 200)}")
        await self._conclude(job.record_id, WATCH.read(job).action, verdict, None)

    async def _look(
        self, incident: Incident, alert: Alert, action: Mitigation, since: datetime
    ) -> tuple[Verdict, Chart | None]:
        watch = self._runbooks.settings.watch
        later = [one for one in _done_after(incident, action) if one.name != BY_HAND]
        overtaken = min((one.done_at for one in later if one.done_at), default=None)
        if overtaken and overtaken < since + watch:
            return Verdict("unknown", "another action followed before it could be judged"), None
        inquiry = await self._investigator.inquiry(alert, MemoryJournal())
        until = min(overtaken or inquiry.window.end, inquiry.window.end, since + watch + self._late)
        verdict, chart = await self._in_requests(inquiry, incident, action, since, until)
        catalog = inquiry.catalog
        in_cluster = {
            one.service
            for one in choosing.standing_hypotheses(incident)
            if one.verdict == "verified" and one.query in catalog and catalog.get(one.query).cluster
        }
        if in_cluster and not overtaken and verdict.unseen:
            verdict = await from_cluster(inquiry, in_cluster)
        return verdict, chart

    async def _in_requests(
        self, inquiry: Inquiry, incident: Incident, action: Mitigation, since: datetime, until: datetime
    ) -> tuple[Verdict, Chart | None]:
        found = incident.investigation
        service = inquiry.service or next((one.service for one in incident.hypotheses), "")
        timeline = await inquiry.timeline(service) if service in inquiry.services else None
        if not (timeline and timeline[1].rows):
            unread = next(iter(inquiry.survey.failures()), None) or (timeline and timeline[0].error)
            if unread and inquiry.runner.languages:
                return Verdict("unknown", f"a source could not be read ({unread.rstrip('.')})", False), None
            return Verdict("unknown", NO_REQUESTS, unseen=True), None
        _, table, timing = timeline
        onset = found.chart.onset if found and found.chart else None
        acted = action.done_at if action.offer and not action.undoes else None
        times = Times(inquiry.healthy_until(onset), onset, acted, since, until, self._runbooks.settings.watch)
        verdict = from_timeline(table, timedelta(seconds=timing.seconds), times)
        marks = [
            Mark(at=one.done_at, label=shorten(one.title, 30)) for one in incident.mitigations if one.done_at
        ]
        shown = timing.model_copy(update={"measure": verdict.symptom or "response-time"})
        began = onset or times.healthy_until
        marks = [*([Mark(at=onset, label="Onset")] if onset else []), *marks[-3:]]
        chart = close_up(table, shown, marks, began - (until - began) / 2)
        if verdict.symptom:
            verdict = verdict._replace(figures=f"{shorten(service, 80)}, {verdict.figures}")
        return verdict, chart

    async def _conclude(self, incident_id: str, name: str, verdict: Verdict, chart: Chart | None) -> None:
        _, alert = await self._offering.read(incident_id)

        async def store(change: Change[Incident]) -> None:
            incident = change.record
            if not (action := incident.mitigation(name)) or action.recovery:
                return
            shared = verdict.recovery == "recovered" and bool(_done_after(incident, action))
            action.recovery = verdict.recovery
            action.figures = shorten(verdict.figures, 400) + f"; {SHARED}" * shared
            incident.recovery_chart = chart or incident.recovery_chart
            text = f"After “{shorten(action.title, 200)}”: {action.outcome}"
            change.event(f"recovery-{verdict.recovery}", text, action=name, recovery=verdict.recovery)
            change.job(REMEMBER)
            change.job(OFFER, priority=Priority.HIGH)
            if action.offer and not action.undoes:
                _teach(change, action, shared)
            if verdict.recovery == "not-recovered" and not incident.resolved_at:
                text += self._what_next(await change.whole(), alert, action)
            calls = verdict.recovery != "recovered" and not incident.resolved_at
            change.announce(f"{incident.id}: {text}", work.people_of(incident, action) if calls else [])

        await self._records.update(Incident, incident_id, store)

    def _what_next(self, incident: Incident, alert: Alert | None, action: Mitigation) -> str:
        named = self._runbooks.named
        said = " With that undone, the fault is there." if action.undoes else " It has not helped."
        choices = choosing.for_card(named, incident, alert) if alert else ()
        titles = [
            named[name].title_for(name, {"service": hypothesis.service})
            for hypothesis, names in choices
            for name in names
            if named[name].action_class != "blocked"
        ]
        if titles:
            said += f" Still to try: {titles[0]}."
        if action.undoes:
            return said
        if following := choosing.next_hypothesis(incident):
            state = "a lead" if following.lead else following.verdict
            return f"{said} Next is hypothesis {following.rank} ({state}): {shorten(following.cause, 300)}"
        return f"{said} No other hypothesis stands. /investigate {incident.id} looks again."


def _done_after(incident: Incident, action: Mitigation) -> list[Mitigation]:
    done_at = action.done_at
    return [one for one in incident.mitigations if done_at and one.done_at and one.done_at > done_at]


def _teach(change: Change[Incident], action: Mitigation, shared: bool) -> None:
    """Only the run that autonomy would have made counts for it. Any that did not recover counts against."""
    incident, offer = change.record, action.offer
    assert offer
    assert action.recovery
    claim, recovered = offer.claim, action.recovery == "recovered"
    undoubted = bool(claim and claim.verified and "wrong" not in claim.judgements(incident.labels))
    good = recovered and undoubted and not (shared or offer.typed or action.unattended)
    work.teach(
        change,
        offer,
        run=f"{incident.id}/{action.id}",
        query=claim.query if claim else "",
        recovery="unknown" if shared else action.recovery,
        good_since=action.at if good else None,
        setback="" if recovered else f"in {incident.id}: {RECOVERY_WORDS[action.recovery].lower()}",
    )
