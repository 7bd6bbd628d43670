"""`pawl backup` and `pawl restore`"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.process import Config, Data, opened_records, run, stop, store_settings
from domain.people import Person
from domain.text import counted

if TYPE_CHECKING:
    from store.migrate import Totals

RESTORER = Person(id="token:restore", name="pawl restore")


def _sized(totals: "Totals") -> str:
    return f"{counted(totals.rows, 'row')} and {counted(totals.jobs, 'job')}"


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write. It must not exist.")],
    config: Config = None,
    data: Data = None,
) -> None:
    """Copy the store, SQLite or Azure, into one file."""
    from store.azure import AzureStore
    from store.backup import copy_azure, copy_sqlite, totals_in

    if file.exists():
        stop(f"{file} exists, and a backup overwrites nothing")
    if not file.parent.is_dir():
        stop(f"there is no folder {file.parent}")

    async def copy() -> tuple["Totals", bool]:
        with TemporaryDirectory(dir=file.parent, prefix=".pawl-") as folder:
            draft, exact = Path(folder) / file.name, True
            async with opened_records(config, data) as records:
                if isinstance(records.store, AzureStore):
                    exact = await copy_azure(records.store, draft)
                else:
                    copy_sqlite(store_settings(config, data).path, draft)
            totals = totals_in(draft)
            draft.chmod(0o600)
            draft.replace(file)
        return totals, exact

    totals, exact = run(copy())
    typer.echo(f"{file} holds {_sized(totals)}. It has no settings, and no key.")
    if not exact:
        stop(
            "the table kept changing, so records that changed meanwhile may be incomplete in this file. "
            "For an exact backup, run it at a quiet time, or stop the replicas.",
            code=1,
        )


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `pawl backup`.")],
    config: Config = None,
    data: Data = None,
    hold: Annotated[
        bool, typer.Option(help="Turn the kill switch on, so that nothing executes until /resume all.")
    ] = True,
) -> None:
    """Fill an empty store, SQLite or Azure, from a backup. Stop the bot first."""
    from domain.workflow import ALL
    from pipelines.switches import Switches
    from store.azure import AzureStore
    from store.backup import copy_sqlite, totals_in
    from store.migrate import migrate

    target = store_settings(config, data)
    if not file.is_file():
        stop(f"there is no file {file}")

    async def copy() -> "Totals":
        totals = totals_in(file)
        if not target.is_azure:
            if any(Path(f"{target.path}{ending}").exists() for ending in ("", "-wal")):
                raise ValueError(
                    f"{target.path} exists, and a restore overwrites nothing. Move {target.path.name}* away"
                )
            target.path.parent.mkdir(parents=True, exist_ok=True)
            copy_sqlite(file, target.path)
        async with opened_records(config, data) as records:
            if isinstance(records.store, AzureStore):
                await migrate(file, records.store)
            if hold:
                why = "Restored from a backup. An action that was under way then may have run since."
                await Switches(records, []).turn(ALL, True, RESTORER, why)
        return totals

    typer.echo(f"Restored {_sized(run(copy()))}.")
    if hold:
        typer.echo(
            "The kill switch is on. Start the bot, check what /autonomy lists as held, then /resume all."
        )
