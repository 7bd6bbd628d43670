"""Sources that answer KQL: a Log Analytics workspace, a folder of exports, or the OTLP receiver."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from clients.telemetry.base import Argument, Cell, Kql, Row, Table, Telemetry, TelemetryError
from domain.base import Section

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

__all__ = [
    "Argument",
    "Cell",
    "Kql",
    "ReceiverSettings",
    "Row",
    "Table",
    "Telemetry",
    "TelemetryError",
    "TelemetrySettings",
    "open_telemetry",
]


class ReceiverSettings(Section):
    max_megabytes: int = Field(256, ge=1, le=16_000, description="How much is kept. The oldest goes first.")
    max_age_minutes: int = Field(180, ge=1, le=10_080, description="How long it is kept.")


class TelemetrySettings(Section):
    workspace_id: str | None = Field(None, description="The id (a GUID) of the Log Analytics workspace.")
    folder: Path | None = Field(
        None, description="A folder of exported tables or OTLP files, instead of a workspace."
    )
    receiver: ReceiverSettings | None = Field(
        None, description="Takes OTLP over HTTP and keeps it in memory, instead of either. For one replica."
    )
    resources: tuple[Annotated[str, Field(pattern=r"[^/\s]")], ...] = Field(
        (),
        description="Reads only these: Application Insights resources, by name or id, the ids of resource "
        "groups, or OTLP environments. By default the alert decides.",
    )
    client_id: str | None = Field(None, description="The client id of the identity that reads the workspace.")
    endpoint: str = Field(
        "https://api.loganalytics.io", description="The query API. It differs in sovereign clouds."
    )
    concurrency: int = Field(
        2, ge=1, le=5, description="Workspace queries at once in each replica. Azure allows an identity five."
    )
    timeout_seconds: float = Field(30, gt=0, le=600, description="The longest that one query may take.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.workspace_id and self.folder:
            raise ValueError("set workspace_id or folder, not both")
        if self.receiver and (self.workspace_id or self.folder):
            raise ValueError("set receiver without workspace_id or folder")
        return self


def open_telemetry(
    settings: TelemetrySettings,
    credential: "AsyncTokenCredential | None" = None,
    slots: asyncio.Semaphore | None = None,
) -> Telemetry | None:
    """The workspace or folder that the settings name, if any. The caller keeps and closes the credential."""
    if settings.folder:
        from clients.telemetry.folder import FolderTelemetry

        return FolderTelemetry(settings.folder, settings.timeout_seconds)
    if not settings.workspace_id:
        return None
    if credential is None:
        raise ValueError("telemetry.workspace_id needs an Azure credential")
    from azure.monitor.query.aio import LogsQueryClient

    from clients.telemetry.log_analytics import LogAnalytics

    client = LogsQueryClient(credential, endpoint=settings.endpoint)
    return LogAnalytics(
        client, settings.workspace_id, slots or settings.concurrency, settings.timeout_seconds
    )
