"""Reads Alertmanager's webhook, and Grafana's, which has the same shape."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from domain.alert import Alert
from domain.base import shorten
from domain.text import counted
from handlers.alerts.annotations import Annotations
from handlers.alerts.fields import (
    DESCRIPTION_LIMIT,
    TITLE_LIMIT,
    UNKNOWN_TIME,
    alert_key,
    clean,
    clean_facts,
    clean_name,
    known_time,
    web_link,
)
from handlers.alerts.labels import Labels
from handlers.alerts.settings import AlertSettings

MOST_ALERTS = 5000
# Grafana gives these names to every rule that it cannot evaluate, and moves the rule's own to `rulename`.
_NOT_EVALUATED = {"DatasourceNoData": "no data", "DatasourceError": "its query failed"}


def _texts(value: object) -> object:
    """A null is no label, as an empty one is to Prometheus. Numbers and the like are read as written."""
    if not isinstance(value, dict):
        return {} if value is None else value
    return {
        name: item if isinstance(item, str) else json.dumps(item)
        for name, item in value.items()
        if item is not None
    }


def _or_none(value: object, read: ValidatorFunctionWrapHandler) -> object:
    """An alert still says what is wrong without this field, so one that cannot be read is left out."""
    try:
        return read(value)
    except ValidationError:
        return None


def _notes(value: object) -> object:
    return (
        _texts(value) if isinstance(value, dict) else {"description": value} if isinstance(value, str) else {}
    )


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Texts = Annotated[dict[str, str], BeforeValidator(_texts)]
Time = Annotated[datetime | None, WrapValidator(_or_none)]
Text = Annotated[str | None, WrapValidator(_or_none)]


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    status: Annotated[Literal["firing", "resolved"], BeforeValidator(_lower)]
    labels: Texts
    annotations: Annotated[dict[str, str], BeforeValidator(_notes)] = {}
    starts_at: Time = Field(None, alias="startsAt")
    ends_at: Time = Field(None, alias="endsAt")
    generator_url: Text = Field(None, alias="generatorURL")
    panel_url: Text = Field(None, alias="panelURL")
    dashboard_url: Text = Field(None, alias="dashboardURL")
    fingerprint: Text = None
    value_string: Text = Field(None, alias="valueString")


class Notification(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    alerts: list[Entry] = Field(max_length=MOST_ALERTS)
    truncated: Annotated[int | None, Field(ge=0), WrapValidator(_or_none)] = Field(
        None, alias="truncatedAlerts"
    )
    external_url: Text = Field(None, alias="externalURL")


def split(payload: object) -> list[dict[str, Any]]:
    """A notification for each alert."""
    if not isinstance(payload, dict):
        raise ValueError("body: should be a JSON object with a list of `alerts`")
    if not isinstance(payload.get("alerts"), list):
        raise ValueError("alerts: should be a list")
    shared = {name: payload[name] for name in ("truncatedAlerts", "externalURL") if name in payload}
    return [shared | {"alerts": [entry]} for entry in payload["alerts"]]


def left_out(payload: dict[str, Any]) -> int:
    """How many alerts the sender's `max_alerts` cut from this notification."""
    count = payload.get("truncatedAlerts")
    return count if isinstance(count, int) and count > 0 else 0


def key_of(source: str, body: dict[str, Any]) -> str:
    [entry] = body["alerts"]
    if not isinstance(entry, dict):
        return alert_key(source, repr(entry))
    return alert_key(source, _identity(entry.get("fingerprint"), _texts(entry.get("labels"))))


def _identity(fingerprint: object, labels: object) -> str:
    if type(fingerprint) in (str, int, float) and fingerprint != "":
        return str(fingerprint)
    return repr(sorted(labels.items()) if isinstance(labels, dict) else labels)


def parse(source: str, payload: object, settings: AlertSettings) -> list[Alert]:
    """Firing alerts come first, so that a group which is changing hands does not look resolved."""
    if not isinstance(payload, dict):
        raise ValueError(f"body: should be the JSON object that {source} sends")
    notification = Notification.model_validate(payload)
    alerts = [_alert(source, entry, notification, settings) for entry in notification.alerts]
    return sorted(alerts, key=lambda alert: (not alert.firing, alert.severity))


def _alert(source: str, entry: Entry, notification: Notification, settings: AlertSettings) -> Alert:
    labels, notes = Labels(entry.labels, settings), Annotations(entry.annotations)
    name = entry.labels.get("alertname", "")
    state = _NOT_EVALUATED.get(name) if entry.labels.get("rulename") else None
    rule = clean_name(entry.labels["rulename"] if state else name) or "Unnamed alert"
    summary = state or clean(notes.summary, TITLE_LIMIT)
    identity = _identity(entry.fingerprint, entry.labels)
    started = known_time(entry.starts_at)
    fired_at = started or UNKNOWN_TIME
    truncated = notification.truncated
    facts = [
        ("Left out by the sender", f"{counted(truncated, 'more alert')} (max_alerts)" if truncated else ""),
        ("Value", entry.value_string or ""),
        ("summary", notes.summary if state else ""),
        *notes.facts,
        *((name, value) for name, value in entry.labels.items() if name != "alertname"),
    ]
    # Only Grafana's links are its own. Alertmanager's lead to a Prometheus, at another address.
    base = notification.external_url if source == "grafana" else None
    panel = _link(base, entry.panel_url)
    return Alert(
        key=alert_key(source, identity),
        former_key=alert_key(source, identity, str(started.timestamp())) if started else None,
        source=source,
        rule=rule,
        title=shorten(f"{rule}: {summary}" if summary else rule, TITLE_LIMIT),
        description=clean(notes.description, DESCRIPTION_LIMIT),
        service=labels.service() or None,
        environment=labels.environment,
        scope=labels.scope,
        instance=labels.instance(entry.labels),
        labels=labels.for_routes({"alertname": clean_name(name)}),
        severity=settings.severity_in(entry.labels),
        fired_at=fired_at,
        # A firing alert's `endsAt` is the year 1, or a time in the future.
        resolved_at=(
            max(known_time(entry.ends_at) or fired_at, fired_at) if entry.status == "resolved" else None
        ),
        facts=clean_facts(facts),
        link=_link(base, entry.generator_url) or panel,
        runbook=notes.runbook,
        dashboard=panel or _link(base, entry.dashboard_url) or notes.dashboard,
    )


def _link(base: str | None, url: str | None) -> str | None:
    if base and url and url.startswith(("/", "?")) and not url.startswith("//") and web_link(base):
        url = urljoin(base, url)
    return web_link(url or "")
