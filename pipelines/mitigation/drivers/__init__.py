"""What a runbook acts through. A driver plans by reading, and applies a plan only to what it read."""

from collections.abc import Callable

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential

from clients.webhook import Webhooks
from pipelines.mitigation.drivers.base import Driver
from pipelines.mitigation.drivers.container_apps import ContainerAppDriver
from pipelines.mitigation.drivers.kubernetes import KubernetesDriver
from pipelines.mitigation.drivers.webhook import WebhookDriver
from pipelines.mitigation.settings import Runbook


def open_driver(
    runbook: Runbook, session: aiohttp.ClientSession, identity: Callable[[str | None], AsyncTokenCredential]
) -> Driver:
    if runbook.kubernetes:
        return KubernetesDriver(runbook.kubernetes, runbook.parameters.get("replicas"), identity)
    if runbook.container_app:
        return ContainerAppDriver(runbook.container_app, session, identity(runbook.container_app.client_id))
    assert runbook.webhook
    return WebhookDriver(runbook.webhook, runbook.parameters, Webhooks(session))
