"""Which store to use, and how to open it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, SecretStr, model_validator

from domain.base import Section
from domain.clock import Clock
from store.contract import Store
from store.sqlite import SqliteStore

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential


class StoreSettings(Section):
    path: Path = Field(Path("pawl.db"), description="The SQLite file, used unless Azure Storage is set.")
    account: str | None = Field(
        None, pattern=r"^[a-z0-9]{3,24}$", description="An Azure storage account, reached with Entra."
    )
    connection_string: SecretStr | None = Field(None, description="Instead of `account`, for Azurite.")
    name: str = Field(
        "pawl", pattern=r"^[A-Za-z][A-Za-z0-9]{2,40}$", description="The table's name and the queues' prefix."
    )
    client_id: str | None = Field(None, description="The managed identity for storage.")
    retention_days: int | None = Field(
        None, ge=2, description="Delete closed records after this long. By default, never."
    )
    lease_seconds: float = Field(15, ge=1, description="How long a dead worker's job waits for another.")
    timeout_seconds: float = Field(4, gt=0, description="How long a call to Azure Storage may stall.")
    timer_check_seconds: float = Field(
        24 * 3600, ge=1, le=6 * 24 * 3600, description="How often a distant timer is queued anew on Azure."
    )

    @property
    def is_azure(self) -> bool:
        return bool(self.account or self.connection_string)

    @model_validator(mode="after")
    def _one_account(self) -> Self:
        if self.account and self.connection_string:
            raise ValueError("set account or connection_string, not both")
        return self


async def open_store(
    settings: StoreSettings, clock: Clock, credential: "AsyncTokenCredential | None" = None
) -> Store:
    if not settings.is_azure:
        return SqliteStore(settings.path, clock, settings.lease_seconds)

    from azure.data.tables.aio import TableClient
    from azure.storage.queue.aio import QueueServiceClient

    from store.azure import AzureStore
    from store.azure_queue import Tickets

    # The SDK must not resend a commit: one that had landed would come back as a conflict and be
    # applied twice. Senders and the worker retry whole operations instead.
    options: dict[str, Any] = {
        "retry_total": 0,
        "connection_timeout": settings.timeout_seconds,
        "read_timeout": settings.timeout_seconds,
    }
    if settings.connection_string:
        secret = settings.connection_string.get_secret_value()
        table = TableClient.from_connection_string(secret, settings.name, **options)
        queues = QueueServiceClient.from_connection_string(secret, **options)
    else:
        host = f"https://{settings.account}.{{}}.core.windows.net"
        table = TableClient(host.format("table"), settings.name, credential=credential, **options)
        queues = QueueServiceClient(host.format("queue"), credential=credential, **options)
    tickets = Tickets(queues, settings.name)
    store = AzureStore(table, tickets, clock, settings.lease_seconds, settings.timer_check_seconds)
    try:
        await store.create()
    except BaseException:
        await store.close()
        raise
    return store
