"""Opens the sources of evidence that the settings name."""

import asyncio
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
    slots: dict[str | None, asyncio.Semaphore] | None = None,
) -> dict[Language, Source]:
    """`slots` holds each identity's share of Log Analytics queries, across environments."""
    sources: dict[Language, Source] = {}
    kql, reader, shared = settings.telemetry, None, None
    if kql.workspace_id:
        reader = identities.of(kql.client_id)
        if slots is not None:
            shared = slots.setdefault(kql.client_id, asyncio.Semaphore(kql.concurrency))
    if telemetry := receiver if kql.receiver else open_telemetry(kql, reader, shared):
        sources["kql"] = KqlSource(telemetry, kql.resources)
    if settings.prometheus:
        sources["promql"] = open_prometheus(settings.prometheus, session, identities.of)
    if settings.kubernetes:
        sources["cluster"] = open_cluster(settings.kubernetes, identities.of)
    for source in sources.values():
        stack.push_async_callback(source.close)
    return sources
