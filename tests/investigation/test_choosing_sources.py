"""Which sources and queries an incident gets, which period it reads, and what its services are called."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.shop import Fault, write_telemetry
from clients.telemetry import Table
from domain.alert import Alert
from handlers.alerts.azure_monitor import parse
from pipelines.incident.investigation import Catalog, InvestigationSettings
from pipelines.incident.investigation.names import spellings_of
from pipelines.incident.investigation.trend import trend_of
from pipelines.incident.investigation.window import window_of, window_until
from tests.support.investigation import NOW

MINUTE, SETTINGS = timedelta(minutes=1), InvestigationSettings()
OWN_CPU = """
id = "cpu"
description = "Our own."
kql = "print Service = 'a', N = 1"
test = {confirm = ["N >= 1"], figures = "{N}"}
"""


def alert(**fields):
    return Alert(key="k", source="s", rule="r", title="t", severity=1, fired_at=NOW, **fields)


async def test_an_environment_reads_its_own_sources_and_no_other(start, clock, tmp_path):
    [sample] = parse(write_telemetry(tmp_path / "live", clock(), Fault("cpu")))
    write_telemetry(tmp_path / "staging", clock(), None)
    own = {"Staging": {"telemetry": {"folder": tmp_path / "staging"}}}
    pawl = await start(telemetry={"folder": tmp_path / "live"}, environments=own)
    found = {}
    for name in ("staging", "production"):
        labels = {"alertname": "Slow", "service": sample.service, "environment": name, "severity": "critical"}
        body = {"alerts": [{"status": "firing", "labels": labels, "startsAt": clock().isoformat()}]}
        [incident] = (await pawl.post("/v1/alerts/alertmanager", body)).json["incidents"]
        await pawl.settle()
        found[name] = [one["verdict"] for one in (await pawl.get(f"/v1/incidents/{incident}"))["hypotheses"]]
    assert ("verified" in found["staging"], "verified" in found["production"]) == (False, True)


def test_a_team_replaces_or_switches_off_a_built_in_query(tmp_path):
    (tmp_path / "cpu.toml").write_text(OWN_CPU)
    with pytest.raises(ValueError, match="add replaces = true"):
        Catalog([tmp_path])
    (tmp_path / "cpu.toml").write_text("replaces = true" + OWN_CPU)
    catalog = Catalog([tmp_path], off=["memory", "latency"])
    assert (catalog.get("cpu").description, "memory" in catalog) == ("Our own.", False)
    assert (catalog.get("latency").gives, catalog.get("latency").rule) == ("services", None)
    with pytest.raises(ValueError, match="did you mean memory"):
        Catalog(off=["memroy"])


def test_a_long_fault_is_never_its_own_baseline():
    long = alert(window_start=NOW - 180 * MINUTE, window_end=NOW)
    for window in (window_of(long, SETTINGS), window_until(NOW + 30 * MINUTE, long, SETTINGS)):
        assert (window.baseline_start, window.baseline_end) == (NOW - 240 * MINUTE, NOW - 180 * MINUTE)
    assert (window.start, window.end) == (NOW + 20 * MINUTE, NOW + 30 * MINUTE)


def test_sources_meet_on_the_bare_name_unless_two_could_be_meant():
    names = {
        "kql": ["shop.cart", "a.db", "b.db", "Pay"],
        "promql": ["shop/pay", "cart"],
        "cluster": ["db", "pay"],
    }
    assert spellings_of(names) == {"kql": {"cart": "shop.cart", "pay": "Pay"}, "promql": {"pay": "shop/pay"}}


@given(st.dictionaries(st.sampled_from(["kql", "promql", "cluster"]), st.sets(st.text("aA./", max_size=3))))
def test_no_two_services_of_one_source_get_one_name(names):
    for language, renamed in spellings_of(names).items():
        shared = {own: name for name, own in renamed.items()}
        assert len({shared.get(name, name) for name in names[language]}) == len(names[language])


@pytest.mark.parametrize(
    ("requests", "failed", "ms", "state"),
    [(100, 1, 50, "normal"), (100, 20, 50, "abnormal"), (100, 1, 400, "abnormal"), (100, 100, 2, "abnormal"),
     (0, 0, 0, "unknown"), (5, 0, 50, "unknown")],
)  # fmt: skip
def test_only_usual_traffic_with_usual_figures_is_normal(requests, failed, ms, state):
    minutes = [(100, 1, 50)] * 10 + [(100, 50, 900)] * 5 + [(requests, failed, ms)] * 3
    rows = [
        [(NOW + n * MINUTE).isoformat(), count, bad, count * each]
        for n, (count, bad, each) in enumerate(minutes)
    ]
    table = Table(columns=["Period", "Requests", "Failed", "TotalMs"], rows=rows)
    assert trend_of(table, NOW + 10 * MINUTE, NOW + 15 * MINUTE, NOW + 18 * MINUTE).state == state
