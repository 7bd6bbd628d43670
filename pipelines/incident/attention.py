"""Carries out what `domain.told` decides: the incident's state, its investigation, and the calls."""

from datetime import timedelta

from domain.alert import Alert
from domain.base import shorten
from domain.firing import URGENT, Call, Firing
from domain.incident import Incident
from domain.people import COMMANDER, Person
from domain.routing import route_for, route_of
from domain.text import counted, duration
from domain.told import CALLS_COUNT_FOR, Decision, Policy, decide
from pipelines.incident.members import follow_lead, lead_with
from pipelines.incident.passes import investigate_lead
from pipelines.incident.silences import Silencer
from pipelines.mitigation.work import follow_reopen, follow_resolve
from pipelines.on_call.calling import Caller
from store.change import CARD, Change
from store.jobs import Job, JobKind
from store.records import Records

WAKE = JobKind("incident.wake", "records")
NUDGE = JobKind("incident.nudge", "records")
"""A reminder that format 1 left waiting."""
FRESH = timedelta(minutes=5)
"""An investigation this recent is not repeated because a low alert flaps."""


class Attention:
    def __init__(self, records: Records, investigate_up_to: int, policy: Policy, caller: Caller) -> None:
        self._records = records
        self._investigate_up_to = investigate_up_to
        self._silencer = Silencer(records)
        self.policy = policy
        self.caller = caller

    async def review(self, change: Change[Incident], news: str | None = None) -> None:
        """Follows every change to what fires or to what people said. `news` is said in the thread."""
        incident = change.record
        decision = decide(incident, await self._silencer.stored(), change.now, self.policy)
        started = [one for one in incident.live if one.status == "new" and decision.statuses[one.id] != "new"]
        was_silenced = incident.silenced_until is not None
        await self._record(change, decision)
        if incident.resolved_at:
            return
        if incident.reopened_at == change.now:
            follow_reopen(change)
        await follow_lead(change, next(iter(decision.call), None))
        if self._wants_investigation(change, decision, started):
            investigate_lead(change)
        if was_silenced and not incident.silenced_until:
            change.event("unsilenced", "No longer silenced.")
            news = news or "The silence has ended, and this is still open."
        elif incident.silenced_until and not was_silenced:
            change.event("silenced", "Silenced.")
        elif not started:
            news = None  # a silence holds what it is about, or its call is still to come
        if (route := route_of(self.policy.routes, incident)) and route.key not in incident.routes:
            incident.routes.append(route.key)
        await self._tell(change, decision, None if incident.silenced_until else news)
        if decision.again_at and decision.again_at != incident.wake_at:
            incident.wake_at = decision.again_at
            change.job(WAKE, decision.again_at, incident.priority)

    def keep_route(self, firing: Firing, alert: Alert) -> None:
        """After a merge, each alert still calls the people of its own route."""
        route = route_for(self.policy.routes, alert.service, alert.labels, alert.severity)
        firing.role, firing.route = (route.commanders, route.key) if route else (COMMANDER, None)

    async def _record(self, change: Change[Incident], decision: Decision) -> None:
        incident, live = change.record, change.record.live
        incident.nudge_at, incident.acknowledgement = decision.remind_at, decision.acknowledgement
        if decision.severity is None:
            await self._close(change)
            return
        for one in live:
            one.status, one.silenced_until = decision.statuses[one.id], decision.silenced.get(one.id)
        incident.severity, incident.peak = decision.severity, min(incident.peak, decision.severity)
        all_silenced = len(decision.silenced) == len(live)
        incident.silenced_until = min(decision.silenced.values()) if all_silenced else None
        if incident.acknowledged_by and not decision.acknowledgement:
            change.event("lapsed", "The acknowledgement has lapsed: it covers nothing that fires now.")
        ack = decision.acknowledgement if decision.state == "acknowledged" else None
        incident.acknowledged_by, incident.acknowledged_at = (ack.by, ack.at) if ack else (None, None)

    async def _close(self, change: Change[Incident]) -> None:
        """A resolved incident is shown as it was at its worst."""
        incident = change.record
        if incident.resolved_at is None:
            incident.resolved_at = change.now
            change.event("resolved", "Resolved: no alert is firing.")
        follow_resolve(change)
        if incident.card:  # one that never had a card needs none now
            incident.silenced_until = None
        incident.severity, incident.lead = min(incident.severity, incident.peak), None
        if incident.peak_alert and incident.alert and incident.alert.key != incident.peak_alert:
            await lead_with(change, incident.peak_alert)

    def _wants_investigation(
        self, change: Change[Incident], decision: Decision, started: list[Firing]
    ) -> bool:
        """For every call, and when the worst that fires is new, but too low for a call."""
        incident = change.record
        worst = min((one.severity for one in decision.call or started), default=None)
        if worst is None or worst > self._investigate_up_to:
            return False
        last = incident.investigation
        if decision.call or last is None:
            return True
        earlier = [one for one in incident.live if one.status != "new" and one not in started]
        if worst <= URGENT or any(one.severity <= worst for one in earlier):
            return False
        return worst < incident.investigated_severity or change.now - last.started_at > FRESH

    async def _tell(self, change: Change[Incident], decision: Decision, news: str | None) -> None:
        incident = change.record
        if decision.call:
            await self._call(change, decision.call, news)
            news = None
        elif decision.remind:
            incident.reminded += 1
            waited = duration(change.now - (incident.called_at or incident.created_at))
            why = f"nobody has acknowledged it in {waited}."
            reached = await self.caller.call(change, incident.reminded, why.capitalize())
            text = f"{incident.id} is Sev{incident.severity}, and {why}{reached.remark}"
            change.event("nudged", text + (f" Called {_names(reached.people)}." if reached.people else ""))
            change.announce(text, reached.people)
        if decision.tell and (ack := incident.acknowledgement):
            ack.told += [one.rule for one in decision.tell]
            whose = "Your acknowledgement" if ack.by.in_teams else f"The acknowledgement of {ack.by.name}"
            text = f"{_named(decision.tell)} has started to fire. {whose} covers it."
            change.event("covered", f"Told {ack.by.name}, who had acknowledged, of {_named(decision.tell)}.")
            change.announce(f"{incident.id}: {text}", [ack.by] if ack.by.in_teams else incident.commanders)
        elif news and _has_thread(incident):
            change.announce(f"{incident.id}: {news}")

    async def _call(self, change: Change[Incident], owed: list[Firing], news: str | None) -> None:
        """The call is the card itself, if that is yet to be sent, and otherwise a reply."""
        incident = change.record
        call = Call(at=change.now, severity=owed[0].severity, rules=[one.rule for one in owed])
        incident.calls = [*(one for one in incident.calls if change.now - one.at < CALLS_COUNT_FOR), call]
        incident.called_at, incident.reminded = change.now, 0
        for one in owed:
            one.overrides_silence = False
        state = "is firing" if owed[0].by == "sender" else "is open"
        told = news if news and owed[0].headline in news else f"{news or ''} {_named(owed)} {state}.".strip()
        reached = await self.caller.call(change, 0, told if _has_thread(incident) else "")
        who = _names(reached.people) or "nobody, as the role is empty,"
        change.event("called", f"Called {who} for {_named(owed)}.{reached.remark}")
        if _has_thread(incident):
            change.announce(f"{incident.id}: {told}{reached.remark}", reached.people)
        elif reached.remark:
            change.announce(f"{incident.id}:{reached.remark}")

    async def wake(self, job: Job) -> None:
        async def apply(change: Change[Incident]) -> None:
            if change.record.wake_at == job.due:
                change.record.wake_at = None
            if change.record.resolved_at is None:
                await self.review(change)
                await self.caller.call_teams(change)

        if await self._records.row(Incident, job.record_id):
            await self._records.update(Incident, job.record_id, apply)


def _has_thread(incident: Incident) -> bool:
    return incident.card is not None or CARD.name in incident.syncing


def _names(people: list[Person]) -> str:
    return shorten(", ".join(person.name for person in people), 500)


def _named(firings: list[Firing]) -> str:
    title, instances = next(iter(firings[0].instances.items()))
    where = f" ({instances[0]})" if instances and instances[0] not in title else ""
    more = sum(one.count for one in firings) - 1
    return f"Sev{firings[0].severity} {title}{where}" + (
        f", with {counted(more, 'more alert')}," if more else ""
    )
