"""`pawl evaluate`: scores an analyst on a folder of cases, and compares the run with an earlier one."""

import asyncio
import json
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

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
from clients.files import read_json, reading
from domain.text import printable

if TYPE_CHECKING:
    from clients.model import Model
    from clients.prompts import Prompts
    from domain.investigation import Investigation
    from pipelines.incident.cases import Truth
    from pipelines.incident.investigation import InvestigationSettings

T = TypeVar("T")

ALERT_FILE = "alert.json"
CASES_AT_ONCE = 3


def evaluate(
    folder: Annotated[
        Path, typer.Argument(help="One folder for each case: exported, or an alert and tables.")
    ],
    as_json: AsJson = False,
    queries: Queries = None,
    model_url: ModelUrl = None,
    model: ModelName = None,
    prompts: Annotated[
        Path | None, typer.Option(help="A folder of prompts to use in place of Pawl's.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(help="The JSON of an earlier run. Exits with 1 if a case got worse.")
    ] = None,
    prometheus: Prometheus = None,
) -> None:
    """Score the investigation on recorded incidents."""
    from pipelines.incident.cases import Answers, compare, is_recorded, score

    started = time.perf_counter()
    with plain_errors():
        cases = sorted(
            case for case in folder.glob("*/") if is_recorded(case) or (case / ALERT_FILE).exists()
        )
        if not cases:
            raise ValueError(
                f"{folder} holds no case: a folder with case.json, or with alert.json and tables"
            )
        truths = _read_truths(folder, cases)
        before = _read(baseline, Answers) if baseline else None
        if before and not any(case.name in before.cases for case in cases):
            raise ValueError(f"{baseline} has no case in common with {folder}")
        chosen = _prompts(prompts, model)
        results, errors = asyncio.run(_answer(cases, queries or [], model_url, model, chosen, prometheus))
    answers = Answers.of({case: [] for case in errors} | {case: r.hypotheses for case, r in results.items()})
    report = score(answers, truths) | _what_ran(list(results.values()))
    report |= {"errors": errors, "seconds": round(time.perf_counter() - started, 1)}
    if before:
        report["baseline"] = compare(before, answers, truths)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        _print(report, truths)
    if errors or (before and report["baseline"]["worse"]):
        raise typer.Exit(1)


def _read(path: Path, shape: type[T]) -> T:
    from pydantic import TypeAdapter

    with reading(path):
        return TypeAdapter(shape).validate_python(read_json(path))


def _read_truths(folder: Path, cases: list[Path]) -> dict[str, "Truth"]:
    """The folder's own file wins over a case's, so that a correction outlives the next export."""
    from pipelines.incident.cases.case import TRUTH_FILE
    from pipelines.incident.cases.truth import Truth

    truths = {case.name: _read(case / TRUTH_FILE, Truth) for case in cases if (case / TRUTH_FILE).exists()}
    if (path := folder / TRUTH_FILE).exists():
        for case, said in _read(path, dict[str, Truth | str]).items():
            if not isinstance(said, str) and not said.model_fields_set:
                raise ValueError(f'{path}: {case}: name the service at fault as "service"')
            truths[case] = Truth(service=said) if isinstance(said, str) else said
    elif not truths:
        typer.echo(f"There is no {path}, so no case can count as right.", err=True)
    return truths


def _prompts(folder: Path | None, model: str | None) -> "Prompts":
    from clients.prompts import FolderPrompts, Prompts
    from pipelines.incident.investigation.analyst import PROMPTS

    if folder is None:
        return Prompts()
    if not model:
        raise ValueError("the rules use no prompt: give --prompts with --model-url and --model")
    with reading(folder):
        return FolderPrompts(folder, [file.stem for file in PROMPTS.glob("*.md")])


async def _answer(
    cases: list[Path],
    queries: list[Path],
    model_url: str | None,
    model_name: str | None,
    prompts: "Prompts",
    prometheus: str | None,
) -> tuple[dict[str, "Investigation"], dict[str, str]]:
    """Never sees the truth. A case that cannot be read has no answer, and the rest go on."""
    from pipelines.incident.investigation import Catalog, InvestigationSettings

    Catalog(queries)  # A bad query file stops the run once, instead of failing every case.
    settings = InvestigationSettings(query_folders=queries)
    results: dict[str, Investigation] = {}
    errors: dict[str, str] = {}
    waiting = iter(cases)
    async with opened_model(model_url, model_name) as model:

        async def work() -> None:
            for case in waiting:
                try:
                    results[case.name] = await _investigate(case, settings, model, prompts, prometheus)
                except ValueError as error:
                    errors[case.name] = str(error)
                done = len(results) + len(errors)
                typer.echo(f"[{done}/{len(cases)}] {case.name} {errors.get(case.name, '')}", err=True)

        await asyncio.gather(*(work() for _ in range(CASES_AT_ONCE)))
    return results, errors


async def _investigate(
    folder: Path,
    settings: "InvestigationSettings",
    model: "Model | None",
    prompts: "Prompts",
    prometheus: str | None,
) -> "Investigation":
    from pipelines.incident.cases.case import CASE_FILE, Case, is_recorded, replay

    if is_recorded(folder):
        return await replay(_read(folder / CASE_FILE, Case), settings, model, prompts)
    return await investigate_files(
        folder / ALERT_FILE, folder, settings, model, prompts, prometheus=prometheus
    )


def _what_ran(results: list["Investigation"]) -> dict[str, Any]:
    """A model that fails leaves the case to the rules, and their score must not pass for its own."""
    from clients.telemetry.recorded import NOT_RECORDED

    calls = [call for result in results for call in result.model_calls]
    checks = [h.check for result in results for h in result.hypotheses if h.check]
    return {
        "analysts": dict(sorted(Counter(result.analyst for result in results).items())),
        "prompts": {call.prompt: call.prompt_version for call in sorted(calls, key=lambda c: c.prompt)},
        "tokens": sum(call.tokens for call in calls),
        "failed_model_calls": sum(call.failure is not None for call in calls),
        "queries_not_recorded": sum(check.error == NOT_RECORDED for check in checks),
    }


def _print(report: dict[str, Any], truths: dict[str, "Truth"]) -> None:
    def say(line: str) -> None:
        typer.echo(printable(line))

    for case, services in report["cases"].items():
        truth = truths.get(case)
        if not (truth and (truth.is_right(services[0]) if services else truth.healthy)):
            verified = " (the first verified)" * (case in report["verified"])
            say(f"{case}: named {', '.join(services) or 'nobody'}{verified}; {_known(truth)}")
    lines = {
        "Right service first": "{top1} of {faulty}",
        "Among the first three": "{top3} of {faulty}",
        "Verified first, right": "{verified_first_right} of {verified_first}",
        "Verified but wrong": "{verified_wrong} first, {verified_wrong_anywhere} in any place",
        "Healthy cases": report["healthy"]
        and "{healthy}: {healthy_verified} with a verified cause, {healthy_named} with any",
        "Known wrong, repeated": report["only_wrong_known"]
        and "{known_wrong_repeated} of {only_wrong_known}",
        "Queries not recorded": report["queries_not_recorded"] and "{queries_not_recorded}",
        "Failed model calls": report["failed_model_calls"] and "{failed_model_calls}",
        "Time": "{seconds} s",
    }
    typer.echo()
    for title, figure in lines.items():
        if figure:
            say(f"{title + ':':<23}{figure.format(**report, faulty=report['total'] - report['healthy'])}")
    for title, key in (("Cases by analyst:", "analysts"), ("Prompt versions:", "prompts")):
        if report[key]:
            say(f"{title:<23}" + ", ".join(f"{name} {value}" for name, value in report[key].items()))
    if changes := report.get("baseline"):
        typer.echo(f"\nAgainst the baseline: {len(changes['better'])} better, {len(changes['worse'])} worse.")
        for kind in ("better", "worse"):
            for case, how in changes[kind].items():
                say(f"  {kind}: {case}: {how}")
        for kind in ("added", "missing"):
            if changes[kind]:
                say(f"  {kind}, so not compared: {', '.join(changes[kind])}")


def _known(truth: "Truth | None") -> str:
    if truth and truth.healthy:
        return "nothing was wrong"
    if truth and truth.conflict:
        return f"not scored. {truth.conflict}"
    if truth and truth.wrong and not truth.service:
        return f"it is only known that {', '.join(truth.wrong)} was marked wrong"
    return f"the truth is {truth.service if truth and truth.service else 'not labelled'}"
