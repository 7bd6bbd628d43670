"""The client against a real kube-apiserver, with the role that docs/kubernetes.md gives."""

import base64
import json
from types import SimpleNamespace

import pytest

from bot.demo.local import local_edges, local_settings
from bot.doctor import examine
from clients.kubernetes import Connection, KubernetesError, KubernetesSettings, live, take_snapshot
from clients.kubernetes.connection import AKS_SCOPE
from clients.kubernetes.snapshot import KINDS
from domain.clock import system_clock
from pipelines.incident.cluster import open_cluster, saved_cluster
from tests.support.cluster import alert, investigate
from tests.support.kubernetes import api_server, deployment, documented_role

PULL_FAILS = {"waiting": {"reason": "ErrImagePull", "message": "manifest unknown"}}


def status(image, state):
    ready = "running" in state
    container = {
        "name": "main",
        "image": image,
        "imageID": "",
        "ready": ready,
        "restartCount": 0,
        "state": state,
    }
    return {
        "phase": "Running" if ready else "Pending",
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [container],
    }


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """In `shop`, cart's second revision cannot get its image."""
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        names = ("pawl", "shop", "tight")
        server.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": one}} for one in names))
        server.kubectl("apply", "-f-", given=documented_role())
        server.reader = server.token("pawl", "pawl")
        running = {"running": {"startedAt": system_clock().isoformat()}}
        for count, (image, state) in enumerate([("cart:1", running), ("cart:2", PULL_FAILS)], 1):
            server.apply(deployment("cart", "shop", image))
            pods = server.wait_for("pods", "-n", "shop", until=lambda pods, count=count: len(pods) == count)
            [pod] = [one for one in pods if one["spec"]["containers"][0]["image"] == image]
            server.set_status(pod, status(image, state))
        yield server


def as_reader(server, **more):
    return KubernetesSettings(kubeconfig=server.kubeconfig({"token": server.reader}), **more)


async def investigated(settings, namespace="shop"):
    source = open_cluster(settings)
    try:
        return await investigate(source, alert(namespace=namespace, at=system_clock()))
    finally:
        await source.close()


async def snapshot_of(settings, namespaces=("shop",), identity=None):
    connection = Connection(settings, identity)
    try:
        return await take_snapshot(connection, settings, namespaces)
    finally:
        await connection.close()


async def test_the_documented_role_is_enough_to_blame_a_real_rollout(server):
    found = await investigated(as_reader(server))
    assert (found.hypotheses[0].service, found.hypotheses[0].verdict) == ("cart", "verified")
    assert "newest rollout, revision 2 (image cart:1 → cart:2)" in found.hypotheses[0].cause
    assert not [note for note in found.notes if "quer" in note]


async def test_a_real_quota_is_the_namespaces_fault(server):
    server.kubectl("create", "quota", "none", "--hard=pods=0", "-n", "tight")
    server.wait_for("quota", "-n", "tight", until=lambda found: found[0]["status"].get("used"))
    server.apply(deployment("worker", "tight", "worker:1"))
    server.wait_for("deploy", "-n", "tight", until=lambda found: "exceeded quota" in json.dumps(found))
    [first] = (await investigated(as_reader(server), "tight")).hypotheses
    assert (first.service, first.query, first.verdict) == ("tight", "k8s-quotas", "verified")


async def test_the_role_reads_no_secret_and_changes_nothing_but_another_credential_can(server):
    reader, writer = Connection(as_reader(server)), Connection(KubernetesSettings(kubeconfig=server.admin))
    path = "/apis/apps/v1/namespaces/shop/deployments/cart"
    patch = {
        "body": {"metadata": {"labels": {"seen": "yes"}}},
        "content_type": "application/merge-patch+json",
    }
    for method, where, more in [("GET", "/api/v1/namespaces/shop/secrets", {}), ("PATCH", path, patch)]:
        with pytest.raises(KubernetesError) as refused:
            await reader.request(method, where, **more)
        assert (refused.value.failure.cause, refused.value.failure.may_have_acted) == ("forbidden", False)
    assert json.loads(await writer.request("PATCH", path, **patch))["metadata"]["labels"] == {"seen": "yes"}
    await reader.close()
    await writer.close()


@pytest.mark.parametrize("way", ["token file", "certificate", "in cluster", "entra"])
async def test_each_way_of_signing_in(server, way, monkeypatch):
    def data(content):
        return base64.b64encode(content).decode()

    async def get_token(scope):
        return SimpleNamespace(token=server.reader if scope == AKS_SCOPE else "")

    (token_file := server.folder / "token").write_text(server.reader + "\r\n")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server.url.rpartition(":")[2])
    pair = {
        "client-certificate-data": data(server.admin_certificate),
        "client-key-data": data(server.admin_key),
    }
    authority = {"certificate-authority-data": data(server.ca_file.read_bytes())}
    given = {
        "token file": {"kubeconfig": server.kubeconfig({"tokenFile": "token"}), "context": "test"},
        "certificate": {"kubeconfig": server.kubeconfig(pair, authority)},
        "in cluster": {"in_cluster": True, "token_file": token_file, "ca_file": server.ca_file},
        "entra": {"kubeconfig": server.kubeconfig({"exec": {"command": "kubelogin"}}), "entra": True},
    }[way]
    snapshot = await snapshot_of(
        KubernetesSettings(**given), identity=lambda _: SimpleNamespace(get_token=get_token)
    )
    assert (snapshot.objects.keys(), snapshot.unread, len(snapshot.of("Pod"))) == (KINDS.keys(), {}, 2)


async def test_a_wrong_token_or_an_unknown_authority_is_said_plainly(server):
    with pytest.raises(KubernetesError, match="did not accept the credential"):
        await snapshot_of(KubernetesSettings(kubeconfig=server.kubeconfig({"token": "wrong"})))
    with pytest.raises(KubernetesError, match="certificate is not trusted"):
        await snapshot_of(KubernetesSettings(url=server.url))


async def test_lists_are_paged_and_bounded(server, monkeypatch):
    monkeypatch.setattr(live, "PAGE", 1)
    assert len((await snapshot_of(as_reader(server))).of("Pod")) == 2
    cut = await snapshot_of(as_reader(server, max_objects=1))
    assert (len(cut.of("Pod")), cut.knows("Pod"), cut.knows("Deployment")) == (1, False, True)


async def test_a_role_for_one_namespace_still_finds_the_cause_and_notes_what_it_lacks(server):
    server.kubectl(
        "create",
        "rolebinding",
        "own",
        "-n",
        "shop",
        "--clusterrole=pawl-read",
        "--serviceaccount=shop:default",
    )
    config = server.kubeconfig({"token": server.token("shop", "default")}, namespace="shop")
    found = await investigated(KubernetesSettings(kubeconfig=config), namespace=None)
    assert (found.hypotheses[0].service, found.hypotheses[0].verdict) == ("cart", "verified")
    assert any(
        "Node, PersistentVolume and StorageClass" in note and "forbids" in note for note in found.notes
    )


async def test_what_kubectl_saves_gives_the_same_answer(server, tmp_path):
    (tmp_path / "cluster.json").write_text(server.kubectl("get", "all,events", "-n", "shop", "-o", "json"))
    found = await investigate(await saved_cluster(tmp_path), alert(at=system_clock()))
    assert found.hypotheses[0].cause == (await investigated(as_reader(server))).hypotheses[0].cause


@pytest.mark.parametrize(
    ("account", "status", "words"), [("pawl", "ok", "queries run"), ("default", "fail", "forbidden")]
)
async def test_doctor_checks_the_role(server, teams, clock, tmp_path, account, status, words):
    cluster = {"kubeconfig": server.kubeconfig({"token": server.token("pawl", account)})}
    settings = local_settings(teams, {"store": {"path": tmp_path / "pawl.db"}}, {"kubernetes": cluster})
    findings = await examine(settings, local_edges(teams, clock, teams.routes()), seconds=60)
    [finding] = [one for one in findings if one.check == "kubernetes"]
    assert (finding.status, words in finding.detail) == (status, True)
