"""Stores hold these hashes. If one of these tests fails, honest stores would read as altered."""

import json
from hashlib import sha256
from typing import get_args

import pytest
from pydantic import BaseModel

from domain.checkpoint import Checkpoint, Signed, Span, TrailSettings
from domain.hash_chain import digest_of, hash_of
from domain.record import Event
from handlers.registry import KINDS
from tests.support.trail import KEY, PUBLIC

AT = "2026-03-01T12:00:00.250000Z"
BY = {"id": "1", "name": "Zoë"}
NOTE = {"by": BY, "at": AT, "text": "t"}
ENDED = {"state": "rejected", "ended_as": "rejected", "by": BY}
VALUES = {"b": [1e-7, 1e22, 1.0, 0, None], "a": "🙂"}
RECORDS = {
    "incident": {
        **dict.fromkeys(("title", "service", "group", "merged_into", "cause"), "x"),
        **dict.fromkeys(("declared_by", "acknowledged_by", "assignee", "resolved_by"), BY),
        "severity": 1,
        "acknowledged_at": AT,
        "resolved_at": AT,
        "labels": [
            NOTE | {"judgement": "right", "investigation": 1, "hypothesis": 2, "service": "s", "cause": "c"}
        ],
        "recent_notes": [NOTE],
        "last_update": NOTE,
        "reverts": {"b": {"service": "s", "shas": ["a"], "by": BY, "investigation": 1, "hypothesis": 2}},
        "mitigations": [NOTE | {"id": "1", "name": "n", "title": "t", "progress": ENDED}],
    },
    "approval": {
        "owner": "o",
        "title": "t",
        "action": {"name": "pay", "arguments": VALUES},
        "roles": ["approver"],
        "quorum": 2,
        "deadline": AT,
        "decisions": [{"by": BY, "choice": "reject", "at": AT}],
        "edits": [{"by": BY, "at": AT, "before": {"a": 1}, "after": {"a": 2}}],
        "progress": ENDED,
    },
    "run": {
        "workflow": "w",
        "task": VALUES,
        "action_class": "reversible",
        "irreversible": False,
        "draw": 0,
        "spot_draw": 0,
        "proposal": {"decision": "d", "confidence": 1},
        "late_audit": {"verdict": "fail", "reason": "r"},
        "rejected_by": BY,
    },
    "risk": {
        **dict.fromkeys(("pack", "work_item", "risk_type", "label", "role", "role_label"), "x"),
        "facts": {"level": "high", "observed": "o", "approval_requirement": "none"},
        "reported_at": AT,
        "actions": [
            dict.fromkeys(("name", "level", "facts", "table"), "x")
            | {"class": "safe", "state": "executed", "round": 1, "feedback": [{"by": BY, "helped": True}]}
        ],
    },
    "workflow": {"kill_switch": True, "killed_by": BY},
    "silences": {"by_service": {"s": {"service": "s", "until": AT, "reason": "r", "by": BY}}},
    "follow-up": {"text": "t", "owner": BY, "by": BY, "done_by": BY, "done_at": AT},
    "rota": {"covers": [{"person": BY, "start": AT, "end": AT, "by": BY}]},
}
DIGESTS = {
    "incident": "377d306822c47a8d5fe223d6a3b13d5f",
    "approval": "31d05148ab9e6ccc6f8ff52c9abc497c",
    "run": "3beb5c8e397e07169b7f78d145b05759",
    "risk": "6d62d3fefb72a8dc7d274b75d9c045fa",
    "workflow": "bd8cb6a96d503c51703c23fac4ec7bbc",
    "silences": "b7a6cc61a4d5e13f5df82a7aaeb579af",
    "follow-up": "d3ddc0b3cad2e1f71316950eaf7924f8",
    "rota": "64e763afc17e1594de1cbf071005800a",
}
WITH_DECISIONS = [kind for kind in KINDS if kind.decisions_in]


def test_an_events_hash_is_that_of_the_documented_text():
    event = Event(number=2, at=AT, type="note", text="é\n", by=BY, data=VALUES, decided="x y")
    text = (
        r'["p","incident:INC-7",2,"2026-03-01T12:00:00.250000+00:00","note",["1","Zo\u00eb"],"\u00e9\n",'
        r'{"a":"\ud83d\ude42","b":[1e-07,1e+22,1.0,0,null]},"x y"]'
    )
    assert hash_of("incident:INC-7", event, "p") == sha256(text.encode()).hexdigest()


def test_each_kinds_digest_stays_as_stores_hold_it():
    records = [kind(id="1", created_at=AT, **RECORDS[kind.kind]) for kind in WITH_DECISIONS]
    assert {record.kind: digest_of(record) for record in records} == DIGESTS


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in get_args(annotation) for model in models_in(inner)]


@pytest.mark.parametrize("kind", WITH_DECISIONS, ids=lambda kind: kind.kind)
def test_decisions_name_real_fields_and_each_field_of_a_nested_value(kind):
    def check(model, include):
        for name, part in include.items():
            nested = models_in(model.model_fields[name].annotation)
            assert bool(nested) == (part is not True), name
            for inner in nested:
                check(inner, part.get("__all__", part))

    check(kind, kind.decisions_in)


def test_a_key_and_a_checkpoint_stay_as_stores_hold_them():
    span = Span("incident:INC-7", 1, AT, 2, AT, "h")
    checkpoint = Checkpoint(number=2, at=AT, previous="p", spans=[span], removed={"run:RUN-1": AT})
    signed = Signed.of(checkpoint, TrailSettings(key=KEY).signer)
    assert json.loads(signed.text) == {
        "number": 2,
        "at": AT,
        "previous": "p",
        "spans": [["incident:INC-7", 1, AT, 2, AT, "h"]],
        "removed": {"run:RUN-1": AT},
    }
    assert signed.hash == sha256(signed.text.encode()).hexdigest()
    assert PUBLIC == "85Q/3cV9a32Nk8crSTY3xjPbJQD1f4kt8X6cxoO9nRo="
