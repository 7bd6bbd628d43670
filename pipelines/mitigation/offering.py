"""Plans runbooks for an incident: those for its card, and those that `/run` asks for."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import structlog

from clients.failures import CallFailed, with_retries
from domain.alert import Alert
from domain.errors import Refused
from domain.incident import Incident
from domain.investigation import Hypothesis
from domain.mitigation import Offer
from domain.text import duration
from pipelines.incident.passes import alert_of_pass
from pipelines.mitigation import choosing
from pipelines.mitigation.autonomy import RunbookAutonomy
from pipelines.mitigation.drivers.base import Impossible, Subject
from pipelines.mitigation.parameters import values_of
from pipelines.mitigation.runbooks import Runbooks
from pipelines.mitigation.targets import Seen, Targets
from pipelines.mitigation.work import propose
from pipelines.switches import Switches
from store.change import Change
from store.jobs import Job
from store.records import Records

SHOWN = "offer/"
"""The side rows of what `/run` has shown."""
PLAN_SECONDS = 25
MOST_SHOWN, MOST_PROBLEMS = 4, 4
RECENTLY = timedelta(hours=1)

log = structlog.get_logger()


class Planned(NamedTuple):
    offers: list[Offer]
    problems: list[str]


def shown_row(terms: int) -> str:
    return f"{SHOWN}{terms:x}"


class Offering:
    def __init__(
        self,
        records: Records,
        runbooks: Runbooks,
        targets: Targets,
        autonomy: RunbookAutonomy,
        switches: Switches,
    ) -> None:
        self._records = records
        self._runbooks = runbooks
        self._targets = targets
        self._autonomy = autonomy
        self._switches = switches

    async def read(self, incident_id: str) -> tuple[Incident, Alert | None]:
        """The incident, whole, and the alert that its hypotheses are about."""
        incident = await self._records.whole(await self._records.require(Incident, incident_id))
        number = incident.investigation.number if incident.investigation else 0
        return incident, await alert_of_pass(self._records, incident, number)

    async def refresh(self, job: Job) -> None:
        """Each hypothesis gets the first of its runbooks that can be planned."""
        incident, alert = await self.read(job.record_id)
        planned = Planned([], [])
        for hypothesis, names in choosing.for_card(self._runbooks.named, incident, alert) if alert else ():
            for name in names:
                assert alert
                if any((one.runbook, one.service) == (name, hypothesis.service) for one in planned.offers):
                    break
                result = await self._plan(incident, alert, name, hypothesis.service, hypothesis, {})
                if isinstance(result, Offer):
                    planned.offers.append(result)
                    break
                planned.problems.append(result)
        acts = bool(planned.offers) and await self._may_act(incident, planned.offers[0])

        def store(change: Change[Incident]) -> None:
            """Whatever changed the basis has brought another job."""
            latest = change.record
            if _basis(latest) == _basis(incident):
                latest.offers, latest.not_offered = planned.offers, planned.problems[:MOST_PROBLEMS]
                if acts and not (latest.resolved_at or latest.silenced_until):
                    propose(change, planned.offers[0], None)

        await self._records.update(Incident, incident.id, store)

    async def show(
        self, incident_id: str, name: str | None, service: str | None, typed: Mapping[str, str]
    ) -> Planned:
        """One runbook or every one, for one service or for each that the incident points at."""
        incident, alert = await self.read(incident_id)
        assert alert, "every incident has one"
        suspects = choosing.standing_hypotheses(incident)
        services = named = list(
            dict.fromkeys(filter(None, [*(one.service for one in suspects), alert.service]))
        )
        if service:
            services = [next((one for one in services if one.casefold() == service.casefold()), service)]
        pairs = [(one, each) for each in services for one in ([name] if name else self._runbooks.named)]
        bounds = {
            pair: choosing.out_of_bounds(self._runbooks.named[pair[0]], pair[1], alert) for pair in pairs
        }
        allowed, planned = [pair for pair in pairs if not bounds[pair]], Planned([], [])

        async def plan(name: str, service: str) -> Offer | str:
            runbook, found = self._runbooks.named[name], incident.investigation
            fitting = (one for one in suspects if found and choosing.answers(runbook, one, found))
            hypothesis = next((one for one in fitting if one.service == service), None)
            result = await self._plan(incident, alert, name, service, hypothesis, typed)
            return (
                await self._as_of_now(incident, result, service in named)
                if isinstance(result, Offer)
                else result
            )

        for result in await asyncio.gather(*(plan(*pair) for pair in allowed[:MOST_SHOWN])):
            if isinstance(result, Offer):
                planned.offers.append(result)
            else:
                planned.problems.append(result)
        if not allowed:
            planned.problems.extend(
                f"{one} on {each}: {bounds[one, each]}." for one, each in pairs[:MOST_SHOWN]
            )
        if more := [
            one for one in allowed[MOST_SHOWN:] if self._runbooks.named[one[0]].action_class != "blocked"
        ]:
            planned.problems.append("Also: " + "; ".join(f"/run {one} {each}" for one, each in more[:20]))

        def keep(change: Change[Incident]) -> None:
            for offer in planned.offers:
                change.put(shown_row(offer.terms), offer)

        await self._records.update(Incident, incident_id, keep, quiet=True)
        return planned

    async def _plan(
        self,
        incident: Incident,
        alert: Alert,
        name: str,
        service: str,
        hypothesis: Hypothesis | None,
        typed: Mapping[str, str],
    ) -> Offer | str:
        """The offer, or else why there is none."""
        runbook, found = self._runbooks.named[name], incident.investigation
        values = values_of(runbook.parameters, typed)
        environment = choosing.environment_of(alert)
        subject = Subject(name, incident.id, service, environment, alert.scope, values)
        title, reversible = runbook.title_for(name, subject.values), runbook.action_class == "reversible"
        try:
            if runbook.action_class == "blocked":
                raise Impossible("its class is blocked, so Pawl never runs it")
            plan = await with_retries(partial(self._runbooks.drivers[name].plan, subject), 2, PLAN_SECONDS)
        except Exception as error:
            return f"{title} ({name}) is not offered: {_reason(error).rstrip('.')}."
        seen = await self._targets.look(plan, incident.id)
        plan.warnings = [*plan.warnings, *_repeated(incident, name, plan.lock), *self._recent(seen, incident)]
        offer = Offer(
            runbook=name,
            settings=runbook.fingerprint,
            title=title,
            service=service,
            environment=environment,
            scope=alert.scope,
            place=choosing.place_of(runbook, alert),
            reversible=reversible,
            parameters=values,
            typed=values != values_of(runbook.parameters, {}),
            claim=choosing.claim_of(hypothesis, found) if hypothesis and found else None,
            plan=plan if reversible else plan.model_copy(update={"undo": None}),
            follows=seen.follows,
            round=len(incident.mitigations),
            needs=self._runbooks.needs(reversible),
        )
        if all(one.name != name for one in incident.mitigations if one.recovery):
            offer.track = (await self._autonomy.ladder(offer)).track(hypothesis.query if hypothesis else "")
        return offer

    def _recent(self, seen: Seen, incident: Incident) -> list[str]:
        """A warning of what another incident has just done to the target."""
        last = seen.last
        if last is None or last.incident == incident.id or self._records.clock() - last.at >= RECENTLY:
            return []
        return [f"{last.incident} changed this target at {last.at:%H:%M} UTC: {last.title}."]

    async def _as_of_now(self, incident: Incident, offer: Offer, suspected: bool) -> Offer | str:
        """The offer as `/run` shows it, or else what would stop it at this moment."""
        if busy := (await self._targets.look(offer.plan, incident.id)).busy:
            return f"{offer.title} is not offered. {busy.holding(offer.plan)}"
        if not suspected:
            offer.plan.warnings.append(f"Nothing in this incident points at {offer.service}.")
        if await self._switches.is_on(offer.runbook):
            offer.plan.warnings.append("Its kill switch is on, so it will be held until /resume.")
        return offer

    async def _may_act(self, incident: Incident, offer: Offer) -> bool:
        """Whether it goes ahead unless stopped. One that has earned that, and may not, is told why."""
        autonomy = self._runbooks.named[offer.runbook].autonomy
        if incident.resolved_at or not (autonomy and await self._autonomy.has_earned(offer)):
            return False
        now, seen = self._records.clock(), await self._targets.look(offer.plan, incident.id)
        cool_down = timedelta(minutes=autonomy.cool_down_minutes)
        assert offer.claim
        assert incident.investigation
        objections = {
            "something has been tried in this incident already": incident.mitigations,
            "the hypothesis is not the first, or not verified": not offer.claim.verified
            or offer.claim.rank > 1,
            "someone has marked the hypothesis wrong": "wrong" in offer.claim.judgements(incident.labels),
            "data is still arriving": incident.investigation.recheck_at,
            "the incident is silenced": incident.silenced_until,
            "another incident is acting on the target": seen.busy,
            f"the target was acted on within {duration(cool_down)}": seen.last
            and now - seen.last.at < cool_down,
            "it comes with a warning": len(offer.plan.warnings) > len(self._recent(seen, incident)),
            "its kill switch is on": await self._switches.is_on(offer.runbook),
        }
        offer.asks_because = next((why for why, holds in objections.items() if holds), "")
        due = now + timedelta(minutes=autonomy.veto_minutes)
        if not (offer.asks_because or await self._autonomy.take_allowance(incident.id, due)):
            offer.asks_because = f"the bot's limit is {self._autonomy.per_hour} unattended an hour"
        return not offer.asks_because


def _basis(incident: Incident) -> object:
    found = incident.investigation
    verdicts = (found.number, found.stage, found.recheck_at) if found else None
    actions = [(one.may_have_acted, one.verdict) for one in incident.mitigations]
    return verdicts, incident.labels, actions


def _reason(error: Exception) -> str:
    if isinstance(error, Impossible | CallFailed | Refused):
        return str(error)
    if isinstance(error, TimeoutError):
        return "its target did not answer in time"
    log.exception("planning_crashed")
    return f"its target's answer could not be read ({type(error).__name__})"


def _repeated(incident: Incident, runbook: str, lock: str) -> list[str]:
    """A warning of what this incident has already done to the target."""
    own = [one for one in incident.standing_actions if one.name == runbook]
    same = [one for one in own if one.offer and one.offer.plan.lock == lock]
    if not same:
        return []
    has = "has" if any(one.done_at for one in same) else "may have"
    return [f"This incident {has} run this on the target already."]
