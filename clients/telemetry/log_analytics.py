"""Queries a Log Analytics workspace."""

import asyncio
import functools
import math
from typing import Any

from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.core.pipeline import PipelineResponse
from azure.monitor.query import LogsQueryPartialResult, LogsQueryResult
from azure.monitor.query.aio import LogsQueryClient

from clients.failures import GIVE_UP, of_sdk_error, of_status, with_retries
from clients.telemetry.base import Kql, Table, TelemetryError, table

RETRIES = 3


class LogAnalytics:
    def __init__(
        self, client: LogsQueryClient, workspace_id: str, slots: int | asyncio.Semaphore, timeout: float
    ) -> None:
        """Workspaces that one identity reads share their `slots`, as they share Azure's limit."""
        self._client = client
        self._workspace_id = workspace_id
        self._slots = asyncio.Semaphore(slots) if isinstance(slots, int) else slots
        self._timeout = timeout

    async def query(self, kql: Kql) -> Table:
        # Azure ends a query that runs past the time-out, but may first queue it behind another replica's.
        patience = 2 * self._timeout
        try:
            async with self._slots:
                result = await with_retries(functools.partial(self._send, kql), RETRIES, patience)
        except TimeoutError as error:
            raise TelemetryError(f"Log Analytics gave no answer in {patience:g} s") from error
        if isinstance(result, LogsQueryPartialResult):
            tables = result.partial_data
            partial = result.partial_error.message if result.partial_error else "the result is partial"
        else:
            tables, partial = result.tables, None
        if not tables:
            return Table(partial=partial)
        first = tables[0]
        # JSON has no NaN or infinity, so the service sends them as text in a column of reals.
        rows = [
            [
                float(value) if kind == "real" and isinstance(value, str) else value
                for value, kind in zip(row, first.columns_types, strict=True)
            ]
            for row in first.rows
        ]
        return table(list(first.columns), rows, partial)

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, kql: Kql) -> LogsQueryResult | LogsQueryPartialResult:
        try:
            return await self._client.query_workspace(
                self._workspace_id,
                kql.text,
                timespan=None,
                server_timeout=math.ceil(self._timeout),
                retry_total=0,  # the SDK would sleep through a Retry-After, past the time-out
                raw_response_hook=_raise_if_transient,
            )
        except AzureError as error:
            raise _explained(error) from error
        except ValueError as error:
            raise TelemetryError("Log Analytics gave an answer that could not be read") from error


def _raise_if_transient(reply: PipelineResponse[Any, Any]) -> None:
    """Keeps the status of a gateway's error page, which the SDK loses when it cannot read it as JSON."""
    if of_status(reply.http_response.status_code).transient:
        raise HttpResponseError(response=reply.http_response)


def _explained(error: AzureError) -> TelemetryError:
    failure = of_sdk_error(error)
    if isinstance(error, ClientAuthenticationError) or failure.cause == "forbidden":
        refused = "Log Analytics refused Pawl's identity, which needs the Log Analytics Reader role"
        return TelemetryError(refused, GIVE_UP)
    if failure.cause == "no answer":
        return TelemetryError("Log Analytics could not be reached", failure)
    detail = "it is throttling Pawl's queries" if failure.cause == "throttled" else str(error.message)
    return TelemetryError(f"Log Analytics answered {failure.status}: {' '.join(detail.split())}", failure)
