"""The period under investigation, and the one before it that stands for normal."""

from datetime import datetime, timedelta

from domain.alert import Alert
from domain.base import Value
from pipelines.incident.investigation.settings import InvestigationSettings

AFTER_FIRING = timedelta(minutes=5)
LONGEST_PERIOD = timedelta(days=2)


class Window(Value):
    baseline_start: datetime
    start: datetime
    end: datetime
    baseline_end: datetime | None = None
    """Set if the trouble began before the window, so that the time between is not taken for normal."""


def window_of(alert: Alert, settings: InvestigationSettings, now: datetime | None = None) -> Window:
    """The alert's own period. If it names none, the time before it fired, and what has come just after."""
    end = alert.window_end or alert.fired_at
    began = alert.window_start
    if began is None or began >= end:
        began = end - timedelta(minutes=settings.window_minutes)
        if now and not alert.window_end:
            end = max(end, min(now, end + AFTER_FIRING))
    return _window(began, max(began, end - timedelta(minutes=settings.max_window_minutes)), end, settings)


def window_until(now: datetime, alert: Alert, settings: InvestigationSettings) -> Window:
    """The last few minutes, against the time before the alert."""
    first = window_of(alert, settings)
    if now <= first.end:
        return first
    began = first.baseline_end or first.start
    return _window(began, max(began, now - timedelta(minutes=settings.window_minutes)), now, settings)


def _window(began: datetime, start: datetime, end: datetime, settings: InvestigationSettings) -> Window:
    baseline = timedelta(minutes=settings.baseline_minutes)
    if began == start or end - began + baseline > LONGEST_PERIOD:
        return Window(baseline_start=start - baseline, start=start, end=end)
    return Window(baseline_start=began - baseline, baseline_end=began, start=start, end=end)
