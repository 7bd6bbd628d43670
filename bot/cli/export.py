"""`pawl export`"""

import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot.cli.process import Config, Data, opened_records, run, stop
from domain.text import counted


def _time(option: str, text: str | None, default: datetime) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip()) if text else default
    except ValueError:
        stop(f"{option}: write {text!r} as ISO 8601, such as 2026-03-01 or 2026-03-01T14:00+01:00")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def export(
    since: Annotated[
        str | None, typer.Option("--since", "--from", help="From this time on. ISO 8601; UTC by default.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", "--to", help="Up to, but not including, this time.")
    ] = None,
    style: Annotated[
        Literal["jsonl", "csv"] | None,
        typer.Option("--format", help="By default, from the output's name, or jsonl."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, instead of standard output.")
    ] = None,
    labelled: Annotated[
        Path | None, typer.Option(help="Instead, write each labelled incident here as a case.")
    ] = None,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Begin with the checkpoints, for `pawl verify`.")
    ] = False,
    config: Config = None,
    data: Data = None,
) -> None:
    """Write the audit trail, or the labelled incidents as a test set."""
    from handlers.registry import KINDS
    from pipelines.incident.cases import export_labelled
    from pipelines.trail import export_trail, export_with_checkpoints

    start = _time("--since", since, datetime.min.replace(tzinfo=UTC))
    end = _time("--until", until, datetime.max.replace(tzinfo=UTC))
    if start >= end:
        stop("--since must be before --until")
    chosen = style or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    if checkpoints and (chosen == "csv" or labelled):
        stop("--checkpoints goes only with the audit trail as JSON Lines")

    async def write() -> str:
        async with opened_records(config, data) as records:
            if labelled:
                return f"{await export_labelled(records, labelled)} labelled incidents written to {labelled}"
            # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
            encoding = "utf-8-sig" if chosen == "csv" else "utf-8"
            with (
                output.open("w", encoding=encoding, newline="") if output else nullcontext(sys.stdout) as out
            ):
                if checkpoints:
                    count = await export_with_checkpoints(records, KINDS, start, end, out)
                else:
                    count = await export_trail(records, KINDS, start, end, chosen, out)
                return f"{counted(count, 'event')} written"

    typer.echo(run(write()), err=True)
