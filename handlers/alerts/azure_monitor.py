"""Azure Monitor's common alert schema."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from domain.alert import Alert
from domain.base import shorten
from handlers.alerts.annotations import Annotations
from handlers.alerts.azure_context import read_context, read_labels, read_time
from handlers.alerts.azure_resource import read_resource
from handlers.alerts.fields import (
    DESCRIPTION_LIMIT,
    TITLE_LIMIT,
    UNKNOWN_TIME,
    alert_key,
    clean,
    clean_facts,
    clean_name,
    https_link,
)
from handlers.alerts.labels import Labels
from handlers.alerts.settings import AlertSettings

SOURCE = "azure-monitor"
SCHEMA_ID = "azureMonitorCommonAlertSchema"

_DEFAULTS = AlertSettings()
_NO_ANNOTATIONS = Annotations({})
_SEVERITIES = {f"sev{level}": level for level in range(5)}
_PORTAL = "https://portal.azure.com/#blade/Microsoft_Azure_Monitoring/AlertDetailsTemplateBlade/alertId/"
_PORTAL_ALERT = re.compile(
    r"(?ai)/subscriptions/[\w/-]{1,300}/providers/microsoft\.alertsmanagement/alerts/[\w-]{1,200}"
)


def _time(value: object) -> datetime:
    if time := read_time(value) if value else UNKNOWN_TIME:
        return time
    raise ValueError("should be a time such as 2026-03-22T13:58:24Z")


def _capitalised(value: object) -> object:
    return value.strip().capitalize() if isinstance(value, str) else value


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class Essentials(_Part):
    """What every kind of alert states. Budget alerts leave the rule, severity and targets null."""

    alert_id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    alert_rule: str | None = None
    severity: str | None = Field(default=None, description="Sev0 (worst) to Sev4.")
    monitor_condition: Annotated[Literal["Fired", "Resolved"], BeforeValidator(_capitalised)]
    monitoring_service: str | None = None
    alert_target_ids: list[str | None] | None = Field(default=None, alias="alertTargetIDs")
    configuration_items: list[str | None] | None = None
    fired_date_time: Annotated[datetime, BeforeValidator(_time)] = UNKNOWN_TIME
    resolved_date_time: Annotated[datetime | None, BeforeValidator(read_time)] = None
    description: str | None = None


class AlertData(_Part):
    essentials: Essentials
    alert_context: Any = Field(default=None, description="Its shape follows monitoringService.")
    custom_properties: Any = Field(default=None, description="Names and values set on the alert rule.")


class CommonAlert(_Part):
    """The body that an action group's webhook sends when the common alert schema is enabled."""

    schema_id: Literal["azureMonitorCommonAlertSchema"]
    data: AlertData


def parse(payload: object, settings: AlertSettings | None = None) -> list[Alert]:
    """The payload's one alert. Raises a ValueError (or pydantic's subclass of it) that names the field."""
    return [_alert(CommonAlert.model_validate(body).data, settings or _DEFAULTS) for body in split(payload)]


def split(payload: object) -> list[dict[str, Any]]:
    """The payload itself, if it holds an alert at all."""
    if not isinstance(payload, dict):
        raise ValueError("body: should be a JSON object in Azure Monitor's common alert schema")
    if payload.get("schemaId") != SCHEMA_ID:
        raise ValueError(
            f"schemaId: should be {SCHEMA_ID}; enable the common alert schema on the action group's webhook"
        )
    if not (isinstance(data := payload.get("data"), dict) and isinstance(data.get("essentials"), dict)):
        raise ValueError("data.essentials: should be a JSON object")
    return [payload]


def key_of(body: dict[str, Any]) -> str:
    essentials = body["data"]["essentials"]
    return _key(str(essentials.get("alertId")), str(essentials.get("alertRule") or ""))


def _key(alert_id: str, rule: str) -> str:
    """Azure's test payloads share one alert id among rules."""
    return alert_key(SOURCE, alert_id.strip().lower(), rule.strip().lower())


def _alert(data: AlertData, settings: AlertSettings) -> Alert:
    essentials, context = data.essentials, read_context(data.alert_context)
    properties = read_labels(data.custom_properties)
    own = Annotations(context.properties | properties)
    notes = context.annotations or _NO_ANNOTATIONS
    resource = read_resource(essentials.alert_target_ids or [], essentials.configuration_items or [])
    owners = {"subscription": resource.subscription, "resource_group": resource.group}
    labels = Labels(owners | context.properties | context.labels | properties, settings)
    name = clean_name(resource.name)
    # An exporter's alert is about a node or a workload, and its target is only the cluster.
    service = labels.service() or ("" if labels.from_exporter else name)
    rule = clean_name(essentials.alert_rule or "")
    description = clean(notes.description or essentials.description or "", DESCRIPTION_LIMIT)
    title = ": ".join(filter(None, [rule, clean(context.summary, TITLE_LIMIT)]))
    kind = clean_name(essentials.monitoring_service or "")
    fired_at = essentials.fired_date_time
    resolved = essentials.monitor_condition == "Resolved" or context.recovered
    start, end = context.window(fired_at)
    scope = dict(labels.scope)
    if context.annotations and resource.is_cluster:
        scope.setdefault("cluster", name)
    if resource.parent and service == name:
        scope["parent"] = clean_name(resource.parent)
    key = _key(essentials.alert_id, essentials.alert_rule or "")
    event_key = context.health_event and alert_key(SOURCE, "health", context.health_event, resource.id)
    shown = "" if name == service else name
    return Alert(
        key=event_key or key,
        former_key=key if event_key else None,
        source=SOURCE,
        rule=rule or kind or "Azure Monitor",
        title=shorten(title or description or kind or "Azure Monitor alert", TITLE_LIMIT),
        description=description,
        service=service or None,
        environment=labels.environment,
        scope=scope,
        resource_id=clean(resource.id, 1000) if name else "",
        instance=labels.instance(context.labels, "" if resource.is_cluster else shown),
        labels=labels.for_routes(
            {
                **scope,
                "alertname": rule,
                "monitoring_service": kind,
                "resource_type": clean_name(resource.type),
            }
        ),
        severity=_SEVERITIES.get((essentials.severity or "").strip().lower(), settings.default_severity),
        fired_at=fired_at,
        resolved_at=max(essentials.resolved_date_time or fired_at, fired_at) if resolved else None,
        window_start=start,
        window_end=end,
        facts=clean_facts([("Resource", shown), *context.facts, *_unread(properties, own)]),
        link=https_link(context.link) or _portal_link(essentials.alert_id),
        runbook=notes.runbook or own.runbook,
        dashboard=notes.dashboard or own.dashboard,
    )


def _unread(properties: dict[str, str], own: Annotations) -> list[tuple[str, str]]:
    return [fact for fact in properties.items() if fact[1] not in (own.runbook, own.dashboard)]


def _portal_link(alert_id: str) -> str | None:
    return _PORTAL + alert_id.replace("/", "%2F") if _PORTAL_ALERT.fullmatch(alert_id) else None
