"""A caller cancels an escalation or a run of its own."""

from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from domain.approval import Approval
from domain.people import Person
from domain.run import Run
from domain.text import typed_text
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import find
from handlers.api.resources import APPROVALS, RUNS, Resource, scope_of
from pipelines.risk.work import RISK


class Cancellation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str = Field("", max_length=2000)


async def _cancel(resource: Resource[Any], call: Call) -> Json:
    """Cancelling again gives the same reply."""
    body = Cancellation.model_validate(call.json() if call.raw else {})
    record: Approval | Run = await find(call, resource.kind)
    call.require(scope_of(record.workflow))
    callers_own = not isinstance(record, Approval) or (record.owner != RISK and record.executes)
    if not callers_own or record.caller not in (None, call.caller.name):
        raise Problem(403, f"Authorization: {record.id} was not asked for with this token")
    by = Person(id=f"token:{call.caller.name}", name=f"the caller ({call.caller.name})")
    await call.pawl.oversight.cancel(record, by, typed_text(body.reason))
    record = await call.pawl.records.require(type(record), record.id)
    if record.progress.ended_as != "cancelled":
        raise Problem(409, f"id: {record.id} has already ended: {record.progress.state}")
    return (await resource.show(call.pawl, record)).model_dump(mode="json")


ENDPOINTS = [
    Endpoint(
        "POST",
        f"/v1/{resource.kind.kind}s/{{id}}/cancel",
        partial(_cancel, resource),
        f"Cancel a pending or held {resource.kind.kind}",
        Cancellation,
        resource.reply,
        admits_itself=True,
    )
    for resource in (APPROVALS, RUNS)
]
