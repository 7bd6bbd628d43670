"""The senders that Pawl can read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from domain.alert import Alert
from handlers.alerts import alertmanager, azure_monitor
from handlers.alerts.settings import AlertSettings

Body = dict[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    body: type[BaseModel]
    split: Callable[[object], list[Body]]
    """Gives each alert a body of its own, so that each is read alone. Raises ValueError."""
    key_of: Callable[[Body], str]
    """The key of such a body's alert, even if it cannot be read."""
    parse: Callable[[object, AlertSettings], list[Alert]]


def _like_alertmanager(name: str) -> Source:
    key_of, parse = partial(alertmanager.key_of, name), partial(alertmanager.parse, name)
    return Source(name, alertmanager.Notification, alertmanager.split, key_of, parse)


AZURE_MONITOR = Source(
    azure_monitor.SOURCE,
    azure_monitor.CommonAlert,
    azure_monitor.split,
    azure_monitor.key_of,
    azure_monitor.parse,
)
ALERTMANAGER = _like_alertmanager("alertmanager")
GRAFANA = _like_alertmanager("grafana")
SOURCES = {source.name: source for source in (AZURE_MONITOR, ALERTMANAGER, GRAFANA)}


def sender_of(payload: object) -> Source:
    """Tells a saved payload's sender by its shape."""
    if not isinstance(payload, dict) or "alerts" not in payload:
        return AZURE_MONITOR
    return GRAFANA if "orgId" in payload else ALERTMANAGER
