"""Signed calls to a URL from the settings, in the Standard Webhooks form."""

import base64
import hmac
import time

import aiohttp
from pydantic import Field, JsonValue, SecretStr
from pydantic_core import to_json

from clients.failures import CallFailed, of_error, of_status
from domain.base import Section
from domain.record import Record


class WebhookSettings(Section):
    url: str = Field(pattern=r"^https?://[^\s/]+\S*$", repr=False, description="Where to POST.")
    secret: SecretStr = Field(min_length=1, description="Its UTF-8 bytes are the HMAC key.")
    timeout_seconds: float = Field(10, gt=0, description="How long one call may take.")


class FallbackWebhook(WebhookSettings):
    secret: SecretStr = Field(SecretStr(""), description="If set, calls are signed with it.")
    after_seconds: float = Field(60, gt=0, description="How long Teams has to take a call.")


class WebhookFailed(CallFailed):
    """A webhook did not answer with 2xx."""


def key_for(record: Record, purpose: str) -> str:
    """An idempotency key. The time keeps it unique should a new store start its ids again."""
    return f"{record.id}-{int(record.created_at.timestamp() * 1000)}-{purpose}"


def signature(secret: str, key: str, timestamp: str, body: bytes) -> str:
    digest = hmac.digest(secret.encode(), f"{key}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


class Webhooks:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def post(self, target: WebhookSettings, key: str, payload: JsonValue) -> None:
        body, timestamp = to_json(payload), str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": key,
            "Webhook-Id": key,
            "Webhook-Timestamp": timestamp,
        }
        if secret := target.secret.get_secret_value():
            headers["Webhook-Signature"] = signature(secret, key, timestamp, body)
        timeout = aiohttp.ClientTimeout(total=target.timeout_seconds)
        try:
            async with self._session.post(
                target.url, data=body, headers=headers, timeout=timeout, allow_redirects=False
            ) as response:
                if response.status >= 300:
                    failure = of_status(response.status, response.headers)
                    raise WebhookFailed(f"the webhook answered {response.status}", failure)
        except TimeoutError as error:
            raise WebhookFailed("the webhook timed out", of_error(error)) from None
        except aiohttp.ClientError as error:
            failure = of_error(error)
            what = "gave no answer" if failure.may_have_acted else "could not be reached"
            raise WebhookFailed(f"the webhook {what} ({type(error).__name__})", failure) from None
