"""Sends events to PagerDuty's Events API v2, and checks the signature of its v3 webhooks."""

import hmac

import aiohttp
from pydantic import Field, JsonValue, SecretStr

from clients.failures import CallFailed, of_error, of_status
from domain.base import Section

SIGNATURE = "X-PagerDuty-Signature"
SEVERITIES = ("critical", "critical", "error", "warning", "info")
"""By Pawl's severity."""
TIMEOUT = aiohttp.ClientTimeout(total=10)


class PagerDutySettings(Section):
    routing_key: SecretStr = Field(min_length=1, description="The service's Events API v2 integration key.")
    webhook_secret: SecretStr | None = Field(
        None,
        min_length=1,
        description="Of its v3 webhook to `/v1/pagerduty`. Without it, nothing comes back.",
    )
    url: str = Field(
        "https://events.pagerduty.com/v2/enqueue",
        pattern=r"^https?://[^\s/]+\S*$",
        description="An account in the EU has the host `events.eu.pagerduty.com`.",
    )

    def signed(self, body: bytes, header: str) -> bool:
        if self.webhook_secret is None:
            return False
        digest = hmac.digest(self.webhook_secret.get_secret_value().strip().encode(), body, "sha256")
        offered = (one.strip().encode(errors="replace") for one in header.split(","))
        return any(hmac.compare_digest(one, f"v1={digest.hex()}".encode()) for one in offered)


async def send_event(
    session: aiohttp.ClientSession, service: PagerDutySettings, event: dict[str, JsonValue]
) -> None:
    """Makes one try. Raises CallFailed."""
    body = {"routing_key": service.routing_key.get_secret_value().strip(), **event}
    try:
        async with session.post(service.url, json=body, timeout=TIMEOUT, allow_redirects=False) as response:
            if response.status >= 300:
                failure = of_status(response.status, response.headers)
                raise CallFailed(f"PagerDuty answered {response.status}", failure)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise CallFailed("PagerDuty did not answer", of_error(error)) from None
