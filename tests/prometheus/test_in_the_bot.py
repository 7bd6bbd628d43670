"""The running bot, `pawl doctor` and a replay, with Prometheus as the only source."""

import pytest

from bot.demo.local import local_edges, local_settings
from bot.doctor import examine
from clients.prompts import Prompts
from pipelines.incident.cases import Case, export_labelled, replay
from pipelines.incident.investigation import InvestigationSettings
from tests.support.clock import MovableClock
from tests.support.metrics import END


@pytest.fixture
def clock():
    clock = MovableClock()
    clock.advance(seconds=(END - clock()).total_seconds())
    return clock


async def test_a_labelled_incident_replays_without_prometheus(start, prometheus, tmp_path):
    pawl = await start(prometheus={"url": prometheus})
    labels = {"alertname": "Slow", "service": "web", "cluster": "slow", "severity": "critical"}
    body = {"alerts": [{"status": "firing", "labels": labels, "startsAt": END.isoformat()}]}
    [incident] = (await pawl.post("/v1/alerts/alertmanager", body)).json["incidents"]
    await pawl.settle()
    await pawl.click("commander", incident, "hypothesis-right")
    assert await export_labelled(pawl.records, tmp_path / "cases") == 1
    case = Case.model_validate_json((tmp_path / "cases" / incident / "case.json").read_bytes())
    again = await replay(case, InvestigationSettings(), None, Prompts())
    first, second = (
        [(h.service, h.verdict, h.reason) for h in i.hypotheses] for i in (case.investigation, again)
    )
    assert (first, first[0][:2]) == (second, ("db", "verified"))


@pytest.mark.parametrize(
    ("path", "days", "status", "words"),
    [("", 0, "ok", "queries run"), ("", 1, "warn", "no service"), ("/wrong", 0, "fail", "no query API")],
)
async def test_the_doctor_tries_every_query(teams, clock, prometheus, tmp_path, path, days, status, words):
    clock.advance(days=days)
    own = {"store": {"path": tmp_path / "pawl.db"}, "prometheus": {"url": prometheus + path}}
    found = await examine(local_settings(teams, own), local_edges(teams, clock), 60)
    [finding] = (one for one in found if one.check == "prometheus")
    assert (finding.status, words in finding.detail) == (status, True), finding
