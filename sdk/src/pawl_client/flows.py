"""Every conversation with Pawl, written once. A flow yields what it needs done, and a client does it."""

import json
import random
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from hashlib import sha256
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx

from pawl_client.errors import Refused, Unreachable
from pawl_client.models import ApprovalOptions, Decision, Json, RunOptions, RunResult

T = TypeVar("T")
A = TypeVar("A", Decision, RunResult)
LONGEST_POLL = 25.0
"""Seconds. Proxies close a silent connection after 30 or 60."""
OUTAGE = 600.0
"""How long a wait with no time-out outlasts a Pawl that is down."""
PATHS = {Decision: "/v1/approvals", RunResult: "/v1/runs"}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 10


class Abandoned(Exception):
    """Thrown into a flow whose task was cancelled, so that it can tidy up."""


Flow = Generator[Request | float, httpx.Response | httpx.RequestError | None, T]
"""It yields a request, or seconds to sleep."""


def call(request: Request, patience: float) -> Flow[Json]:
    """Repeats the request while it fails in a way that may pass. Each is safe to repeat."""
    until, pause, wait = monotonic() + patience, 0.1, request.query.get("wait", 0)
    while True:
        answer = yield replace(request, seconds=wait + min(10, max(until - monotonic(), 2)))
        asked = 0.0
        if isinstance(answer, httpx.Response):
            body = _json_of(answer)
            if answer.is_success and body is not None:
                return body
            fault = str((body or {}).get("detail", "that is no reply of Pawl's; check the URL"))
            if answer.status_code < 500 and answer.status_code not in (408, 425, 429):
                raise Refused(answer.status_code, fault)
            fault = f"Pawl answered {answer.status_code}" + (f": {fault}" if body else "")
            asked = float(after) if (after := answer.headers.get("Retry-After", "")).isdecimal() else 0
        else:
            fault = f"Pawl could not be reached ({type(answer).__name__})"
        pause = min(pause * 2, 5)
        if monotonic() + (sleep := max(asked, pause * random.uniform(0.7, 1))) > until:
            raise Unreachable(f"{fault.rstrip('.')}.")
        yield sleep


def _json_of(response: httpx.Response) -> Json | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _create(path: str, body: Json, key: str | None, patience: float) -> Flow[str]:
    sent = as_json({name: one for name, one in body.items() if one is not None})
    headers = {
        "Idempotency-Key": sha256((key or uuid4().hex).encode()).hexdigest(),
        "Content-Type": "application/json",
    }
    return str((yield from call(Request("POST", path, body=sent.encode(), headers=headers), patience))["id"])


def as_json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, default=_plain)


def _plain(value: Any) -> Any:
    """What JSON has no type for is shown as its fields, or else as its text."""
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return (
        dict(value)
        if isinstance(value, Mapping)
        else sorted(value, key=str)
        if isinstance(value, set)
        else str(value)
    )


def _body(options: Mapping[str, Any]) -> Json:
    body = {name: value for name, value in options.items() if name not in ("key", "timeout")}
    timeout = options.get("timeout")
    return body | {"deadline_seconds": None if timeout is None else max(timeout, 1)}


def ask(title: str, details: Any, options: ApprovalOptions, patience: float) -> Flow[str]:
    return _create(
        "/v1/escalations", {"title": title, "details": details} | _body(options), options.get("key"), patience
    )


def submit(workflow: str, task: Any, decision: Any, options: RunOptions, patience: float) -> Flow[str]:
    body = _body(options)
    proposal = {
        name: value for name in ("confidence", "rationale") if (value := body.pop(name, None)) is not None
    }
    if decision is not None or proposal:
        body["proposal"] = proposal | {"decision": decision}
    body |= {"workflow": workflow, "task": task, "action_class": options.get("action_class") or "reversible"}
    return _create("/v1/runs", body, options.get("key"), patience)


def read(kind: type[A], id: str, wait: float, patience: float) -> Flow[A]:
    request = Request("GET", f"{PATHS[kind]}/{quote(id, safe='')}", {"wait": round(wait, 3)})
    return kind.of((yield from call(request, patience)))


def cancel(kind: type[A], id: str, reason: str, patience: float) -> Flow[A]:
    """What has already ended is returned as it ended."""
    path, body = f"{PATHS[kind]}/{quote(id, safe='')}/cancel", json.dumps({"reason": reason}).encode()
    try:
        return kind.of((yield from call(Request("POST", path, body=body), patience)))
    except Refused as refusal:
        if refusal.status != 409:
            raise
    return (yield from read(kind, id, 0, patience))


def outcome(kind: type[A], created: Flow[str], options: Mapping[str, Any], patience: float) -> Flow[A]:
    """Makes the request and waits for its end. Only Pawl's own word is ever an approval."""
    timeout = options.get("timeout")
    until, id = None if timeout is None else monotonic() + timeout, None
    try:
        id = yield from created
        while (left := OUTAGE if until is None else until - monotonic()) > 0:
            answer = yield from read(kind, id, min(left, LONGEST_POLL), left)
            if not answer.pending:
                return answer
        answer = yield from cancel(kind, id, "Its caller stopped waiting.", min(patience, 3))
    except Unreachable as error:
        return kind(id, False, "unreachable", str(error))
    except Abandoned:
        if id and not options.get("key"):  # with a key, the caller may come back for it
            yield from cancel(kind, id, "Its caller stopped waiting.", 0)
        raise
    if answer.state in ("cancelled", "expired") or answer.pending:
        return replace(
            answer, state="timeout", pending=False, reason=f"It was not cleared within {timeout:g} s."
        )
    return answer


def approve(title: str, details: Any, options: ApprovalOptions, patience: float) -> Flow[Decision]:
    timeout = options.get("timeout")
    return outcome(
        Decision, ask(title, details, options, min(patience, timeout or patience)), options, patience
    )


def run(workflow: str, task: Any, decision: Any, options: RunOptions, patience: float) -> Flow[RunResult]:
    timeout = options.get("timeout")
    created = submit(workflow, task, decision, options, min(patience, timeout or patience))
    return outcome(RunResult, created, options, patience)


def incidents(filters: Mapping[str, Any], limit: int, patience: float) -> Flow[list[Json]]:
    query, found = {name: str(value) for name, value in filters.items() if value is not None}, list[Json]()
    while len(found) < limit:
        page = yield from call(
            Request("GET", "/v1/incidents", query | {"limit": min(limit - len(found), 100)}), patience
        )
        found += page["items"]
        if page["next"] is None:
            break
        query["cursor"] = page["next"]
    return found


def incident(id: str, patience: float) -> Flow[Json]:
    return call(Request("GET", f"/v1/incidents/{quote(id, safe='')}"), patience)
