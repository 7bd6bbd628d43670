"""Every kind of job has one handler, and a payload that keeps its stored shape."""

import re
from collections import Counter
from pathlib import Path

import pytest
from pydantic import ValidationError

import bot
from bot.worker import Worker, WorkerSettings
from domain.detection import Tie, Track
from domain.notice import Notice
from pipelines.risk.intake import FOLLOW, Heard
from store.change import REPLY, Change
from store.jobs import Job, JobKind
from store.sqlite import SqliteStore

ROOT = Path(bot.__file__).parent.parent
SOURCES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8")
    for package in ("bot", "handlers", "pipelines", "store")
    for file in (ROOT / package).rglob("*.py")
}
SOMEONE = {"id": "1", "name": "Commander"}
ADDRESS = {"service_url": "https://teams.example/", "conversation": "c", "only_to": None}
STORED = {
    "answer": {"address": ADDRESS, "card": {"type": "AdaptiveCard"}},
    "approval.escalate": {"role": "commander"},
    "card.recheck": {"unconfirmed": None},
    "command.query": {
        "query": "q",
        "parameters": {},
        "incident": None,
        "key": "k",
        "by": SOMEONE,
        "address": ADDRESS,
    },
    "incident.investigate": {"number": 1},
    "incident.nudge": {"count": 1},
    "incident.relate": {"culprit": "cart"},
    "incident.revert": {"branch": "revert-1"},
    "notice": {"about": "pay", "tone": "good", "title": "Promoted", "facts": {"a": "b"}},
    "reply": {"text": "Look.", "mention": [SOMEONE]},
    "risk.assess": {"round": 1},
    "risk.execute": {"action": "notify", "round": 2},
    "risk.export": {"table": "RiskEvents", "row": {"id": "1"}},
    "risk.withdraw": {"approval": "APR-1", "why": "It cleared."},
    "run.execute": {},
    "silence.changed": {"service": "cart"},
}
"""As format 1 wrote them."""


@pytest.fixture
def change(clock):
    return Change(None, Notice(id="1", created_at=clock(), title="", tone="good", about=""), clock())


async def test_every_kind_of_job_has_exactly_one_handler(pawl):
    declared = [name for text in SOURCES.values() for name in re.findall(r'JobKind\(\s*"([^"]+)"', text)]
    assert Counter(one.kind.name for one in pawl.bot.worker.handlers) == dict.fromkeys(declared, 1)
    assert len(declared) == len(set(declared))


def test_handlers_are_listed_in_one_place_and_read_no_raw_arguments():
    assert [name for name, text in SOURCES.items() if "JobHandler(" in text] == ["bot/wiring/jobs.py"]
    assert [name for name, text in SOURCES.items() if "job.args" in text] == ["store/jobs.py"]


async def test_stored_payloads_are_read_and_written_in_the_same_shape(pawl, clock):
    kinds = {one.kind.name: one.kind for one in pawl.bot.worker.handlers}
    for name, args in STORED.items():
        kind = kinds[name]
        payload = kind.read(Job(kind=name, lane=kind.lane, partition="a:1", due=clock(), args=args))
        assert kind.job("a:1", payload, clock()).args == args | ({"mention": []} if name == "notice" else {})


def test_a_track_travels_without_its_tie(clock):
    job = FOLLOW.job("a:1", Heard(track=Track(risk_type="r", episode=2, tie=Tie(heard=["x"]))), clock())
    assert "tie" not in job.args["track"]
    assert FOLLOW.read(job).track == Track(risk_type="r", episode=2)


def test_keywords_are_checked_against_the_kinds_payload(change):
    change.job(JobKind("any", "records"), number=1)
    change.job(REPLY, text="Look.", mention=[SOMEONE])
    assert [job.args for job in change.jobs] == [{"number": 1}, STORED["reply"]]
    with pytest.raises(ValidationError, match="text"):
        change.job(REPLY, txet="Look.")


async def test_the_wiring_and_not_the_worker_connects_the_store(pawl, tmp_path, clock):
    assert pawl.records.store.on_jobs == pawl.bot.worker.wake_for
    store = SqliteStore(tmp_path / "other.db", clock)
    before = store.on_jobs
    Worker(store, [], WorkerSettings(), clock)
    assert store.on_jobs is before
    await store.close()
