"""`pawl migrate`"""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.process import Config, opened_records, run, settings_from, stop
from domain.text import counted
from store.contract import Unavailable


def migrate(
    source: Annotated[Path, typer.Option("--from", help="The SQLite file. Stop its bot first.")],
    config: Config = None,
) -> None:
    """Copy a SQLite store into the settings' Azure Storage, and check the copy."""
    from store import migrate as copying
    from store.azure import AzureStore

    if not source.is_file():
        stop(f"--from: there is no file {source}")
    target = settings_from(config).store
    if not target.is_azure:
        stop("the settings name no Azure store to copy into: set store.account")

    async def copy() -> copying.Totals:
        async with opened_records(config) as records:
            assert isinstance(records.store, AzureStore)
            try:
                return await copying.migrate(source, records.store)
            except Unavailable as error:
                raise Unavailable(f"{error}. The copy is not complete: run this again.") from error

    copied = run(copy())
    typer.echo(
        f"The table {target.name} holds all {counted(copied.rows, 'row')} and "
        f"{counted(copied.jobs, 'job')} of {source}. Each was read back and compared."
    )
