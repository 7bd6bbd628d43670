"""Opens the sources of evidence that the settings name."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

import aiohttp

from bot.identities import Identities
from bot.settings import EnvironmentSettings, Settings
from clients.prometheus import open_prometheus
from clients.telemetry import open_telemetry
from clients.telemetry.base import Language, Source, Telemetry
from clients.telemetry.source import KqlSource
from domain.clock import Clock
from pipelines.incident.cluster import open_cluster

if TYPE_CHECKING:
    from clients.telemetry.otlp.receiver import Receiver


def open_receiver(settings: Settings, clock: Clock, stack: AsyncExitStack) -> "Receiver | None":
    """There is one receiver, with the limits of the first table that asks for it."""
    for telemetry in (one.telemetry for one in settings.sources().values()):
        if telemetry.receiver:
            from clients.telemetry.otlp.receiver import Receiver

            receiver = Receiver(telemetry.receiver, clock, telemetry.timeout_seconds)
            stack.push_async_callback(receiver.close)
            return receiver
    return None


def open_sources(
    settings: EnvironmentSettings,
    session: aiohttp.ClientSession,
    identities: Identities,
    stack: AsyncExitStack,
    receiver: Telemetry | None = None,
) -> dict[Language, Source]:
    sources: dict[Language, Source] = {}
    reader = identities.of(settings.telemetry.client_id) if settings.telemetry.workspace_id else None
    if telemetry := receiver if settings.telemetry.receiver else open_telemetry(settings.telemetry, reader):
        sources["kql"] = KqlSource(telemetry)
    if settings.prometheus:
        sources["promql"] = open_prometheus(settings.prometheus, session, identities.of)
    if settings.kubernetes:
        sources["cluster"] = open_cluster(settings.kubernetes, identities.of)
    for source in sources.values():
        stack.push_async_callback(source.close)
    return sources
