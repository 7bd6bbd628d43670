import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.incident.investigation import Catalog
from tests.kubernetes.faults import FAULTS, LOOK_ALIKES, REFUSED
from tests.support.cluster import App, Cluster, ago

NAMES = ("web", "cart", "search", "store", "left", "right")


def broken(name):
    FAULTS[name][0](cluster := Cluster())
    return cluster


def answer(found):
    """The first hypothesis, and every verified one."""
    first = found.hypotheses[0]
    return first.service, first.query, [h.service for h in found.hypotheses if h.verdict == "verified"]


def expected(name, renamed=str):
    _, query, root, _, verified = FAULTS[name]
    return renamed(root), query, [renamed(root)] if verified else []


def test_every_rule_has_a_fault_and_a_look_alike():
    rules = {query.id for query in Catalog() if query.cluster and query.rule}
    assert rules == {one[1] for one in FAULTS.values()} == {one[1] for one in LOOK_ALIKES.values()}


@pytest.mark.parametrize("name", FAULTS)
async def test_a_fault_is_one_cause_in_words_that_point_to_the_fix(name):
    found = await broken(name).investigate()
    assert answer(found) == expected(name)
    assert FAULTS[name][3] in found.hypotheses[0].cause


@pytest.mark.parametrize("name", LOOK_ALIKES)
async def test_a_look_alike_accuses_nobody(name):
    LOOK_ALIKES[name][0](cluster := Cluster())
    found = await cluster.investigate()
    assert found.hypotheses == []
    assert found.summary.startswith("Nothing abnormal")


@pytest.mark.parametrize(
    "name",
    ["node_down", "pods_over_quota", "database_crashes_and_takes_its_clients", "selector", "database_full"],
)
async def test_an_alert_on_a_caller_reaches_the_cause(name):
    assert answer(await broken(name).investigate("web")) == expected(name)


async def test_an_alert_that_names_a_service_reaches_the_workload_behind_it():
    cluster = broken("out_of_memory")
    cluster.add("Service", "basket-public", cluster.cart.service["spec"])
    assert answer(await cluster.investigate("basket-public")) == expected("out_of_memory")


async def test_a_fault_off_the_alerts_path_is_only_a_note():
    found = await broken("out_of_memory").investigate("search")
    assert found.hypotheses == []
    assert any("cart, which search does not call" in note for note in found.notes)


async def test_a_stuck_rollout_whose_old_pods_serve_is_a_lead_for_a_callers_alert():
    [lead] = (await broken("bad_tag").investigate("web")).hypotheses[:1]
    assert (lead.service, lead.lead) == ("cart", True)
    assert "still ready" in lead.reason


async def test_what_has_been_broken_for_hours_is_a_lead_behind_what_broke_now():
    cluster = broken("wrong_password")
    cluster.search.waits("ErrImagePull").pod["status"]["conditions"][0]["lastTransitionTime"] = ago(240)
    found = await cluster.investigate()
    assert answer(found) == expected("wrong_password")
    assert "long before the alert" in found.hypotheses[1].reason


async def test_a_namespace_is_told_from_a_workload_of_its_name():
    cluster = broken("pods_over_quota")
    App(cluster, "shop", "left")
    assert answer(await cluster.investigate())[0] == "namespace/shop"


async def test_a_rollout_is_a_deployment_whose_change_holds_no_secret():
    cluster = Cluster()
    cart = cluster.cart.set_env("API_TOKEN", "1111").set_env("MODE", "opaque-one").set_env("WORKERS", "4")
    cart.new_pod("left", minutes=5).set_env("API_TOKEN", "2222").set_env("MODE", "opaque-two")
    cart.set_env("WORKERS", "8").set_env("DB_URL", "postgres://app:swordfish@store.shop:5432/db")
    cart.container["resources"]["limits"]["memory"] = "64Mi"
    found = await cart.crashes("error: swordfish and 2222 were not accepted").cluster.investigate("cart")
    assert found.deployments[0].what == (
        "memory limit 256Mi → 64Mi; API_TOKEN changed; DB_URL store:5432 → store.shop:5432; "
        "MODE changed; WORKERS 4 → 8"
    )
    assert "were not accepted" in found.hypotheses[0].cause
    assert not re.search(r"\b(hunter22|swordfish|1111|2222|opaque)\b", found.model_dump_json())


ANY_FAULT = st.sampled_from([name for name, (*_, verified) in FAULTS.items() if verified])


@settings(max_examples=25)
@given(
    ANY_FAULT,
    st.lists(st.from_regex(r"[a-z]{2}[0-9][a-z]", fullmatch=True), min_size=6, max_size=6, unique=True),
    st.randoms(),
)
async def test_names_and_order_do_not_matter(name, names, random):
    def renamed(text):
        return re.sub(rf"\b({'|'.join(NAMES)})\b", lambda match: names[NAMES.index(match[0])], text)

    cluster = broken(name)
    cluster.items, cluster.logs = json.loads(renamed(json.dumps([cluster.items, cluster.logs])))
    random.shuffle(cluster.items)
    assert answer(await cluster.investigate()) == expected(name, renamed)


WARNINGS = [
    ("Unhealthy", REFUSED),
    ("FailedScheduling", "0/2 nodes are available: 2 Insufficient memory."),
    ("FailedMount", "failed to sync configmap cache"),
    ("FailedCreate", 'is forbidden: serviceaccount "x" not found'),
    ("Killing", "Container main failed liveness probe, will be restarted"),
    ("Failed", "Failed to pull image: not found"),
]


@settings(max_examples=25)
@given(ANY_FAULT, st.lists(st.sampled_from(WARNINGS), min_size=1, max_size=6))
async def test_stale_events_and_start_up_warnings_do_not_matter(name, warnings):
    cluster = broken(name)
    for one in [one for one in cluster.items if one["kind"] in ("Pod", "ReplicaSet")]:
        ready = one["status"].get("conditions") == [{"type": "Ready", "status": "True"}]
        for reason, message in warnings:
            cluster.event(one, reason, message, 599 if ready else 900)
            cluster.event({"kind": "Pod", "metadata": {"name": "cart-gone"}}, reason, message)
    assert answer(await cluster.investigate()) == expected(name)


@settings(max_examples=25)
@given(ANY_FAULT.filter(lambda name: FAULTS[name][2] not in ("agent", "report")), st.integers(0, 2))
async def test_an_unrelated_noisy_workload_does_not_matter(name, noise):
    cluster = broken(name)
    cluster.node("apart")
    noisy = App(cluster, "scratch", "apart", served=False)
    [
        lambda: noisy.crashes("panic: nil map"),
        lambda: noisy.logs("ERROR dial tcp example.com:443: i/o timeout\n" * 50),
        lambda: noisy.waits("ErrImagePull"),
    ][noise]()
    assert answer(await cluster.investigate()) == expected(name)
