"""Prometheus, and Azure's managed one, as a source of evidence."""

from collections.abc import Callable, Mapping

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential
from pydantic import Field

from clients.telemetry.base import Argument, Request, Source
from domain.base import Section


class PrometheusSettings(Section):
    url: str = Field(pattern=r"^https?://[^\s/]+\S*$", description="Its address, without `/api/v1`.")


class PromqlBody(Section):
    """The `[promql]` table of a query file."""

    def bind(self, values: Mapping[str, Argument]) -> Request:
        raise NotImplementedError


def open_prometheus(
    settings: PrometheusSettings,
    session: aiohttp.ClientSession,
    identity: Callable[[str | None], AsyncTokenCredential] | None = None,
) -> Source:
    raise NotImplementedError
