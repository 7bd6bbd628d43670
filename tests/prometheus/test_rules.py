"""Each rule and its look-alikes, from the alert to the verdict, on a real Prometheus."""

from datetime import datetime, timedelta

import pytest

from tests.prometheus.worlds import VARIANTS
from tests.support.metrics import CONVENTIONS, END


def verified(found):
    assert all(run.status == "ok" for run in found.brief_queries())
    return [(h.service, h.query.removeprefix("metric-")) for h in found.hypotheses if h.verdict == "verified"]


def lead(found, service):
    return next(h.reason for h in found.hypotheses if h.service == service and h.lead)


@pytest.mark.parametrize(
    ("world", "service", "query"),
    [
        ("slow", "db", "latency"),
        ("slow-itself", "web", "latency"),
        ("failing", "cart", "errors"),
        ("down", "db", "failed-calls"),
        ("time-outs", "db", "latency"),
        ("surge", "db", "traffic"),
        ("throttled", "db", "cpu-throttling"),
        ("memory", "cart", "memory"),
        ("young", "shop/cart", "errors"),
        ("young-slow", "shop/db", "latency"),
        ("sparse", "db", "latency"),
        ("began-early", "db", "latency"),
        ("restart", "db", "latency"),
        # What resembles a cause, beside the true one:
        ("always-throttled", "db", "latency"),
        ("throttled-later", "db", "latency"),
        ("harmless-throttling", "db", "latency"),
        ("always-full", "cart", "errors"),
        ("roomy", "cart", "errors"),
    ],
)
async def test_the_cause_comes_first_and_alone_is_verified(investigate, world, service, query):
    found = await investigate(world)
    assert (verified(found), found.hypotheses[0].service) == ([(service, query)], service)


@pytest.mark.parametrize(
    "world",
    [
        *("healthy", "young-healthy", "sparse-healthy", "restart-healthy", "gap-healthy"),
        *("often-slow", "often-failing", "always-failing", "faster"),
    ],
)
async def test_what_is_usual_for_a_service_accuses_nobody(investigate, world):
    found = await investigate(world)
    assert (verified(found), found.hypotheses) == ([], [])
    assert "Nothing abnormal was found in 4 services" in found.summary


@pytest.mark.parametrize(
    ("world", "causes", "service", "reason"),
    [
        ("small", ["web"], "db", "of the extra time in web"),
        ("late", ["web"], "db", "began after the extra time in web"),
        ("behind-a-queue", ["web"], "db", "nothing shows that it adds to"),
        ("slower-and-failing", ["cart"], "db", "too slight to account for the failures in web"),
        ("unfelt", [], "db", "web shows no extra time beyond its usual spread"),
        ("harmless-surge", [], "cart", "nothing shows that cart is slower"),
        ("bad-calls", [], "db", "goes on answering"),
        ("bad-calls", [], "cart", "its calls to db fail"),
        ("no-graph", [], "web", "cart, db changed too, and no call graph"),
        ("no-graph", [], "db", "no call graph shows whether web depends on it"),
    ],
)
async def test_a_change_that_falls_short_is_a_lead(investigate, world, causes, service, reason):
    found = await investigate(world)
    assert [name for name, _ in verified(found)] == causes
    assert reason in lead(found, service)


async def test_two_causes_are_both_verified(investigate):
    assert set(verified(await investigate("two-causes"))) == {("db", "latency"), ("search", "latency")}


async def test_a_callee_that_is_a_little_slower_does_not_explain_failures(investigate):
    assert ("cart", "errors") in verified(await investigate("slower-and-failing"))


async def test_without_a_graph_the_only_service_that_changed_is_named_with_a_note(investigate):
    found = await investigate("no-graph-alone")
    assert verified(found) == [("web", "latency")]
    assert any("No call graph shows what web calls" in note for note in found.notes)


async def test_an_alert_that_names_no_service_is_walked_from_the_top(investigate):
    assert verified(await investigate("slow", service=None)) == [("db", "latency")]


@pytest.mark.parametrize("convention", CONVENTIONS)
async def test_each_convention_is_found_and_read_in_milliseconds(investigate, convention):
    own = {"requests": "rpc_total", "service": "app", "failed": ['code="500"']}
    settings = {"conventions": [own | {"durations": {"rpc_seconds": 1000}}]}
    found = await investigate(f"as-{convention}", settings=settings)
    names = {(name.removeprefix("shop/"), query) for name, query in verified(found)}
    assert names == {("cart", "errors"), ("search", "latency")}
    assert any(" ms to 220 ms" in h.cause for h in found.hypotheses)


@pytest.mark.parametrize("name", VARIANTS)
async def test_names_a_noisy_stranger_and_steady_errors_leave_the_answer(investigate, name):
    world, culprit = VARIANTS[name]
    found = await investigate(name, service=world.names.get("web", "web"))
    assert [one for one, _ in verified(found)] == ([world.names.get(culprit, culprit)] if culprit else [])


@pytest.mark.parametrize(("cluster", "key"), [("namespaces", "namespace"), ("environments", "environment")])
async def test_an_incident_is_read_where_its_alert_came_from(investigate, cluster, key):
    place = {"namespace": "shop"}  # which no series has, since they were scraped from a collector
    assert verified(await investigate(cluster, **place | {key: "live"})) == []
    assert verified(await investigate(cluster, **place | {key: "trial"})) == [("db", "latency")]


async def test_a_cluster_that_has_no_series_borrows_no_others(investigate):
    found = await investigate("elsewhere")
    assert (found.hypotheses, found.recheck_at) == ([], None)
    assert "has request metrics, but none of the alert's cluster elsewhere" in found.notes[0]


async def test_the_timeline_counts_a_new_series_from_its_first_failure(ask, prometheus):
    rows = (await ask(prometheus, "young", "metric-timeline", {"seconds": "10"})).records()
    failing = [row for row in rows if row["Service"] == "shop/cart" and row["Failed"]]
    assert datetime.fromisoformat(failing[0]["Period"]) == END - timedelta(seconds=30)
    assert [round(row["Failed"] / row["Requests"], 1) for row in failing] == [0.3] * 3


async def test_a_restart_and_a_gap_lose_no_requests(ask, prometheus):
    rows = (await ask(prometheus, "restart", "metric-timeline", {"service": "db"})).records()
    assert sum(row["Requests"] for row in rows) == pytest.approx(70 * 600, rel=0.02)
    assert all(row["Requests"] > 500 for row in rows)


async def test_the_percentile_needs_buckets(ask, prometheus):
    [row] = (await ask(prometheus, "slow", "metric-p95", {"service": "db"})).records()
    assert row["Before"] <= 25 < 100 < row["Now"] <= 250
    assert (await ask(prometheus, "sparse", "metric-p95")).rows == []
