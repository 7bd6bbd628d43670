"""Whether webhooks and the trace collector can be reached. No request is sent: any might start an action."""

import asyncio
import os
import socket
import ssl
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

from bot.doctor.check import Bench, Check, Doubt, Fault, within
from clients.webhook import STANDARD_PREFIX, WebhookSettings

LOOPBACK = ("127.0.0.1", "localhost", "::1")
FIX = "Check the address, that its server is up, and that the network lets Pawl reach it."


def webhook_checks(bench: Bench) -> Iterator[Check]:
    for key, webhook in within(bench.settings):
        if isinstance(webhook, WebhookSettings):
            yield Check(key, partial(_webhook, webhook), FIX)
    yield from signing_checks(bench)
    if collector := bench.settings.tracing.endpoint:
        yield Check("tracing.endpoint", partial(_connect, collector), FIX)


def signing_checks(bench: Bench) -> Iterator[Check]:
    """One for each webhook that is signed by `bytes` only because its settings do not say."""
    fix = (
        'Set signing = "standard" if its receiver uses such a library, '
        'or signing = "bytes" if it compares the whole header.'
    )
    for key, webhook in within(bench.settings):
        if not isinstance(webhook, WebhookSettings) or "signing" in webhook.model_fields_set:
            continue
        if webhook.signing == "bytes":
            yield Check(f"{key}.signing", partial(_signing, webhook), fix)


async def _signing(webhook: WebhookSettings) -> str:
    said = "Calls are signed with the secret's UTF-8 bytes, so a Standard Webhooks library"
    if webhook.secret.get_secret_value().startswith(STANDARD_PREFIX):
        raise Doubt(f"{said} that is given this {STANDARD_PREFIX} secret as text rejects them.")
    return f'{said} must be given it as bytes, unless you set signing = "standard".'


async def _webhook(webhook: WebhookSettings) -> str:
    async with asyncio.timeout(webhook.timeout_seconds):
        reached = await _connect(webhook.url)
    url = urlsplit(webhook.url)
    if url.scheme == "http" and url.hostname not in LOOPBACK:
        raise Doubt("It takes connections, but calls would travel unencrypted.", "Use an https:// url.")
    return reached


async def _connect(address: str) -> str:
    url = urlsplit(address)
    secure = url.scheme == "https"
    try:
        _, writer = await asyncio.open_connection(
            url.hostname, url.port or (443 if secure else 80), ssl=secure or None
        )
    except ssl.SSLError as error:
        raise Fault(
            f"TLS failed: {getattr(error, 'verify_message', None) or error.reason}.",
            "Give its server a valid certificate, or name your own authority's in SSL_CERT_FILE.",
        ) from None
    except socket.gaierror:
        raise Fault("Its host name is not known.") from None
    except OSError as error:
        raise Fault(f"No connection: {os.strerror(error.errno) if error.errno else 'no answer'}.") from None
    writer.transport.abort()
    return "It takes connections. Nothing was sent, so its path and any secret were not tried."
