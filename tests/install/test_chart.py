"""The Helm chart, rendered and installed in a real API server. There is no kubelet, so no pod runs."""

import base64
import json
import os
import re
import subprocess
import tomllib
from pathlib import PurePosixPath
from uuid import uuid4

import pytest
import yaml

from bot.settings import load_settings, merged
from bot.worker import WorkerSettings
from clients.failures import CallFailed
from clients.kubernetes import Connection, KubernetesSettings, take_snapshot
from clients.kubernetes.snapshot import KINDS
from pipelines.mitigation.drivers import open_driver
from pipelines.mitigation.drivers.base import Attempt, Subject
from pipelines.mitigation.settings import Runbook
from tests.support.kubernetes import api_server, deployment, documented_role
from tests.support.mitigation import ANYWHERE
from tests.support.tools import ROOT, program

CHART = ROOT / "deploy" / "helm" / "pawl"
DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()
PAGE = (ROOT / "docs" / "aks.md").read_text()
BOT, TENANT = str(uuid4()), str(uuid4())
ROLES = f'# "é" 🙂 <&> \\ {{{{ x }}}}\r\n[roles]\ncommander = ["{uuid4()}"]\n'
SETTINGS = ROLES + re.search(r"```toml\n(.*?)```", PAGE, re.S)[1]
LEAST = {"image": "pawl:1", "tenantId": TENANT, "botClientId": BOT, "settings": SETTINGS}
MOST = yaml.safe_load(documented_role("aks.md")) | LEAST


def helm(folder, values, *arguments, kubeconfig=os.devnull):
    own = {f"HELM_{name}_HOME": str(folder) for name in ("CACHE", "CONFIG", "DATA")}
    return subprocess.run(
        [program("helm"), *arguments, CHART, "--values=-", "--kubeconfig", kubeconfig],
        input=json.dumps(values, ensure_ascii=False),
        env=own | {"KUBECACHEDIR": str(folder)},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


@pytest.fixture
def render(tmp_path):
    def objects(values):
        done = helm(tmp_path, values, "template", "pawl")
        assert done.returncode == 0, done.stderr
        return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout) if one}

    return objects


def pod_of(objects):
    template = objects["Deployment", "pawl"]["spec"]["template"]
    return template, template["spec"]["containers"][0]


def install(server, namespace, values):
    server.kubectl("create", "namespace", namespace)
    server.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    done = helm(server.folder, values, "install", "pawl", "-n", namespace, kubeconfig=server.admin)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`pawl` has the page's values. `small` has SQLite, and reads only `shop`."""
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        server.kubectl("create", "namespace", "shop")
        install(server, "pawl", MOST)
        install(server, "small", LEAST | {"read": {"namespaces": ["shop"]}})
        for version in (1, 2):
            server.apply(*(deployment(name, "shop", f"{name}:{version}") for name in ("checkout", "ledger")))
            server.wait_for("replicasets", "-n", "shop", until=lambda found, n=version: len(found) == 2 * n)
        yield server


def may(server, token, *what):
    config = server.kubeconfig({"token": token})
    said = server.kubectl("--kubeconfig", config, "auth", "can-i", *what, check=False)
    return {"yes": True, "no": False}[said.strip()]


@pytest.fixture(scope="module")
def actor(server):
    """The token that the pod would find mounted."""
    only = "--field-selector=metadata.name=pawl-actor"
    [secret] = server.wait_for(
        "secrets", "-n", "pawl", only, until=lambda found: found and found[0].get("data")
    )
    return base64.b64decode(secret["data"]["token"]).decode()


@pytest.mark.parametrize("values", [LEAST, MOST], ids=["least", "most"])
def test_the_chart_passes_lint(tmp_path, values):
    done = helm(tmp_path, values, "lint", "--strict")
    assert done.returncode == 0, done.stdout


def test_the_chart_is_of_this_release():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image": ""}, "name the image"),
        ({"settings": ""}, "--set-file settings=pawl.toml"),
        ({"settings": "pawl.toml"}, "settings"),
        ({"ingress": {"host": "https://pawl.example.com", "tlsSecret": "tls"}}, "host"),
        ({"tenantId": ""}, "tenantId is needed"),
        ({"botClientId": ""}, "botClientId is needed"),
        ({"botClientId": "pawl-bot"}, "botClientId"),
        ({"storageAcount": "state"}, "storageAcount"),
        ({"ingress": {"host": "pawl.example.com"}}, "ingress.tlsSecret"),
        ({"act": {"shop": []}}, "act.shop: list its Deployments"),
        ({"act": {"shop": "checkout"}}, "shop"),
        ({"read": {"namespaces": [""]}}, "namespaces"),
    ],
)
def test_a_missing_or_wrong_value_is_named(tmp_path, change, words):
    done = helm(tmp_path, LEAST | change, "template", "pawl")
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("values", [LEAST, MOST], ids=["sqlite", "azure"])
def test_the_variables_and_the_config_map_load_as_settings(render, values, tmp_path, monkeypatch):
    objects = render(values)
    template, container = pod_of(objects)
    variables = dict(re.findall(r"(\w+)=(/\S+|0\S+)", DOCKERFILE))
    variables |= {one["name"]: one["value"] for one in container["env"]}
    for name in filter(lambda name: name.startswith("PAWL_"), variables):
        monkeypatch.setenv(name, variables[name])
    mounts = {PurePosixPath(one["mountPath"]): one for one in container["volumeMounts"]}
    config = PurePosixPath(variables["PAWL_CONFIG"])
    written = objects["ConfigMap", "pawl"]["data"][config.name]
    assert (mounts[config.parent]["name"], written) == ("settings", SETTINGS)
    (tmp_path / "pawl.toml").write_bytes(written.encode())

    settings = load_settings(tmp_path / "pawl.toml")
    assert (str(settings.teams.app_id), str(settings.teams.tenant_id)) == (BOT, TENANT)
    assert (settings.server.host, settings.server.port) == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert settings.store.account == values.get("storageAccount")
    needed = [variables["HOME"], *([] if settings.store.is_azure else [settings.store.path.parent])]
    assert not any(mounts[PurePosixPath(one)].get("readOnly") for one in needed)
    if "act" in values:
        assert (
            mounts[PurePosixPath(settings.runbooks["restart"].kubernetes.token_file.parent)]["name"]
            == "actor"
        )
    user = template["spec"]["securityContext"]
    assert f"USER {user['runAsUser']}:{user['fsGroup']}" in DOCKERFILE
    assert template["spec"]["terminationGracePeriodSeconds"] >= WorkerSettings().drain_seconds + 15


def test_the_pod_asks_for_workload_identity(render):
    objects = render(MOST)
    template, _ = pod_of(objects)
    account = objects["ServiceAccount", template["spec"]["serviceAccountName"]]
    assert template["metadata"]["labels"]["azure.workload.identity/use"] == "true"
    assert account["metadata"]["annotations"] == {
        "azure.workload.identity/client-id": BOT,
        "azure.workload.identity/tenant-id": TENANT,
    }


async def test_the_probes_are_routes_of_the_bot(render, pawl):
    _, container = pod_of(render(LEAST))
    for kind in ("startup", "liveness", "readiness"):
        probe = container[f"{kind}Probe"]["httpGet"]
        assert probe["port"] == container["ports"][0]["name"]
        assert (await pawl.request("GET", probe["path"], token=None)).status == 200


def test_changed_settings_make_new_pods_of_the_same_image(render):
    before, same, after = (pod_of(render(MOST | {"settings": text})) for text in (ROLES, ROLES, SETTINGS))
    assert (before == same, before[0] == after[0], before[1] == after[1]) == (True, False, True)


def test_sqlite_never_has_two_pods_and_can_be_stopped(render):
    for asked, given in ((3, 1), (0, 0)):
        spec = render(LEAST | {"replicas": asked})["Deployment", "pawl"]["spec"]
        assert (spec["replicas"], spec["strategy"]) == (given, {"type": "Recreate"})


@pytest.mark.parametrize(("namespace", "count"), [("pawl", 2), ("small", 1)])
def test_the_pods_are_admitted_at_the_restricted_level(server, namespace, count):
    server.wait_for("pods", "-n", namespace, until=lambda pods: len(pods) == count)


def test_a_release_can_move_to_azure_and_its_volume_outlives_it(server):
    install(server, "moving", LEAST)
    for words in (("upgrade", "pawl"), ("upgrade", "pawl", "--set=replicas=0")):
        values = LEAST | {"storageAccount": "state"}
        done = helm(server.folder, values, *words, "-n", "moving", kubeconfig=server.admin)
        assert done.returncode == 0, done.stderr
    [claim] = server.wait_for("pvc", "-n", "moving")
    assert "deletionTimestamp" not in claim["metadata"]


async def test_the_reading_account_reads_all_that_pawl_asks_for_and_no_more(server):
    token = server.token("pawl", "pawl")
    settings = KubernetesSettings(kubeconfig=server.kubeconfig({"token": token}))
    connection = Connection(settings)
    try:
        snapshot = await take_snapshot(connection, settings, ())
    finally:
        await connection.close()
    assert (snapshot.objects.keys(), snapshot.unread) == (KINDS.keys(), {})
    assert may(server, token, "get", "pods", "--subresource=log", "-n", "shop")
    for what in ("get secrets", "list secrets", "list configmaps", "patch deploy/checkout", "delete pods"):
        assert not any(may(server, token, *what.split(), "-n", one) for one in ("shop", "pawl")), what


def test_the_reading_role_is_the_documented_one(render):
    [documented] = [one for one in yaml.safe_load_all(documented_role()) if one["kind"] == "ClusterRole"]
    assert render(LEAST)["ClusterRole", "default.pawl-read"]["rules"] == documented["rules"]


def test_reading_can_be_kept_to_some_namespaces_or_be_off(server, render):
    token = server.token("small", "pawl")
    assert [may(server, token, "list", "pods", "-n", one) for one in ("shop", "pawl")] == [True, False]
    assert not [kind for kind, _ in render(LEAST | {"read": {"enabled": False}}) if "Role" in kind]


@pytest.mark.parametrize("do", ["roll-back", "restart", "scale"])
async def test_the_acting_account_changes_only_the_named_deployments(server, actor, do):
    action = {"do": do, "kubeconfig": server.kubeconfig({"token": actor}), "namespaces": ["shop"]}
    replicas = {"replicas": {"type": "integer", "minimum": 1, "maximum": 3}} if do == "scale" else {}
    book = merged(
        ANYWHERE, {"services": ["checkout", "ledger"], "kubernetes": action, "parameters": replicas}
    )
    driver = open_driver(Runbook.model_validate(book), None, None)

    def spec(name):
        def settled(found):
            return found[0]["status"].get("observedGeneration") == found[0]["metadata"]["generation"]

        only = f"--field-selector=metadata.name={name}"
        return server.wait_for("deployments", "-n", "shop", only, until=settled)[0]["spec"]

    async def act(name):
        subject = Subject("book", "INC-1", name, "")
        await driver.apply(subject, await driver.plan(subject), Attempt(do, unconfirmed=False))

    before = spec("checkout"), spec("ledger")
    try:
        await act("checkout")
        with pytest.raises(CallFailed, match="forbid"):
            await act("ledger")
    finally:
        await driver.close()
    assert (spec("checkout") == before[0], spec("ledger") == before[1]) == (False, True)


def test_the_acting_account_reads_no_secret_and_stays_in_its_namespaces(server, actor):
    for what in ("get secrets -n shop", "delete deploy/checkout -n shop", "patch deploy/checkout -n pawl"):
        assert not may(server, actor, *what.split()), what
