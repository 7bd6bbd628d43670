"""Jobs that were given up."""

from datetime import datetime

from domain.replies.base import Reply
from handlers.api.asking import Created
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import page_of
from store.dead_letters import DeadLetters

PAGE = 100


class DeadJobReply(Reply):
    id: str
    kind: str
    record: str
    attempts: int
    error: str
    died_at: datetime


async def _list(call: Call) -> Json:
    call.require("admin")
    dead = await DeadLetters(call.pawl.records.store).page(PAGE, call.request.query.get("cursor", "")[:64])
    items = [
        DeadJobReply.copied(one, id=one.job.id, kind=one.job.kind, record=one.job.record_id).model_dump(
            mode="json"
        )
        for one in dead
    ]
    return {"items": items, "next": dead[-1].job.id if len(dead) == PAGE else None}


async def _retry(call: Call) -> Json:
    call.require("admin")
    job_id = call.request.match_info["id"]

    async def retry() -> Json:
        await DeadLetters(call.pawl.records.store).retry(job_id, call.pawl.records.clock())
        return {"id": job_id}

    return await call.once(retry)


ENDPOINTS = [
    Endpoint("GET", "/v1/dead-jobs", _list, "List the jobs that were given up", reply=page_of(DeadJobReply)),
    Endpoint("POST", "/v1/dead-jobs/{id}/retry", _retry, "Run a dead job again", reply=Created),
]
