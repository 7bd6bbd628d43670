"""Runbooks against a real kube-apiserver, with no more rights than docs/runbooks.md gives."""

import json
from dataclasses import replace

import pytest

from bot.demo.local import local_edges, local_settings
from bot.doctor import examine
from bot.settings import merged
from clients.failures import CallFailed
from pipelines.actions.owner import Stale
from pipelines.mitigation.drivers import open_driver
from pipelines.mitigation.drivers.base import Attempt, Impossible, Subject
from pipelines.mitigation.settings import Runbook
from tests.support.kubernetes import api_server, deployment, documented_role
from tests.support.mitigation import ANYWHERE
from tests.support.running import text_of

SUBJECT = Subject("book", "INC-1", "checkout", "")
FIRST, AGAIN = Attempt("key", unconfirmed=False), Attempt("key", unconfirmed=True)
REPLICAS = {"replicas": {"type": "integer", "minimum": 1, "maximum": 3}}
REVISION = "deployment.kubernetes.io/revision"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        server.kubectl("create", "namespace", "pawl")
        server.kubectl("create", "namespace", "shop")
        server.kubectl("apply", "-f-", given=documented_role())
        server.kubectl("apply", "-f-", given=documented_role("runbooks.md"))
        server.actor = server.kubeconfig({"token": server.token("pawl", "pawl-actor")})
        yield server


class Checkout:
    def __init__(self, server):
        self.kubectl = lambda *words: server.kubectl("-n", "shop", *words)
        self._server = server

    def read(self):
        """Once the controller has seen the last change."""

        def seen(items):
            return items[0]["status"].get("observedGeneration") == items[0]["metadata"]["generation"]

        return self._server.wait_for("deployments", "-n", "shop", "-l", "app=checkout", until=seen)[0]

    def ship(self, version, **env):
        wanted = merged(
            deployment("checkout", "shop", version), {"metadata": {"labels": {"app": "checkout"}}}
        )
        wanted["spec"]["template"]["spec"]["containers"][0]["env"] = [
            {"name": name, "value": value} for name, value in env.items()
        ]
        self._server.apply(wanted)
        return self.read()["spec"]["template"]

    def runbook(self, do, **changes):
        action = {"do": do, "kubeconfig": self._server.actor, "namespaces": ["shop"]}
        return merged(
            ANYWHERE | {"kubernetes": action, "parameters": REPLICAS if do == "scale" else {}}, changes
        )


@pytest.fixture
def checkout(server):
    """At its second revision."""
    app = Checkout(server)
    app.good, app.bad = app.ship("checkout:1"), app.ship("checkout:2", DB_PASSWORD="hunter2hunter2")
    yield app
    app.kubectl("delete", "deployments,replicasets,horizontalpodautoscalers", "--all")


@pytest.fixture
async def driver(checkout):
    opened = []

    def open_one(do, **changes):
        opened.append(open_driver(Runbook.model_validate(checkout.runbook(do, **changes)), None, None))
        return opened[-1]

    yield open_one
    for one in opened:
        await one.close()


async def test_a_roll_back_from_the_card_puts_the_template_back_once_and_can_be_undone(scene, checkout):
    await (await scene.start(runbooks={"back": checkout.runbook("roll-back")})).breaks()
    assert "Deployment shop/checkout\nrevision 2 → 1" in scene.shown
    assert "checkout:2 → checkout:1" in scene.shown
    assert "hunter2" not in scene.shown + json.dumps(await scene.actions())
    card = json.loads(json.dumps(scene.card))
    for _ in range(3):
        await scene.press(card, "mitigate")
    now = checkout.read()
    assert (now["spec"]["template"], now["metadata"]["annotations"][REVISION]) == (checkout.good, "3")
    await scene.click("undo")
    assert checkout.read()["spec"]["template"] == checkout.bad
    assert await scene.states() == ["executed", "executed"]


async def test_a_rollout_since_the_card_was_drawn_is_left_alone(scene, checkout):
    await (await scene.start(runbooks={"back": checkout.runbook("roll-back")})).breaks()
    fixed = checkout.ship("checkout:3")
    await scene.click("mitigate")
    assert checkout.read()["spec"]["template"] == fixed
    assert "has been rolled out again since this was shown" in scene.shown
    assert "revision 3 → 2" in scene.shown


async def test_an_autoscaler_is_warned_of(scene, checkout):
    checkout.kubectl("autoscale", "deployment/checkout", "--max=5")
    await (await scene.start(runbooks={"scale": checkout.runbook("scale")})).breaks()
    shown = text_of(await scene.run("scale replicas=3"))
    assert "replicas 1 → 3\nWarning: The autoscaler checkout will undo this." in shown


@pytest.mark.parametrize("do", ["roll-back", "restart", "scale"])
async def test_an_attempt_whose_reply_was_lost_is_not_made_again(driver, checkout, do):
    acting, before = driver(do), checkout.read()
    plan = await acting.plan(SUBJECT)
    assert checkout.read()["spec"] == before["spec"]
    await acting.apply(SUBJECT, plan, FIRST)
    once = checkout.read()
    await acting.apply(SUBJECT, plan, AGAIN)
    assert before["spec"] != once["spec"]
    assert checkout.read()["metadata"]["generation"] == once["metadata"]["generation"]


@pytest.mark.parametrize("do", ["roll-back", "restart", "scale"])
@pytest.mark.parametrize("change", ["rollout", "there and back", "made anew"])
async def test_a_changed_target_is_never_written(driver, checkout, do, change):
    acting = driver(do)
    plan = await acting.plan(SUBJECT)
    if change == "made anew":
        checkout.kubectl("delete", "deployment/checkout")
    checkout.ship("checkout:3")
    if change != "rollout":
        checkout.ship("checkout:2", DB_PASSWORD="hunter2hunter2")
    before = checkout.read()["spec"]
    for attempt in (FIRST, AGAIN):
        with pytest.raises(Stale):
            await acting.apply(SUBJECT, plan, attempt)
    assert checkout.read()["spec"] == before


async def test_a_roll_back_looks_past_restarts_and_outlives_scaling(driver, checkout):
    checkout.kubectl("rollout", "restart", "deployment/checkout")
    checkout.read()
    plan = await (acting := driver("roll-back")).plan(SUBJECT)
    assert plan.changes[0] == "revision 3 → 1"
    checkout.kubectl("scale", "deployment/checkout", "--replicas=2")
    await acting.apply(SUBJECT, plan, FIRST)
    spec = checkout.read()["spec"]
    assert (spec["template"], spec["replicas"]) == (checkout.good, 2)


async def test_what_someone_has_rolled_back_is_not_offered_as_the_way_back(driver, checkout):
    checkout.kubectl("rollout", "undo", "deployment/checkout")
    checkout.read()
    with pytest.raises(Impossible, match="no older revision"):
        await driver("roll-back").plan(SUBJECT)
    pinned = await driver("roll-back").plan(replace(SUBJECT, parameters={"revision": 2}))
    assert "was rolled back before" in pinned.warnings[0]
    checkout.ship("checkout:3")
    assert "checkout:3 → checkout:1" in (await driver("roll-back").plan(SUBJECT)).changes[1]


async def test_a_revision_can_be_pinned(driver, checkout):
    checkout.ship("checkout:3")
    acting = driver("roll-back")
    plan = await acting.plan(replace(SUBJECT, parameters={"revision": 1}))
    with pytest.raises(Impossible, match="only to revision 2, 1"):
        await acting.plan(replace(SUBJECT, parameters={"revision": 9}))
    await acting.apply(SUBJECT, plan, FIRST)
    assert checkout.read()["spec"]["template"] == checkout.good


async def test_scaling_doubles_within_its_limits_and_is_undone(driver, checkout):
    checkout.kubectl("scale", "deployment/checkout", "--replicas=2")
    checkout.read()
    plan = await (acting := driver("scale")).plan(SUBJECT)
    await acting.apply(SUBJECT, plan, FIRST)
    assert checkout.read()["spec"]["replicas"] == 3
    with pytest.raises(Impossible, match="3 replicas already"):
        await acting.plan(SUBJECT)
    await acting.apply(SUBJECT, plan.undo, Attempt("undo", unconfirmed=False))
    assert checkout.read()["spec"]["replicas"] == 2


@pytest.mark.parametrize(
    ("mark", "tool"),
    [
        ("annotate argocd.argoproj.io/tracking-id=shop:apps/Deployment:shop/checkout", "Argo CD"),
        ("label kustomize.toolkit.fluxcd.io/name=shop", "Flux"),
        ("label helm.toolkit.fluxcd.io/name=shop", "Flux"),
    ],
)
async def test_gitops_is_warned_of(driver, checkout, mark, tool):
    acting, (verb, pair) = driver("roll-back"), mark.split()
    assert (await acting.plan(SUBJECT)).warnings == []
    checkout.kubectl(verb, "deployment/checkout", pair)
    [warning] = (await acting.plan(SUBJECT)).warnings
    assert warning.startswith(f"{tool} manages")


async def test_what_cannot_be_done_is_not_planned(driver, checkout):
    checkout.kubectl("rollout", "pause", "deployment/checkout")
    for service, why in {"checkout": "paused", "pricing": "no Deployment", "../x": "resource's name"}.items():
        with pytest.raises(Impossible, match=why):
            await driver("roll-back").plan(replace(SUBJECT, service=service))


async def test_the_role_that_reads_cannot_act(driver, checkout, server):
    reader = server.kubeconfig({"token": server.token("pawl", "pawl")})
    acting = driver("roll-back", kubernetes={"kubeconfig": reader})
    plan = await driver("roll-back").plan(SUBJECT)
    with pytest.raises(CallFailed, match="403") as refused:
        await acting.apply(SUBJECT, plan, FIRST)
    assert not refused.value.failure.may_have_acted
    assert checkout.read()["spec"]["template"] == checkout.bad


async def test_the_doctor_reads_the_target_and_changes_nothing(checkout, teams, clock, tmp_path):
    runbooks = {"back": checkout.runbook("roll-back"), "typo": checkout.runbook("restart", answers=["cpuu"])}
    settings = local_settings(teams, {"store": {"path": tmp_path / "pawl.db"}, "runbooks": runbooks})
    found = {one.check: one for one in await examine(settings, local_edges(teams, clock))}
    assert "It can read Deployment shop/checkout" in found["runbooks.back"].detail
    assert (found["runbooks.typo"].status, checkout.read()["spec"]["template"]) == ("fail", checkout.bad)
