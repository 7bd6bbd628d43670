"""`pawl demo`"""

import asyncio
import json
import os
import webbrowser
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.process import run, stop, stop_signal, stopping_on_bad_settings
from domain.clock import system_clock

if TYPE_CHECKING:
    from bot.demo.own_settings import OwnSettings


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1.")] = 3978,
    data: Annotated[Path | None, typer.Option(help="Keep the demo's state here, and resume from it.")] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Send no sample events.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")] = False,
    model_url: Annotated[
        str | None,
        typer.Option(help="An OpenAI-compatible endpoint to analyse incidents. Key: PAWL_MODEL__API_KEY."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model's name at --model-url.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Your own settings, instead of the sample shop. Needs no tenant.")
    ] = None,
) -> None:
    """Run the real bot against a local channel, with a sample shop or your own settings."""
    from bot.demo.own_settings import read_own_settings
    from bot.demo.run import start_demo, start_own_demo
    from bot.logs import configure_logs

    if bool(model_url) != bool(model):
        stop("give --model-url and --model together")
    changes: dict[str, Any] = {"server": {"port": port}}
    if model:
        changes["model"] = {"url": model_url, "name": model, "api_key": os.environ.get("PAWL_MODEL__API_KEY")}
    with stopping_on_bad_settings():
        own = read_own_settings(config, changes.get("model")) if config else None
    configure_logs("warning", "console")

    async def until_stopped(folder: Path) -> None:
        stopping = stop_signal()
        starting = start_own_demo(folder, own, port) if own else start_demo(folder, changes, not empty)
        async with starting as bot:
            rest = "\n".join(introduction(own, bot.url)) if own else " Its webhook token is `demo`."
            typer.echo(f"Pawl's demo is at {bot.url}/demo (Ctrl+C stops it).{rest}")
            if not no_browser:
                await asyncio.to_thread(webbrowser.open, f"{bot.url}/demo")
            await stopping.wait()

    with nullcontext(data) if data else TemporaryDirectory(prefix="pawl-demo-") as folder:
        run(until_stopped(Path(folder).resolve()))


def introduction(own: "OwnSettings", url: str) -> Iterator[str]:
    yield "\n\nReplaced or left out:"
    yield from (f"  {line}" for line in own.replaced)
    yield "\nReal, as in your settings:"
    yield from (f"  {line}" for line in list(own.outside()) or ["no outside source or webhook"])
    yield f"\nThe bot is at {url}. Senders post to /v1/alerts/alertmanager, /grafana or /azure-monitor."
    if token := own.alert_token():
        yield "To send an alert now:"
        yield f"  curl {url}/v1/alerts/alertmanager -H 'Authorization: Bearer {token}' \\"
        yield f"    -d '{json.dumps(_sample_alert())}'"
    else:
        yield "To try one with curl, add a token with the scope `alerts:alertmanager`."


def _sample_alert() -> dict[str, Any]:
    labels = {"alertname": "TryingPawl", "service": "checkout", "severity": "critical"}
    now = system_clock().isoformat(timespec="seconds")
    return {"alerts": [{"status": "firing", "labels": labels, "startsAt": now}]}
