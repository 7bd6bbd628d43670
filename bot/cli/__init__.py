"""The `pawl` command."""

from importlib.metadata import version
from typing import Annotated

import typer

from bot.cli.backup import backup, restore
from bot.cli.demo import demo
from bot.cli.doctor import doctor
from bot.cli.evaluate import evaluate
from bot.cli.export import export
from bot.cli.investigate import investigate
from bot.cli.jobs import dead_jobs
from bot.cli.manifest import manifest
from bot.cli.migrate import migrate
from bot.cli.serve import serve
from bot.cli.simulate import simulate
from bot.cli.verify import verify

app = typer.Typer(
    help="A Teams bot that lets AI work in operations and keeps people in charge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo,
    serve,
    doctor,
    manifest,
    investigate,
    evaluate,
    simulate,
    export,
    verify,
    backup,
    restore,
    migrate,
    dead_jobs,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"pawl {version('pawl')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Takes the options that come before a command."""


def main() -> None:
    app(prog_name="pawl")
