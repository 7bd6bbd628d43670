"""What one delivery of an alert means, given the last. Senders repeat, delay and reorder deliveries."""

from datetime import datetime, timedelta

from domain.alert import Alert

CLOCK_SKEW = timedelta(hours=1)


def is_late_copy(
    alert: Alert, known_start: datetime, heard_end: datetime, now: datetime, late_for: timedelta
) -> bool:
    """Whether a Fired, for an alert that has resolved, is a copy of the one that it began with.

    Alertmanager keeps the start of an alert that fires again, so only time tells the two apart.
    """
    return alert.fired_at <= known_start and now - heard_end < late_for


def is_stale_end(alert: Alert, known_start: datetime, now: datetime) -> bool:
    """Whether a Resolved is about an earlier firing than the one that is known."""
    ended = alert.resolved_at or now
    return alert.fired_at < known_start and ended <= known_start and known_start - now < CLOCK_SKEW


def as_shown(alert: Alert, now: datetime) -> Alert:
    """The alert, starting now if its sender gave no start, or one that cannot be."""
    if alert.fired_at.year > 1970 and alert.fired_at - now < CLOCK_SKEW:
        return alert
    return alert.model_copy(update={"fired_at": now, "window_start": None, "window_end": None})
