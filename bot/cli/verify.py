"""`pawl verify`"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from datetime import MAXYEAR, MINYEAR
from itertools import islice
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
    """Check the audit trail. Exits with 0 if it is whole, 1 if not, and 2 if it could not be checked."""
    from handlers.registry import KINDS
    from pipelines.verifying import Witness, verify_export, verify_store

    if export and not export.is_file():
        stop(f"there is no file {export}")
    if checkpoint is not None and not re.fullmatch(r"\d+:[0-9a-f]{16}", checkpoint := checkpoint.strip()):
        stop("--checkpoint: write it as the log does, such as 12:476a61353cfb3e82")
    has_settings = export is None or config or data

    async def check() -> "Report":
        keys = public_key or (trail_settings(config, data).public_keys if has_settings else [])
        witness = Witness(keys, checkpoint)
        if export:
            with export.open(encoding=_encoding_of(export), errors="replace") as lines:
                return verify_export(lines, witness)
        async with opened_records(config, data) as records:
            return await verify_store(records, KINDS, witness)

    report = run(check(), failure_code=2)
    for line in (*_verdict(report), *_limits(report)):
        typer.echo(printable(line))
    if export:
        typer.echo("An export holds only events, so the records' decisions were not compared with them.")
    if report.broken or report.lacks_signature:
        raise typer.Exit(1)


def _encoding_of(file: Path) -> str:
    """Windows PowerShell's `>` writes UTF-16."""
    with file.open("rb") as start:
        return "utf-16" if start.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"


def _shown(name: str) -> str:
    """`incident INC-7` for a record. What is no record, such as `checkpoint 3:…`, has a space first."""
    return re.sub(r"^(\S+?):", r"\1 ", name)


def _events_of(counts: Counter[str]) -> str:
    more = f" and {len(counts) - MOST_NAMED:,} more" if len(counts) > MOST_NAMED else ""
    names = ", ".join(map(_shown, islice(counts, MOST_NAMED)))
    return f"{counted(counts.total(), 'event')}, of {names}{more}"


def _verdict(report: "Report") -> Iterator[str]:
    for name, fault in report.broken[:MOST_NAMED]:
        yield f"BROKEN: {_shown(name)}: {fault}."
    if (more := len(report.broken) - MOST_NAMED) > 0:
        yield f"BROKEN: and {more:,} more."
    if report.lacks_signature:
        yield (
            "NOT PROVED: no checkpoint is signed with the key. They were removed, Pawl has not run with that "
            "key, or the export was made without --checkpoints."
        )
    whole = f"{counted(report.events, 'event')} of {counted(report.records, 'record')}"
    failed = report.broken or report.lacks_signature
    yield f"Checked apart from that: {whole}." if failed else f"The trail is whole: {whole}."


def _limits(report: "Report") -> Iterator[str]:
    since, until = report.period
    if since.year > MINYEAR:
        yield f"The export starts at {since.isoformat()}."
    if until.year < MAXYEAR:
        yield f"The export ends at {until.isoformat()}."
    if report.unchained:
        yield f"Unchained, from before the upgrade, and so not proved: {counted(report.unchained, 'event')}."
    if report.unchained_later:
        yield f"Unchained, added by an earlier release or by hand: {_events_of(report.unchained_later)}."
    if report.removed:
        yield f"Deleted by retention, with a marker: {counted(report.removed, 'record')}."
    if not report.checkpoints:
        yield "There is no checkpoint, so a deleted or wholly rewritten record would not show."
        return
    if report.uncovered:
        yield f"In no checkpoint (recent, before a crash, or added by hand): {_events_of(report.uncovered)}."
    last = f"{report.last}, of {report.last_at:%Y-%m-%d %H:%M} UTC"
    yield f"The last of {counted(report.checkpoints, 'checkpoint')} is {last}."
    if report.signed_since:
        yield f"They are signed since {report.signed_since:%Y-%m-%d %H:%M} UTC."
    elif not report.lacks_signature:
        yield "No signature was checked, so whoever can write the store could have rewritten them too."
