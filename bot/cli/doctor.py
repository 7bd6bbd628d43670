"""`pawl doctor`"""

import json
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.process import Config, opened_records, run, stop

if TYPE_CHECKING:
    from bot.doctor import Finding

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def show(findings: "list[Finding]", as_json: bool) -> None:
    """Exits with 1 if a check failed. A warning does not."""
    counts = Counter(one.status for one in findings)
    if as_json:
        typer.echo(
            json.dumps({"ok": not counts["fail"], "checks": [asdict(one) for one in findings]}, indent=2)
        )
    else:
        for one in findings:
            typer.echo(f"{typer.style(f'{one.status:4}', fg=COLOURS[one.status])}  {one.check}: {one.detail}")
            if one.fix:
                typer.echo(f"      Fix: {one.fix}")
        typer.echo(f"\n{counts['ok']} ok, {counts['warn']} to look at, {counts['fail']} failed")
    if counts["fail"]:
        raise typer.Exit(1)


def doctor(
    config: Config = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds that one check may take.")] = 60,
    offline: Annotated[
        bool, typer.Option("--offline", help="Check only the settings and their files. Needs no tenant.")
    ] = False,
    send: Annotated[
        bool, typer.Option("--send", help="Also have the running bot post a card, and wait for a click.")
    ] = False,
    wait: Annotated[float, typer.Option(min=0.1, help="Seconds that --send waits.")] = 300,
) -> None:
    """Try each connection and permission, and say how to fix what fails."""
    from bot.doctor import diagnose, diagnose_offline
    from bot.doctor.round_trip import NOT_TRIED, round_trip
    from bot.logs import configure_logs

    if send and offline:
        stop("--send needs the store and a running bot, so it does not go with --offline")
    configure_logs("error", "console")

    async def examine() -> "list[Finding]":
        findings = await (diagnose_offline if offline else diagnose)(config, seconds=timeout)
        if not send:
            return findings
        if not any((one.check, one.status) == ("store", "ok") for one in findings):
            return [*findings, NOT_TRIED]
        async with opened_records(config) as records:
            return findings + await round_trip(records, wait, lambda said: typer.echo(said, err=True))

    show(run(examine()), as_json)
