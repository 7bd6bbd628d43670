"""Streaming ingest and queries, through azure-kusto-data's async client."""

import asyncio
import gzip
import io
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from clients.eventhouse.rows import TABLES, ActionHistory, History, Row
from clients.eventhouse.settings import EventhouseSettings
from clients.failures import CallFailed, Failure, of_sdk_error

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

log = structlog.get_logger()

KQL = Path(__file__).parent / "kql"
MAPPING = "Pawl"
MAX_REQUEST_BYTES = 4_000_000
"""Streaming ingest's limit, before compression."""
ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)


class EventhouseError(CallFailed):
    """Its text is fit for a card: it holds no address, token or reply."""


@cache
def kql(name: str) -> str:
    return (KQL / f"{name}.kql").read_text(encoding="utf-8")


class Eventhouse:
    """Made inside the event loop. It sends nothing until asked; the caller closes the credential."""

    def __init__(self, settings: EventhouseSettings, credential: "AsyncTokenCredential") -> None:
        try:
            from azure.kusto.data import KustoConnectionStringBuilder
            from azure.kusto.data.aio import KustoClient
        except (ImportError, SyntaxError) as error:  # The SDK reports a missing [aio] as a SyntaxError.
            raise EventhouseError(
                "an Eventhouse is configured, and its client is not installed: pip install '.[eventhouse]'"
            ) from error

        async def token() -> str:
            return (await credential.get_token(settings.scope)).token

        # Given the credential itself, the SDK looks up the scope with a blocking call that has no time-out.
        self._client = KustoClient(
            KustoConnectionStringBuilder.with_async_token_provider(settings.url, token)
        )
        self._settings = settings

    async def ingest(self, table: str, rows: Sequence[Row]) -> None:
        """After a failure, send the same rows again. Some may have arrived; ids mark the repeats."""
        if any(row.table != table for row in rows):
            raise ValueError(f"these are not all rows of {table}")
        for body in _requests(rows):
            async with self._calling(f"writing to {table}"):
                await self._client.execute_streaming_ingest(
                    self._settings.database,
                    table,
                    io.BytesIO(gzip.compress(body)),
                    None,
                    "multijson",
                    mapping_name=MAPPING,
                )

    async def history(
        self, pack: str, risk_type: str, *, since: datetime = ALWAYS, except_risk: str = ""
    ) -> History:
        """`except_risk` leaves out the risk that is being worked on."""
        parameters = {
            "PackName": pack,
            "TypeName": risk_type,
            "ExceptRisk": except_risk,
            "Since": f"datetime({since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ})",
        }
        async with self._calling("reading history"):
            totals, *actions = await self._query(kql("history"), parameters)
            seconds = totals["SecondsToDecision"]
            return History(
                occurrences=totals["Occurrences"],
                usual_time_to_decision=None if seconds is None else timedelta(seconds=seconds),
                actions=[ActionHistory.model_validate(row) for row in actions],
            )

    async def check(self) -> None:
        """Raises unless the identity can read every column of the three tables. It writes nothing."""
        for table, row in TABLES.items():
            columns = ", ".join(str(field.alias) for field in row.model_fields.values())
            async with self._calling(f"reading {table}"):
                await self._query(f"{table} | project {columns} | take 0", {})

    async def close(self) -> None:
        await self._client.close()

    async def _query(self, text: str, parameters: dict[str, str]) -> list[dict[str, Any]]:
        from azure.kusto.data import ClientRequestProperties

        properties = ClientRequestProperties()  # type: ignore[no-untyped-call]
        properties.set_option(
            properties.request_timeout_option_name, timedelta(seconds=max(self._settings.timeout_seconds, 1))
        )
        for name, value in parameters.items():
            properties.set_parameter(name, value)
        result = await self._client.execute_query(self._settings.database, text, properties)
        if result.errors_count:
            raise EventhouseError("the Eventhouse gave only part of its answer")
        return [row.to_dict() for row in result.primary_results[0]]

    @asynccontextmanager
    async def _calling(self, doing: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                yield
        except EventhouseError:
            raise
        except TimeoutError:
            seconds = self._settings.timeout_seconds
            raise EventhouseError(f"{doing}: the Eventhouse gave no answer in {seconds:g} s") from None
        except Exception as error:
            # On a reply that it does not expect, the SDK raises whatever its parsing trips over.
            log.warning("an Eventhouse call failed", doing=doing, error=type(error).__name__)
            # It raises each of its errors from aiohttp's, which has the answer.
            failure = of_sdk_error(error.__cause__ or error)
            # A missing role or table can be put right while the rows wait.
            raise EventhouseError(f"{doing}: {_explain(error, failure)}", failure.retried()) from None


def _requests(rows: Sequence[Row]) -> Iterator[bytes]:
    body = bytearray()
    for row in rows:
        line = row.model_dump_json(by_alias=True).encode() + b"\n"
        if len(line) > MAX_REQUEST_BYTES:
            raise EventhouseError(f"a row of {row.table} is over streaming ingest's limit of 4 MB")
        if len(body) + len(line) > MAX_REQUEST_BYTES:
            yield bytes(body)
            body.clear()
        body += line
    if body:
        yield bytes(body)


def _explain(error: Exception, failure: Failure) -> str:
    from azure.kusto.data.exceptions import KustoAuthenticationError, KustoNetworkError

    if isinstance(error, KustoAuthenticationError):
        return "Pawl's identity got no token for the Eventhouse"
    if isinstance(error, KustoNetworkError):
        return "the Eventhouse could not be reached"
    if failure.status in (None, 200):
        return "the Eventhouse's answer could not be read"
    answered = f"the Eventhouse answered {failure.status}"
    match failure.cause:
        case "sign-in" | "forbidden":
            return "the Eventhouse refused Pawl's identity, which needs the viewer and ingestor roles"
        case "invalid" | "missing":
            return f"{answered}. Check the database's name, and run tables.kql in it"
        case "throttled":
            return "the Eventhouse is throttling requests"
        case _:
            return answered
