"""A caller cancels an escalation or a run of its own."""

from functools import partial

from pydantic import BaseModel, ConfigDict, Field

from domain.approval import Approval
from domain.people import Person
from domain.run import Run
from domain.text import typed_text
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.escalations import scope_of
from handlers.api.reading import find
from pipelines.risk.work import RISK


class Cancellation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str = Field("", max_length=2000)


async def _cancel(kind: type[Approval] | type[Run], call: Call) -> Json:
    """Cancelling again gives the same reply."""
    body = Cancellation.model_validate(call.json() if call.raw else {})
    record: Approval | Run = await (find(call, Approval) if kind is Approval else find(call, Run))
    call.require(scope_of(record.workflow))
    callers_own = not isinstance(record, Approval) or (record.owner != RISK and record.executes)
    if not callers_own or record.caller not in (None, call.caller.name):
        raise Problem(403, f"Authorization: {record.id} was not asked for with this token")
    by = Person(id=f"token:{call.caller.name}", name=f"the caller ({call.caller.name})")
    await call.pawl.oversight.cancel(record, by, typed_text(body.reason))
    record = await call.pawl.records.require(type(record), record.id)
    if record.progress.ended_as != "cancelled":
        raise Problem(409, f"id: {record.id} has already ended: {record.progress.state}")
    return record.public()


ENDPOINTS = [
    Endpoint(
        "POST",
        f"/v1/{kind.kind}s/{{id}}/cancel",
        partial(_cancel, kind),
        f"Cancel a pending or held {kind.kind}",
        Cancellation,
        kind,
        admits_itself=True,
    )
    for kind in (Approval, Run)
]
