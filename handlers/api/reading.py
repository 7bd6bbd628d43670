"""Reads one record, perhaps waiting for it, and makes the two GET endpoints of a kind."""

import asyncio
from functools import partial
from typing import Any

from pydantic import BaseModel, create_model

from domain.errors import NotFound
from domain.record import Event, Record
from domain.replies.base import Advised, RecordReply
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.listing import list_records, parameters
from handlers.api.resources import Resource
from store.change import R
from store.register import read_id

EVENTS_A_PAGE = 1000
EVENT_PAGING = {"events_after": "The `events_next` of the reply before."}
LONGEST_WAIT = 120
WAITING = {"wait": f"Seconds, up to {LONGEST_WAIT}, to wait until its `advice` is no longer `wait`."}


class Trail(BaseModel):
    events: list[Event]
    events_next: int | None


def with_trail(reply: type[RecordReply]) -> type[BaseModel]:
    return create_model(f"{reply.__name__}WithEvents", __base__=(Trail, reply))


def page_of(item: type[BaseModel]) -> type[BaseModel]:
    items: Any = list[item]  # type: ignore[valid-type]
    return create_model(f"{item.__name__}Page", items=(items, ...), next=(str | None, ...))


async def find(call: Call, kind: type[R]) -> R:
    """The record that the path's `{id}` names."""
    record_id = read_id(kind, call.request.match_info["id"])
    if record_id is None:
        raise NotFound(f"id: no such {kind.kind}; an id looks like {kind.prefix}-42")
    return await call.pawl.records.require(kind, record_id)


async def with_events(call: Call, record: Record, shown: RecordReply) -> Json:
    after = int(call.number("events_after", 0, 0, 10**9))
    events = await call.pawl.records.events(record, after, EVENTS_A_PAGE)
    more = len(events) == EVENTS_A_PAGE and events[-1].number < record.event_count
    trail = Trail(events=events, events_next=events[-1].number if more else None)
    return shown.model_dump(mode="json") | trail.model_dump(mode="json")


def wait_of(call: Call) -> float:
    return call.number("wait", 0, 0, LONGEST_WAIT)


async def awaited(call: Call, resource: Resource[R], record: R, seconds: float) -> tuple[R, RecordReply]:
    """Polls, since another replica may be doing the work. It stops if the caller has gone."""
    loop, pause = asyncio.get_running_loop(), 0.02
    until = loop.time() + seconds
    while True:
        shown = await resource.show(call.pawl, record)
        waits = isinstance(shown, Advised) and shown.advice == "wait" and call.request.transport is not None
        if not waits or loop.time() >= until:
            return record, shown
        await asyncio.sleep(pause := min(pause * 1.3, 0.5, until - loop.time()))
        record = await call.pawl.records.require(resource.kind, record.id)


async def _read(resource: Resource[R], call: Call) -> Json:
    if resource.own_scope is None:
        call.require("read")
    record = await find(call, resource.kind)
    if resource.own_scope:
        call.require("read", resource.own_scope(record))
    if resource.whole:
        record = await resource.whole(call.pawl, record)
    return await with_events(
        call, *await awaited(call, resource, record, wait_of(call) if resource.can_wait else 0)
    )


def reading(resource: Resource[Any]) -> list[Endpoint]:
    name = resource.kind.kind
    return [
        Endpoint(
            "GET",
            f"/v1/{name}s",
            partial(list_records, resource),
            f"List {name}s, newest first",
            reply=page_of(resource.reply),
            query=parameters(resource),
        ),
        Endpoint(
            "GET",
            f"/v1/{name}s/{{id}}",
            partial(_read, resource),
            f"Read one {name} with its events",
            reply=with_trail(resource.reply),
            query=EVENT_PAGING | (WAITING if resource.can_wait else {}),
        ),
    ]
