"""Alert webhooks: one endpoint for each sender."""

from dataclasses import replace
from functools import partial
from typing import Any

import structlog
from pydantic import BaseModel, Field, ValidationError

from domain.base import shorten
from domain.text import counted
from handlers.alerts.alertmanager import MOST_ALERTS, left_out
from handlers.alerts.sources import ALERTMANAGER, AZURE_MONITOR, GRAFANA, Body, Source
from handlers.alerts.vouching import Senders
from handlers.api.body import Problem, mended
from handlers.api.endpoint import Call, Endpoint, Json, Vouch
from handlers.api.reading import reading
from handlers.api.resources import KEPT_ALERTS
from pipelines.alerts.warnings import warn

log = structlog.get_logger()

MOST_BYTES = 16 * 1024 * 1024
SMALLER_GROUPS = "Add labels to the sender's group_by, so that its groups are smaller."


class Accepted(BaseModel):
    incidents: list[str]
    kept: list[str] = Field(default=[], description="Alerts that were kept aside. Left out if none was.")


async def _receive(source: Source, call: Call) -> Json:
    call.require(f"alerts:{source.name}")
    call, payload = _with_json(call)
    bodies, reception = _split(source, payload), call.pawl.reception
    if len(bodies) > MOST_ALERTS:
        raise await _too_large(source, call, f"alerts: {len(bodies):,} in one request")
    batch = await reception.read(source, bodies)
    await call.admit(reception.urgency(batch))

    async def store() -> Json:
        await reception.store(batch)
        if count := left_out(payload):
            await _tell_of_truncation(source, call, count)
        faults = [fault for one in batch.unread if (fault := one.fault)]
        if faults and len(faults) == len(bodies):
            raise Problem(422, f"{shorten(faults[0], 600)}. Kept aside as {next(iter(batch.kept))}.")
        return {"incidents": [*batch.incidents]} | ({"kept": [*batch.kept]} if batch.kept else {})

    return await call.once(store)


def _with_json(call: Call) -> tuple[Call, Any]:
    """One broken character or number must not cost a whole group of alerts."""
    try:
        return call, call.json()
    except Problem:
        call = replace(call, raw=mended(call.raw))
        return call, call.json()


def _split(source: Source, payload: object) -> list[Body]:
    try:
        return source.split(payload)
    except ValidationError:
        raise
    except ValueError as error:
        raise Problem(422, str(error)) from error


async def _too_large(source: Source, call: Call, fault: str = "body: too large") -> Problem:
    """No sender retries a 413, so people are told too. Only a caller who may send alerts can cause that."""
    limit = f"the size limit is {MOST_ALERTS:,} alerts and 16 MB ({MOST_BYTES:,} bytes)"
    advice = f"Set max_alerts (Grafana: Max Alerts) to {MOST_ALERTS} or fewer. {SMALLER_GROUPS}"
    log.warning("alerts refused", source=source.name, fault=fault, advice=advice)
    if call.caller.may(f"alerts:{source.name}"):
        facts = {"Why": f"{fault}; {limit}. None of its alerts was stored.", "What to do": advice}
        await warn(call.pawl.records, f"Alerts from {source.name} were refused: too many at once", facts)
    return Problem(413, f"{fault}; {limit}. {advice}")


async def _tell_of_truncation(source: Source, call: Call, count: int) -> None:
    log.warning("the sender left alerts out", source=source.name, count=count)
    facts = {
        "Why": f"Its max_alerts cut {counted(count, 'alert')} from a group. Pawl has not seen them.",
        "What to do": f"Look at the sender's own list. {SMALLER_GROUPS}",
    }
    await warn(call.pawl.records, f"Alerts from {source.name} are incomplete", facts)


def _endpoint(source: Source, vouch: Vouch | None = None) -> Endpoint:
    return Endpoint(
        "POST",
        f"/v1/alerts/{source.name}",
        partial(_receive, source),
        f"Take alerts from {source.name}",
        source.body,
        Accepted,
        url_secret=True,
        vouch=vouch,
        most_bytes=MOST_BYTES,
        too_large=partial(_too_large, source),
        admits_itself=True,
    )


ENDPOINTS = [
    _endpoint(AZURE_MONITOR, Senders.azure_monitor),
    _endpoint(ALERTMANAGER),
    _endpoint(GRAFANA, Senders.grafana),
    *reading(KEPT_ALERTS),
]
