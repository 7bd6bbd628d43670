"""Signing in, limits and failures, through a stand-in for a gateway in front of the real Prometheus."""

import asyncio
import re
from base64 import b64encode
from secrets import token_hex

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError
from pydantic import ValidationError

from clients.prometheus import PrometheusSettings
from clients.telemetry import TelemetryError
from tests.support.azurite import free_port

SECRET = token_hex(12)
AZURE = "https://shop-a1b2.westeurope.prometheus.monitor.azure.com"


class Gateway:
    """Like Azure's, it refuses a selector that does not name one metric, and a range of over 32 days."""

    def __init__(self, prometheus, http):
        self._prometheus, self._http = prometheus, http
        self.script, self.headers, self.running, self.most = [], [], 0, 0

    async def query(self, request):
        self.headers.append(request.headers)
        form = await request.post()
        if self.script:
            step = self.script.pop(0)
            return await step.wait() if isinstance(step, asyncio.Event) else step
        bare = re.sub(r'"(\\.|[^"\\])*"', '""', form["query"])
        if re.search(r"(?<!\w)\{|__name__", bare) or int(form["end"]) - int(form["start"]) > 32 * 86400:
            return web.json_response(
                {"error": {"code": "BadRequest", "message": "Not supported"}}, status=400
            )
        self.running += 1
        self.most = max(self.most, self.running)
        await asyncio.sleep(0.02)  # so that calls overlap if they may
        async with self._http.post(f"{self._prometheus}/api/v1/query_range", data=form) as reply:
            body = await reply.read()
        self.running -= 1
        return web.Response(body=body, status=reply.status)


@pytest.fixture
async def gateway(prometheus, http):
    one, app = Gateway(prometheus, http), web.Application()
    app.router.add_post("/prom/api/v1/query_range", one.query)
    async with TestServer(app, host="127.0.0.1") as server:
        one.url = str(server.make_url("/prom"))
        yield one


class Credential:
    def __init__(self, client_id):
        self._client_id = client_id

    async def get_token(self, scope):
        if self._client_id == "unknown":
            raise ClientAuthenticationError(SECRET)
        return AccessToken(f"{self._client_id}@{scope}", 2**40)


@pytest.mark.parametrize(
    ("login", "settings", "header"),
    [
        ("", {}, None),
        ("", {"token": f"{SECRET}\n"}, f"Bearer {SECRET}"),
        ("", {"username": "me", "password": "p@ß"}, f"Basic {b64encode('me:p@ß'.encode()).decode()}"),
        ("me:p%40ss@", {}, f"Basic {b64encode(b'me:p@ss').decode()}"),
        ("", {"client_id": "id"}, "Bearer id@https://prometheus.monitor.azure.com/.default"),
    ],
    ids=["none", "token", "basic", "in the address", "entra"],
)
async def test_each_way_of_signing_in(ask, gateway, login, settings, header):
    url, tenant = gateway.url.replace("//", f"//{login}"), {"X-Scope-OrgID": "shop"}
    table = await ask(url, "slow", "metric-services", identity=Credential, headers=tenant, **settings)
    assert len(table.rows) == 4
    assert {(one.get("Authorization"), one["X-Scope-OrgID"]) for one in gateway.headers} == {(header, "shop")}


@pytest.mark.parametrize(
    ("url", "more", "sent"),
    [
        (AZURE, {}, True),
        (AZURE, {"token": "t"}, False),
        (AZURE.replace("https", "http"), {}, False),
        (f"{AZURE}.example.com", {}, False),
        (f"https://example.com/{AZURE}", {}, False),
        ("https://anyone.westeurope.cloudapp.azure.com", {}, False),
        ("https://example.com", {"client_id": "id"}, True),
    ],
)
def test_an_entra_token_is_only_for_azure_or_a_named_identity(url, more, sent):
    assert PrometheusSettings(url=url, **more).uses_entra is sent


@pytest.mark.parametrize("page", ["/", "/api/v1", "/api/v1/query", "/graph?g0.expr=up", " "])
def test_a_pasted_address_is_cut_to_its_base(page):
    assert str(PrometheusSettings(url=f"http://host/prom{page}").base) == "http://host/prom"


@pytest.mark.parametrize(
    "bad",
    [
        {"url": f"me:{SECRET}@host"},
        {"url": f"http://me:{SECRET}/x@host"},
        {"url": f"http://me:{SECRET}@host", "token": "t"},
        {"url": "http://host", "password": SECRET},
        {"url": "http://host", "headers": {"X-Key": f"{SECRET}\nHost: other"}},
    ],
)
def test_bad_settings_are_refused_without_their_secret(bad):
    with pytest.raises(ValidationError) as caught:
        PrometheusSettings(**bad)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"status": 401, "text": SECRET}, "did not accept the credential"),
        ({"status": 403}, "does not let this credential read"),
        ({"status": 404}, "no query API"),
        ({"status": 302, "headers": {"Location": "/prom/api/v1/query_range"}}, "redirect"),
        ({"status": 429, "headers": {"Retry-After": "600"}}, "throttling"),
        ({"status": 422, "text": f'{{"error": "too many samples for {SECRET}"}}'}, "too many samples"),
        ({"text": "<html>Sign in</html>"}, "not from Prometheus"),
        ({"text": '{"data": {"result": [1]}}'}, "not from Prometheus"),
        ({"body": b" " * 2**21}, "over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_is_worded_and_not_repeated(ask, gateway, answer, message):
    gateway.script = [web.Response(**answer)]
    with pytest.raises(TelemetryError, match=message) as caught:
        await ask(gateway.url.replace("//", f"//me:{SECRET}@"), "slow", "metric-services", max_megabytes=1)
    assert (len(gateway.headers), SECRET in str(caught.value)) == (1, False)


async def test_brief_throttling_is_waited_out(ask, gateway):
    gateway.script = [web.Response(status=code, headers={"Retry-After": "0.01"}) for code in (429, 503)]
    assert len((await ask(gateway.url, "slow", "metric-services")).rows) == 4


async def test_a_warning_makes_the_result_partial(ask, gateway):
    gateway.script = [web.json_response({"data": {"result": []}, "warnings": ["a store is down"]})]
    assert (await ask(gateway.url, "slow", "metric-services")).partial == "a store is down"


async def test_no_token_means_no_call(ask, gateway):
    with pytest.raises(TelemetryError, match=r"Entra gave no token for Prometheus \(\w+\)$"):
        await ask(gateway.url, "slow", "metric-services", identity=Credential, client_id="unknown")
    assert gateway.headers == []


async def test_a_whole_pass_keeps_to_azures_rules_and_to_its_concurrency(investigate, gateway):
    found = await investigate("throttled", settings={"url": gateway.url, "concurrency": 2})
    assert {run.status for run in found.brief_queries()} == {"ok"}
    assert (found.hypotheses[0].verdict, gateway.most) == ("verified", 2)


async def test_a_prometheus_that_hangs_costs_one_time_out_and_becomes_a_note(investigate, gateway):
    gateway.script = [asyncio.Event()]
    found = await investigate("slow", settings={"url": gateway.url, "timeout_seconds": 0.5})
    assert (found.stage, found.hypotheses, len(gateway.headers)) == ("done", [], 1)
    assert any("did not answer within 0.5 s" in note for note in found.notes)


async def test_a_prometheus_that_is_down_becomes_a_note_without_its_password(investigate):
    down = {"url": f"http://me:{SECRET}@127.0.0.1:{free_port()}", "timeout_seconds": 0.4}
    found = await investigate("slow", settings=down)
    assert any("nothing accepts connections" in note for note in found.notes)
    assert SECRET not in found.model_dump_json() + repr(PrometheusSettings(**down))
