"""`pawl investigate`: one investigation over saved telemetry or a Prometheus, with no Teams."""

import asyncio
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.offline import (
    AsJson,
    ModelName,
    ModelUrl,
    Prometheus,
    Queries,
    investigate_files,
    opened_model,
    plain_errors,
)
from domain.text import printable

if TYPE_CHECKING:
    from clients.git import Repositories
    from domain.investigation import Investigation

PROGRESS = {"evidence": "Gathering evidence", "analysis": "Ranking suspects", "verification": "Checking them"}
COLOURS = {"verified": "green", "refuted": "red", "rejected": "red"}


def investigate(
    alert: Annotated[Path, typer.Argument(help="A payload from Azure Monitor, Alertmanager or Grafana.")],
    telemetry: Annotated[
        Path | None, typer.Option(help="A folder of exported tables, OTLP files or a cluster snapshot.")
    ] = None,
    as_json: AsJson = False,
    service: Annotated[str | None, typer.Option(help="Start from this service, not the alert's.")] = None,
    hint: Annotated[str | None, typer.Option(help="Something that the model should know.")] = None,
    namespace: Annotated[list[str] | None, typer.Option(help="A prefix of your own code in stacks.")] = None,
    repo: Annotated[
        Path | None, typer.Option(help="The git repository that the services deploy from.")
    ] = None,
    deployments: Annotated[
        Path | None, typer.Option(help="What was deployed from it: service, commit and time, as CSV or JSON.")
    ] = None,
    queries: Queries = None,
    model_url: ModelUrl = None,
    model: ModelName = None,
    prometheus: Prometheus = None,
) -> None:
    """Investigate one alert over saved telemetry or a Prometheus."""
    from clients.prompts import Prompts
    from pipelines.incident.investigation import InvestigationSettings

    settings = InvestigationSettings(namespaces=namespace or [], query_folders=queries or [])
    steps = dict(PROGRESS)

    def progress(state: "Investigation") -> None:
        if step := steps.pop(state.stage, None):
            typer.secho(f"{step}...", err=True, dim=True)

    async def run() -> "Investigation":
        repositories = await _local_repository(repo, deployments)
        async with opened_model(model_url, model) as analyst:
            return await investigate_files(
                alert,
                telemetry,
                settings,
                analyst,
                Prompts(),
                service=service,
                hint=hint,
                progress=progress,
                repositories=repositories,
                prometheus=prometheus,
            )

    with plain_errors():
        result = asyncio.run(run())
    if as_json:
        typer.echo(result.model_dump_json(indent=2, ensure_ascii=True, exclude={"bundle"}))
    else:
        _print(result)


async def _local_repository(repo: Path | None, deployments: Path | None) -> "Repositories | None":
    """A person named these files, so a fault in them is an error and not a note."""
    if not repo and not deployments:
        return None
    if not repo or not deployments:
        raise ValueError("give --repo and --deployments together")
    from clients.git import GitError, Repositories

    repositories = Repositories.local(repo, deployments)
    try:
        await repositories.check(repo.resolve().name)
    except GitError as error:
        raise ValueError(str(error)) from None
    return repositories


def _print(result: "Investigation") -> None:
    def say(text: str, indent: str = "") -> None:
        width = min(shutil.get_terminal_size().columns, 100)
        typer.echo(textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent))

    for hypothesis in result.hypotheses:
        verdict = typer.style(
            "LEAD" if hypothesis.lead else hypothesis.verdict.upper(),
            fg=COLOURS.get(hypothesis.verdict),
            bold=True,
        )
        typer.echo(f"\n{hypothesis.rank}. {verdict}  ", nl=False)
        say(hypothesis.service)
        say(hypothesis.cause, "   ")
        if hypothesis.verdict != "verified" or hypothesis.evidence not in hypothesis.cause:
            say(hypothesis.reason, "   ")
        for commit in hypothesis.blame.commits if hypothesis.blame else []:
            say(f"Commit {commit.sha[:7]} by {commit.author}: {commit.subject}", "   ")
        action = f"  Action: {hypothesis.action}" if hypothesis.verdict == "verified" else ""
        say(f"Query: {hypothesis.query}{action}", "   ")
    typer.echo()
    for line in filter(None, [result.summary, *(f"Note: {note}" for note in result.notes)]):
        say(line)
    say(f"Analyst: {result.analyst}. Queries run: {len(result.queries)}.")
