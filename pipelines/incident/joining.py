"""Applies one delivery of an alert to an incident."""

from datetime import timedelta

from domain.alert import Alert
from domain.deliveries import is_late_copy, is_stale_end
from domain.firing import Firing
from domain.incident import Incident
from domain.text import duration
from pipelines.incident import members
from pipelines.incident.attention import Attention
from pipelines.incident.groups import Groups
from pipelines.incident.members import Member, firing_of, member_row
from pipelines.incident.settings import IncidentSettings
from store.change import Change

SETTLED = timedelta(minutes=5)
"""A rule that first fires later than this is news, rather than part of the first burst."""


class Joining:
    def __init__(self, settings: IncidentSettings, groups: Groups, attention: Attention) -> None:
        self._flap_window = timedelta(minutes=settings.flap_minutes)
        self._late_for = timedelta(seconds=settings.late_copy_seconds)
        self._grace = timedelta(minutes=settings.still_firing_minutes)
        self._groups = groups
        self._attention = attention

    async def apply(self, change: Change[Incident], alert: Alert) -> bool:
        """False if the alert belongs in another incident."""
        if change.record.merged_into:
            return False
        member = await change.get(member_row(alert.key), Member)
        if not alert.firing:
            await self._resolved(change, alert, member)
            return True
        if member is None:
            return await self._starts(change, alert)
        known, firing = member.alert, firing_of(change.record, member)
        if known.resolved_at:
            heard = member.ended_at or known.resolved_at
            late = is_late_copy(alert, known.fired_at, heard, change.now, self._late_for)
            return late or await self._starts(change, alert)
        restarted = alert.fired_at > known.fired_at
        if alert.severity < known.severity or (restarted and firing and self._is_over(change, firing)):
            return await self._starts(change, alert, member, counted=not restarted)
        if firing and firing.dismissed_at and change.now - firing.dismissed_at >= self._grace:
            return await self._still_fires(change, alert, member, change.now - firing.dismissed_at)
        if restarted:
            change.put(member_row(alert.key), member.model_copy(update={"alert": alert}))
        return True

    def _is_over(self, change: Change[Incident], firing: Firing) -> bool:
        """Whether what people said of a firing cannot stand for the alert's next one too."""
        if firing.status in ("acknowledged", "covered") and (ack := change.record.acknowledgement):
            return change.now - ack.at >= self._attention.policy.acknowledgement_covers
        return firing.status == "dismissed"

    async def _resolved(self, change: Change[Incident], alert: Alert, member: Member | None) -> None:
        if member is None:  # its Fired is on the way here, or was cut short
            member = Member(alert=alert, rule=change.record.count_alert(alert))
        elif not member.alert.firing:
            if alert.fired_at > member.alert.fired_at:  # the Fired of this firing is still to come
                ended = {"alert": alert, "ended_at": change.now}
                change.put(member_row(alert.key), member.model_copy(update=ended))
            return
        elif is_stale_end(alert, member.alert.fired_at, change.now):
            return
        else:
            await members.stop(change, member)
        member.alert.resolved_at, member.ended_at = alert.resolved_at, change.now
        member.alert.fired_at = max(member.alert.fired_at, alert.fired_at)
        change.put(member_row(alert.key), member)
        change.event("alert-resolved", f"Resolved: {_named(member.alert)}", key=alert.key)
        await self._attention.review(change)

    async def _starts(
        self, change: Change[Incident], alert: Alert, member: Member | None = None, counted: bool = False
    ) -> bool:
        """`member` is the alert as it was firing until now, if it was."""
        incident, news = change.record, None
        if incident.resolved_at:
            if change.now - incident.resolved_at >= self._flap_window:
                return await _leaves(change, member)
            incident.reopen(change.now)
            incident.flaps += 1
            change.event("flapping", "Fired again soon after it was resolved.")
            news = "Flapping: it fired again soon after it was resolved." if incident.flaps == 1 else None
        elif alert.severity < incident.severity:
            news = f"Severity rose from Sev{incident.severity} to Sev{alert.severity}: {alert.title}"
            change.event("severity", news, severity=alert.severity)
        rules_before = len(incident.rules)
        rule = member.rule if member and counted else incident.count_alert(alert)
        if len(incident.rules) > rules_before and change.now - incident.created_at > SETTLED:
            news = news or f"Another rule is firing: {_named(alert)}"
        return await self._fire(change, alert, rule, member, news)

    async def _still_fires(
        self, change: Change[Incident], alert: Alert, member: Member, ago: timedelta
    ) -> bool:
        incident = change.record
        news = f"{alert.source} still reports {_named(alert)} as firing, {duration(ago)} after the resolve."
        if incident.resolved_at is None:
            return await self._fire(change, alert, member.rule, member, None)
        if await self._groups.open_incident(incident.group_key or incident.group):
            return await _leaves(change, member)
        incident.reopen(change.now)
        change.event("reopened", f"Reopened: {news}")
        return await self._fire(change, alert, member.rule, member, f"Reopened: {news}")

    async def _fire(
        self, change: Change[Incident], alert: Alert, rule: str, earlier: Member | None, news: str | None
    ) -> bool:
        if earlier:
            await members.stop(change, earlier)
        change.event("alert-fired", f"Fired: {_named(alert)}", key=alert.key)
        await self.enter(change, Member(alert=alert, rule=rule), members.start(change, alert, rule), news)
        return True

    async def enter(
        self, change: Change[Incident], member: Member, firing: Firing, news: str | None = None
    ) -> None:
        """Stores an alert that `members.start` has counted, and tells whoever must know."""
        incident, row = change.record, member_row(member.alert.key)
        if incident.merged:
            firing.place = None if member.alert.place == incident.place else member.alert.place
            self._attention.keep_route(firing, member.alert)
        member.firing = firing.id
        change.put(row, member)
        await self._attention.review(change, news)
        if (like := members.join_like(change, firing)) is not firing:
            member.firing = like.id
            change.put(row, member)


async def _leaves(change: Change[Incident], member: Member | None) -> bool:
    """Stops counting an alert that was resolved by hand, and now goes on in a later incident."""
    if member:
        await members.stop(change, member)
        change.delete(member_row(member.alert.key))
        change.event("alert-moved", f"Goes on in a later incident: {_named(member.alert)}")
    return False


def _named(alert: Alert) -> str:
    where = f" ({alert.instance})" if alert.instance not in alert.title else ""
    return f"Sev{alert.severity} {alert.title}{where}"
