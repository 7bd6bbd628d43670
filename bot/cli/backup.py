"""`pawl backup` and `pawl restore`. Each works on a draft, so one that is cut short leaves no file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.process import Config, Data, opened_records, run, stop, store_settings, trail_settings
from bot.demo import DEMO_KEY
from domain.people import Person
from domain.text import counted
from store.contract import Unavailable

if TYPE_CHECKING:
    from domain.checkpoint import TrailSettings
    from store.azure import AzureStore
    from store.migrate import Totals

RESTORER = Person(id="token:restore", name="pawl restore")
TRIES = 5


def _sized(totals: "Totals") -> str:
    return f"{counted(totals.rows, 'row')} and {counted(totals.jobs, 'job')}"


@contextmanager
def _draft(folder: Path | None) -> Iterator[Path]:
    """An empty file for its owner alone, in a folder of its own that then goes."""
    with TemporaryDirectory(dir=folder, prefix=".pawl-") as own:
        (draft := Path(own, "pawl.db")).touch(0o600)
        yield draft


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write. It must not exist.")],
    config: Config = None,
    data: Data = None,
) -> None:
    """Copy the store, SQLite or Azure, into one file."""
    from store.azure import AzureStore
    from store.backup import copy_azure, copy_sqlite, totals_in

    source = store_settings(config, data)
    if lexists(file):
        stop(f"{file} exists, and a backup overwrites nothing")
    if not file.parent.is_dir():
        stop(f"there is no folder {file.parent}")
    if not (source.is_azure or source.path.exists()):
        stop(f"there is no store at {source.path}")

    async def copy() -> tuple["Totals", bool]:
        with _draft(file.parent) as draft:
            exact = True
            if source.is_azure:
                async with opened_records(config, data) as records:
                    assert isinstance(records.store, AzureStore)
                    exact = await copy_azure(records.store, draft)
            else:
                copy_sqlite(source.path, draft)
            if not (totals := totals_in(draft)).rows:
                key = "store.name" if source.is_azure else "store.path"
                raise ValueError(f"the store is empty, so no backup was made. Check {key}")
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
    skip_ids: Annotated[
        int, typer.Option(min=0, max=10**9, help="Ids of each kind to pass over, as issued since the backup.")
    ] = 10_000,
) -> None:
    """Fill an empty store, SQLite or Azure, from a backup. Stop the bot first."""
    from store.azure import AzureStore
    from store.backup import copy_sqlite, totals_in

    target, trail = store_settings(config, data), trail_settings(config, data)
    if not file.is_file():
        stop(f"there is no file {file}")
    if not target.is_azure and any(lexists(f"{target.path}{end}") for end in ("", "-wal", "-journal")):
        stop(f"there is a store at {target.path}, and a restore overwrites nothing. Move {target.path}* away")

    async def copy() -> tuple["Totals", list[str]]:
        totals = totals_in(file)
        if not target.is_azure:
            target.path.parent.mkdir(parents=True, exist_ok=True)
        with _draft(None if target.is_azure else target.path.parent) as draft:
            copy_sqlite(file, draft)
            doubted = await _prepare(draft, hold, skip_ids, trail)
            if target.is_azure:
                async with opened_records(config, data) as records:
                    assert isinstance(records.store, AzureStore)
                    await _fill(records.store, draft)
            else:
                draft.replace(target.path)
        return totals, doubted

    totals, doubted = run(copy())
    typer.echo(f"Restored {_sized(totals)}.")
    if doubted:
        typer.echo(f"These may have run since the backup, so check each: {', '.join(doubted)}.")
    if trail.key is None:
        where = f"Copy its {DEMO_KEY} into {data}" if data else "Set the same trail.key"
        typer.echo(f"If this store's checkpoints were signed: {where} before you start the bot.")
    if hold:
        typer.echo(
            "The kill switch is on. Start the bot, check /autonomy and /approvals all, then /resume all."
        )


async def _prepare(draft: Path, hold: bool, skip_ids: int, trail: "TrailSettings") -> list[str]:
    """Before the copy, which takes rows before jobs, so that no job is ever there without the switch.

    Returns the ids of the records whose actions are in doubt.
    """
    from domain.workflow import ALL
    from handlers.registry import KINDS
    from pipelines.actions.restored import MAY_HAVE_RUN, doubt_open_actions
    from pipelines.switches import Switches
    from store.checkpoints import Checkpoints
    from store.register import Register

    async with opened_records(None, draft.parent) as records:
        for kind in KINDS:
            if kind.prefix and skip_ids:
                await Register(records).skip(kind, skip_ids)
        if not hold:
            return []
        checkpoints, switches = Checkpoints(records, trail), Switches(records, [])
        records.on_events = checkpoints.note
        doubted = await doubt_open_actions(records, RESTORER)
        await switches.turn(ALL, True, RESTORER, MAY_HAVE_RUN)
        await Register(records).enlist(await switches.read(ALL))
        await checkpoints.flush()
        return doubted


async def _fill(store: "AzureStore", draft: Path) -> None:
    """Only this draft can take up its own copy again, so a passing outage is outlasted here."""
    from store.migrate import START_AFRESH, migrate

    for _ in range(TRIES - 1):
        with suppress(Unavailable):
            await migrate(draft, store)
            return
    try:
        await migrate(draft, store)
    except Unavailable as error:
        raise Unavailable(f"{error}. The restore is not complete. {START_AFRESH}") from error
