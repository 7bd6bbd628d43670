"""Pawl's calls, checked by the official library and by a receiver that compares the whole header."""

import base64
import hmac
import time

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from standardwebhooks import Webhook, WebhookVerificationError

from clients.webhook import FallbackWebhook, Webhooks, WebhookSettings

PAYLOAD = {"type": "run.execute", "title": "Pay é"}
HEX = bytes(range(32)).hex()
WHSEC = "whsec_" + base64.b64encode(bytes(range(24))).decode()
SECRETS = [HEX, WHSEC, "a", "two words", "pässword", "whsec_", "!!!"]


async def call(secret, kind=WebhookSettings, **settings):
    """The body and headers that arrive."""
    heard = []

    async def receive(request):
        heard.append((await request.read(), request.headers))
        return web.Response()

    async with RawTestServer(receive) as server, aiohttp.ClientSession() as session:
        target = kind(url=str(server.make_url("/")), secret=secret, **settings)
        await Webhooks(session).post(target, "RUN-1", PAYLOAD)
    return heard[0]


@pytest.mark.parametrize("secret", SECRETS)
async def test_by_default_the_whole_header_is_one_signature_by_the_secrets_bytes(secret):
    body, headers = await call(secret)
    signed = f"{headers['Webhook-Id']}.{headers['Webhook-Timestamp']}.".encode() + body
    expected = "v1," + base64.b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
    assert headers.getall("Webhook-Signature") == [expected]
    assert abs(time.time() - int(headers["Webhook-Timestamp"])) < 300


@pytest.mark.parametrize("signing", ["bytes", "standard"])
@pytest.mark.parametrize("secret", SECRETS)
async def test_the_library_verifies_any_secret_given_as_bytes(secret, signing):
    assert Webhook(secret.encode()).verify(*await call(secret, signing=signing)) == PAYLOAD


@pytest.mark.parametrize("settings", [{"signing": "standard"}, {"kind": FallbackWebhook}])
@pytest.mark.parametrize("secret", [HEX, WHSEC, "whsec_" + base64.b64encode(b"k" * 32).decode().rstrip("=")])
async def test_the_library_verifies_standard_signing_with_the_secret_as_text(secret, settings):
    body, headers = await call(secret, **settings)
    assert Webhook(secret).verify(body, headers) == PAYLOAD
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body + b" ", headers)


async def test_a_secret_that_decodes_to_nothing_signs_with_no_empty_key():
    _, headers = await call("!!!", signing="standard")
    assert len(headers["Webhook-Signature"].split()) == 1
