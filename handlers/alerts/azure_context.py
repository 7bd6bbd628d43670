"""Reads an Azure Monitor `alertContext`, whose shape follows the service that raised the alert.

The shapes are many and loosely kept, so nothing here refuses: what cannot be read is left out.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError

from handlers.alerts.annotations import Annotations
from handlers.alerts.fields import UNKNOWN_TIME, known_time

_Object = dict[str, Any]
_DURATION = TypeAdapter(timedelta)
_LONGEST_WINDOW = timedelta(days=31)
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)
_MAX_ITEMS = 20
_OVER = {"resolved", "complete", "canceled", "rca"}
_OPERATORS = {
    "greaterthan": ">",
    "greaterthanorequal": "≥",
    "lessthan": "<",
    "lessthanorequal": "≤",
    "equal": "=",
    "equals": "=",
    "notequals": "≠",
}


@dataclass
class Context:
    summary: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Dimensions, any of which may name the service."""
    properties: dict[str, str] = field(default_factory=dict)
    """What the rule's author added: the same for all of the rule's alerts."""
    annotations: Annotations | None = None
    """Only Prometheus rules have these."""
    health_event: str | None = None
    """Names a health event, each of whose notices comes as a new alert, and as Fired."""
    recovered: bool = False
    start: datetime | None = None
    end: datetime | None = None
    length: timedelta | None = None
    link: str = ""

    def window(self, fired_at: datetime) -> tuple[datetime, datetime] | tuple[None, None]:
        end = self.end or fired_at
        if not UNKNOWN_TIME < end < _LATEST:
            return None, None
        if self.start and self.end and UNKNOWN_TIME < self.start < self.end:
            return self.start, self.end
        if self.length and timedelta() < self.length <= _LONGEST_WINDOW:
            return end - self.length, end
        return None, None


def read_time(value: object) -> datetime | None:
    """ISO 8601, or the older `3/22/2019 1:36:31 PM`. A placeholder such as the year 1 is `UNKNOWN_TIME`."""
    if value is None:
        return None
    text = str(value).strip()
    try:
        if "/" in text:
            time = datetime.strptime(text, "%m/%d/%Y %I:%M:%S %p").replace(tzinfo=UTC)
        else:
            time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return known_time(time) or UNKNOWN_TIME


def read_labels(value: object) -> dict[str, str]:
    return {str(name): _text(item) for name, item in _object(value).items()}


def _object(value: object) -> _Object:
    return value if isinstance(value, dict) else {}


def _fields(value: object) -> _Object:
    """The same field is spelt in different cases by different versions."""
    return {str(name).lower(): item for name, item in _object(value).items()}


def _items(value: object) -> list[_Object]:
    return [_fields(item) for item in value[:_MAX_ITEMS]] if isinstance(value, list) else []


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{round(value, 3) if abs(value) >= 1 else float(f'{value:.3g}'):.15g}"
    return str(value) if isinstance(value, int) else ""


def _duration(text: str) -> timedelta | None:
    try:
        return _DURATION.validate_python(text) if text.isascii() else None
    except ValidationError:
        return None


def _pick(fields: _Object, **titles: str) -> list[tuple[str, str]]:
    return [(title, _text(fields.get(name))) for name, title in titles.items()]


def _dimensions(fields: _Object) -> dict[str, str]:
    return {_text(item.get("name")): _text(item.get("value")) for item in _items(fields.get("dimensions"))}


def _comparison(measure: str, value: object, fields: _Object) -> str:
    operator, threshold = _text(fields.get("operator")), _text(fields.get("threshold"))
    if not (measure and (figure := _text(value))):
        return ""
    if "alertsensitivity" in fields:
        return f"{measure} {figure}, outside its dynamic threshold"
    sign = _OPERATORS.get(re.sub(r" |to$", "", operator.lower()), operator)
    return (
        f"{measure} {figure} (threshold {sign} {threshold})" if sign and threshold else f"{measure} {figure}"
    )


def _criteria(fields: _Object) -> Context:
    """Metric alerts, availability tests and current log alerts."""
    condition = _fields(fields["condition"])
    context = Context(
        properties=read_labels(fields.get("properties")),
        start=read_time(condition.get("windowstarttime")),
        end=read_time(condition.get("windowendtime")),
        length=_duration(_text(condition.get("windowsize"))),
    )
    for number, criterion in enumerate(_items(condition.get("allof")), start=1):
        measure = criterion.get("metricname") or criterion.get("metricmeasurecolumn") or "Result count"
        comparison = _comparison(_text(measure), criterion.get("metricvalue"), criterion)
        dimensions = _dimensions(criterion)
        link = criterion.get("linktofilteredsearchresultsui") or criterion.get("linktosearchresultsui")
        context.summary = context.summary or comparison
        context.link = context.link or _text(link)
        context.labels |= dimensions
        context.facts += [
            ("Condition" if number == 1 else f"Condition {number}", comparison),
            *dimensions.items(),
            *_pick(criterion, timeaggregation="Aggregation", searchquery="Query"),
        ]
    return context


def _log_search(fields: _Object) -> Context:
    """Log alerts from before scheduled query rules."""
    count, dimensions = fields.get("resultcount"), _dimensions(fields)
    # A metric measurement's threshold applies to a column, not to the number of results.
    limit = {} if fields.get("alerttype") == "Metric measurement" else fields
    summary = _comparison("Result count", count, limit)
    minutes = _text(fields.get("searchintervalinminutes") or fields.get("searchintervaldurationmin"))
    return Context(
        summary=summary,
        facts=[("Condition", summary), *dimensions.items(), *_pick(fields, searchquery="Query")],
        labels=dimensions,
        start=read_time(fields.get("searchintervalstarttimeutc")),
        end=read_time(fields.get("searchintervalendtimeutc")),
        length=_duration(f"PT{minutes}M"),
        link=_text(fields.get("linktofilteredsearchresultsui") or fields.get("linktosearchresults")),
    )


def _activity(fields: _Object) -> Context:
    """The activity log, which also carries service health and resource health."""
    properties = _fields(fields.get("properties"))
    facts = _pick(
        properties,
        currenthealthstatus="Health",
        previoushealthstatus="Health before",
        cause="Cause",
        service="Azure service",
        region="Region",
        incidenttype="Kind",
        trackingid="Tracking id",
    )
    operation, status = _text(fields["operationname"]), _text(fields.get("status")).lower()
    context = Context(
        summary=_text(properties.get("title")) or operation.removesuffix("/action"),
        facts=facts + _pick(fields, operationname="Operation", status="Status", caller="Caller"),
    )
    health = _text(properties.get("currenthealthstatus")).lower()
    if tracking_id := _text(properties.get("trackingid")).strip():
        context.health_event = tracking_id.lower()
        context.recovered = status in _OVER or _text(properties.get("stage")).lower() in _OVER
        context.labels = {
            name: _text(properties.get(name.replace("_", ""))) for name in ("tracking_id", "region")
        }
    elif health or operation.lower().startswith("microsoft.resourcehealth/"):
        # A resource has one state of health, so its id is enough to pair an outage with its recovery.
        context.health_event = "resource"
        was_well = _text(properties.get("previoushealthstatus")).lower() == "available"
        context.recovered = status in _OVER or (health == "available" and not was_well)
    return context


def _smart_detection(fields: _Object) -> Context:
    facts = _pick(fields, detectedvalue="Detected", normalvalue="Normal", smartdetectorname="Detector")
    return Context(summary=_text(fields["detectionsummary"]), facts=facts)


def _budget(fields: _Object) -> Context:
    data = _fields(fields["alertdata"])
    name, spent = _text(data.get("budgetname")), _text(data.get("spentamount"))
    return Context(
        summary=f"Budget {name}: {spent} spent" if name and spent else "",
        facts=_pick(
            data,
            budgetname="Budget",
            spentamount="Spent",
            notificationthresholdamount="Threshold",
            budgetthreshold="Budget amount",
        ),
    )


def _prometheus(fields: _Object) -> Context:
    labels = read_labels(fields.get("labels"))
    notes = Annotations(read_labels(fields.get("annotations")))
    measured = _pick(fields, expression="Expression", expressionvalue="Value")
    return Context(
        summary=notes.summary,
        facts=[*measured, *notes.facts, *labels.items()],
        labels=labels,
        annotations=notes,
    )


# Each shape is known by a field that only it has; `monitoringService` has several names for each.
_READERS: dict[str, Callable[[_Object], Context]] = {
    "condition": _criteria,
    "searchquery": _log_search,
    "operationname": _activity,
    "detectionsummary": _smart_detection,
    "alertdata": _budget,
    "expression": _prometheus,
}


def read_context(value: object) -> Context:
    fields = _fields(value)
    return next((read(fields) for mark, read in _READERS.items() if mark in fields), None) or Context()
