"""What Pawl says after an action, and where that shows."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.episodes import EDITS, SLOW_CHECKOUT
from bot.demo.shop import Fault, FaultKind, write_repository
from bot.demo.shop.history import write_deployments
from bot.demo.shop.topology import SERVICES
from clients.prompts import Prompts
from clients.telemetry import Table
from pipelines.incident.investigation import InvestigationSettings, Investigator, MemoryJournal
from pipelines.incident.investigation.sources import Sources
from pipelines.mitigation.recovery import Times, from_cluster, from_timeline
from tests.support.cluster import NOW, Cluster, alert
from tests.support.mitigation import flag
from tests.support.running import buttons_of


async def test_a_recovery_is_told_with_figures_counted_and_remembered(scene, receiver):
    await (await scene.start(runbooks={"flag": flag(receiver)})).breaks()
    await scene.click("mitigate")
    assert "Checking whether it helped" in scene.shown
    action = await scene.judged(mended=True)
    assert action["recovery"] == "recovered"
    assert all(words in action["figures"] for words in ("ms now", "ms in the incident", "ms before"))
    assert action["figures"] in scene.shown
    assert action["figures"] in scene.thread
    incident = await scene.pawl.get(f"/v1/incidents/{scene.id}")
    assert (incident["labels"], incident["resolved_at"]) == ([], None)
    assert [mark["label"] for mark in incident["recovery_chart"]["marks"]][-1] == "Switch off per-line"
    assert "1 recovered, 0 not recovered, 0 unknown" in await scene.say("/stats")
    await scene.ends()
    assert "Switch off per-line (Commander)" in await scene.say(f"/review {scene.id}")
    await scene.breaks()
    assert "Switch off per-line worked 1 time of 1 on similar incidents" in scene.shown
    assert "Switch off per-line: recovered" in scene.shown


async def test_an_action_that_did_not_help_tells_the_thread_and_offers_the_next(scene, receiver):
    await scene.start(runbooks={"flag": flag(receiver), "other": flag(receiver, title="Drain it")})
    await scene.breaks()
    await scene.click("mitigate")
    assert (await scene.judged(mended=False))["recovery"] == "not-recovered"
    assert "It has not helped. Still to try: Drain it." in scene.thread
    assert "<at>Commander</at>" in scene.thread
    assert "Confirm: Drain it" in scene.shown
    assert "Confirm: Switch off" not in scene.shown


async def test_no_traffic_is_not_recovery_and_late_data_is_waited_for(scene):
    await (await scene.start()).breaks()
    await scene.say(f"/did {scene.id} took it out of the load balancer", "member")
    await scene.pawl.skip(minutes=10)
    assert (await scene.actions())[0]["recovery"] is None
    await scene.pawl.skip(minutes=10)
    [action] = await scene.actions()
    assert action["recovery"] == "unknown"
    assert "are usual" in action["figures"]


async def test_what_was_done_by_hand_is_judged_when_its_data_has_come(scene, clock):
    await (await scene.start()).breaks(Fault(FaultKind.EXCEPTION))
    assert "Recorded on" in await scene.say(f"/did {scene.id} **failed over** the database", "member")
    done = clock()
    await scene.pawl.skip(minutes=8)
    assert (await scene.actions())[0]["recovery"] is None
    scene.traffic(mended=done, minutes=0)
    await scene.pawl.skip(minutes=1)
    [action] = await scene.actions()
    assert (action["name"], action["state"], action["recovery"]) == ("by-hand", "executed", "recovered")
    assert action["figures"].startswith("storefront, failed requests:")
    assert "Did by hand: **failed over** the database" in await scene.say(f"/timeline {scene.id}")


async def test_with_no_telemetry_recovery_is_unknown(pawl):
    incident = await pawl.alert()
    await pawl.say("member", f"/did {incident} restarted it")
    await pawl.skip(minutes=5)
    assert "Recovery unknown: no source has the service's requests" in pawl.shown(incident)


async def test_a_question_that_starts_with_did_records_nothing(scene):
    await (await scene.start()).breaks()
    for text in ("did anything deploy", "did the rollback work", "/did it work?"):
        assert "/did" not in await scene.pawl.say("member", text, scene.card["id"])
    assert await scene.actions() == []


async def test_a_revert_is_judged_once_it_is_deployed(scene, clock, tmp_path):
    folder, file = tmp_path / "shop", tmp_path / "deployments.json"
    shas, releases = write_repository(folder, EDITS, clock()), SLOW_CHECKOUT.releases(clock())
    write_deployments(file, releases, shas)
    services = {name: {"path": service.folder} for name, service in SERVICES.items()}
    shop = {
        "host": "local",
        "services": services,
        "allow_revert": True,
        "folder": folder,
        "deployments": file,
    }
    await scene.start(repositories={"shop": shop}, investigation={"namespaces": ["Shop"]})
    await scene.breaks(releases=releases)
    await scene.click("revert")
    await scene.pawl.skip(minutes=2)
    assert await scene.actions() == []
    [revert] = (await scene.pawl.get(f"/v1/incidents/{scene.id}"))["reverts"]
    sha = (folder / ".git/refs/heads" / revert).read_text().strip()
    shipped = {"service": "checkout", "id": "again", "sha": sha, "at": clock().isoformat()}
    file.write_text(json.dumps([*json.loads(file.read_text()), shipped]))
    scene.traffic(mended=True)
    await scene.pawl.skip(minutes=5)
    [action] = await scene.actions()
    assert (action["name"], action["recovery"]) == ("revert", "recovered")
    assert buttons_of(scene.card, "undo") == []


async def test_a_fault_that_only_a_cluster_shows_is_over_when_its_pods_are_ready():
    async def verdict(change):
        cluster = Cluster()
        change(cluster.cart)
        sources = Sources({"cluster": cluster.source()})
        investigator = Investigator(InvestigationSettings(), sources, None, Prompts(), lambda: NOW)
        return await from_cluster(await investigator.inquiry(alert("cart"), MemoryJournal()), ["cart"])

    well, short = (
        await verdict(lambda app: None),
        await verdict(lambda app: app.object["spec"].update(replicas=3)),
    )
    assert (well.recovery, well.figures[:24]) == ("recovered", "1 of 1 pod of cart ready")
    assert short.recovery != "recovered"


ONSET = datetime(2026, 3, 1, 12, tzinfo=UTC)
MINUTE, PERIOD = timedelta(minutes=1), timedelta(seconds=10)
ACTED = ONSET + 10 * MINUTE
TIMES = Times(ONSET, ONSET, ACTED, ACTED + MINUTE, ACTED + 4 * MINUTE, 3 * MINUTE)
HEALTHY, SLOW, FAILING = (100, 0.005), (300, 0.005), (100, 0.3)


def timeline(dice, during, after, rate=10, rate_after=None, mends_at=ACTED):
    """Periods of `rate` requests, whose times vary as much as their mean."""
    rows = []
    for number in range(-360, 84):
        at = ONSET + number * PERIOD
        ms, failing = HEALTHY if at < ONSET else during if at < mends_at else after
        count = rate if at < ACTED or rate_after is None else rate_after
        failed = sum(dice.random() < failing for _ in range(count))
        rows.append([at.isoformat(), count, failed, sum(dice.expovariate(1 / ms) for _ in range(count))])
    return Table(columns=["Period", "Requests", "Failed", "TotalMs"], rows=rows)


@pytest.mark.parametrize("rate", [1, 3, 20])
@pytest.mark.parametrize("symptom", [SLOW, FAILING])
def test_noise_almost_never_gives_the_opposite_verdict(symptom, rate):
    dice = Random(1)
    mended, broken = (
        [from_timeline(timeline(dice, symptom, after, rate), PERIOD, TIMES).recovery for _ in range(50)]
        for after in (HEALTHY, symptom)
    )
    assert mended.count("not-recovered") + broken.count("recovered") <= (rate == 1)
    assert rate < 3 or min(mended.count("recovered"), broken.count("not-recovered")) >= 47


@given(st.randoms(use_true_random=True), st.sampled_from([SLOW, FAILING]), st.integers(0, 1))
def test_a_service_that_has_lost_its_traffic_has_never_recovered(dice, symptom, left):
    table = timeline(dice, symptom, HEALTHY, rate=6, rate_after=left)
    assert from_timeline(table, PERIOD, TIMES).recovery != "recovered"


@pytest.mark.parametrize(
    ("during", "after", "more", "recovery"),
    [
        (SLOW, (5, 1), {}, "not-recovered"),  # it fails fast now
        (FAILING, SLOW, {}, "not-recovered"),
        ((1000, 0), (400, 0), {}, "not-recovered"),  # better, and not back
        (HEALTHY, HEALTHY, {}, "unknown"),  # its requests never showed the fault
        (SLOW, HEALTHY, {"mends_at": ACTED - 4 * MINUTE}, "unknown"),  # it mended by itself
    ],
)
def test_an_action_gets_no_credit_that_it_has_not_earned(during, after, more, recovery):
    assert from_timeline(timeline(Random(1), during, after, **more), PERIOD, TIMES).recovery == recovery


def test_a_side_effect_too_slight_to_measure_does_not_hold_up_the_verdict():
    table = timeline(Random(1), (300, 0.06), HEALTHY, rate=4)
    verdict = from_timeline(table, PERIOD, TIMES)
    assert (verdict.recovery, verdict.symptom) == ("recovered", "response-time")
    assert verdict.figures.count("in the incident") == 2


def test_partial_data_gives_no_verdict():
    table = timeline(Random(1), SLOW, HEALTHY)
    assert from_timeline(table, PERIOD, TIMES).recovery == "recovered"
    verdict = from_timeline(table.model_copy(update={"partial": "a shard is down"}), PERIOD, TIMES)
    assert (verdict.recovery, verdict.final) == ("unknown", False)
