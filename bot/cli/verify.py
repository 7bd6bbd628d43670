"""`pawl verify`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.process import Config, Data, opened_records, run, stop, trail_settings
from domain.text import counted, printable

if TYPE_CHECKING:
    from pipelines.verifying import Report

MOST_NAMED = 20


def verify(
    export: Annotated[
        Path | None, typer.Argument(help="A file from `pawl export`, instead of the store.", dir_okay=False)
    ] = None,
    config: Config = None,
    data: Data = None,
    public_key: Annotated[
        list[str] | None, typer.Option(help="Check signatures by this key, instead of the settings'.")
    ] = None,
    checkpoint: Annotated[
        str | None, typer.Option(help="One that must be there, as the log or an earlier run named it.")
    ] = None,
) -> None:
    """Check the audit trail. Exits with 0 if it is whole, and with 1 if not."""
    from handlers.registry import KINDS
    from pipelines.verifying import Witness, verify_export, verify_store

    if export and not export.is_file():
        stop(f"there is no file {export}")
    has_settings = export is None or config or data
    try:
        keys = public_key or (trail_settings(config, data).public_keys if has_settings else [])
        witness = Witness(keys, checkpoint and checkpoint.strip())
    except ValueError as error:
        stop(str(error))

    async def check() -> "Report":
        if export:
            with export.open(encoding="utf-8-sig") as lines:
                return verify_export(lines, witness)
        async with opened_records(config, data) as records:
            return await verify_store(records, KINDS, witness)

    report = run(check())
    for line in _said(report):
        typer.echo(printable(line))
    if report.broken:
        raise typer.Exit(1)


def _said(report: "Report") -> Iterator[str]:
    for name, fault in report.broken[:MOST_NAMED]:
        kind, _, id = name.partition(":")
        yield f"BROKEN: {name if ' ' in kind else f'{kind} {id}'.strip()}: {fault}."
    if (more := len(report.broken) - MOST_NAMED) > 0:
        yield f"BROKEN: and {more:,} more."
    whole = f"{counted(report.events, 'event')} of {counted(report.records, 'record')}"
    yield f"Apart from that, {whole} were checked." if report.broken else f"The trail is whole: {whole}."
    if report.period and (report.period[0].year, report.period[1].year) != (1, 9999):
        yield f"The export is from {report.period[0].isoformat()} to {report.period[1].isoformat()}."
    if report.unchained:
        yield f"Unchained, from before the upgrade, and so not proved: {counted(report.unchained, 'event')}."
    if report.removed:
        yield f"Deleted by retention, with a marker: {counted(report.removed, 'record')}."
    if not report.checkpoints:
        yield "There is no checkpoint, so a deleted or wholly rewritten record would not show."
        return
    if report.uncovered:
        yield f"In no checkpoint, being recent or from before a crash: {counted(report.uncovered, 'event')}."
    last = f"{report.last}, of {report.last_at:%Y-%m-%d %H:%M} UTC"
    yield f"The last of {counted(report.checkpoints, 'checkpoint')} is {last}."
    if report.signed_since:
        yield f"They are signed since {report.signed_since:%Y-%m-%d %H:%M} UTC."
    else:
        yield "No signature was checked, so whoever can write the store could have rewritten them too."
