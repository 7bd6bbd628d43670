"""Listing and reading records."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel

from domain.errors import NotFound
from domain.record import Record
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from store.change import R
from store.register import Register, read_id

EVENTS_A_PAGE = 1000
PAGING = {"limit": "1 to 1,000; by default 100.", "cursor": "The `next` of the page before."}
EVENT_PAGING = {"events_after": "The `events_next` of the reply before."}


class Listing(BaseModel):
    items: list[Json]
    next: str | None


async def find(call: Call, kind: type[R]) -> R:
    """The record that the path's `{id}` names."""
    record_id = read_id(kind, call.request.match_info["id"])
    if record_id is None:
        raise NotFound(f"id: no such {kind.kind}; an id looks like {kind.prefix}-42")
    return await call.pawl.records.require(kind, record_id)


async def with_events(call: Call, record: Record) -> Json:
    after = int(call.number("events_after", 0, 0, 10**9))
    events = await call.pawl.records.events(record, after, EVENTS_A_PAGE)
    more = len(events) == EVENTS_A_PAGE and events[-1].number < record.event_count
    return record.public() | {
        "events": [event.model_dump(mode="json") for event in events],
        "events_next": events[-1].number if more else None,
    }


async def _list(kind: type[Record], call: Call) -> Json:
    call.require("read")
    cursor = call.request.query.get("cursor") or call.request.query.get("next")
    after = read_id(kind, cursor) if cursor else None
    if cursor and after is None:
        raise Problem(400, "cursor: send the `next` of the page before")
    records, following = await Register(call.pawl.records).page(
        kind, int(call.number("limit", 100, 1, 1000)), after
    )
    whole = await asyncio.gather(*map(call.pawl.records.whole, records))
    return {"items": [record.public() for record in whole], "next": following}


async def _read(
    kind: type[R],
    own_scope: Callable[[R], str] | None,
    whole: Callable[[Call, R], Awaitable[R]] | None,
    call: Call,
) -> Json:
    if own_scope is None:
        call.require("read")
    record = await find(call, kind)
    if own_scope:
        call.require("read", own_scope(record))
    record = await call.pawl.records.whole(record)
    return await with_events(call, await whole(call, record) if whole else record)


def reading(
    kind: type[R],
    own_scope: Callable[[R], str] | None = None,
    whole: Callable[[Call, R], Awaitable[R]] | None = None,
) -> list[Endpoint]:
    """The two GET endpoints of a kind.

    `own_scope` lets the token that could make a record read it too. `whole` adds what is stored apart.
    """
    path = f"/v1/{kind.kind}s"
    return [
        Endpoint(
            "GET", path, partial(_list, kind), f"List {kind.kind}s, newest first", reply=Listing, query=PAGING
        ),
        Endpoint(
            "GET",
            path + "/{id}",
            partial(_read, kind, own_scope, whole),
            f"Read one {kind.kind} with its events",
            reply=kind,
            query=EVENT_PAGING,
        ),
    ]
