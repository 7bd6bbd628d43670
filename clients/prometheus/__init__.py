"""Prometheus, and Azure's managed one, as a source of evidence."""

from collections.abc import Callable

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential

from clients.prometheus.api import Api
from clients.prometheus.body import PromqlBody
from clients.prometheus.settings import PrometheusSettings
from clients.prometheus.source import PrometheusSource
from clients.telemetry.base import Source

__all__ = ["PrometheusSettings", "PromqlBody", "open_prometheus"]


def open_prometheus(
    settings: PrometheusSettings,
    session: aiohttp.ClientSession,
    identity: Callable[[str | None], AsyncTokenCredential] | None = None,
) -> Source:
    """`identity` is asked for a credential only if the settings call for an Entra token."""
    credential = identity(settings.client_id) if identity and settings.uses_entra else None
    return PrometheusSource(Api(settings, session, credential), settings)
