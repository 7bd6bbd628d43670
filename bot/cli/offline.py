"""What `pawl investigate` and `pawl evaluate` share: options, input files and the investigation itself."""

import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clients.files import read_json, reading

if TYPE_CHECKING:
    from clients.git import Repositories
    from clients.model import Model
    from clients.prompts import Prompts
    from clients.telemetry.base import Language, Source
    from domain.alert import Alert
    from domain.investigation import Investigation
    from pipelines.incident.investigation import InvestigationSettings
    from pipelines.incident.investigation.sources import Sources

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelUrl = Annotated[
    str | None, typer.Option(help="An OpenAI-compatible endpoint. Its key is read from PAWL_MODEL__API_KEY.")
]
ModelName = Annotated[str | None, typer.Option(help="The model's name at that endpoint.")]
Prometheus = Annotated[str | None, typer.Option(help="The address of a Prometheus to read.")]
Queries = Annotated[list[Path] | None, typer.Option(help="A folder of your own query files.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Bad input ends the command with one line and status 2. Logs stay out of standard output."""
    from bot.logs import configure_logs

    configure_logs("warning", "console")
    try:
        yield
    except ValueError as error:
        typer.secho(f"Error: {error}", err=True, fg="red")
        raise typer.Exit(2) from None


@asynccontextmanager
async def opened_model(url: str | None, name: str | None) -> AsyncIterator["Model | None"]:
    from clients.model import Model, ModelSettings

    if not url and not name:
        yield None
        return
    if not url or not name:
        raise ValueError("give --model-url and --model together")
    with reading("--model-url"):
        key = os.environ.get("PAWL_MODEL__API_KEY")
        model = Model(ModelSettings.model_validate({"url": url, "name": name, "api_key": key}))
    try:
        yield model
    finally:
        await model.close()


async def investigate_files(
    alert_file: Path,
    folder: Path | None,
    settings: "InvestigationSettings",
    model: "Model | None",
    prompts: "Prompts",
    *,
    service: str | None = None,
    hint: str | None = None,
    progress: Callable[["Investigation"], None] = lambda _: None,
    repositories: "Repositories | None" = None,
    prometheus: str | None = None,
) -> "Investigation":
    from clients.telemetry import TelemetryError
    from domain.clock import system_clock
    from domain.investigation import Investigation
    from pipelines.incident.investigation import Investigator, MemoryJournal
    from pipelines.incident.investigation.journal import with_whole_queries

    alert, journal = _read_alert(alert_file), MemoryJournal(progress)
    try:
        async with AsyncExitStack() as stack:
            sources = await _open_sources(alert, folder, prometheus, stack)
            investigator = Investigator(settings, sources, model, prompts, system_clock, repositories)
            state = Investigation(started_at=system_clock(), service=service, hint=hint)
            return await with_whole_queries(await investigator.run(alert, state, journal), journal)
    except TelemetryError as error:
        raise ValueError(str(error)) from None


def _read_alert(file: Path) -> "Alert":
    """The worst firing alert of any sender's payload."""
    from handlers.alerts.settings import AlertSettings
    from handlers.alerts.sources import sender_of

    with reading(file):
        payload = read_json(file)
        if not (alerts := sender_of(payload).parse(payload, AlertSettings())):
            raise ValueError("it holds no alert")
    return alerts[0]


async def _open_sources(
    alert: "Alert", folder: Path | None, prometheus: str | None, stack: AsyncExitStack
) -> "Sources":
    import aiohttp

    from clients.prometheus import PrometheusSettings, open_prometheus
    from clients.telemetry.folder import FolderTelemetry
    from clients.telemetry.source import KqlSource
    from pipelines.incident.cluster import saved_cluster
    from pipelines.incident.investigation.sources import Sources

    sources: dict[Language, Source] = {}
    if folder:
        tables = FolderTelemetry(folder, timeout=300)
        stack.push_async_callback(tables.close)
        if await tables.load(alert.fired_at):
            sources["kql"] = KqlSource(tables)
        if cluster := await saved_cluster(folder):
            sources["cluster"] = cluster
    if prometheus:
        with reading("--prometheus"):
            settings = PrometheusSettings(url=prometheus)
        sources["promql"] = open_prometheus(
            settings, await stack.enter_async_context(aiohttp.ClientSession())
        )
    if not sources:
        raise ValueError(
            f"{folder} holds no exported table, such as AppRequests.csv or .parquet, no OTLP file and no "
            "cluster.json. For metrics, give --prometheus"
            if folder
            else "give --telemetry, --prometheus or both"
        )
    return Sources(sources)
