"""Applies the settings to an alert that has been read: is it a heartbeat, dropped, or downgraded?"""

from domain.alert import Alert
from handlers.alerts.settings import AlertSettings


def is_heartbeat(alert: Alert, settings: AlertSettings) -> bool:
    """A heartbeat's Resolved is not one: it says that the heartbeat has stopped."""
    names = (*settings.heartbeat_names, *(expected.rule for expected in settings.heartbeats.values()))
    return alert.firing and alert.rule.casefold() in map(str.casefold, names)


def screened(alert: Alert, settings: AlertSettings) -> Alert | None:
    """The alert as the first rule that selects it leaves it. None if it is dropped.

    A Resolved is never dropped, since its incident may be older than the rule.
    """
    rules = (rule for rule in settings.rules if rule.selects(alert.service, alert.labels, alert.severity))
    if (rule := next(rules, None)) is None or is_heartbeat(alert, settings):
        return alert
    if rule.downgrade_to is None:
        return None if alert.firing else alert
    if rule.downgrade_to <= alert.severity:
        return alert
    facts = {"Downgraded": f"from Sev{alert.severity}, by a rule in Pawl's settings"} | alert.facts
    return alert.model_copy(update={"severity": rule.downgrade_to, "facts": facts})
