import subprocess
import sys
from types import SimpleNamespace
from typing import Any, Literal

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError
from pydantic import BaseModel, Field, create_model

from bot.demo.model_server import Delay, Failure, HttpError, ModelServer
from bot.identities import uses_entra
from clients.model import Model, ModelFailure, ModelSettings
from clients.prompts import Prompt
from tests.support.schemas import assert_strict

PROMPT = Prompt("judge", "3", "Judge it.")
PASSED = {"verdict": "pass", "reason": None}


class Verdict(BaseModel):
    verdict: Literal["pass", "fail"]
    reason: str | None


class Credential:
    def __init__(self, token):
        self.token = token

    async def get_token(self, *scopes, **_):
        self.scopes = scopes
        if not self.token:
            raise ClientAuthenticationError("no identity")
        return AccessToken(self.token, 2**40)


@pytest.fixture
async def server():
    async with ModelServer(lambda request: PASSED) as running:
        yield running


async def ask(server, content="An invoice.", schema=Verdict, credential=None, **settings):
    model = Model(ModelSettings(url=server.url, name="small", **settings), credential)
    try:
        return await model.ask(PROMPT, content, schema)
    finally:
        await model.close()


async def failure(server, **options):
    with pytest.raises(ModelFailure) as caught:
        await ask(server, **options)
    return caught.value


async def test_an_answer_is_typed_and_its_call_is_recorded(server):
    answer = await ask(server)
    call, (request,) = answer.call, server.requests
    assert answer.value == Verdict(**PASSED)
    assert (call.prompt, call.prompt_version, call.model, call.failure) == ("judge", "3", "small", None)
    assert min(call.input_tokens, call.output_tokens, call.seconds) > 0
    assert (request.model, request.schema, request.system) == ("small", "Verdict", "Judge it.")


async def test_content_is_redacted_before_it_is_sent(server):
    await ask(server, "someone@example.com has pwd=hunter2")
    assert server.requests[0].user == "[email] has pwd=[redacted]"


async def test_temperature_and_token_limit_are_sent_only_when_set(server):
    await ask(server)
    await ask(server, temperature=0, max_output_tokens=50)
    plain, tuned = (request.body for request in server.requests)
    assert plain.keys() == {"model", "messages", "response_format"}
    assert (tuned["temperature"], tuned["max_completion_tokens"]) == (0, 50)


@pytest.mark.parametrize(
    ("reply", "kind", "transient"),
    [
        (Failure.FILTERED_PROMPT, "filtered", False),
        (Failure.FILTERED_OUTPUT, "filtered", False),
        (Failure.CUT_OFF, "cut_off", False),
        (Failure.MALFORMED, "malformed", False),
        (Failure.REFUSAL, "refused", False),
        ({"verdict": "maybe", "reason": None}, "malformed", False),
        ("Sure! Here it is.", "malformed", False),
        (HttpError(429), "unavailable", True),
        (HttpError(503), "unavailable", True),
        (HttpError(401), "unavailable", False),
    ],
)
async def test_each_failure_has_a_kind_and_a_sentence(server, reply, kind, transient):
    server.respond = lambda request: reply
    failed = await failure(server)
    assert (failed.kind, failed.transient, failed.call.failure) == (kind, transient, kind)
    assert "model" in str(failed)


async def test_a_failed_answer_still_counts_its_tokens(server):
    server.respond = lambda request: Failure.CUT_OFF
    assert (await failure(server)).call.output_tokens > 0


async def test_the_deadline_covers_the_whole_call(server):
    server.respond = lambda request: Delay(30, PASSED)
    failed = await failure(server, timeout_seconds=0.05, retries=5)
    assert (failed.kind, failed.transient) == ("timeout", True)
    assert len(server.requests) <= 1


async def test_a_busy_endpoint_is_tried_again(server):
    async def respond(request):
        return HttpError(429) if len(server.requests) == 1 else PASSED

    server.respond = respond
    answer = await ask(server)
    assert (answer.value.verdict, answer.call.failure) == ("pass", None)


@pytest.mark.parametrize(
    ("body", "content_type", "kind"),
    [
        ("<p>Sign in</p>", "text/html", "malformed"),
        ("{", "application/json", "malformed"),
        ('{"choices": []}', "application/json", "malformed"),
        (None, None, "unavailable"),
    ],
)
async def test_an_endpoint_that_is_no_model_is_a_failure(body, content_type, kind):
    async def reply(request):
        if body is None:
            request.transport.close()
        return web.Response(text=body, content_type=content_type)

    async with RawTestServer(reply) as other:
        assert (await failure(SimpleNamespace(url=str(other.make_url("/"))), retries=0)).kind == kind


async def refusal(status, code, headers=None, **settings):
    """The failure from an endpoint that always answers so, and how often it was asked."""
    asked = []

    async def reply(request):
        asked.append(request)
        return web.json_response({"error": {"code": code, "message": "No."}}, status=status, headers=headers)

    async with RawTestServer(reply) as other:
        return await failure(SimpleNamespace(url=str(other.make_url("/"))), **settings), len(asked)


@pytest.mark.parametrize("headers", [{"Retry-After": "50"}, {"retry-after-ms": "50000"}])
async def test_a_pause_that_outlasts_the_deadline_reads_as_throttling(headers):
    failed, asked = await refusal(429, "429", headers, timeout_seconds=20)
    assert "throttled" in str(failed)
    assert (failed.kind, failed.transient, failed.failure.wait_seconds, asked) == ("unavailable", True, 50, 1)


async def test_a_question_that_is_too_long_is_called_so_and_not_repeated():
    failed, asked = await refusal(400, "context_length_exceeded")
    assert ("too long" in str(failed), "schema" in str(failed)) == (True, False)
    assert (failed.transient, asked) == (False, 1)


@pytest.mark.parametrize(
    ("url", "gets_token"),
    [
        ("https://name.openai.azure.com/openai/v1/", True),
        ("https://NAME.services.ai.azure.com/openai/v1/", True),
        ("https://name.cognitiveservices.azure.com/openai/v1/", True),
        ("https://name.openai.azure.us/openai/v1/", True),
        ("http://name.openai.azure.com/openai/v1/", False),
        ("https://name.westeurope.cloudapp.azure.com/v1/", False),
        ("https://name.westeurope.inference.ml.azure.com/v1/", False),
        ("https://name.openai.azure.com.example.com/v1/", False),
        ("https://name.openai.azure.com@example.com/v1/", False),
    ],
)
def test_only_azures_model_hosts_get_an_entra_token_unasked(url, gets_token):
    assert uses_entra(ModelSettings(url=url, name="small")) is gets_token
    assert uses_entra(ModelSettings(url=url, name="small", client_id="chosen"))


async def test_signs_in_with_the_credential_else_the_key(server):
    credential = Credential("entra")
    await ask(server, credential=credential, api_key="key", scope="api://model/.default")
    await ask(server, api_key="key\n")
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer entra", "Bearer key"]
    assert credential.scopes == ("api://model/.default",)


async def test_a_failed_sign_in_sends_nothing(server):
    failed = await failure(server, credential=Credential(None))
    assert (failed.kind, "sign in" in str(failed), server.requests) == ("unavailable", True, [])


async def test_ignores_openai_variables(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}ambient/")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Team: ambient")
    await ask(server)
    assert "ambient" not in str(dict(server.requests[0].headers))


@pytest.mark.parametrize(
    "field",
    [
        (int, Field(ge=0)),
        (str, Field(pattern="a")),
        (list[str], Field(max_length=3)),
        (dict[str, str], ...),
        (Any, ...),
        (int, 3),
    ],
)
async def test_a_schema_that_azure_would_refuse_is_refused(server, field):
    schema = create_model("Outer", inner=(list[create_model("Inner", value=field)], ...))
    with pytest.raises(AssertionError, match="value"):
        assert_strict(schema)
    assert "HTTP 400" in str(await failure(server, schema=schema))


def test_importing_the_client_does_not_import_openai():
    check = "import sys, clients.model; print('openai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"
