"""What a real API server without a kubelet cannot show: logs, hangs, redirects and outages."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from clients.kubernetes import KubernetesSettings, connection
from clients.kubernetes.snapshot import KINDS
from pipelines.incident.cluster import open_cluster
from tests.support.azurite import free_port
from tests.support.cluster import Cluster, alert, investigate


async def investigated(about=None, **settings):
    source = open_cluster(KubernetesSettings(**settings))
    try:
        return await investigate(source, about or alert())
    finally:
        await source.close()


class StandIn:
    """Serves a shop whose cart crashes. `odd` answers in place of it, by the last part of the path."""

    def __init__(self):
        self.cluster = Cluster().cart.crashes("panic: nil map").cluster
        self.requests, self.odd = [], {}

    async def handle(self, request):
        self.requests.append(request)
        *_, pod, last = request.path.split("/")
        if last in self.odd:
            return await self.odd[last]()
        if last == "log":
            which = ".previous" if request.query.get("previous") else ""
            return web.Response(text=self.cluster.logs.get(f"{pod}/{request.query['container']}{which}", ""))
        items = [one for one in self.cluster.items if KINDS[one["kind"]].endswith(f"/{last}")]
        return web.json_response({"metadata": {}, "items": items})


@pytest.fixture
async def api():
    stand_in, app = StandIn(), web.Application()
    app.router.add_route("*", "/{path:.*}", stand_in.handle)
    async with TestServer(app) as server:
        stand_in.url = str(server.make_url(""))
        yield stand_in


def answering(**response):
    async def answer():
        return web.Response(**response)

    return answer


async def test_one_investigation_lists_each_kind_once_and_reads_failing_logs_first(api):
    found = await investigated(url=api.url, max_logs=1)
    assert "nil map" in found.hypotheses[0].cause
    assert {request.method for request in api.requests} == {"GET"}
    assert len(api.requests) == len(KINDS) + 1
    assert api.requests[-1].query["tailLines"] == "60"


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (lambda: asyncio.sleep(3), "did not answer"),
        (answering(status=429, headers={"Retry-After": "60"}), "answered 429"),
        (answering(status=302, headers={"Location": "/api/v1/elsewhere"}), "answered 302"),
        (answering(text="<html>Sign in</html>"), "not from a Kubernetes API server"),
        (answering(body=b" " * 2**21), "over 1 MB"),
    ],
)
async def test_a_kind_that_cannot_be_read_is_a_note(api, monkeypatch, odd, words):
    monkeypatch.setattr(connection, "MAX_ANSWER_BYTES", 2**20)
    api.odd["events"] = odd
    found = await investigated(url=api.url, timeout_seconds=2)
    assert (found.hypotheses[0].service, found.hypotheses[0].verdict) == ("cart", "verified")
    assert any("Event" in note and words in note for note in found.notes)
    assert not any("elsewhere" in request.path for request in api.requests)


async def test_a_cluster_that_is_down_is_a_note():
    found = await investigated(url=f"https://127.0.0.1:{free_port()}")
    assert (found.stage, found.hypotheses) == ("done", [])
    assert any("the cluster did not answer" in note for note in found.notes)


async def test_an_alerts_namespace_cannot_change_the_path(api):
    found = await investigated(alert(namespace="shop/secrets?"), url=api.url)
    assert api.requests == []
    assert any("not the name of a Kubernetes namespace" in note for note in found.notes)


CONFIG = """
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: a, user: {token: hunter22}}]
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("token: hunter22", "token: hunter22: [", "not valid YAML at line 5"),
        ("token: hunter22", "exec: {command: kubelogin}", "set entra = true"),
        ("token: hunter22", "client-certificate-data: aGk=", "not a PEM pair"),
        ("current-context: a", "", "no current-context"),
        ("cluster: a,", "cluster: b,", "no cluster called b"),
    ],
)
async def test_a_bad_kubeconfig_is_named_with_its_fault(tmp_path, old, new, words):
    (file := tmp_path / "config").write_text(CONFIG.replace(old, new))
    found = await investigated(kubeconfig=file)
    assert any(words in note for note in found.notes)
    assert "hunter22" not in found.model_dump_json()
