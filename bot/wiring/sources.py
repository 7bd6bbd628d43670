"""Opens the sources of evidence that the settings name."""

from contextlib import AsyncExitStack

import aiohttp

from bot.identities import Identities
from bot.settings import EnvironmentSettings
from clients.prometheus import open_prometheus
from clients.telemetry import open_telemetry
from clients.telemetry.base import Language, Source
from clients.telemetry.source import KqlSource
from pipelines.incident.cluster import open_cluster


def open_sources(
    settings: EnvironmentSettings,
    session: aiohttp.ClientSession,
    identities: Identities,
    stack: AsyncExitStack,
) -> dict[Language, Source]:
    sources: dict[Language, Source] = {}
    reader = identities.of(settings.telemetry.client_id) if settings.telemetry.workspace_id else None
    if telemetry := open_telemetry(settings.telemetry, reader):
        sources["kql"] = KqlSource(telemetry)
    if settings.prometheus:
        sources["promql"] = open_prometheus(settings.prometheus, session, identities.of)
    if settings.kubernetes:
        sources["cluster"] = open_cluster(settings.kubernetes, identities.of)
    for source in sources.values():
        stack.push_async_callback(source.close)
    return sources
