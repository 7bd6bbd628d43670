"""What the long-running commands share: start-up and stopping on a signal."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from bot.demo import DEMO_KEY
from domain.clock import system_clock
from store.contract import NewerFormat, Unavailable

if TYPE_CHECKING:
    from bot.settings import Settings
    from domain.checkpoint import TrailSettings
    from store.records import Records
    from store.settings import StoreSettings

T = TypeVar("T")

Config = Annotated[
    Path | None, typer.Option(help="The settings file. By default PAWL_CONFIG, or pawl.toml if it exists.")
]


Data = Annotated[Path | None, typer.Option(help="A demo's --data folder, instead of the settings' store.")]


def stop(message: str, code: int = 2) -> NoReturn:
    typer.echo(f"pawl: {message}", err=True)
    raise typer.Exit(code)


def settings_from(config: Path | None) -> "Settings":
    from bot.settings import load_settings

    with stopping_on_bad_settings():
        return load_settings(config)


def drafted(config: Path | None) -> "Settings":
    """For a command that needs neither the tenant's ids nor anyone's secret, which a deployment supplies."""
    from bot.draft_settings import check_draft
    from bot.settings import read_settings

    with stopping_on_bad_settings():
        return check_draft(read_settings(config)).settings


@contextmanager
def stopping_on_bad_settings() -> Iterator[None]:
    from bot.settings import BadSettings

    try:
        yield
    except BadSettings as error:
        stop("the settings are wrong.\n" + "\n".join(f"  {line}" for line in str(error).splitlines()))


def store_settings(config: Path | None, data: Path | None) -> "StoreSettings":
    from store.settings import StoreSettings

    return StoreSettings(path=data / "pawl.db") if data else drafted(config).store


@asynccontextmanager
async def opened_records(config: Path | None, data: Path | None = None) -> AsyncIterator["Records"]:
    """The store of a bot, which may be running."""
    from bot.identities import Identities
    from bot.wiring.core import open_records

    store = store_settings(config, data)
    if not (store.is_azure or store.path.exists()):
        stop(f"there is no store at {store.path}")
    async with AsyncExitStack() as stack:
        yield await open_records(store, system_clock, Identities(stack), stack)


def trail_settings(config: Path | None, data: Path | None) -> "TrailSettings":
    """A demo keeps its key beside its store."""
    from pydantic import SecretStr

    from domain.checkpoint import TrailSettings

    if data is None:
        return drafted(config).trail
    file = data / DEMO_KEY
    return TrailSettings(key=SecretStr(file.read_text("utf-8")) if file.exists() else None)


def run(work: Coroutine[Any, Any, T], failure_code: int = 1) -> T:
    """Runs to the end. A fault in the set-up is one line rather than a traceback."""
    try:
        return asyncio.run(work)
    except (OSError, ValueError, Unavailable, NewerFormat) as error:
        stop(str(error), code=failure_code)


def calm_collector() -> None:
    """Once started: the garbage collector would otherwise pause for 100 ms to walk every imported module."""
    gc.freeze()
    gc.set_threshold(20_000)


def stop_signal() -> asyncio.Event:
    """Set by Ctrl+C or SIGTERM."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    return stopping
