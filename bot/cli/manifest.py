"""`pawl manifest`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from bot.cli.process import Config, stop, stopping_on_bad_settings
from manifest import NO_WEBSITE, build_manifest, build_package, with_tab

if TYPE_CHECKING:
    from bot.console.settings import ConsoleSettings

WHERE = "It is the Microsoft App ID on the Azure Bot's Configuration page."
NO_APP_ID = f"there is no app id: pass --app-id, or set teams.app_id in the settings. {WHERE}"


def _read(given: str | None, config: Path | None) -> "tuple[UUID, ConsoleSettings | None]":
    from bot.draft_settings import check_draft
    from bot.settings import BadSettings, read_settings

    draft = None
    with stopping_on_bad_settings():
        try:
            draft = check_draft(read_settings(config))
        except BadSettings as error:
            if config or given is None:
                raise
            typer.echo(f"pawl: the settings are wrong, so they are not used: {error}", err=True)
    console = draft.settings.console if draft else None
    if given is None:
        if draft is None or "teams.app_id" in draft.unset:
            stop(NO_APP_ID)
        return draft.settings.teams.app_id, console
    try:
        return UUID(given.strip().strip("\"'")), console
    except ValueError:
        stop(f"--app-id is not a GUID. {WHERE}" if given.strip() else NO_APP_ID)


def manifest(
    app_id: Annotated[
        str | None, typer.Option(help="The bot's Microsoft app id. By default, from the settings.")
    ] = None,
    config: Config = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file.")] = Path("pawl-teams.zip"),
    website: Annotated[str, typer.Option(help="Your page about the bot, for its About links.")] = NO_WEBSITE,
) -> None:
    """Build the app package to upload to Teams."""
    from handlers.commands.table import COMMANDS

    bot, console = _read(app_id, config)
    if bot.int == 0:
        stop(f"the app id is still the example's row of zeros. {WHERE}")
    if not re.fullmatch(r"https://\S{1,2000}", website := website.strip()):
        stop("--website must be an address that starts with https://")
    menu = {
        one.name: f"{one.help} {one.usage}" if one.arguments else one.help for one in COMMANDS if one.in_menu
    }
    built = build_manifest(bot, menu, website)
    if console:
        built = with_tab(built, console.url, console.client_id, console.resource)
    try:
        output.write_bytes(build_package(built))
    except OSError as error:
        stop(f"{output}: {error.strerror}", code=1)
    tab = f", with the console's tab at {console.url}" if console else ""
    typer.echo(f"Wrote {output} for the bot {bot}{tab}. In Teams: Apps > Manage your apps > Upload an app.")
