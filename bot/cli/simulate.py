"""`pawl simulate`: compares the ratchet's policies, or what a runbook must do to earn autonomy."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from domain.ratchet import Policy, RatchetSettings, percent
from domain.text import counted
from pipelines.audit.chart import draw
from pipelines.audit.simulation import HORIZON, Result, Scenario, study


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise typer.BadParameter("give a share from 0 to 1, such as 0.2 for 20%")
    return value


def _svg_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() != ".svg":
        raise typer.BadParameter("the chart is an SVG, so its name must end in .svg")
    if path and not path.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {path.parent}")
    return path


def simulate(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same figures.")] = Scenario.seed,
    miss_rate: Annotated[
        float, typer.Option(callback=_share, help="The share of bad outputs that the auditor passes, 0 to 1.")
    ] = Scenario.miss_rate,
    healthy_runs: Annotated[
        int, typer.Option(min=1, max=100_000_000, help="Runs at the healthy error rate, for each policy.")
    ] = Scenario.healthy_runs,
    drifts: Annotated[
        int, typer.Option(min=1, max=50_000, help="Jumps in the error rate, for each policy.")
    ] = Scenario.drifts,
    chart: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.svg", dir_okay=False, callback=_svg_file, help="Also draw the comparison."
        ),
    ] = None,
    runbooks: Annotated[
        bool, typer.Option("--runbooks", help="Simulate a runbook's earned autonomy instead.")
    ] = False,
) -> None:
    """Compare the ratchet's policies on an agent whose errors jump, or a runbook's ways to autonomy."""
    if runbooks:
        if chart or Scenario(miss_rate=miss_rate, healthy_runs=healthy_runs, drifts=drifts) != Scenario():
            raise typer.BadParameter("--runbooks goes only with --seed and --json")
        _runbooks(seed, as_json)
        return
    scenario = Scenario(seed=seed, miss_rate=miss_rate, healthy_runs=healthy_runs, drifts=drifts)
    results = study(scenario)
    if as_json:
        typer.echo(json.dumps({policy: result.figures() for policy, result in results.items()}, indent=2))
    else:
        _print(results, scenario)
    for policy, result in results.items():
        if result.unnoticed:
            typer.echo(
                f"{policy}: {result.unnoticed:,} of {drifts:,} drifts were not demoted within {HORIZON:,} "
                "runs. Their escapes are counted only that far.",
                err=True,
            )
    if chart:
        try:
            chart.write_text(draw(results, scenario), encoding="utf-8")
        except OSError as error:
            typer.echo(f"Cannot write {chart}: {error.strerror}", err=True)
            raise typer.Exit(2) from error


def _runbooks(seed: int, as_json: bool) -> None:
    from pipelines.mitigation import simulation

    conditions = simulation.Conditions(seed=seed)
    outcomes = simulation.study(conditions)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, outcomes)), indent=2))
        return
    typer.echo(
        "The share of incidents handled unattended, and the wrong unattended actions in 1,000 incidents.\n"
        f"{counted(conditions.incidents, 'incident')} for each cell. Seed {seed}.\n\n"
        + simulation.table(outcomes)
    )


def _print(results: dict[Policy, Result], scenario: Scenario) -> None:
    def delay(result: Result, quantile: float) -> str:
        runs = result.delay(quantile)
        return f"{runs:,}" if runs else f"> {HORIZON:,}"

    each = results.values()
    rows: dict[str, list[str]] = {
        "": list(results),
        f"Healthy ({counted(scenario.healthy_runs, 'run')})": [],
        "  Share of runs audited": [f"{result.audit_share:.1%}" for result in each],
        "  False demotions in 100,000 runs": [f"{result.false_demotions_per_100k:.2f}" for result in each],
        f"After the jump ({counted(scenario.drifts, 'drift')})": [],
        "  Runs until demotion, median": [delay(result, 0.5) for result in each],
        "  Runs until demotion, 90th percentile": [delay(result, 0.9) for result in each],
        "  Bad outputs that escaped, mean": [f"{result.escaped:.1f}" for result in each],
    }
    typer.echo(
        f"A workflow is at the {percent(RatchetSettings().floor)} floor when its errors jump from "
        f"{percent(scenario.errors_before)} to {percent(scenario.errors_after)}.\n"
        f"The auditor misses {percent(scenario.miss_rate)} of errors. Seed {scenario.seed}.\n"
    )
    for label, cells in rows.items():
        typer.echo((f"{label:<40}" + "".join(f"{cell:>10}" for cell in cells)).rstrip())
    if results["window"].escaped:
        ratio = results["adaptive"].escaped / results["window"].escaped
        typer.echo(f"\nAdaptive lets {ratio:.2f} times as many bad outputs escape as window.")
