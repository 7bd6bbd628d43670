"""Signed calls to a URL from the settings, in the Standard Webhooks form."""

import asyncio
import base64
import hmac
import time
from contextlib import suppress
from typing import Literal

import aiohttp
from pydantic import Field, JsonValue, SecretStr
from pydantic_core import to_json

from clients.failures import CallFailed, of_error, of_status
from domain.base import Section
from domain.record import Record

Signing = Literal["bytes", "standard"]
STANDARD_PREFIX = "whsec_"
MAX_ANSWER_BYTES = 64 * 1024


class WebhookSettings(Section):
    url: str = Field(pattern=r"^https?://[^\s/]+\S*$", repr=False, description="Where to POST.")
    secret: SecretStr = Field(min_length=1, description="Calls are signed with it.")
    signing: Signing = Field(
        "bytes",
        description="`bytes`: one signature, keyed by the secret's UTF-8 bytes. "
        "`standard`: also one keyed as Standard Webhooks libraries decode the secret.",
    )
    timeout_seconds: float = Field(10, gt=0, description="How long one call may take.")


class FallbackWebhook(WebhookSettings):
    secret: SecretStr = Field(SecretStr(""), description="If set, calls are signed with it.")
    signing: Signing = Field("standard", description="`bytes` or `standard`, as for any webhook.")
    after_seconds: float = Field(60, gt=0, description="How long Teams has to take a call.")


class WebhookFailed(CallFailed):
    """A webhook did not answer with 2xx."""


def key_for(record: Record, purpose: str) -> str:
    """An idempotency key. The time keeps it unique should a new store start its ids again."""
    return f"{record.id}-{int(record.created_at.timestamp() * 1000)}-{purpose}"


def signature(secret: str, key: str, timestamp: str, body: bytes, signing: Signing = "bytes") -> str:
    """The value of `Webhook-Signature`.

    A receiver may compare the whole header, so a second signature is sent only where the settings ask.
    Nor can it go in a repeated header, which many servers join to the first with a comma.
    """
    hmac_keys = [secret.encode()]
    if signing == "standard":
        with suppress(ValueError):  # not base64, so a library can take it only as bytes
            hmac_keys.append(base64.b64decode(secret.removeprefix(STANDARD_PREFIX) + "=="))
    signed = f"{key}.{timestamp}.".encode() + body
    # An empty key would make a signature that anyone can.
    digests = (hmac.digest(one, signed, "sha256") for one in hmac_keys if one)
    return " ".join("v1," + base64.b64encode(digest).decode() for digest in digests)


class Webhooks:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def post(self, target: WebhookSettings, key: str, payload: JsonValue, read: bool = False) -> bytes:
        """With `read`, returns the answer, as far as `MAX_ANSWER_BYTES`."""
        body, timestamp = to_json(payload), str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": key,
            "Webhook-Id": key,
            "Webhook-Timestamp": timestamp,
        }
        if secret := target.secret.get_secret_value():
            headers["Webhook-Signature"] = signature(secret, key, timestamp, body, target.signing)
        timeout = aiohttp.ClientTimeout(total=target.timeout_seconds)
        try:
            async with self._session.post(
                target.url, data=body, headers=headers, timeout=timeout, allow_redirects=False
            ) as response:
                if response.status >= 300:
                    failure = of_status(response.status, response.headers)
                    raise WebhookFailed(f"the webhook answered {response.status}", failure)
                try:
                    return await response.content.readexactly(MAX_ANSWER_BYTES if read else 0)
                except asyncio.IncompleteReadError as short:
                    return short.partial
        except TimeoutError as error:
            raise WebhookFailed("the webhook timed out", of_error(error)) from None
        except aiohttp.ClientError as error:
            failure = of_error(error)
            what = "gave no answer" if failure.may_have_acted else "could not be reached"
            raise WebhookFailed(f"the webhook {what} ({type(error).__name__})", failure) from None
