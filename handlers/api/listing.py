"""Lists records, newest first, narrowed by the query string."""

import asyncio
from datetime import UTC, datetime
from typing import Any

from handlers.api.body import Problem
from handlers.api.endpoint import Call, Json
from handlers.api.resources import Resource, scope_of
from store.change import R
from store.finding import find
from store.register import Register, number_of, read_id

FILTERS = ("service", "environment", "workflow", "incident", "pack")
READ_DIRECTLY = 100
"""The search follows its records by a moment, so the newest are read themselves."""


def parameters(resource: Resource[Any]) -> dict[str, str]:
    return {
        "limit": "1 to 1,000; by default 100.",
        "cursor": "The `next` of the page before.",
        "state": f"One or more of {', '.join(resource.states)}, with commas between.",
        "since": "Only those created at or after this date or time, as in ISO 8601. Without an offset, UTC.",
        **{name: f"Only those of this {name}." for name in resource.filters},
    }


async def list_records(resource: Resource[R], call: Call) -> Json:
    query, kind, records = call.request.query, resource.kind, call.pawl.records
    own = "workflow" in resource.filters and query.get("workflow")
    call.require("read", *([scope_of(query["workflow"])] if own else []))
    cursor = query.get("cursor") or query.get("next")
    after = read_id(kind, cursor) if cursor else None
    if cursor and after is None:
        raise Problem(400, "cursor: send the `next` of the page before")
    limit, alternatives, since = (
        int(call.number("limit", 100, 1, 1000)),
        _alternatives(resource, call),
        _since(call),
    )

    def fits(one: R) -> bool:
        readable = call.caller.may("read") or (
            resource.own_scope and call.caller.may(resource.own_scope(one))
        )
        recent = since is None or one.created_at >= since
        return bool(readable) and recent and any(terms <= one.search_terms for terms in alternatives)

    filtered = since is not None or alternatives != [{f"is:{kind.kind}"}]
    found, following = await Register(records).page(kind, READ_DIRECTLY if filtered else limit, after)
    found = list(filter(fits, found))
    if filtered and following and len(found) < limit:
        if await call.pawl.index.search.is_catching_up(kind):
            raise Problem(503, "Older records are still being indexed for filters.", 10)
        lowest = await call.pawl.index.search.last_before(kind, since) + 1 if since else 1
        older = await find(
            records, kind, alternatives, (lowest, number_of(following) - 1), limit - len(found), fits
        )
        found, following = found + older.records, f"{kind.prefix}-{older.below}" if older.below else None
    if len(found) > limit:
        found, following = found[:limit], found[limit - 1].id
    shown = await asyncio.gather(*(resource.show(call.pawl, one) for one in found))
    return {"items": [one.model_dump(mode="json") for one in shown], "next": following}


def _alternatives(resource: Resource[Any], call: Call) -> list[set[str]]:
    query, terms = call.request.query, set()
    for name in FILTERS:
        if name in query and name not in resource.filters:
            takes = ", ".join(["state", "since", *resource.filters])
            raise Problem(400, f"{name}: {resource.kind.kind}s are filtered only by {takes}")
        if len(values := {one.strip().casefold() for one in query.getall(name, ())} - {""}) > 1:
            raise Problem(400, f"{name}: give it once")
        terms |= {f"{name}:{one}" for one in values}
    states = {one.strip().lower() for given in query.getall("state", ()) for one in given.split(",")} - {""}
    if states - set(resource.states):
        raise Problem(400, f"state: must be one or more of {', '.join(resource.states)}")
    return [terms | {f"state:{one}"} for one in sorted(states)] or [terms or {f"is:{resource.kind.kind}"}]


def _since(call: Call) -> datetime | None:
    if not (given := call.request.query.get("since", "").strip()):
        return None
    day, _, time = given.partition("T")
    try:  # an offset's plus, if it was not escaped, arrives as a space
        since = datetime.fromisoformat(f"{day}T{time.replace(' ', '+')}" if time else given)
        return since.replace(tzinfo=since.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Problem(400, "since: must be a date or a time, such as 2027-03-01T09:00:00Z") from None
